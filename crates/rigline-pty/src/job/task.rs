//! One thread, as `/proc` shows it.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use rustix::fs::{Dev, major, minor};

use super::Seat;
use super::wait_set::{Call, WaitSet};

/// The major device number of `/dev/pts/N`.
const PSEUDO_TERMINALS: u32 = 136;

pub(super) struct Task {
    pub id: i32,
    pub session: i32,
    /// The session of the program that was started on the terminal.
    home: i32,
    group: i32,
    activity: Activity,
    is_excused: bool,
    syscall: Option<File>,
    stat: Option<File>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Activity {
    /// Blocked on the terminal.
    Reading,
    /// Asleep, and we may not see on what.
    Hidden,
    Running,
    /// Blocked on something else, stopped, or not in the foreground.
    Elsewhere,
    Gone,
}

impl Task {
    pub fn new(id: i32, home: i32) -> Self {
        Self {
            id,
            session: home,
            home,
            group: 0,
            activity: Activity::Elsewhere,
            is_excused: false,
            syscall: None,
            stat: None,
        }
    }

    pub fn in_session(self, session: i32) -> Self {
        Self { session, ..self }
    }

    pub fn is_gone(&self) -> bool {
        self.activity == Activity::Gone
    }

    pub fn is_stirring(&self) -> bool {
        self.activity == Activity::Running && !self.is_excused
    }

    pub fn excuse_if_running(&mut self) {
        self.is_excused = self.activity == Activity::Running;
    }

    pub fn observe(&mut self, seat: &Seat, keeps_files: bool) -> Activity {
        self.activity = self.activity_at(seat).unwrap_or(Activity::Gone);
        self.is_excused &= self.activity == Activity::Running;
        if !keeps_files {
            (self.syscall, self.stat) = (None, None);
        }
        self.activity
    }

    fn activity_at(&mut self, seat: &Seat) -> Option<Activity> {
        let group = group_of(self.id)?;
        if group != std::mem::replace(&mut self.group, group) {
            self.session = session_of(self.id)?;
        }
        let is_foreground = group == seat.foreground;
        // `su -c` and `setsid` leave the session, and job control with it, but keep the terminal.
        let is_detached = |task: &mut Self| {
            task.session != task.home && task.stat().is_some_and(|stat| stat.terminal == 0)
        };
        if !(is_foreground || seat.takes_detached && is_detached(self)) {
            return Some(Activity::Elsewhere);
        }

        let mut buffer = [0; 256];
        let Ok(line) = read_cached(&mut self.syscall, self.id, "syscall", &mut buffer) else {
            return Some(match self.activity_from_state()? {
                Activity::Hidden if seat.slave.is_being_read() => Activity::Reading,
                Activity::Hidden if !is_foreground => Activity::Elsewhere,
                other => other,
            });
        };
        if line.starts_with("running") {
            return Some(Activity::Running);
        }
        let Some(call) = Call::parse(line) else {
            // It is outside any system call: in a page fault, stopped, or dead.
            return Some(match self.activity_from_state()? {
                Activity::Hidden => Activity::Running,
                other => other,
            });
        };
        if call.is_read() {
            let is_reading = seat.slave.is_being_read();
            return Some(if is_reading {
                Activity::Reading
            } else {
                Activity::Elsewhere
            });
        }
        // A writer that waits for a lock of the terminal has not finished its answer.
        if call.is_write() && self.stat()?.is_running() {
            return Some(Activity::Running);
        }
        let set = WaitSet {
            task: self.id,
            terminal: seat.slave.device,
            is_foreground,
        };
        if !set.has_terminal(&call) {
            return Some(Activity::Elsewhere);
        }
        // A stopped thread still shows the call that it was in.
        Some(match self.activity_from_state()? {
            Activity::Hidden => Activity::Reading,
            other => other,
        })
    }

    /// What the thread's state alone tells. Everybody may read that.
    fn activity_from_state(&mut self) -> Option<Activity> {
        match self.stat()?.state {
            'S' => Some(Activity::Hidden),
            'R' | 'D' => Some(Activity::Running),
            'Z' | 'X' => None,
            _ => Some(Activity::Elsewhere),
        }
    }

    fn stat(&mut self) -> Option<Stat> {
        Stat::read(&mut self.stat, self.id)
    }
}

/// The first fields of `/proc/ID/stat`.
#[derive(Debug, PartialEq)]
pub(super) struct Stat {
    state: char,
    pub parent: i32,
    /// The controlling terminal, or 0.
    pub terminal: Dev,
    /// The foreground group of that terminal.
    pub foreground: i32,
}

impl Stat {
    pub fn of(id: i32) -> Option<Self> {
        Self::read(&mut None, id)
    }

    pub fn is_running(&self) -> bool {
        matches!(self.state, 'R' | 'D')
    }

    /// The `N` of the controlling terminal, if that is `/dev/pts/N`.
    pub fn pseudo_terminal(&self) -> Option<u32> {
        (major(self.terminal) == PSEUDO_TERMINALS).then(|| minor(self.terminal))
    }

    fn read(file: &mut Option<File>, id: i32) -> Option<Self> {
        Self::parse(read_cached(file, id, "stat", &mut [0; 192]).ok()?)
    }

    fn parse(after_name: &str) -> Option<Self> {
        let mut fields = after_name.split_whitespace();
        Some(Self {
            state: fields.next()?.chars().next()?,
            parent: fields.next()?.parse().ok()?,
            terminal: fields.nth(2)?.parse::<i32>().ok()?.cast_unsigned().into(),
            foreground: fields.next()?.parse().ok()?,
        })
    }
}

fn read_cached<'a>(
    file: &mut Option<File>,
    id: i32,
    name: &str,
    buffer: &'a mut [u8],
) -> io::Result<&'a str> {
    let file = match file {
        Some(file) => file,
        None => file.insert(File::open(format!("/proc/{id}/task/{id}/{name}"))?),
    };
    read_text(file, buffer)
}

/// Reads a one-line `/proc` file afresh. A process name in brackets, which may hold any bytes, is
/// left out with all before it.
pub(super) fn read_text<'a>(file: &File, buffer: &'a mut [u8]) -> io::Result<&'a str> {
    let length = file.read_at(buffer, 0)?;
    let text = buffer[..length]
        .rsplit(|&byte| byte == b')')
        .next()
        .unwrap_or_default();
    str::from_utf8(text).map_err(io::Error::other)
}

// These two use libc because kernel threads give 0, which rustix's `Pid` cannot hold.

pub(super) fn session_of(id: i32) -> Option<i32> {
    // SAFETY: the call takes and returns plain integers.
    Some(unsafe { libc::getsid(id) }).filter(|&session| session >= 0)
}

fn group_of(id: i32) -> Option<i32> {
    // SAFETY: the call takes and returns plain integers.
    Some(unsafe { libc::getpgid(id) }).filter(|&group| group >= 0)
}
