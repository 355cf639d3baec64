//! The two ends of a pseudo-terminal.

use std::ffi::OsString;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Dev, Mode, OFlags};
use rustix::io::Errno;
use rustix::termios::{
    self, InputModes, LocalModes, OptionalActions, OutputModes, SpecialCodeIndex as Key, Winsize,
};

use crate::{Modes, Size};

const OPEN: OFlags = OFlags::RDWR.union(OFlags::NOCTTY).union(OFlags::CLOEXEC);

/// Makes `command` start as the leader of a new session, with the terminal at `slave` as its
/// controlling terminal and standard streams, and with every signal at its default.
///
/// Do not also give it a process group. Drop `command` once it is spawned: it holds the terminal
/// open, which delays the report of the exit.
pub fn attach<'a>(command: &'a mut Command, slave: &Path) -> io::Result<&'a mut Command> {
    let terminal = rustix::fs::open(slave, OPEN, Mode::empty())?;
    command
        .stdin(terminal.try_clone()?)
        .stdout(terminal.try_clone()?)
        .stderr(terminal);
    // SAFETY: between fork and exec the closure only makes async-signal-safe calls, on a signal
    // set that it owns.
    Ok(unsafe {
        command.pre_exec(|| {
            rustix::process::setsid()?;
            rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?;
            // A runner started with `&` or `nohup` ignores these, and Ctrl-C would do nothing.
            use libc::{SIGHUP, SIGINT, SIGQUIT, SIGTSTP, SIGTTIN, SIGTTOU};
            for signal in [SIGHUP, SIGINT, SIGQUIT, SIGTSTP, SIGTTIN, SIGTTOU] {
                libc::signal(signal, libc::SIG_DFL);
            }
            let mut none = std::mem::zeroed();
            libc::sigemptyset(&raw mut none);
            libc::sigprocmask(libc::SIG_SETMASK, &raw const none, std::ptr::null_mut());
            Ok(())
        })
    })
}

/// The end that plays the keyboard and the screen.
pub(crate) struct Master {
    pub fd: OwnedFd,
    pub slave_path: PathBuf,
}

impl Master {
    pub fn open(size: Size) -> io::Result<Self> {
        let fd = rustix::fs::open("/dev/ptmx", OPEN | OFlags::NONBLOCK, Mode::empty())?;
        rustix::pty::unlockpt(&fd)?;
        let name = rustix::pty::ptsname(&fd, Vec::new())?;
        let mut settings = termios::tcgetattr(&fd)?;
        settings.input_modes |= InputModes::IUTF8;
        termios::tcsetattr(&fd, OptionalActions::Now, &settings)?;
        let master = Self {
            fd,
            slave_path: OsString::from_vec(name.into_bytes()).into(),
        };
        master.resize(size)?;
        Ok(master)
    }

    pub fn resize(&self, size: Size) -> Result<(), Errno> {
        let window = Winsize {
            ws_row: size.rows,
            ws_col: size.cols,
            ws_xpixel: 0,
            ws_ypixel: 0,
        };
        termios::tcsetwinsize(&self.fd, window)
    }

    pub fn modes(&self) -> Result<Modes, Errno> {
        let settings = termios::tcgetattr(&self.fd)?;
        let local = |flag| settings.local_modes.contains(flag);
        let input = |flag| settings.input_modes.contains(flag);
        let key = |on, index| if on { settings.special_codes[index] } else { 0 };
        let canonical = local(LocalModes::ICANON);
        Ok(Modes {
            canonical,
            echo: local(LocalModes::ECHO),
            echo_newline: local(LocalModes::ECHONL),
            echo_carets: local(LocalModes::ECHOCTL),
            enter_is_newline: input(InputModes::ICRNL),
            processes_output: settings.output_modes.contains(OutputModes::OPOST),
            end_of_file: key(canonical, Key::VEOF),
            erase: key(canonical, Key::VERASE),
            erase_word: key(canonical && local(LocalModes::IEXTEN), Key::VWERASE),
            erase_line: key(canonical, Key::VKILL),
            signals: [Key::VINTR, Key::VQUIT, Key::VSUSP].map(|k| key(local(LocalModes::ISIG), k)),
            flow: [Key::VSTART, Key::VSTOP].map(|k| key(input(InputModes::IXON), k)),
        })
    }
}

/// Our own handle on the program's end, through which its input queue can be seen.
pub(crate) struct Slave {
    fd: OwnedFd,
    pub path: PathBuf,
    pub device: Dev,
}

impl Slave {
    pub fn open(path: &Path) -> Result<Self, Errno> {
        let fd = rustix::fs::open(path, OPEN | OFlags::NONBLOCK, Mode::empty())?;
        let device = rustix::fs::fstat(&fd)?.st_rdev;
        Ok(Self {
            fd,
            path: path.into(),
            device,
        })
    }

    /// Whether a read would return at once. Typed bytes reach the queue through a kernel worker,
    /// and polling waits for that worker, so bytes on their way are counted.
    pub fn has_unread_input(&mut self) -> bool {
        let mut fds = [PollFd::new(&self.fd, PollFlags::IN)];
        if poll(&mut fds, Some(&Timespec::default())).is_err() {
            return true;
        }
        let seen = fds[0].revents();
        if seen.contains(PollFlags::HUP) {
            // `login` and `getty` revoke every open handle before they prompt.
            return Self::open(&self.path).map(|fresh| *self = fresh).is_ok();
        }
        seen.contains(PollFlags::IN)
    }

    /// Whether some process, of any user, is inside `read` on this terminal. A reader holds the
    /// line discipline's read lock while it sleeps, and an empty non-blocking read fails only if
    /// that lock is taken.
    pub fn is_being_read(&self) -> bool {
        rustix::io::read(&self.fd, &mut [0u8; 0]) == Err(Errno::AGAIN)
    }
}
