//! Serves a host folder to an untrusted guest over FUSE.
//!
//! The guest mounts `/dev/fuse` with [`MOUNT_OPTIONS`] and relays each message that it reads there
//! to [`Share::handle`], and each reply back, whole. To snapshot, save [`Share::state`] at a moment
//! when every request that was handled has had its reply delivered.
//!
//! - Every path is opened beneath the folder with no link followed (`openat2`, Linux 5.6), so links
//!   mean something only inside the guest. No set-id bit or device node is made on the host.
//! - Files appear as root's, and `chown` is accepted and ignored. Extended attributes are not
//!   supported, and locks hold within one guest only.
//! - The guest keeps nothing about a file between uses and what it knows of a folder for 0.1 s, so
//!   it sees the host's changes, also after a fork.
//! - A file that is open in a restored guest is opened again by path. If it has been deleted or
//!   replaced by then, using it fails with `ESTALE`.

mod attributes;
mod files;
mod host;
mod names;
mod nodes;
mod wire;

use std::io;
use std::path::{Path, PathBuf};

use fuse_backend_rs::abi::fuse_abi::{
    BatchForgetIn, ForgetIn, ForgetOne, FsOptions, InHeader, InitIn, InitOut, Opcode, Rename2In,
    RenameIn,
};
use rustix::io::Errno;

use host::Host;
use nodes::Nodes;
pub use nodes::State;
use wire::{Body, Reply, reply};

/// The most bytes that one read or write carries.
const MAX_DATA: u32 = 64 << 10;

/// No request or reply is longer. The guest's buffer for reading `/dev/fuse` must be this long.
pub const MAX_MESSAGE: usize = MAX_DATA as usize + 4096;

/// The data for `mount(2)` with the type `fuse`, after `fd=N,`. Use the flags `MS_NOSUID` and
/// `MS_NODEV`, and `MS_RDONLY` for a read-only share. Every user in the guest gets the same access.
pub const MOUNT_OPTIONS: &str = "rootmode=40000,user_id=0,group_id=0,allow_other,max_read=65536";

/// The server of one mount.
pub struct Share {
    host: Host,
    nodes: Nodes,
    access: Access,
    on_read: Option<Listener>,
}

type Listener = Box<dyn Fn(&Path) + Send>;

/// What a guest may do to the folder.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Access {
    /// Only look.
    ReadOnly,
    /// Change anything inside it.
    Writable,
}

/// Why a folder cannot be shared.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say what each field is")]
pub enum Error {
    #[error("cannot share {}: {cause}; it must be a folder that you can read", path.display())]
    Folder { path: PathBuf, cause: io::Error },
    #[error(
        "cannot share folders safely without the openat2 system call ({0}); use Linux 5.6 or later"
    )]
    Kernel(io::Error),
}

impl Share {
    /// A server for a new mount, with `State::default()`, or for one that was saved.
    pub fn open(folder: &Path, access: Access, state: State) -> Result<Self, Error> {
        Ok(Self {
            host: Host::open(folder)?,
            nodes: Nodes::new(state),
            access,
            on_read: None,
        })
    }

    /// Has `listener` told the path, within the folder, of each file that the guest looks for and
    /// each folder that it lists.
    pub fn on_read(&mut self, listener: impl Fn(&Path) + Send + 'static) {
        self.on_read = Some(Box::new(listener));
    }

    fn note_read(&self, folder: u64, name: &[u8]) {
        use std::{ffi::OsStr, os::unix::ffi::OsStrExt};
        if let (Some(listener), Ok(folder)) = (&self.on_read, self.nodes.path(folder)) {
            listener(&Path::new(OsStr::from_bytes(&folder)).join(OsStr::from_bytes(name)));
        }
    }

    /// All that the guest's kernel relies on this server to remember.
    pub fn state(&self) -> &State {
        self.nodes.state()
    }

    /// Answers one request. Some kinds take no reply, nor does one too short to have a header.
    pub fn handle(&mut self, request: &[u8]) -> Option<Vec<u8>> {
        let mut body = Body::new(request);
        let header: InHeader = body.take().ok()?;
        let outcome = match wire::opcode(header.opcode) {
            _ if header.len as usize != request.len() || request.len() > MAX_MESSAGE => {
                Err(Errno::INVAL)
            }
            None => Err(Errno::NOSYS),
            Some(Opcode::Interrupt) => return None,
            Some(kind @ (Opcode::Forget | Opcode::BatchForget)) => {
                // Nothing can be said to a malformed one.
                let _ = self.forget(kind, header.nodeid, body);
                return None;
            }
            Some(kind) => (self.look(kind, header.nodeid, body).transpose())
                .unwrap_or_else(|| self.change(kind, header.nodeid, body)),
        };
        Some(wire::frame(header.unique, outcome))
    }

