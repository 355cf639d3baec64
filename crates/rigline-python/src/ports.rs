//! The ports of a guest that are open on the host.

use parking_lot::Mutex;
use rigline::{Deadline, ErrorKind, Machine, Tunnel};

use crate::failure::{Attempt, Class, Failure};

/// Each tunnel with its guest's port.
#[derive(Default)]
pub struct Ports(Mutex<Vec<(u16, Tunnel)>>);

impl Ports {
    /// Gives the host's port: a free one for 0, and also in place of a taken one unless `is_fixed`.
    pub fn open(
        &self,
        machine: &Machine,
        (host, guest): (u16, u16),
        is_fixed: bool,
        deadline: &Deadline,
    ) -> Attempt<u16> {
        if (self.0.lock().iter()).any(|(port, it)| (it.port(), *port) == (host, guest)) {
            return Ok(host);
        }
        let tunnel = match machine.tunnel(host, guest, deadline) {
            Err(error) if matches!(*error.kind, ErrorKind::Host(_)) => match is_fixed {
                true => {
                    return Err(Failure::new(
                        Class::Network,
                        format!("port {host}: {error}"),
                    ));
                }
                false => machine.tunnel(0, guest, deadline)?,
            },
            other => other?,
        };
        let port = tunnel.port();
        self.0.lock().push((guest, tunnel));
        Ok(port)
    }

    pub fn close(&self, host: u16, guest: u16) {
        (self.0.lock()).retain(|(port, it)| (it.port(), *port) != (host, guest));
    }

    pub fn close_all(&self) {
        self.0.lock().clear();
    }
}
