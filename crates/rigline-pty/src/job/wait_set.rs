//! Finds the terminal among the files that a thread waits on with select, poll or epoll.

use std::fs;

use libc::c_long;
use rustix::fs::{Dev, FileType, makedev};

/// The kernel allows no deeper nesting of epoll sets.
const DEEPEST_EPOLL: u32 = 5;
/// Files beyond this many in one call are not looked at.
const MOST_FILES: usize = 4096;

/// The system call that a thread is blocked in.
pub(super) struct Call {
    number: c_long,
    arguments: [usize; 2],
}

impl Call {
    /// Reads a line of `/proc/ID/syscall`.
    pub fn parse(line: &str) -> Option<Self> {
        let mut fields = line.split(' ');
        let number = fields.next()?.parse().ok().filter(|&number| number >= 0)?;
        let mut argument = || usize::from_str_radix(fields.next()?.strip_prefix("0x")?, 16).ok();
        Some(Self {
            number,
            arguments: [argument()?, argument()?],
        })
    }

    pub fn is_read(&self) -> bool {
        use libc::{SYS_preadv2, SYS_read, SYS_readv, SYS_splice};
        [SYS_read, SYS_readv, SYS_preadv2, SYS_splice].contains(&self.number)
    }

    pub fn is_write(&self) -> bool {
        matches!(self.number, libc::SYS_write | libc::SYS_writev)
    }
}

/// The files that one thread waits to read.
pub(super) struct WaitSet {
    pub task: i32,
    pub terminal: Dev,
    /// Whether `/dev/tty` means the terminal to this thread.
    pub is_foreground: bool,
}

impl WaitSet {
    pub fn has_terminal(&self, call: &Call) -> bool {
        let [first, second] = call.arguments;
        match call.number {
            libc::SYS_pselect6 => self.select(first, second),
            libc::SYS_ppoll => self.poll(first, second),
            libc::SYS_epoll_pwait | libc::SYS_epoll_pwait2 => self.epoll(first, 0),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_select => self.select(first, second),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_poll => self.poll(first, second),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_epoll_wait => self.epoll(first, 0),
            // A poll that was stopped and continued goes on under this number, as a sleep does.
            libc::SYS_restart_syscall => {
                self.proc_file("wchan").contains("poll") && self.poll(first, second)
            }
            _ => false,
        }
    }

    fn select(&self, count: usize, address: usize) -> bool {
        let count = (count as u32 as usize).min(MOST_FILES);
        let bits = self.memory(address, count.div_ceil(8));
        let is_set = |fd: &usize| {
            bits.get(fd / 8)
                .is_some_and(|byte| byte >> (fd % 8) & 1 == 1)
        };
        (0..count)
            .filter(is_set)
            .any(|fd| self.leads_to_terminal(fd, 0))
    }

    fn poll(&self, address: usize, count: usize) -> bool {
        let entries = self.memory(address, (count as u32 as usize).min(MOST_FILES) * 8);
        entries
            .as_chunks()
            .0
            .iter()
            .any(|&[a, b, c, d, e, f, _, _]| {
                let wants_input =
                    i16::from_ne_bytes([e, f]) & (libc::POLLIN | libc::POLLRDNORM) != 0;
                let fd = usize::try_from(i32::from_ne_bytes([a, b, c, d]));
                wants_input && fd.is_ok_and(|fd| self.leads_to_terminal(fd, 0))
            })
    }

    fn epoll(&self, fd: usize, depth: u32) -> bool {
        let info = self.proc_file(&format!("fdinfo/{}", fd as u32));
        let mut watched = info.lines().filter_map(watched_for_input).take(MOST_FILES);
        watched.any(|fd| self.leads_to_terminal(fd, depth + 1))
    }

    fn leads_to_terminal(&self, fd: usize, depth: u32) -> bool {
        let Ok(file) = rustix::fs::stat(format!("/proc/{}/fd/{fd}", self.task)) else {
            return false;
        };
        match FileType::from_raw_mode(file.st_mode) {
            FileType::CharacterDevice => {
                let dev_tty = makedev(5, 0);
                file.st_rdev == self.terminal || (self.is_foreground && file.st_rdev == dev_tty)
            }
            // An epoll set has no type of its own.
            FileType::Unknown | FileType::RegularFile => {
                depth < DEEPEST_EPOLL && self.epoll(fd, depth)
            }
            _ => false,
        }
    }

    fn proc_file(&self, name: &str) -> String {
        fs::read_to_string(format!("/proc/{}/{name}", self.task)).unwrap_or_default()
    }

    /// As much of the thread's memory at `address` as can be read.
    fn memory(&self, address: usize, length: usize) -> Vec<u8> {
        let mut bytes = vec![0; length];
        let local = libc::iovec {
            iov_base: bytes.as_mut_ptr().cast(),
            iov_len: length,
        };
        let remote = libc::iovec {
            iov_base: std::ptr::without_provenance_mut(address),
            iov_len: length,
        };
        // SAFETY: the kernel writes at most `length` bytes into `bytes`, and checks `remote`.
        let read = unsafe { libc::process_vm_readv(self.task, &local, 1, &remote, 1, 0) };
        bytes.truncate(read.try_into().unwrap_or(0));
        bytes
    }
}

/// The descriptor in a line such as `tfd: 17 events: 19 data: 11`, if it is watched for input.
fn watched_for_input(line: &str) -> Option<usize> {
    let mut fields = line.strip_prefix("tfd:")?.split_whitespace();
    let fd = fields.next()?.parse().ok()?;
    let events = u32::from_str_radix(fields.nth(1)?, 16).ok()?;
    (events & libc::EPOLLIN.cast_unsigned() != 0).then_some(fd)
}
