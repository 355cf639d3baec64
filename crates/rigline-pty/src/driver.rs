//! One terminal's state machine: output, typing, waiting for the program, and its exit.

use std::collections::VecDeque;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::path::Path;
use std::time::{Duration, Instant};

use rustix::event::PollFlags;
use rustix::io::Errno;

use crate::device::Master;
use crate::keyboard::{Hold, Keyboard};
use crate::queries::Queries;
use crate::readiness::{Goal, Readiness};
use crate::{Command, Event, Exit, RequestId, Size, When};

/// The most output in one event.
const BATCH: usize = 32 * 1024;
/// A read that returns less than this has most likely emptied the kernel's buffer.
const SHORT_READ: usize = 2048;
/// More than the kernel buffers. Whatever was written before some moment is among this many bytes
/// after it, even if a background job never lets the stream run dry.
const KERNEL_BACKLOG: u64 = 128 * 1024;
/// How long children that outlive the program may keep its exit from being reported.
const LINGER: Duration = Duration::from_millis(200);

/// A pseudo-terminal, driven without blocking. Dropping it hangs the terminal up.
///
/// Poll it as [`Driver::interest`] says, and call [`Driver::advance`] when the poll fires or the
/// timer is due. Calling it more often is harmless.
pub struct Driver {
    master: Master,
    phase: Phase,
    keyboard: Keyboard,
    waiting: VecDeque<Request>,
    queries: Queries,
    buffer: Vec<u8>,
    bytes_read: u64,
    /// Where the output must end that was written before typing became due.
    backlog_end: Option<u64>,
    /// The room that the last `advance` was given.
    room: usize,
    /// Something happened that `advance` has not acted on.
    is_stale: bool,
}

/// What a [`Driver`] wants to be woken for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Interest {
    /// What to poll the driver for. If empty, leave it out of the poll, which would still report a
    /// hang-up.
    pub flags: PollFlags,
    /// The longest to sleep. It is often below a millisecond, and zero means "advance now".
    pub timer: Option<Duration>,
}

enum Phase {
    Running(Box<Readiness>),
    Ending {
        exit: Exit,
        give_up: Instant,
        backlog_end: u64,
    },
    Ended,
}

struct Request {
    id: RequestId,
    bytes: Vec<u8>,
    goal: Goal,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stream {
    Dry,
    MayHaveMore,
    Closed,
}

impl Driver {
    /// Opens a terminal with no program on it yet.
    pub fn open(size: Size) -> io::Result<Self> {
        let master = Master::open(size)?;
        Ok(Self {
            phase: Phase::Running(Box::new(Readiness::new(&master.slave_path)?)),
            master,
            keyboard: Keyboard::default(),
            waiting: VecDeque::new(),
            queries: Queries::default(),
            buffer: vec![0; BATCH],
            bytes_read: 0,
            backlog_end: None,
            room: BATCH,
            is_stale: false,
        })
    }

    /// The path to give to [`attach`](crate::attach).
    pub fn slave_path(&self) -> &Path {
        &self.master.slave_path
    }

    /// Names the process that was started on the terminal.
    pub fn started(&mut self, pid: u32) {
        if let Phase::Running(readiness) = &mut self.phase {
            readiness.started(pid.cast_signed());
        }
    }

    /// Says that the process has ended. [`Event::Exited`] follows the rest of its output, and ends
    /// every open request.
    pub fn exited(&mut self, exit: Exit) {
        if let Phase::Running(_) = self.phase {
            // This closes our own handle on the slave, so that the master can reach end of file.
            self.phase = Phase::Ending {
                exit,
                give_up: Instant::now() + LINGER,
                backlog_end: self.bytes_read + KERNEL_BACKLOG,
            };
            self.is_stale = true;
        }
    }

    /// Whether [`Event::Exited`] has been yielded.
    pub fn is_finished(&self) -> bool {
        matches!(self.phase, Phase::Ended)
    }

    /// Takes a command. Its effects come with the next [`Driver::advance`].
    pub fn command(&mut self, command: Command) {
        let Phase::Running(readiness) = &mut self.phase else {
            return;
        };
        self.is_stale = true;
        readiness.restart();
        match command {
            Command::Type { id, bytes, when } => {
                let goal = match when {
                    When::Now => return self.keyboard.push(id, bytes),
                    When::Waiting => Goal::Waiting,
                    // Whoever was judged to listen to the start of a line also gets the rest.
                    When::Listening if self.keyboard.is_mid_line() => Goal::Calm,
                    When::Listening => Goal::Listening,
                    When::Settled => Goal::Settled,
                };
                self.waiting.push_back(Request { id, bytes, goal });
            }
            Command::Withdraw { id } => {
                self.waiting.retain(|request| request.id != id);
                self.keyboard.withdraw(id);
            }
            // The master is open, so the call cannot fail.
            Command::Resize(size) => drop(self.master.resize(size)),
            Command::Answered => self.queries.answered(),
        }
    }

