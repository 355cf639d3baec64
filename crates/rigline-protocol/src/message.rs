//! What the host and the agent say to each other. Paths and arguments are bytes, not text.

use std::ffi::OsString;
use std::net::Ipv4Addr;
use std::time::SystemTime;

use rigline_pty::{Command, Event, Exit, Size};
use serde::{Deserialize, Serialize};

use crate::ChannelId;

/// A message from the host: a request that opens a channel, or something said on an open one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum ToAgent {
    /// Starts this run of a guest. Every channel but those in `keep` is forgotten, and their
    /// windows start afresh. Ends in [`ToHost::Done`].
    Resume {
        /// What sets this guest apart from other copies of the same state.
        identity: Identity,
        /// The channels that the host still has.
        keep: Vec<ChannelId>,
    },
    /// After [`ToHost::Done`] the agent sends nothing of its own accord, so the guest can be saved
    /// with no frame half way.
    Pause,
    /// Ends a pause, as does [`ToAgent::Resume`]. There is no reply.
    Continue,
    /// Sets the guest's clock. Ends in [`ToHost::Done`].
    SetClock(SystemTime),
    /// Does nothing, and ends in [`ToHost::Done`].
    Ping,
    /// Shuts the guest down. There is no reply unless it fails.
    Power(Power),
    /// Ends in [`ToHost::Counters`].
    Counters,
    /// Runs a program on pipes. Data flows both ways, and it ends in [`ToHost::Exited`].
    Exec(Program),
    /// Runs a program on a new terminal: [`ToHost::Started`], then [`ToHost::Terminal`] events.
    Spawn(Program, Size),
    /// Runs a program on a terminal that the host drives itself, named by its device:
    /// [`ToHost::Started`], then [`ToHost::Exited`].
    Attach(Program, OsString),
    /// Writes the items that follow, and ends in [`ToHost::Copied`].
    Upload {
        /// Where to write.
        destination: OsString,
        /// The source's own name, for a destination that is a folder to put it in.
        name: OsString,
        /// Who writes, if not the agent.
        account: Option<Account>,
    },
    /// Sends a file or folder as [`ToHost::Item`]s, read as this account if not as the agent.
    Download(OsString, Option<Account>),
    /// Sets up the network cards, in the order of their slots. Ends in [`ToHost::Done`].
    Connect(Vec<Interface>),

    /// Closes the program's standard input.
    EndInput,
    /// Kills the program and everything that it started.
    Kill,
    /// Something for the channel's terminal to do.
    Terminal(Command),
    /// The next part of an upload.
    Item(Item),
    /// The host has lost interest in the channel.
    Close,
}

/// A message from the agent.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum ToHost {
    /// The request was carried out.
    Done,
    /// The request failed.
    Failed(Failure),
    /// The program is running under this process id.
    Started(u32),
    /// The program has ended, and all that it wrote has been sent.
    Exited {
        /// How it ended.
        exit: Exit,
        /// Whether something that it started still has its stdout or stderr open.
        pipe_held: bool,
    },
    /// Something happened on the channel's terminal.
    Terminal(Event),
    /// The next part of a download.
    Item(Item),
    /// An upload is in place.
    Copied(LeftOut),
    /// The machine's counters.
    Counters(Counters),
}

impl ToHost {
    /// Whether this message ends its channel.
    pub fn is_final(&self) -> bool {
        match self {
            Self::Started(_) => false,
            Self::Terminal(event) => matches!(event, Event::Exited(_)),
            Self::Item(item) => *item == Item::End,
            _ => true,
        }
    }
}

/// What sets a guest apart from other copies of the same saved state.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    /// The name to take. A restored guest keeps the one that it had.
    pub hostname: Option<String>,
    /// The time to set the clock to.
    pub now: SystemTime,
    /// Fresh randomness for the kernel's generator.
    pub seed: [u8; 32],
}

/// How a guest shuts down.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Power {
    /// It stays off.
    Off,
    /// It boots again.
    Reboot,
}

