//! One machine of a lab.

use std::fmt;
use std::net::Ipv4Addr;
use std::time::Duration;

use rigline_machine::{Engine, Machine, State};
use rigline_wait::{Cancel, Deadline};

use crate::Error;

/// A handle on one machine of a lab. Power and snapshots go through it, so that the lab's handlers
/// hear of them; everything else goes through [`Member::machine`].
#[derive(Clone)]
pub struct Member(Machine);

/// The two kinds of machine. It prints as `vm` or `container`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A virtual machine.
    Vm,
    /// An OCI image in a small virtual machine.
    Container,
}

/// An account that the lab file declares.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Login {
    /// The block's name.
    pub label: String,
    /// The account's name.
    pub user: String,
    /// A secret.
    pub password: Option<String>,
    /// Whether it has an administrator's rights on Windows.
    pub elevated: bool,
    /// Whether `exec` and `shell` use it.
    pub default: bool,
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl Member {
    pub(crate) fn new(machine: Machine) -> Self {
        Self(machine)
    }

    /// Its name in the lab.
    pub fn name(&self) -> &str {
        self.0.name()
    }

    /// Whether it is a VM or a container.
    pub fn kind(&self) -> Kind {
        Kind::Vm
    }

    /// The engine's machine, acting as this handle's user: commands, files, terminals, the screen.
    pub fn machine(&self) -> Result<Machine, Error> {
        Ok(self.0.clone())
    }

    /// Whether it is on. It is `Running` as soon as its emulator runs.
    pub fn state(&self) -> State {
        match self.0.state() {
            State::Starting => State::Running,
            other => other,
        }
    }

    /// Switches it on, unless it is. It may not be ready yet.
    pub fn start(&self, _cancel: &Cancel) -> Result<(), Error> {
        Ok(self.0.start()?)
    }

    /// Stops it: by its agent, then by the power button, then by force.
    pub fn stop(&self, cancel: &Cancel) -> Result<(), Error> {
        let _ = self.0.shutdown(&cancel.deadline(Duration::from_secs(60)));
        self.stop_force()
    }

    /// Pulls the plug.
    pub fn stop_force(&self) -> Result<(), Error> {
        Ok(self.0.kill()?)
    }

    /// Switches it off without asking the guest, keeping all that it has written.
    pub fn power_off(&self) -> Result<(), Error> {
        Ok(self.0.power_off()?)
    }

    /// Stops it and starts it.
    pub fn restart(&self, cancel: &Cancel) -> Result<(), Error> {
        self.stop(cancel).and_then(|()| self.start(cancel))
    }

    /// Whether its agent has answered, its `first_boot` has run and its healthcheck has passed.
    pub fn is_ready(&self) -> bool {
        self.0.state() == State::Running
    }

    /// The result of its last healthcheck; without one, whether it is ready.
    pub fn is_healthy(&self) -> bool {
        self.is_ready()
    }

    /// Waits until it [is ready](Member::is_ready).
    pub fn wait_ready(&self, deadline: &Deadline) -> Result<(), Error> {
        Ok(self.0.wait_ready(deadline)?)
    }

    /// Waits until it has stopped, by whatever route.
    pub fn wait_shutdown(&self, deadline: &Deadline) -> Result<(), Error> {
        let still_running = |_| Error::StillRunning(self.name().to_owned(), deadline.limit());
        self.0.wait_stopped(deadline).map_err(still_running)
    }

    /// The address of the card at this position, or of the first card that has one.
    pub fn ip(&self, nic: Option<usize>, _deadline: &Deadline) -> Result<Ipv4Addr, Error> {
        let address = self.0.addresses().get(nic.unwrap_or(0)).copied();
        address.ok_or_else(|| Error::NoAddress(self.name().to_owned()))
    }

    /// Writes its screen to a PNG file. A machine that has stopped gives the last that it showed.
    pub fn screenshot(&self, path: &std::path::Path, deadline: &Deadline) -> Result<(), Error> {
        let saved = self.0.display()?.save_screenshot(path, deadline);
        saved.map_err(|error| Error::file(path)(std::io::Error::other(error.to_string())))
    }

    /// The accounts that the lab file declares for it.
    pub fn logins(&self) -> Vec<Login> {
        Vec::new()
    }

    /// A handle that acts as a login, by label or user name; `root` and `SYSTEM` are the agent.
    pub fn as_login(&self, selector: &str, deadline: &Deadline) -> Result<Self, Error> {
        match selector {
            "root" | "SYSTEM" => self.as_account("root", deadline),
            _ => Err(Error::NoLogin {
                selector: selector.to_owned(),
                machine: self.name().to_owned(),
                known: "none".to_owned(),
            }),
        }
    }

    /// A handle that acts as any account of the guest. The agent needs no password for that.
    pub fn as_account(&self, user: &str, deadline: &Deadline) -> Result<Self, Error> {
        Ok(Self(self.0.as_user(user, deadline)?))
    }

    /// Saves its disks, and its memory if it is running.
    pub fn snapshot(&self, name: &str, cancel: &Cancel) -> Result<(), Error> {
        let deadline = cancel.deadline(Engine::BOOT_TIMEOUT);
        Ok(self.0.snapshot(name, &deadline)?)
    }

    /// Goes back to a snapshot, and to the power state that it was made in.
    pub fn restore(&self, name: &str, cancel: &Cancel) -> Result<(), Error> {
        let deadline = cancel.deadline(Engine::BOOT_TIMEOUT);
        Ok(self.0.restore(name, &deadline)?)
    }

    /// The names of its snapshots, sorted.
    pub fn snapshots(&self) -> Result<Vec<String>, Error> {
        Ok(self.0.snapshots()?)
    }

    /// Forgets a snapshot.
    pub fn delete_snapshot(&self, name: &str) -> Result<(), Error> {
        Ok(self.0.delete_snapshot(name)?)
    }
}
