//! The module `vmlab`, and the environment that scripts see.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use rigline_report::Journal;
use rigline_steps::{Inputs, Name};
use rigline_wscript::{Abort, Call, Host};

use super::context::{Answer, milliseconds};
use crate::{Cancel, Reads};

/// The variables of one run. The default has none, and serves for checking.
#[derive(Default)]
pub(super) struct Environment {
    pub inputs: Inputs,
    /// Is told of secrets.
    pub journal: Journal,
    pub reads: Option<Reads>,
    /// What the script has set.
    pub own: Mutex<BTreeMap<String, String>>,
}

pub(super) fn register(host: &mut Host, environment: &Arc<Environment>, cancel: &Cancel) {
    let (environment, cancel) = (Arc::clone(environment), cancel.clone());
    host.function(
        "vmlab::sleep_ms",
        ["ms"],
        "Pauses the script. Where a `wait_` method or `expect` fits, that is quicker and surer.",
        move |_: &mut Call, ms: i64| {
            cancel
                .sleep(milliseconds(ms))
                .map_err(|_| Abort::Interrupted)
        },
    );
    host.function(
        "vmlab::env",
        ["name"],
        "An environment variable of the host, or `\"\"` if it is not set.",
        move |_: &mut Call, name: String| environment.get(&name).unwrap_or_default(),
    );
    host.function(
        "vmlab::templeos_agent_script",
        [],
        "The text that installs and starts the agent when it is typed at the shell of TempleOS.",
        |_: &mut Call| Answer::<String>::Ok(rigline_temple::install_script()),
    );
}

impl Environment {
    pub fn get(&self, name: &str) -> Option<String> {
        let given = given_variable(&self.inputs, name);
        self.reads
            .iter()
            .for_each(|reads| reads.variable(name, given.as_deref()));
        let value = self.own.lock().get(name).cloned().or(given);
        value.inspect(|value| self.mask(name, value))
    }

    pub fn set(&self, name: String, value: String) {
        self.mask(&name, &value);
        self.own.lock().insert(name, value);
    }

    /// What the script's programs get on top of this process's own environment.
    pub fn additions(&self) -> Vec<(String, String)> {
        let from_files = self.inputs.env_file.iter().cloned();
        let all = from_files.chain(self.own.lock().clone());
        all.inspect(|(name, value)| self.mask(name, value))
            .collect()
    }

    fn mask(&self, name: &str, value: &str) {
        if Name::in_environment(name).is_secret() {
            // An env file keeps quotes, which a shell would take off.
            self.journal.mask(value.trim_matches(['"', '\'']));
        }
    }
}

/// A variable as the run was given it, by its environment or an env file.
pub(super) fn given_variable(inputs: &Inputs, name: &str) -> Option<String> {
    inputs.get(&[Inputs::ENV, name].concat())
}