    /// Does all that can be done without blocking, and appends what happened to `events`.
    ///
    /// It yields at most one [`Event::Output`], of at most `room` bytes and at most 32 KiB.
    /// With no room the driver stops reading,
    /// and the program stops once the kernel's buffer is full; call again when there is room.
    pub fn advance(&mut self, room: usize, events: &mut Vec<Event>) {
        self.room = room;
        self.is_stale = false;
        match self.phase {
            Phase::Running(_) => self.run(events),
            Phase::Ending {
                exit,
                give_up,
                backlog_end,
            } => {
                let stream = self.read(true, events);
                let has_backlog = stream == Stream::MayHaveMore && self.bytes_read < backlog_end;
                if stream == Stream::Closed || (!has_backlog && Instant::now() >= give_up) {
                    self.phase = Phase::Ended;
                    events.push(Event::Exited(exit));
                }
            }
            Phase::Ended => {}
        }
    }

    /// What to wait for before the next [`Driver::advance`].
    pub fn interest(&self) -> Interest {
        let has_room = self.room > 0;
        let mut flags = PollFlags::empty();
        flags.set(PollFlags::IN, has_room && !self.is_finished());
        let due = match &self.phase {
            Phase::Running(readiness) => match self.keyboard.hold() {
                Some(Hold::Full) => {
                    flags |= PollFlags::OUT;
                    None
                }
                Some(Hold::Until(_)) => Some(readiness.next_check()),
                None if self.waiting.is_empty() => None,
                None => Some(self.queries.held_until().unwrap_or(readiness.next_check())),
            },
            Phase::Ending { give_up, .. } => Some(*give_up),
            Phase::Ended => None,
        };
        let timer = match due {
            _ if self.is_stale => Some(Duration::ZERO),
            Some(due) if has_room => Some(due.saturating_duration_since(Instant::now())),
            _ => None,
        };
        Interest { flags, timer }
    }

    fn run(&mut self, events: &mut Vec<Event>) {
        // The check comes before the read, so that what the program wrote before it blocked is
        // reported before the fact that it did.
        let goal = match self.keyboard.hold() {
            Some(Hold::Until(goal)) => Some(goal),
            None if self.keyboard.is_empty() && !self.queries.is_holding() => {
                self.waiting.front().map(|request| request.goal)
            }
            _ => None,
        };
        let reached = match (&mut self.phase, goal) {
            (Phase::Running(readiness), Some(goal)) if self.room > 0 => {
                readiness.check(&self.master, goal)
            }
            _ => None,
        };
        let has_input_due = !self.keyboard.is_empty() && self.keyboard.hold().is_none();
        let backlog_end = self.bytes_read + KERNEL_BACKLOG;
        // Output from before the typing must be reported before it, or it could pass for the echo.
        let must_drain = reached.is_some() || has_input_due;
        let stream = self.read(must_drain, events);
        if must_drain && stream == Stream::MayHaveMore && self.room > 0 {
            self.is_stale = self.bytes_read < *self.backlog_end.get_or_insert(backlog_end);
            if self.is_stale {
                return;
            }
        }
        self.backlog_end
            .take_if(|_| reached.is_some() || goal.is_none());

        if let Some(certainty) = reached {
            if !self.keyboard.is_empty() {
                self.keyboard.release();
            } else if self.queries.hold_if_asked() {
                events.push(Event::Asked);
            } else if let Some(Request { id, bytes, .. }) = self.waiting.pop_front() {
                events.push(Event::Waiting { id, certainty });
                self.keyboard.push(id, bytes);
            }
        }
        if self.keyboard.type_into(&self.master, events)
            && let Phase::Running(readiness) = &mut self.phase
        {
            readiness.took_input();
        }
    }

    /// Reads until the stream is dry or the room is used. An empty read first waits for the kernel
    /// worker that carries output, so a dry stream has nothing on its way. That wait is slow, so
    /// unless the stream `must_drain`, a short read is the last.
    fn read(&mut self, must_drain: bool, events: &mut Vec<Event>) -> Stream {
        let limit = self.room.min(self.buffer.len());
        let mut filled = 0;
        let stream = loop {
            if filled == limit {
                break Stream::MayHaveMore;
            }
            match rustix::io::read(&self.master.fd, &mut self.buffer[filled..limit]) {
                Ok(count @ 1..SHORT_READ) if !must_drain => {
                    filled += count;
                    break Stream::MayHaveMore;
                }
                Ok(count @ 1..) => filled += count,
                Err(Errno::AGAIN) => break Stream::Dry,
                Err(Errno::INTR) => {}
                Ok(0) | Err(_) => break Stream::Closed,
            }
        };
        if filled > 0 {
            let output = &self.buffer[..filled];
            self.bytes_read += filled as u64;
            self.queries.scan(output);
            events.push(Event::Output(output.to_vec()));
            if let Phase::Running(readiness) = &mut self.phase {
                readiness.saw_output();
            }
        }
        stream
    }
}

impl AsFd for Driver {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.master.fd.as_fd()
    }
}
