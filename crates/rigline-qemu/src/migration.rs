//! Saves and loads a machine's state.
//!
//! The stream passes through a socket rather than straight to its file: QEMU 9.1 deprecates `fd:`
//! on files, 7.2 has no `file:`, and this way a full disk is our error to explain.

use std::fs::File;
use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::thread;
use std::time::Duration;

use rigline_wait::Deadline;
use serde_json::json;

use crate::{Qemu, QemuError};

const COPY_BUFFER: usize = 256 * 1024;

/// Whether saved state holds the guest's RAM. It must be loaded the way it was saved.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ram {
    /// It does.
    Included,
    /// RAM is in the file that it was [shared](crate::Memory::Shared) with.
    Separate,
}

impl Qemu {
    /// Pauses the guest and writes its state.
    pub fn save(&self, mut file: &File, ram: Ram, deadline: &Deadline) -> Result<(), QemuError> {
        self.pause(deadline)?;
        let unthrottled = json!({"max-bandwidth": 1_u64 << 40});
        (self.monitor).call("migrate-set-parameters", unthrottled, None, deadline)?;
        self.migrate("migrate", ram, deadline, |stream| copy(stream, &mut file))?;
        // The event comes a moment before QEMU would agree to resume.
        while self
            .monitor
            .call("query-status", json!({}), None, deadline)?["status"]
            == "finish-migrate"
        {
            thread::sleep(deadline.slice()?.min(Duration::from_millis(1)));
        }
        Ok(())
    }

    /// Loads state that [`Qemu::save`] wrote. The guest stays paused.
    pub fn load(
        &self,
        state: impl Read + Send,
        ram: Ram,
        deadline: &Deadline,
    ) -> Result<(), QemuError> {
        self.migrate("migrate-incoming", ram, deadline, |mut stream| {
            match copy(state, &mut stream) {
                // QEMU hung up, and says why itself.
                Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
                other => other,
            }
        })
    }

    fn migrate(
        &self,
        command: &'static str,
        ram: Ram,
        deadline: &Deadline,
        transfer: impl FnOnce(&UnixStream) -> io::Result<()> + Send,
    ) -> Result<(), QemuError> {
        let (ours, theirs) = UnixStream::pair().map_err(QemuError::State)?;
        thread::scope(|scope| {
            let transfer = scope.spawn(|| {
                let result = transfer(&ours);
                // A stream that was cut short must fail in QEMU, not hang.
                let both_or_write = result.as_ref().map_or(Shutdown::Both, |()| Shutdown::Write);
                let _ = ours.shutdown(both_or_write);
                result
            });
            let outcome = self.run_migration(command, ram, theirs, deadline);
            // What QEMU has written stays readable.
            let _ = ours.shutdown(Shutdown::Both);
            let transferred = transfer.join().expect("copying does not panic");
            transferred.map_err(QemuError::State).and(outcome)
        })
    }

    fn run_migration(
        &self,
        command: &'static str,
        ram: Ram,
        stream: UnixStream,
        deadline: &Deadline,
    ) -> Result<(), QemuError> {
        let monitor = &self.monitor;
        let capabilities = json!({"capabilities": [
            {"capability": "events", "state": true},
            {"capability": "x-ignore-shared", "state": ram == Ram::Separate},
        ]});
        monitor.call("migrate-set-capabilities", capabilities, None, deadline)?;
        let name = json!({"fdname": "state"});
        monitor.call("getfd", name, Some(stream.as_fd()), deadline)?;
        drop(stream);

        monitor.update(|heard| heard.migration = None);
        monitor.call(command, json!({"uri": "fd:state"}), None, deadline)?;
        let completed = monitor.wait(deadline, |heard| match heard.migration.as_deref() {
            Some("completed") => Some(true),
            Some("failed" | "cancelled") => Some(false),
            _ => None,
        })?;
        if completed {
            return Ok(());
        }
        let report = monitor.call("query-migrate", json!({}), None, deadline)?;
        let reason = report["error-desc"].as_str().unwrap_or("no reason given");
        Err(QemuError::Refused {
            command,
            reason: reason.to_owned(),
        })
    }
}

fn copy(from: impl Read, to: &mut impl Write) -> io::Result<()> {
    io::copy(&mut io::BufReader::with_capacity(COPY_BUFFER, from), to).map(drop)
}
