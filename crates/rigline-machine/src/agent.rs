//! What the host asks of an agent, wherever it runs.

mod copy;
mod exec;
mod terminal;

use std::fs::File;
use std::io::{self, Write};

use rustix::fs::{MemfdFlags, memfd_create};

pub(crate) use copy::{download, upload};
pub(crate) use exec::run;
pub(crate) use terminal::{AgentPort, attach, started};

/// The agent's program.
pub(crate) static PROGRAM: &[u8] = include_bytes!(env!("RIGLINE_AGENT_PATH"));

/// Stands for [`PROGRAM`] in cache keys.
pub(crate) const HASH: &str = env!("RIGLINE_AGENT_HASH");

/// A file in memory, which leaves nothing on any disk.
pub(crate) fn memory_file(name: &str, content: &[u8]) -> io::Result<File> {
    let mut file = File::from(memfd_create(name, MemfdFlags::CLOEXEC)?);
    file.write_all(content)?;
    Ok(file)
}
