//! The host as a machine.
//!
//! It runs the guests' own agent as a child, which adopts every orphan of the commands that it
//! starts. When our end of its socket closes, even by `SIGKILL`, it kills them all.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

use crate::link::Link;
use crate::{Death, agent};

pub(crate) struct Local {
    pub link: Arc<Link>,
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
}

impl Drop for Local {
    fn drop(&mut self) {
        self.link.fail(&Death::new("the machine was stopped"));
        let _ = self.agent.wait();
    }
}
