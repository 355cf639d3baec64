//! A client for qemu-guest-agent, the way into guests that cannot run rigline's own agent.
//!
//! Give QEMU a virtio-serial port named [`PORT_NAME`] and pass the other end of its socket to
//! [`Client::new`]. The first call waits for the agent to come up. After a call that failed or
//! timed out, the next one gets back in step by itself; after a restore or reset, call
//! [`Client::sync`].
//!
//! On Linux, commands and copies use the guest's `/bin/sh` and its basic tools; on Windows,
//! PowerShell.

mod download;
mod error;
mod exec;
mod file;
mod link;
mod script;
mod upload;

use std::os::unix::net::UnixStream;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

pub use rigline_protocol::Power;
use rigline_wait::{Deadline, Stop};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

pub use error::Error;
pub use exec::{Exec, Output, Program};
use link::Link;

/// The port that the agent looks for.
pub const PORT_NAME: &str = "org.qemu.guest_agent.0";

/// How long to listen for a refusal of a command that has no reply when it succeeds.
const REFUSAL_PATIENCE: Duration = Duration::from_secs(2);

/// Only an `ioctl` makes the kernel use new entropy at once, and a shell has none.
const RESEED: &str = r#"perl -e 'open F, "</dev/urandom" and ioctl F, 0x5207, 0 or die "$!\n"' ||
    python3 -c 'import fcntl; fcntl.ioctl(open("/dev/urandom"), 0x5207)'"#;

/// One conversation with one guest's agent.
pub struct Client {
    link: Link,
    os: Option<Os>,
}

/// The kinds of guest, as far as commands and paths differ.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Os {
    /// Linux, or something like it.
    Unix,
    /// Windows.
    Windows,
}

impl Client {
    /// A client that has not yet said anything.
    pub fn new(stream: UnixStream) -> Self {
        Self {
            link: Link::new(stream),
            os: None,
        }
    }

    /// Waits until the agent answers, and discards whatever either side had half sent.
    pub fn sync(&mut self, deadline: &Deadline) -> Result<(), Error> {
        self.link.sync(deadline)
    }

    /// Makes one round trip.
    pub fn ping(&mut self, deadline: &Deadline) -> Result<(), Error> {
        self.link
            .call::<IgnoredAny>("guest-ping", json!({}), deadline)
            .map(drop)
    }

    /// The kind of guest. It is asked once.
    pub fn os(&mut self, deadline: &Deadline) -> Result<Os, Error> {
        #[derive(Deserialize)]
        struct Info {
            id: Option<String>,
        }
        if let Some(os) = self.os {
            return Ok(os);
        }
        let info: Info = self.link.call("guest-get-osinfo", json!({}), deadline)?;
        Ok(*self.os.insert(if info.id.as_deref() == Some("mswindows") {
            Os::Windows
        } else {
            Os::Unix
        }))
    }

    /// Sets the guest's clock. On Linux the agent also runs `hwclock`, which takes about a second.
    pub fn set_time(&mut self, now: SystemTime, deadline: &Deadline) -> Result<(), Error> {
        let nanoseconds = now
            .duration_since(UNIX_EPOCH)
            .unwrap_or_default()
            .as_nanos() as u64;
        self.link
            .call::<IgnoredAny>("guest-set-time", json!({ "time": nanoseconds }), deadline)
            .map(drop)
    }

    /// Gives a Linux guest fresh randomness. Without Perl or Python in the guest this fails, and
    /// the seed takes effect only when the kernel next renews its key, within a minute.
    pub fn reseed(&mut self, seed: &[u8], deadline: &Deadline) -> Result<(), Error> {
        self.require_unix("renew the random numbers", deadline)?;
        self.write_file("/dev/urandom", seed, deadline)?;
        self.run_script("renew the random numbers", RESEED, deadline)
            .map(drop)
    }

    /// Sets a Linux guest's hostname until it next boots.
    pub fn set_hostname(&mut self, name: &str, deadline: &Deadline) -> Result<(), Error> {
        self.require_unix("set the hostname", deadline)?;
        self.write_file("/proc/sys/kernel/hostname", name.as_bytes(), deadline)
    }

    /// Asks the guest to power off or reboot, and returns without waiting for that. After a reboot,
    /// wait for QEMU's reset event before the next call, or the old agent may still answer.
    pub fn shut_down(&mut self, power: Power, deadline: &Deadline) -> Result<(), Error> {
        let mode = match power {
            Power::Off => "powerdown",
            Power::Reboot => "reboot",
        };
        self.link
            .request("guest-shutdown", json!({ "mode": mode }), deadline)?;
        let brief = deadline
            .cancel()
            .deadline(deadline.remaining().min(REFUSAL_PATIENCE));
        match self.link.reply::<IgnoredAny>("guest-shutdown", &brief) {
            Ok(_) | Err(Error::Stopped(Stop::TimedOut(_)) | Error::Disconnected(_)) => Ok(()),
            Err(error) => Err(error),
        }
    }

    fn require_unix(&mut self, action: &'static str, deadline: &Deadline) -> Result<(), Error> {
        match self.os(deadline)? {
            Os::Unix => Ok(()),
            Os::Windows => Err(Error::NotOnWindows(action)),
        }
    }
}

/// A little time for tidying up after the caller's deadline has passed or been cancelled.
fn grace() -> Deadline {
    Deadline::after(Duration::from_secs(3))
}
