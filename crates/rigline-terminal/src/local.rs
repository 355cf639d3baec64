//! The port to a pseudo-terminal on this host.
//!
//! A thread switch costs about as much as a whole exchange with the program. So a thread that
//! waits runs the driver itself, and a caretaker thread steps in only once nobody has for a while.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rigline_pty::{Driver, Interest};
use rustix::event::{EventfdFlags, PollFd, PollFlags, eventfd, poll};

use crate::{Command, Event, Exit, Inlet, Port, Size, Terminal};

/// How long the driver must have been left alone before the caretaker runs it.
const NEGLECT: Duration = Duration::from_millis(1);
/// How long after typing a waiting thread keeps looking before it sleeps.
const SPIN: Duration = Duration::from_micros(100);
/// One read's worth. Handling it before the next read lets the program refill the buffer meanwhile.
const ROOM: usize = 4096;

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
    spin_until: Instant,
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
                spin_until: Instant::now(),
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
        while !is_over() {
            self.step(&mut engine);
            let now = Instant::now();
            if is_over() || now >= until {
                return;
            }
            if now < engine.spin_until {
                std::thread::yield_now();
                continue;
            }
            let Interest { flags, timer } = engine.driver.interest();
            let timer = Some(timer.map_or(until - now, |timer| timer.min(until - now)));
            let has_news = || is_over() || !self.notes.lock().is_empty();
            self.waiter
                .sleep(self.master.as_fd(), Interest { flags, timer }, has_news);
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
                Note::Command(command) => {
                    engine.spin_until = Instant::now() + SPIN;
                    engine.driver.command(command);
                }
                Note::Exited(exit) => engine.driver.exited(exit),
            }
        }
        engine.driver.advance(ROOM, &mut engine.events);
        engine
            .events
            .drain(..)
            .for_each(|event| self.inlet.push(event));
    }
}

/// Wakes one sleeping thread, and costs no system call if that thread is awake.
struct Alarm {
    fd: OwnedFd,
    is_set: AtomicBool,
}

impl Alarm {
    fn new() -> io::Result<Self> {
        let fd = eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?;
        Ok(Self {
            fd,
            is_set: AtomicBool::new(false),
        })
    }

    fn ring(&self) {
        if self.is_set.swap(false, SeqCst) {
            // It fails only if the counter is full, and then the sleeper wakes anyway.
            let _ = rustix::io::write(&self.fd, &1u64.to_ne_bytes());
        }
    }

    /// Sleeps until the driver needs attention or the alarm rings. `has_news` is asked once the
    /// alarm is set, for what happened just before.
    fn sleep(&self, master: BorrowedFd, interest: Interest, has_news: impl Fn() -> bool) {
        self.is_set.store(true, SeqCst);
        if !has_news() {
            let mut fds = [
                PollFd::new(&self.fd, PollFlags::IN),
                PollFd::new(&master, interest.flags),
            ];
            let count = if interest.flags.is_empty() { 1 } else { 2 };
            let timer = interest.timer.and_then(|timer| timer.try_into().ok());
            // Any failure is a wake-up for nothing, and the caller looks again.
            let _ = poll(&mut fds[..count], timer.as_ref());
            if !fds[0].revents().is_empty() {
                let _ = rustix::io::read(&self.fd, &mut [0; 8]);
            }
        }
        self.is_set.store(false, SeqCst);
    }
}
