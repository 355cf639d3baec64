//! QMP: JSON commands out, and one JSON reply or event per line back.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, IoSlice};
use std::mem::MaybeUninit;
use std::os::fd::BorrowedFd;
use std::os::unix::net::UnixStream;

use parking_lot::{Condvar, Mutex};
use rigline_wait::Deadline;
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};
use serde_json::{Value, json};

use crate::{Exit, QemuError};

/// One QEMU's monitor, and all that it has told us.
pub(crate) struct Monitor {
    socket: UnixStream,
    heard: Mutex<Heard>,
    changed: Condvar,
}

#[derive(Default)]
pub(crate) struct Heard {
    last_id: u64,
    replies: HashMap<u64, Value>,
    /// The status in the latest `MIGRATION` event.
    pub migration: Option<String>,
    /// The reason in the `SHUTDOWN` event.
    pub shutdown: Option<String>,
    /// Set once the process has been reaped.
    pub exit: Option<Exit>,
}

impl Monitor {
    pub fn new(socket: UnixStream) -> Self {
        let monitor = Self {
            socket,
            heard: Mutex::default(),
            changed: Condvar::new(),
        };
        // Nobody waits for this reply: QEMU reads commands in order, so later ones queue behind it.
        monitor.send(&json!({"execute": "qmp_capabilities"}), None);
        monitor
    }

    /// Runs a command, handing QEMU `descriptor` along with it.
    pub fn call(
        &self,
        command: &'static str,
        arguments: Value,
        descriptor: Option<BorrowedFd<'_>>,
        deadline: &Deadline,
    ) -> Result<Value, QemuError> {
        let id = self.update(|heard| {
            heard.last_id += 1;
            heard.last_id
        });
        let request = json!({"execute": command, "arguments": arguments, "id": id});
        self.send(&request, descriptor);
        let mut reply = self.wait(deadline, |heard| heard.replies.remove(&id))?;
        match reply["error"]["desc"].as_str() {
            Some(reason) => Err(QemuError::Refused {
                command,
                reason: reason.to_owned(),
            }),
            None => Ok(reply["return"].take()),
        }
    }

    /// Waits until `ready` gives a value, or QEMU has ended.
    pub fn wait<T>(
        &self,
        deadline: &Deadline,
        mut ready: impl FnMut(&mut Heard) -> Option<T>,
    ) -> Result<T, QemuError> {
        deadline.wait_for(&self.changed, &mut self.heard.lock(), |heard| {
            let ended = |exit| Err(QemuError::Ended(exit));
            ready(heard)
                .map(Ok)
                .or_else(|| heard.exit.clone().map(ended))
        })?
    }

    pub fn update<T>(&self, change: impl FnOnce(&mut Heard) -> T) -> T {
        let result = change(&mut self.heard.lock());
        self.changed.notify_all();
        result
    }

    /// Takes in replies and events until QEMU closes the monitor.
    pub fn listen(&self) {
        for line in BufReader::new(&self.socket).lines().map_while(Result::ok) {
            let Ok(message) = serde_json::from_str::<Value>(&line) else {
                continue;
            };
            let data = |key: &str| message["data"][key].as_str().map(str::to_owned);
            self.update(|heard| match message["event"].as_str() {
                Some("MIGRATION") => heard.migration = data("status"),
                Some("SHUTDOWN") => heard.shutdown = data("reason"),
                _ => {
                    if let Some(id) = message["id"].as_u64() {
                        heard.replies.insert(id, message.clone());
                    }
                }
            });
        }
    }

    /// A failed write means that QEMU has ended, which the wait for the reply reports better.
    fn send(&self, request: &Value, descriptor: Option<BorrowedFd<'_>>) {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut ancillary = SendAncillaryBuffer::new(&mut space);
        if descriptor.is_some() {
            ancillary.push(SendAncillaryMessage::ScmRights(descriptor.as_slice()));
        }
        let text = request.to_string();
        let text = [IoSlice::new(text.as_bytes())];
        let _ = sendmsg(&self.socket, &text, &mut ancillary, SendFlags::NOSIGNAL);
    }
}
