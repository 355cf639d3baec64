//! Kills whole trees of processes.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use procfs_core::FromRead;
use procfs_core::process::{LimitValue, Limits, Stat};
use rustix::process::{
    Pid, Resource, Rlimit, Signal, WaitOptions, getpid, kill_process, setrlimit, wait,
};

/// Searches of `/proc` before giving up on processes that we may not signal.
const MOST_ROUNDS: usize = 100;

/// Tells a command's descendants from other processes, even after they have left its tree, its
/// session and its environment. It is their limit on file locks, which Linux keeps but never uses.
#[derive(Clone, Copy)]
pub(crate) struct Mark(Option<u64>);

impl Mark {
    pub fn set_for_next_child() -> Self {
        static STARTED: AtomicU64 = AtomicU64::new(0);
        let mark = u64::from(std::process::id()) << 32 | STARTED.fetch_add(1, Ordering::Relaxed);
        let limit = Rlimit {
            current: Some(mark),
            maximum: None,
        };
        Self(setrlimit(Resource::Locks, limit).ok().map(|()| mark))
    }

    fn is_on(self, pid: i32) -> bool {
        let limits = Limits::from_file(format!("/proc/{pid}/limits"));
        let limit = limits.map(|limits| limits.max_file_locks.soft_limit);
        matches!(limit, Ok(LimitValue::Value(limit)) if Some(limit) == self.0)
            && pid != getpid().as_raw_pid()
    }
}

/// Kills `leader`, its process group, whatever bears its `mark`, and all their descendants.
pub(crate) fn tree(leader: Pid, mark: Mark) {
    let leader = leader.as_raw_pid();
    kill_families(|stat| stat.pid == leader || stat.pgrp == leader || mark.is_on(stat.pid));
}

/// Kills and reaps everything below this process, which adopts orphans.
pub(crate) fn all_descendants() {
    let this = getpid().as_raw_pid();
    for _ in 0..MOST_ROUNDS {
        loop {
            match wait(WaitOptions::NOHANG) {
                Ok(Some(_)) => {}
                Ok(None) => break,
                Err(_) => return,
            }
        }
        kill_families(|stat| stat.ppid == this);
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// All are stopped before any is killed: a killed parent's new child could not be traced to it.
fn kill_families(is_root: impl Fn(&Stat) -> bool) {
    let mut stopped = BTreeSet::new();
    for _ in 0..MOST_ROUNDS {
        let found = families(&is_root);
        let new: Vec<_> = found.difference(&stopped).copied().collect();
        if new.is_empty() {
            break;
        }
        signal(new.iter(), Signal::STOP);
        stopped.extend(new);
    }
    signal(stopped.iter(), Signal::KILL);
}

fn signal<'a>(pids: impl Iterator<Item = &'a i32>, signal: Signal) {
    for pid in pids.copied().filter_map(Pid::from_raw) {
        let _ = kill_process(pid, signal);
    }
}

/// The processes that `is_root` picks, and their descendants.
fn families(is_root: impl Fn(&Stat) -> bool) -> BTreeSet<i32> {
    let mut children = BTreeMap::<i32, Vec<i32>>::new();
    let mut queue = Vec::new();
    for entry in fs::read_dir("/proc").into_iter().flatten().flatten() {
        let is_process = entry.file_name().as_encoded_bytes()[0].is_ascii_digit();
        if is_process && let Ok(stat) = Stat::from_file(entry.path().join("stat")) {
            children.entry(stat.ppid).or_default().push(stat.pid);
            queue.extend(is_root(&stat).then_some(stat.pid));
        }
    }
    let mut found = BTreeSet::new();
    while let Some(pid) = queue.pop() {
        found.insert(pid);
        queue.extend(children.remove(&pid).unwrap_or_default());
    }
    found
}
