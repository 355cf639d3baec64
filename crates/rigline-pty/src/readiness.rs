//! Turns looks at the program into the decision that it is time to type.

use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use crate::Certainty;
use crate::device::{Master, Slave};
use crate::job::{self, Job, Reader, Sight};
use crate::pace::Pace;

/// How long members of the job that still run may hold back input that another one waits for.
const GRACE: Duration = Duration::from_millis(100);
/// The same between two pieces of one input. There the member may be the reader itself, kept off
/// the processor by a busy host, and its answer would land inside the echo of later lines.
const GRACE_WITHIN_INPUT: Duration = Duration::from_secs(1);
/// How long output may take from an inner terminal to the program that relays it.
const RELAY_QUIET: Duration = Duration::from_millis(5);
/// The silence that stands for waiting, where the kernel will not say and the terminal is set up
/// for keys or a password.
const QUIET_WHEN_PREPARED: Duration = Duration::from_millis(100);
/// The same in ordinary line mode, in which a reader would almost always have been seen.
const QUIET_IN_LINE_MODE: Duration = Duration::from_secs(1);
/// The longest that a guess is put off, however much the program prints.
const LONGEST_DOUBT: Duration = Duration::from_secs(2);

/// How long a shell may take to start a command, on a slow guest and a busy host.
const LONGEST_START: Duration = Duration::from_secs(1);

/// What the program must be doing before typing goes on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Goal {
    /// It is blocked on the terminal.
    Waiting,
    /// It is blocked on the terminal or seems to poll it.
    Listening,
    /// It has taken all input and is done reacting.
    Consumed,
    /// It is done reacting, whether or not it took the input.
    Calm,
    /// Nothing on the terminal runs, in the foreground or not, or something has for long.
    Settled,
}

pub(crate) struct Readiness {
    slave: Slave,
    job: Job,
    pace: Pace,
    last_activity: Instant,
    last_input: Instant,
    /// When the input queue was first seen empty.
    empty_since: Option<Instant>,
    /// Since when only running members have stood in the way.
    stirring_since: Option<Instant>,
    /// When a guess first became possible.
    doubt_since: Option<Instant>,
}

impl Readiness {
    pub fn new(slave_path: &Path) -> io::Result<Self> {
        let now = Instant::now();
        Ok(Self {
            slave: Slave::open(slave_path)?,
            job: Job::new()?,
            pace: Pace::new(now),
            last_activity: now,
            last_input: now,
            empty_since: None,
            stirring_since: None,
            doubt_since: None,
        })
    }

    pub fn started(&mut self, pid: i32) {
        self.job.started(pid);
        self.took_input();
    }

    /// The program has been started, or typed to.
    pub fn took_input(&mut self) {
        self.restart();
        self.last_input = self.last_activity;
    }

    /// Forgets what was seen, because the program has been given something to react to.
    pub fn restart(&mut self) {
        let now = Instant::now();
        self.pace.restart(now);
        self.job.restart(now);
        self.last_activity = now;
        (self.empty_since, self.stirring_since, self.doubt_since) = (None, None, None);
    }

    pub fn saw_output(&mut self) {
        self.last_activity = Instant::now();
        self.pace.saw_activity(self.last_activity);
    }

    pub fn next_check(&self) -> Instant {
        self.pace.next()
    }

    /// Looks at the program if a look is due, and says whether the goal is reached.
    pub fn check(&mut self, master: &Master, goal: Goal) -> Option<Certainty> {
        let now = Instant::now();
        if now < self.pace.next() {
            return None;
        }
        let reached = self.look(master, goal, now);
        self.pace.looked(now, Instant::now());
        reached
    }

    fn look(&mut self, master: &Master, goal: Goal, now: Instant) -> Option<Certainty> {
        if goal == Goal::Settled {
            // The first look sends typed bytes on their way, and one search of `/proc` could miss
            // work that passes from a child back to its parent.
            self.slave.has_unread_input();
            let is_settled = (0..2).all(|_| !job::is_anything_running(&self.slave));
            let is_overdue = now - self.last_input >= LONGEST_START;
            return (is_settled || is_overdue).then_some(Certainty::Known);
        }
        // The queue comes first: a program that is blocked after its queue was empty has dealt
        // with all that was typed.
        let has_unread_input = self.slave.has_unread_input();
        if has_unread_input && goal != Goal::Calm {
            return None;
        }
        let empty_for = now - *self.empty_since.get_or_insert(now);
        let mut sight = self.job.look(master, &self.slave, now);
        // A reader that sleeps with input queued waits for a kernel worker, and is about to answer.
        sight.is_stirring |= has_unread_input && sight.reader == Reader::Blocked;
        let is_candidate = sight.reader != Reader::None || goal != Goal::Waiting;
        if !is_candidate {
            self.stirring_since = None;
            return None;
        }
        if !self.has_calmed(sight, goal, now) {
            return None;
        }

        let quiet_for = now.saturating_duration_since(self.last_activity);
        let doubt_for = now - *self.doubt_since.get_or_insert(now);
        let is_quiet = |time| quiet_for.min(doubt_for) >= time || doubt_for >= LONGEST_DOUBT;
        match (goal, sight.reader) {
            (Goal::Calm | Goal::Consumed | Goal::Settled, _) | (_, Reader::Blocked) => {
                Some(Certainty::Known)
            }
            (_, Reader::BehindRelay) => is_quiet(RELAY_QUIET).then_some(Certainty::Known),
            (_, Reader::Hidden) => {
                let modes = master.modes().ok()?;
                let is_plain = modes.canonical && modes.echo;
                let time = if is_plain {
                    QUIET_IN_LINE_MODE
                } else {
                    QUIET_WHEN_PREPARED
                };
                is_quiet(time).then_some(Certainty::Assumed)
            }
            (_, Reader::None) => {
                // A program may throw typed keys away as it leaves line mode, so let it leave.
                let polls = !master.modes().ok()?.canonical || empty_for >= QUIET_IN_LINE_MODE;
                polls.then_some(Certainty::Assumed)
            }
        }
    }

    fn has_calmed(&mut self, sight: Sight, goal: Goal, now: Instant) -> bool {
        let grace = match goal {
            Goal::Calm => GRACE_WITHIN_INPUT,
            _ => GRACE,
        };
        if sight.is_stirring {
            if now - *self.stirring_since.get_or_insert(now) < grace {
                return false;
            }
            self.job.excuse_running_members();
        }
        true
    }
}
