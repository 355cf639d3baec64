//! Finds out what the foreground job of a terminal is doing.

mod census;
mod task;
mod wait_set;

use std::io;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use self::census::Census;
use self::task::{Activity, Stat, Task};
use crate::device::{Master, Slave};

/// How long a wait may fail before all of `/proc` is searched for a member that was missed.
const FIRST_RECOUNT: Duration = Duration::from_millis(20);
const RAREST_RECOUNT: Duration = Duration::from_secs(2);
/// Such searches take at most one part in this many of the time.
const RECOUNT_SHARE: u32 = 25;
/// While the task that read last is running, the others are looked at one time in this many.
const FULL_LOOK_EVERY: u32 = 8;
/// Beyond this many tasks, their `/proc` files are not kept open.
const MOST_OPEN_TASKS: usize = 32;

pub(crate) struct Job {
    census: Census,
    last_reader: i32,
    short_looks: u32,
    wait_began: Instant,
    next_recount: Instant,
    recount_gap: Duration,
}

/// What one look showed.
#[derive(Clone, Copy)]
pub(crate) struct Sight {
    pub reader: Reader,
    /// A member is running that may still have something to print.
    pub is_stirring: bool,
}

/// Who wants the terminal's input, from the least to the most certain.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reader {
    None,
    /// A member sleeps, and the kernel will not say on what.
    Hidden,
    /// A member relays to another terminal, on which a program is blocked.
    BehindRelay,
    Blocked,
}

/// Whether any process on the terminal is running or about to.
pub(crate) fn is_anything_running(slave: &Slave) -> bool {
    let mut processes = census::ids_in("/proc").filter_map(Stat::of);
    processes.any(|stat| stat.terminal == slave.device && stat.is_running())
}

/// A terminal and the processes that may read it.
struct Seat<'a> {
    slave: &'a Slave,
    foreground: i32,
    /// Whether processes that left the session and have no terminal of their own count.
    takes_detached: bool,
}

impl Job {
    pub fn new() -> io::Result<Self> {
        let now = Instant::now();
        let census = Census::new()?;
        Ok(Self {
            census,
            last_reader: 0,
            short_looks: 0,
            wait_began: now,
            next_recount: now,
            recount_gap: FIRST_RECOUNT,
        })
    }

    pub fn started(&mut self, pid: i32) {
        self.census.started(pid);
    }

    pub fn restart(&mut self, now: Instant) {
        self.wait_began = now;
        self.next_recount = now + self.recount_gap;
    }

    /// Stops waiting for the members that run now, until each has been seen asleep. A thread that
    /// spins for ever would otherwise delay every line.
    pub fn excuse_running_members(&mut self) {
        self.census
            .tasks
            .iter_mut()
            .for_each(Task::excuse_if_running);
    }

    pub fn look(&mut self, master: &Master, slave: &Slave, now: Instant) -> Sight {
        let foreground = rustix::termios::tcgetpgrp(&master.fd).map_or(0, |id| id.as_raw_pid());
        let seat = Seat {
            slave,
            foreground,
            takes_detached: true,
        };
        let may_relay = || master.modes().is_ok_and(|modes| !modes.processes_output);
        if now >= self.next_recount {
            if let Ok(session) = rustix::termios::tcgetsid(&master.fd) {
                self.census.add_session(session.as_raw_pid());
            }
            self.census
                .recount(may_relay().then_some(slave.path.as_path()));
            self.recount_gap = (now.elapsed() * RECOUNT_SHARE).clamp(FIRST_RECOUNT, RAREST_RECOUNT);
            self.next_recount =
                now + ((now - self.wait_began) * 3).clamp(self.recount_gap, RAREST_RECOUNT);
        }

        let mut sight = self.look_at(&seat);
        // A task that was born during the look may be the reader, or may still have to run.
        if self
            .census
            .update(sight.reader != Reader::None || !sight.is_stirring)
        {
            self.short_looks = FULL_LOOK_EVERY;
            sight = self.look_at(&seat);
            sight.is_stirring |= self.census.update(true);
        }
        if sight.reader == Reader::Blocked && self.census.has_other_sessions() && may_relay() {
            sight = self.look_behind_relay(slave, sight);
        }
        sight
    }

    fn look_at(&mut self, seat: &Seat) -> Sight {
        let tasks = &mut self.census.tasks;
        let keeps_files = tasks.len() <= MOST_OPEN_TASKS;
        let mut sight = Sight {
            reader: Reader::None,
            is_stirring: false,
        };
        let observe = |task: &mut Task, sight: &mut Sight| {
            let activity = task.observe(seat, keeps_files);
            sight.is_stirring |= task.is_stirring();
            sight.reader = sight.reader.max(match activity {
                Activity::Reading => Reader::Blocked,
                Activity::Hidden => Reader::Hidden,
                _ => Reader::None,
            });
            activity
        };

        let mut reader = tasks.iter().position(|task| task.id == self.last_reader);
        let activity = reader.map(|index| observe(&mut tasks[index], &mut sight));
        if activity == Some(Activity::Running) && self.short_looks < FULL_LOOK_EVERY {
            self.short_looks += 1;
            return sight;
        }
        self.short_looks = 0;
        if activity != Some(Activity::Reading) {
            let seen = reader;
            reader = (0..tasks.len())
                .filter(|&index| Some(index) != seen)
                .find(|&index| observe(&mut tasks[index], &mut sight) == Activity::Reading);
        }
        // The others come after the reader, which may have woken them just before it blocked.
        if let Some(reader) = reader {
            self.last_reader = tasks[reader].id;
            for index in (0..tasks.len()).filter(|&index| index != reader) {
                observe(&mut tasks[index], &mut sight);
            }
        }
        tasks.retain(|task| !task.is_gone());
        sight
    }

    /// A relay such as `script` or `tmux` always watches our terminal. What counts is whether a
    /// program waits on a terminal that it made.
    fn look_behind_relay(&mut self, outer: &Slave, relay: Sight) -> Sight {
        let inner: Vec<(u32, i32)> = (self.census.sessions.iter())
            .filter_map(|&leader| Stat::of(leader))
            .filter(|stat| stat.terminal != outer.device)
            .filter_map(|stat| Some((stat.pseudo_terminal()?, stat.foreground)))
            .collect();
        if inner.is_empty() {
            return relay;
        }
        let mut sight = Sight {
            reader: Reader::None,
            ..relay
        };
        for (number, foreground) in inner {
            let Ok(mut slave) = Slave::open(&PathBuf::from(format!("/dev/pts/{number}"))) else {
                sight.reader = sight.reader.max(Reader::Hidden);
                continue;
            };
            if !slave.has_unread_input() {
                let behind = self.look_at(&Seat {
                    slave: &slave,
                    foreground,
                    takes_detached: false,
                });
                sight.reader = sight.reader.max(behind.reader.min(Reader::BehindRelay));
                sight.is_stirring |= behind.is_stirring;
            }
        }
        sight
    }
}
