//! One QEMU process of a machine, and the thread that watches it to its end.

use std::io::{BufRead, BufReader};
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Weak};
use std::thread;
use std::time::{Duration, SystemTime};

use memchr::memmem;
use rigline_cache::Entry;
use rigline_protocol::{ChannelId, Identity, ToAgent};
use rigline_qemu::{Cause, Qemu, Start};
use rigline_wait::Deadline;

use super::{Phase, Vm};
use crate::link::Link;
use crate::{Death, ErrorKind, HostError};

const PANIC_BEGINS: &str = "Kernel panic - not syncing";

/// Printed only by a kernel that will hang rather than reset.
const PANIC_ENDS: &str = "---[ end Kernel panic";

/// Console lines are searched for a panic up to this length.
const LONGEST_LINE: usize = 512;

pub(crate) struct Run {
    pub link: Option<Arc<Link>>,
    pub(super) qemu: Qemu,
    /// Keeps the base from being evicted.
    _base: Option<Arc<Entry>>,
}

impl Run {
    /// Tells the agent who it is now, and which channels from before are still wanted.
    pub(super) fn resume(
        &self,
        hostname: Option<&str>,
        keep: Vec<ChannelId>,
        deadline: &Deadline,
    ) -> Result<(), ErrorKind> {
        let Some(link) = &self.link else {
            return Ok(());
        };
        let mut seed = [0; 32];
        let drawn = getrandom::fill(&mut seed).map_err(std::io::Error::other);
        drawn.map_err(HostError::system("draw random numbers"))?;
        let identity = Identity {
            hostname: hostname.map(str::to_owned),
            now: SystemTime::now(),
            seed,
        };
        link.request(&ToAgent::Resume { identity, keep }, deadline)
            .map(drop)
    }

    /// Fails the run's waits with `death`, and kills it.
    pub(super) fn end(&self, death: &Death) {
        if let Some(link) = &self.link {
            link.fail(death);
        }
        self.qemu.kill();
    }
}

impl Vm {
    /// Starts QEMU and makes it the machine's current run.
    pub(super) fn launch(
        self: &Arc<Self>,
        start: &Start<'_>,
        first_channel: ChannelId,
        base: Option<Arc<Entry>>,
    ) -> Result<Arc<Run>, ErrorKind> {
        let (qemu, ports) = Qemu::spawn(&self.plan.qemu, &self.plan.hardware, start)?;
        let run = Arc::new(Run {
            link: (ports.agent).map(|socket| Arc::new(Link::new(socket, first_channel))),
            qemu,
            _base: base,
        });
        let console = Arc::new(ports.console);
        self.console.connect(Arc::clone(&console));
        *self.phase.lock() = Phase::Starting(Arc::clone(&run));
        self.changed.notify_all();

        let (vm, watched) = (Arc::downgrade(self), Arc::clone(&run));
        thread::spawn(move || watch(&vm, &watched, &console));
        Ok(run)
    }

    fn run_ended(self: &Arc<Self>, run: &Arc<Run>, panic: Option<String>) {
        let Ok(exit) = run.qemu.wait(&Deadline::after(Duration::MAX)) else {
            return;
        };
        let mut death = Death {
            reason: match &panic {
                Some(message) => format!("the guest's kernel panicked{message}").into(),
                None => exit.to_string().into(),
            },
            console: self.console.tail().into(),
        };
        // Whoever holds the lock may be waiting on this run, so its waits fail first.
        run.end(&death);
        let _transition = self.transition.lock();
        let phase = self.phase.lock().clone();
        if !phase.is_of(run) {
            return;
        }
        let is_orderly = panic.is_none() && !matches!(exit.cause, Cause::Host(_));
        let was_asked = is_orderly && matches!(phase, Phase::Stopping(_));
        if is_orderly && exit.cause == Cause::Reset && !was_asked {
            match self.boot(None) {
                Ok(()) => return,
                Err(error) => death.reason = format!("cannot boot again: {error}").into(),
            }
        }
        self.advance(
            run,
            Phase::Stopped(Some(death.clone()).filter(|_| !was_asked)),
        );
        self.console.end(&death.reason);
    }
}

/// Passes the console on until QEMU ends, and then settles what became of the machine.
fn watch(vm: &Weak<Vm>, run: &Arc<Run>, console: &UnixStream) {
    let mut panic = PanicWatch::default();
    let mut console = BufReader::new(console);
    while let Ok(bytes @ [_, ..]) = console.fill_buf() {
        match vm.upgrade() {
            Some(vm) if vm.phase.lock().is_of(run) => vm.console.show(bytes),
            _ => return,
        }
        panic.scan(bytes);
        if panic.has_hung {
            run.qemu.kill();
        }
        let length = bytes.len();
        console.consume(length);
    }
    if let Some(vm) = vm.upgrade().filter(|vm| vm.phase.lock().is_of(run)) {
        vm.run_ended(run, panic.message);
    }
}

#[derive(Default)]
struct PanicWatch {
    line: Vec<u8>,
    /// What followed the kernel's announcement on its line.
    message: Option<String>,
    has_hung: bool,
}

impl PanicWatch {
    fn scan(&mut self, bytes: &[u8]) {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            let room = LONGEST_LINE - self.line.len();
            self.line.extend(piece.iter().take(room));
            if piece.ends_with(b"\n") {
                self.end_line();
            }
        }
    }

    fn end_line(&mut self) {
        if memmem::find(&self.line, PANIC_ENDS.as_bytes()).is_some() {
            self.has_hung |= self.message.is_some();
        } else if let Some(start) = memmem::find(&self.line, PANIC_BEGINS.as_bytes()) {
            let rest = &self.line[start + PANIC_BEGINS.len()..];
            self.message = Some(String::from_utf8_lossy(rest).trim_end().to_owned());
        }
        self.line.clear();
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_panic_is_seen_wherever_reads_are_cut(noise in "[a-z \n]{0,900}", cut in 1..80_usize) {
            let panic = "[ 1.2] Kernel panic - not syncing: no init\r\n[ 1.3] Call Trace:\r\n";
            let end = "[ 1.4] ---[ end Kernel panic - not syncing: no init ]---\r\n";
            let mut watch = PanicWatch::default();
            for (text, has_hung) in [(format!("{noise}\n{panic}"), false), (end.into(), true)] {
                text.as_bytes().chunks(cut).for_each(|piece| watch.scan(piece));
                prop_assert_eq!(watch.message.as_deref(), Some(": no init"));
                prop_assert_eq!(watch.has_hung, has_hung);
            }
        }
    }
}