    /// Serves the kinds of request that a read-only share allows, and no others.
    fn look(
        &mut self,
        kind: Opcode,
        node: u64,
        mut body: Body<'_>,
    ) -> Result<Option<Vec<u8>>, Errno> {
        match kind {
            Opcode::Init => self.init(body.take()?),
            Opcode::Destroy => Ok(Vec::new()),
            Opcode::Lookup => reply(self.look_up(node, body.name()?)?),
            Opcode::Getattr => self.get_attributes(node),
            Opcode::Access => self.check_access(node, body.take()?),
            Opcode::Statfs => self.measure(),
            Opcode::Readlink => self.read_link(node),
            Opcode::Open | Opcode::Opendir => reply(self.open_file(node, body.take()?)?),
            Opcode::Read => self.read(node, body.take()?),
            Opcode::Readdir => self.list(node, body.take()?),
            Opcode::Fsync | Opcode::Fsyncdir => self.sync(node, body.take()?),
            Opcode::Release | Opcode::Releasedir => self.release(node),
            _ => return Ok(None),
        }
        .map(Some)
    }

    fn change(&mut self, kind: Opcode, node: u64, mut body: Body<'_>) -> Reply {
        self.require_writable()?;
        match kind {
            Opcode::Setattr => self.set_attributes(node, body.take()?),
            Opcode::Write => self.write(node, body.take()?, body.rest()),
            Opcode::Fallocate => self.allocate(node, body.take()?),
            Opcode::Create => self.create(node, body.take()?, body.name()?),
            Opcode::Mknod => self.make_node(node, body.take()?, body.name()?),
            Opcode::Mkdir => self.make_folder(node, body.take()?, body.name()?),
            Opcode::Symlink => self.make_link(node, body.name()?, body.text()?),
            Opcode::Link => self.make_hard_link(node, body.take()?, body.name()?),
            Opcode::Unlink => self.remove(node, body.name()?, false),
            Opcode::Rmdir => self.remove(node, body.name()?, true),
            Opcode::Rename => {
                let RenameIn { newdir } = body.take()?;
                self.rename((node, body.name()?), (newdir, body.name()?), 0)
            }
            Opcode::Rename2 => {
                let Rename2In { newdir, flags, .. } = body.take()?;
                self.rename((node, body.name()?), (newdir, body.name()?), flags)
            }
            _ => Err(Errno::NOSYS),
        }
    }

    /// A guest that mounts again, as after a reboot, knows none of the old nodes.
    fn init(&mut self, offer: InitIn) -> Reply {
        if offer.major != 7 || offer.minor < 23 {
            return Err(Errno::PROTO);
        }
        self.nodes = Nodes::new(State::default());
        self.host.close_all();
        let wanted = FsOptions::ASYNC_READ | FsOptions::BIG_WRITES | FsOptions::AUTO_INVAL_DATA;
        reply(InitOut {
            major: 7,
            minor: offer.minor.min(31),
            max_readahead: offer.max_readahead,
            flags: offer.flags & wanted.bits() as u32,
            max_write: MAX_DATA,
            time_gran: 1,
            ..InitOut::default()
        })
    }

    fn forget(&mut self, kind: Opcode, node: u64, mut body: Body<'_>) -> Result<(), Errno> {
        let mut forget = |node, count| {
            if self.nodes.forget(node, count) {
                self.host.close(node);
            }
        };
        if matches!(kind, Opcode::Forget) {
            forget(node, body.take::<ForgetIn>()?.nlookup);
            return Ok(());
        }
        for _ in 0..body.take::<BatchForgetIn>()?.count {
            let one: ForgetOne = body.take()?;
            forget(one.nodeid, one.nlookup);
        }
        Ok(())
    }

    fn require_writable(&self) -> Result<(), Errno> {
        match self.access {
            Access::Writable => Ok(()),
            Access::ReadOnly => Err(Errno::ROFS),
        }
    }
}
