//! Joins a machine's display to whichever QEMU runs it now.

use std::io;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Weak};

use rigline_display::Host;
use rigline_wait::Deadline;

use super::{Run, Vm};

pub(super) struct CurrentQemu(pub Weak<Vm>);

impl CurrentQemu {
    fn run(&self) -> io::Result<Arc<Run>> {
        let run = self
            .0
            .upgrade()
            .and_then(|vm| vm.phase.lock().run().cloned());
        run.ok_or(io::Error::other("the machine is not running"))
    }
}

impl Host for CurrentQemu {
    fn connect(&self, deadline: &Deadline) -> io::Result<UnixStream> {
        let (ours, theirs) = UnixStream::pair()?;
        (self.run()?.qemu.add_viewer(&theirs, deadline)).map_err(io::Error::other)?;
        Ok(ours)
    }

    fn monitor(&self, command_line: &str, deadline: &Deadline) -> io::Result<String> {
        (self.run()?.qemu.ask(command_line, deadline)).map_err(io::Error::other)
    }
}