/// A program to run.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Program {
    /// The program and its arguments. An empty name means the user's shell, and no name at all a
    /// login to it.
    pub argv: Vec<OsString>,
    /// Variables to set on top of the agent's own.
    pub env: Vec<(OsString, OsString)>,
    /// The folder to start in, if not the agent's.
    pub cwd: Option<OsString>,
    /// Whether the host will send standard input. If not, it is `/dev/null`.
    pub has_input: bool,
    /// Whom it runs as, if not the agent.
    pub account: Option<Account>,
}

/// A user, by number.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Account {
    /// The user.
    pub uid: u32,
    /// The primary group.
    pub gid: u32,
    /// The other groups.
    pub groups: Vec<u32>,
}

/// The settings of one network card.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Interface {
    /// Its Ethernet address.
    pub mac: [u8; 6],
    /// The largest IP packet.
    pub mtu: u16,
    /// Its address and netmask, unless the user sets those.
    pub address: Option<(Ipv4Addr, Ipv4Addr)>,
    /// Routes, as destination, netmask and next hop.
    pub routes: Vec<[Ipv4Addr; 3]>,
    /// The name server, and the domain to search.
    pub dns: Option<(Ipv4Addr, String)>,
}

/// One part of a file or folder in transit. A path is relative to what is being copied, which is
/// itself the empty path. A folder comes before its content.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Item {
    /// A folder.
    Folder {
        /// Its place.
        path: OsString,
        /// Its permission bits.
        mode: u32,
    },
    /// A file. Its content follows as data.
    File {
        /// Its place.
        path: OsString,
        /// Its permission bits.
        mode: u32,
    },
    /// A symbolic link.
    Link {
        /// Its place.
        path: OsString,
        /// What it points to.
        target: OsString,
    },
    /// A device, socket or pipe, which is not copied.
    Special {
        /// Its place.
        path: OsString,
    },
    /// There is nothing more.
    End,
}

/// What a copy passed over.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LeftOut {
    /// How many items.
    pub count: u64,
    /// The first few of their paths.
    pub examples: Vec<String>,
}

/// Why a request failed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Failure {
    /// A program could not be started.
    #[error("cannot start `{program}`: {reason}")]
    Start {
        /// The program's name.
        program: String,
        /// What the system said.
        reason: String,
    },
    /// A program's working folder is not there.
    #[error("cannot start in {0}: there is no such folder")]
    NoFolder(String),
    /// A file or folder could not be read.
    #[error("cannot read {path}: {reason}")]
    Read {
        /// Its path.
        path: String,
        /// What the system said.
        reason: String,
    },
    /// A file or folder could not be written.
    #[error("cannot write {path}: {reason}")]
    Write {
        /// Its path.
        path: String,
        /// What the system said.
        reason: String,
    },
    /// The sender of a folder named a place outside it.
    #[error("refused the item {0:?}, which is not inside the folder being copied")]
    Outside(String),
    /// The system refused something else.
    #[error("cannot {action}: {reason}")]
    System {
        /// What was tried.
        action: String,
        /// What the system said.
        reason: String,
    },
}

impl Failure {
    /// The system refused `action`.
    pub fn system(action: &str, reason: impl ToString) -> Self {
        Self::System {
            action: action.to_owned(),
            reason: reason.to_string(),
        }
    }
}

/// One reading of a machine's counters.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counters {
    /// Clock ticks that its processors have worked since boot.
    pub busy_ticks: u64,
    /// Clock ticks since boot, summed over its processors.
    pub total_ticks: u64,
    /// Bytes of memory that are not available to new programs.
    pub memory_used: u64,
    /// Bytes of memory.
    pub memory_total: u64,
    /// Its mounted filesystems.
    pub disks: Vec<DiskUsage>,
}

/// One mounted filesystem.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct DiskUsage {
    /// Where it is mounted.
    pub mount: String,
    /// Bytes in use.
    pub used: u64,
    /// Its size in bytes.
    pub total: u64,
}
