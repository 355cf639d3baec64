//! What the agent does only inside a guest: find its port, take on an identity, shut down.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use rigline_protocol::{Failure, Identity, Power};
use rustix::process::{WaitOptions, getpid, wait};
use rustix::system::RebootCommand;
use rustix::time::{ClockId, clock_settime};

/// The driver learns of its ports a moment after it is loaded.
const PORT_PATIENCE: Duration = Duration::from_secs(10);

/// How long processes get to end after `SIGTERM`.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(1);

const RETRY: Duration = Duration::from_millis(2);

const RNDADDENTROPY: libc::Ioctl = 0x4008_5203;
const RNDRESEEDCRNG: libc::Ioctl = 0x5207;

pub(crate) fn open_port(wanted: &str) -> io::Result<File> {
    let start = Instant::now();
    while start.elapsed() < PORT_PATIENCE {
        for port in (fs::read_dir("/sys/class/virtio-ports")
            .into_iter()
            .flatten())
        .flatten()
        {
            let name = fs::read_to_string(port.path().join("name")).unwrap_or_default();
            if name.trim_end() == wanted {
                let device = Path::new("/dev").join(port.file_name());
                return File::options().read(true).write(true).open(device);
            }
        }
        std::thread::sleep(RETRY);
    }
    let missing = format!("no virtio-serial port named {wanted}; is virtio_console loaded?");
    Err(io::Error::new(io::ErrorKind::NotFound, missing))
}

/// Gives a guest that has just been forked or restored its own time, randomness and name.
pub(crate) fn assume(identity: &Identity) -> Result<(), Failure> {
    set_clock(identity.now)?;
    reseed(identity.seed).map_err(|error| Failure::system("renew the random numbers", error))?;
    if let Some(name) = &identity.hostname {
        rustix::system::sethostname(name.as_bytes())
            .map_err(|error| Failure::system("set the hostname", error))?;
    }
    Ok(())
}

pub(crate) fn set_clock(now: SystemTime) -> Result<(), Failure> {
    let since_epoch = now.duration_since(UNIX_EPOCH).unwrap_or_default();
    clock_settime(
        ClockId::Realtime,
        since_epoch.try_into().unwrap_or_default(),
    )
    .map_err(|error| Failure::system("set the clock", error))
}

/// Adding entropy alone would leave the generator on its old key for up to a minute.
fn reseed(seed: [u8; 32]) -> io::Result<()> {
    #[repr(C)]
    struct Entropy {
        bits: libc::c_int,
        length: libc::c_int,
        bytes: [u8; 32],
    }
    let entropy = Entropy {
        bits: 256,
        length: 32,
        bytes: seed,
    };
    let device = File::open("/dev/urandom")?;
    for request in [RNDADDENTROPY, RNDRESEEDCRNG] {
        // SAFETY: the first request reads a `rand_pool_info`, which `Entropy` lays out, and the
        // second ignores its argument.
        if unsafe { libc::ioctl(device.as_raw_fd(), request, &raw const entropy) } < 0 {
            return Err(io::Error::last_os_error());
        }
    }
    Ok(())
}

/// As process 1, does the work itself. Otherwise asks the guest's own init.
pub(crate) fn shut_down(power: Power) -> Result<(), Failure> {
    let (program, command) = match power {
        Power::Off => ("poweroff", RebootCommand::PowerOff),
        Power::Reboot => ("reboot", RebootCommand::Restart),
    };
    let done = if getpid().is_init() {
        end_all_processes();
        rustix::fs::sync();
        rustix::system::reboot(command).map_err(io::Error::from)
    } else {
        Command::new(program).spawn().map(drop)
    };
    done.map_err(|error| Failure::system(program, error))
}

fn end_all_processes() {
    // SAFETY: `kill` takes no pointers. As with a hang-up, interactive shells heed only the second.
    unsafe {
        libc::kill(-1, libc::SIGTERM);
        libc::kill(-1, libc::SIGHUP);
    }
    let start = Instant::now();
    while start.elapsed() < SHUTDOWN_GRACE {
        match wait(WaitOptions::NOHANG) {
            Ok(Some(_)) => {}
            Ok(None) => std::thread::sleep(RETRY),
            Err(_) => break,
        }
    }
}
