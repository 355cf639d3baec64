//! The port to a pseudo-terminal on this host.
//!
//! A thread switch costs about as much as a whole exchange with the program. So a thread that
//! waits runs the driver itself, and a caretaker thread steps in only once nobody has for a while.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rigline_pty::{Driver, Interest};
use rustix::io::ioctl_fionread;

use crate::rest::{Alarm, Spin};
use crate::{Command, Event, Exit, Inlet, Port, Size, Terminal};

/// How long the driver must have been left alone before the caretaker runs it.
const NEGLECT: Duration = Duration::from_millis(1);
/// The most that one read returns. Handling it before the next read lets the program refill the
/// buffer meanwhile.
const ROOM: usize = 4095;

/// A process that was started on a local terminal.
pub struct Program {
    /// Its id on this host.
    pub pid: u32,
    /// Kills it, if it still runs. It is called when the terminal closes, and must not block.
    pub kill: Box<dyn FnOnce() + Send>,
}

/// Tells a local terminal that its process has ended.
#[derive(Debug)]
pub struct ExitReport(Weak<Pty>);

impl ExitReport {
    /// Reports the end, from any thread. Dropping the report instead ends the terminal as lost.
    pub fn send(mut self, exit: Exit) {
        if let Some(pty) = std::mem::take(&mut self.0).upgrade() {
            pty.post(Note::Exited(exit));
        }
    }
}

impl Drop for ExitReport {
    fn drop(&mut self) {
        if let Some(pty) = self.0.upgrade() {
            pty.inlet.end("the process can no longer be watched");
        }
    }
}

impl Terminal {
    /// A terminal on this host. `start` is given the path of the slave end, on which it starts the
    /// process with [`attach`](crate::attach) or has it started, and the means to report its exit.
    pub fn local<E: From<io::Error>>(
        size: Size,
        start: impl FnOnce(&Path, ExitReport) -> Result<Program, E>,
    ) -> Result<Self, E> {
        Self::open(size, |inlet| {
            let pty = Arc::new(Pty::open(size, inlet)?);
            let mut engine = pty.engine.lock();
            let program = start(engine.driver.slave_path(), ExitReport(Arc::downgrade(&pty)))?;
            engine.driver.started(program.pid);
            drop(engine);
            let port = LocalPort {
                pty: Arc::clone(&pty),
                kill: Mutex::new(Some(program.kill)),
            };
            std::thread::Builder::new()
                .name("terminal".into())
                .spawn(move || pty.take_care())?;
            Ok(port)
        })
    }
}

struct LocalPort {
    pty: Arc<Pty>,
    kill: Mutex<Option<Box<dyn FnOnce() + Send>>>,
}

impl Port for LocalPort {
    fn send(&self, command: Command) -> io::Result<()> {
        self.pty.post(Note::Command(command));
        Ok(())
    }

    fn close(&self) {
        if let Some(kill) = self.kill.lock().take() {
            kill();
        }
        self.pty.is_closed.store(true, SeqCst);
        self.pty.caretaker.ring();
    }

    fn drive(&self, limit: Duration, is_over: &dyn Fn() -> bool) -> bool {
        let pty = &self.pty;
        if pty.is_driven.swap(true, SeqCst) {
            return false;
        }
        pty.visits.fetch_add(1, SeqCst);
        // What the caretaker sleeps on is about to go out of date.
        pty.caretaker.ring();
        pty.drive(Instant::now() + limit, is_over);
        pty.is_driven.store(false, SeqCst);
        true
    }

    fn interrupt(&self) {
        self.pty.waiter.ring();
    }
}

impl Drop for LocalPort {
    fn drop(&mut self) {
        self.close();
    }
}

struct Pty {
    engine: Mutex<Engine>,
    /// For the caretaker to sleep on without holding the engine.
    master: OwnedFd,
    inlet: Inlet,
    notes: Mutex<Vec<Note>>,
    waiter: Alarm,
    caretaker: Alarm,
    /// Counts the times that a waiting thread came to drive.
    visits: AtomicU64,
    is_driven: AtomicBool,
    is_closed: AtomicBool,
}

struct Engine {
    driver: Driver,
    events: Vec<Event>,
    spin: Spin,
}

enum Note {
    Command(Command),
    Exited(Exit),
}

impl Pty {
    fn open(size: Size, inlet: Inlet) -> io::Result<Self> {
        let driver = Driver::open(size)?;
        Ok(Self {
            master: driver.as_fd().try_clone_to_owned()?,
            engine: Mutex::new(Engine {
                driver,
                events: Vec::new(),
                spin: Spin::new(),
            }),
            inlet,
            notes: Mutex::default(),
            waiter: Alarm::new()?,
            caretaker: Alarm::new()?,
            visits: AtomicU64::new(0),
            is_driven: AtomicBool::new(false),
            is_closed: AtomicBool::new(false),
        })
    }

    fn post(&self, note: Note) {
        self.notes.lock().push(note);
        self.waiter.ring();
        self.caretaker.ring();
    }

    fn drive(&self, until: Instant, is_over: &dyn Fn() -> bool) {
        let mut engine = self.engine.lock();
        let has_news = || is_over() || !self.notes.lock().is_empty();
        while !is_over() && Instant::now() < until {
            let Interest { flags, timer } = engine.driver.interest();
            let wake_at = timer.map_or(until, |timer| until.min(Instant::now() + timer));
            // Unlike a read or a poll, this never waits for the kernel's worker.
            let has_output = || ioctl_fionread(&self.master).is_ok_and(|count| count > 0);
            let is_due = || has_news() || Instant::now() >= wake_at || has_output();
            if !engine.spin.until(is_due) {
                let timer = Some(wake_at.saturating_duration_since(Instant::now()));
                self.waiter
                    .sleep(self.master.as_fd(), Interest { flags, timer }, has_news);
            }
            self.step(&mut engine);
        }
    }

    fn take_care(&self) {
        let mut visits = 0;
        while !self.is_closed.load(SeqCst) {
            let before = std::mem::replace(&mut visits, self.visits.load(SeqCst));
            if visits != before {
                std::thread::sleep(NEGLECT);
                continue;
            }
            // During a long wait, this is where the caretaker rests.
            let mut engine = self.engine.lock();
            let was_visited = || self.visits.load(SeqCst) != visits;
            self.step(&mut engine);
            if engine.driver.is_finished() {
                return;
            }
            let interest = engine.driver.interest();
            drop(engine);
            self.caretaker.sleep(self.master.as_fd(), interest, || {
                was_visited() || self.is_closed.load(SeqCst) || !self.notes.lock().is_empty()
            });
        }
    }

    fn step(&self, engine: &mut Engine) {
        for note in self.notes.lock().drain(..) {
            match note {
                Note::Command(command) => engine.driver.command(command),
                Note::Exited(exit) => engine.driver.exited(exit),
            }
        }
        engine.driver.advance(ROOM, &mut engine.events);
        // In a flood, spinning would take a processor from the program and from the kernel.
        if engine
            .events
            .iter()
            .any(|event| !matches!(event, Event::Output(_)))
        {
            engine.spin.renew();
        }
        engine
            .events
            .drain(..)
            .for_each(|event| self.inlet.push(event));
    }
}
