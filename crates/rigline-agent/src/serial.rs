//! Carries the link over a serial port, for a guest that is told to on its kernel's command line.
//!
//! It is a thread behind a socket, so that the server's loop is the same on either kind of port.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::net::UnixStream;
use std::time::{Instant, UNIX_EPOCH};

use rigline_protocol::serial::{CALL_INTERVAL, Dialect, Guest, KERNEL_PARAMETER};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{Errno, ioctl_fionbio, ioctl_fionread, retry_on_intr};
use rustix::termios::{ControlModes, OptionalActions, tcgetattr, tcsetattr};

/// The device that the kernel's command line names, if it names one.
pub(crate) fn wanted_device() -> Option<String> {
    let words = fs::read_to_string("/proc/cmdline").ok()?;
    let device = (words.split_whitespace()).find_map(|word| word.strip_prefix(KERNEL_PARAMETER));
    device.map(|name| format!("/dev/{name}"))
}

/// Gives a socket that leads to the host through `device`.
pub(crate) fn open(device: &str) -> io::Result<File> {
    let named = |error: io::Error| io::Error::new(error.kind(), format!("{device}: {error}"));
    let port = open_raw(device).map_err(named)?;
    let (server, ours) = UnixStream::pair()?;
    std::thread::spawn(move || {
        let Err(error) = carry(&port, &ours);
        eprintln!("rigline-agent: the serial port failed: {error}");
        std::process::exit(1);
    });
    Ok(OwnedFd::from(server).into())
}

fn open_raw(device: &str) -> io::Result<File> {
    // Until it is told to ignore the modem's lines, opening would wait for a carrier.
    let flags = libc::O_NOCTTY | libc::O_NONBLOCK;
    let port = (File::options().read(true).write(true).custom_flags(flags)).open(device)?;
    let mut modes = tcgetattr(&port)?;
    modes.make_raw();
    modes.set_speed(115_200)?;
    modes.control_modes |= ControlModes::CLOCAL | ControlModes::CREAD;
    tcsetattr(&port, OptionalActions::Now, &modes)?;
    ioctl_fionbio(&port, false)?;
    Ok(port)
}

fn carry(mut port: &File, mut server: &UnixStream) -> io::Result<std::convert::Infallible> {
    let since_epoch = UNIX_EPOCH.elapsed().unwrap_or_default();
    let mut guest = Guest::new(Dialect::Frames, since_epoch.subsec_nanos());
    let mut next_call = Instant::now();
    let mut buffer = [0; 4096];
    loop {
        let has_news = !guest.is_greeted() || ioctl_fionread(server)? > 0;
        if has_news && next_call <= Instant::now() {
            guest.call();
            next_call = Instant::now() + CALL_INTERVAL;
        }
        port.write_all(&std::mem::take(&mut guest.outgoing))?;

        let mut both = [
            PollFd::new(&port, PollFlags::IN),
            PollFd::new(&server, PollFlags::IN),
        ];
        // With news the server stays readable, so the wait is for the host or the next call.
        let pause = next_call.saturating_duration_since(Instant::now());
        let polled = match has_news {
            true => poll(&mut both[..1], pause.try_into().ok().as_ref()),
            false => poll(&mut both, None),
        };
        match polled {
            Ok(_) if !both[0].revents().is_empty() => {}
            Ok(_) | Err(Errno::INTR) => continue,
            Err(error) => return Err(error.into()),
        }
        let count = retry_on_intr(|| rustix::io::read(port, &mut buffer))?;
        if count == 0 {
            return Err(io::Error::other("it was hung up"));
        }
        guest.receive(&buffer[..count], |request, room| {
            next_call = Instant::now();
            server.write_all(request)?;
            match ioctl_fionread(server)? {
                0 => Ok(0),
                _ => server.read(room),
            }
        })?;
    }
}
