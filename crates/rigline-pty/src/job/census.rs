//! Keeps the list of threads that the program has started.
//!
//! Ids are handed out in order and `/proc/loadavg` ends with the latest, so one read shows that
//! nothing was started, and otherwise which few ids to ask about.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use super::task::{Stat, Task, read_text, session_of};

/// With more new ids than this, listing `/proc` is quicker than asking about each.
const MOST_PROBES: i32 = 512;

pub(super) struct Census {
    /// The threads of `sessions`, oldest first.
    pub tasks: Vec<Task>,
    /// The program's session, and those that its descendants made.
    pub sessions: Vec<i32>,
    loadavg: File,
    latest_id: i32,
    /// Ids that were taken but not in use: the thread has ended, or is still being made.
    unborn: Vec<i32>,
}

impl Census {
    pub fn new() -> io::Result<Self> {
        Ok(Self {
            tasks: Vec::new(),
            sessions: Vec::new(),
            loadavg: File::open("/proc/loadavg")?,
            latest_id: 0,
            unborn: Vec::new(),
        })
    }

    pub fn started(&mut self, pid: i32) {
        self.add_session(pid);
        self.tasks.push(Task::new(pid, pid));
        self.latest_id = pid;
    }

    pub fn add_session(&mut self, session: i32) {
        if !self.sessions.contains(&session) {
            self.sessions.push(session);
        }
    }

    pub fn has_other_sessions(&self) -> bool {
        self.sessions.len() > 1
    }

    /// Adds the threads started since the last call, and says whether there were any. `is_settled`
    /// says that no member can be half-way through starting one.
    pub fn update(&mut self, is_settled: bool) -> bool {
        let known = self.tasks.len();
        if is_settled || self.unborn.len() > MOST_PROBES as usize {
            for id in std::mem::take(&mut self.unborn) {
                self.probe(id);
            }
        }
        let latest = self.read_latest_id().unwrap_or(self.latest_id);
        let previous = std::mem::replace(&mut self.latest_id, latest);
        if (0..=MOST_PROBES).contains(&(latest - previous)) {
            for id in previous + 1..=latest {
                if !self.probe(id) {
                    self.unborn.push(id);
                }
            }
        } else {
            self.recount(None);
        }
        for index in 0..self.tasks.len() {
            self.add_session(self.tasks[index].session);
        }
        self.tasks.len() > known
    }

    /// Searches all of `/proc`. A daemon that has `terminal` open is taken in too: the `tmux`
    /// client hands its terminal to a server that is no descendant.
    pub fn recount(&mut self, terminal: Option<&Path>) {
        let tasks = &self.tasks;
        self.sessions.retain(|&session| {
            session_of(session) == Some(session) || tasks.iter().any(|task| task.session == session)
        });
        for pid in ids_in("/proc") {
            let Some(session) = session_of(pid) else {
                continue;
            };
            if pid == session && terminal.is_some_and(|path| has_open(pid, path)) {
                self.add_session(session);
            }
            if self.is_ours(pid, session) {
                for id in ids_in(&format!("/proc/{pid}/task")) {
                    self.add_task(id, session);
                }
            }
        }
    }

    /// Adds the thread if it is ours, and says whether it exists.
    fn probe(&mut self, id: i32) -> bool {
        let Some(session) = session_of(id) else {
            return false;
        };
        if self.is_ours(id, session) {
            self.add_task(id, session);
        }
        true
    }

    fn is_ours(&mut self, id: i32, session: i32) -> bool {
        let is_ours = self.sessions.contains(&session)
            || (id == session && Stat::of(id).is_some_and(|stat| self.has_task(stat.parent)));
        if is_ours {
            self.add_session(session);
        }
        is_ours
    }

    fn has_task(&self, id: i32) -> bool {
        self.tasks.iter().any(|task| task.id == id)
    }

    fn add_task(&mut self, id: i32, session: i32) {
        if !self.has_task(id) {
            self.tasks
                .push(Task::new(id, self.sessions[0]).in_session(session));
        }
    }

    fn read_latest_id(&self) -> Option<i32> {
        let mut buffer = [0; 128];
        read_text(&self.loadavg, &mut buffer)
            .ok()?
            .split_whitespace()
            .next_back()?
            .parse()
            .ok()
    }
}

pub(super) fn ids_in(folder: &str) -> impl Iterator<Item = i32> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

fn has_open(pid: i32, path: &Path) -> bool {
    let mut files = fs::read_dir(format!("/proc/{pid}/fd"))
        .into_iter()
        .flatten()
        .flatten();
    // We hold the terminal ourselves, and so does a process that we are just starting.
    let me = std::process::id().cast_signed();
    pid != me
        && files.any(|file| fs::read_link(file.path()).is_ok_and(|target| target == path))
        && Stat::of(pid).is_some_and(|stat| stat.parent != me || stat.terminal == 0)
}
