//! What happens in a lab, and the handlers that hear of it.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use rigline_wait::{Deadline, Stop};
use serde_json::Value;

use crate::Lab;

/// Something that happened in a lab.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Event {
    /// Such as `vm.crashed`.
    pub name: String,
    /// The machine that it is about, or nothing.
    pub vm: String,
    /// The payload, as JSON.
    pub data: String,
}

/// Counts the handlers that are running.
#[derive(Default)]
pub(crate) struct Handlers {
    running: Mutex<usize>,
    /// Whether nobody is to wait for them any longer.
    abandoned: AtomicBool,
    changed: Condvar,
}

impl Handlers {
    pub fn wait_idle(&self, deadline: &Deadline) -> Result<(), Stop> {
        let is_idle =
            |running: &mut usize| (*running == 0 || self.abandoned.load(Relaxed)).then_some(());
        deadline.wait_for(&self.changed, &mut self.running.lock(), is_idle)
    }

    pub fn abandon(&self) {
        self.abandoned.store(true, Relaxed);
    }
}

impl Lab {
    /// Writes an event to the journal, as the action `event`, and starts each of its handlers on a
    /// thread of its own. One that fails is reported, and harms nothing.
    pub fn emit(&self, name: &str, data: Value) {
        let subject = data["vm"].as_str().or(data["container"].as_str());
        let event = Event {
            name: name.to_owned(),
            vm: subject.unwrap_or_default().to_owned(),
            data: data.to_string(),
        };
        let (about, detail) = (subject.unwrap_or(self.name()), format!("{name} {data}"));
        (self.engine().journal()).action(about, "event", detail, Duration::ZERO, true);
        for handler in (self.declared().into_iter()).flat_map(|it| it.handlers_of(name, subject)) {
            let (lab, event) = (Self::on(&self.shared), event.clone());
            let path = handler.script.path.clone();
            *lab.shared.handlers.running.lock() += 1;
            thread::spawn(move || {
                if let Err(error) = lab.call(&path, Some(&event), &lab.shared.closing) {
                    let (script, name) = (path.display(), event.name);
                    (lab.journal()).notice(format_args!(
                        "the handler {script} of {name} failed: {error}"
                    ));
                }
                *lab.shared.handlers.running.lock() -= 1;
                lab.shared.handlers.changed.notify_all();
            });
        }
    }
}
