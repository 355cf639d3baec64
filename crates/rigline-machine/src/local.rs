//! The host as a machine.
//!
//! It runs the guests' own agent as a child, which adopts every orphan of the commands that it
//! starts. When our end of its socket closes, even by `SIGKILL`, it kills them all.

use std::io::{self, Read};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

use rigline_agent::tree::{Sender, TreeReader, TreeWriter};
use rigline_protocol::{Failure, LeftOut};
use rigline_wait::Deadline;

use crate::agent::Agent;
use crate::link::Link;
use crate::{Death, ErrorKind, agent};

/// How much is copied between two looks at the deadline.
const COPY_STEP: u64 = 16 * 1024 * 1024;

pub(crate) struct Local {
    link: Arc<Link>,
    pub folder: PathBuf,
    agent: Child,
}

impl Local {
    /// Commands start in `folder`, and so do relative paths.
    pub fn start(folder: &Path) -> io::Result<Self> {
        let program = agent::memory_file("agent", agent::PROGRAM)?;
        let (ours, theirs) = UnixStream::pair()?;
        let folder = Path::new(".").join(folder).canonicalize()?;
        let agent = Command::new(format!("/proc/self/fd/{}", program.as_raw_fd()))
            // A `pkill rigline` must leave it alive to clean up.
            .arg0("rig-agent")
            .arg("--local")
            .current_dir(&folder)
            .env("PWD", &folder)
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .spawn()?;
        let link = Arc::new(Link::new(ours, 1));
        Ok(Self {
            link,
            folder,
            agent,
        })
    }

    /// Copies with no agent in between, so that the kernel can do it all.
    pub fn copy(
        source: &Path,
        destination: &Path,
        deadline: &Deadline,
    ) -> Result<LeftOut, ErrorKind> {
        refuse_copy_into_itself(source, destination)?;
        let name = source.file_name().unwrap_or_default();
        let mut reader = TreeReader::new(source);
        let mut writer = TreeWriter::new(destination, name, Sender::Trusted);
        loop {
            deadline.slice()?;
            let mut copied = Ok(0);
            let item = reader.step(|file| {
                copied = writer.data_from(&mut file.take(COPY_STEP));
                Ok(*copied.as_ref().unwrap_or(&1))
            })?;
            copied.map_err(|error| {
                Failure::system(&format!("copy to {}", destination.display()), error)
            })?;
            if let Some(left_out) = item.map(|item| writer.item(item)).transpose()?.flatten() {
                return Ok(left_out);
            }
        }
    }

    pub fn agent(&self) -> Agent {
        Agent::Ours(Arc::clone(&self.link))
    }
}

impl Drop for Local {
    fn drop(&mut self) {
        self.link.fail(&Death::new("the machine was stopped"));
        let _ = self.agent.wait();
    }
}

/// Both ends of a copy are in one filesystem, so it could feed on itself.
fn refuse_copy_into_itself(source: &Path, destination: &Path) -> Result<(), ErrorKind> {
    let destination = Path::new(".").join(destination);
    let existing = destination
        .ancestors()
        .find_map(|path| path.canonicalize().ok());
    match (source.canonicalize(), existing) {
        (Ok(source), Some(existing)) if source.is_dir() && existing.starts_with(&source) => {
            Err(ErrorKind::CopyIntoItself(source))
        }
        _ => Ok(()),
    }
}
