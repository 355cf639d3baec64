//! A wscript as a machine's set-up.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rigline_lab::{Call, Entry, Host, Lab, ScriptRunner};
use rigline_report::{Diagnostic, Event, Journal, Sink, Topic};
use rigline_steps::Inputs;

use super::Wscript;
use super::context::from_lab;
use super::environment::given_variable;
use crate::{Cancel, Engine, Machine, Reads, Setup};

#[derive(Debug)]
pub(crate) struct WscriptSetup {
    script: PathBuf,
    inputs: Inputs,
    engine: Engine,
}

impl WscriptSetup {
    /// It is checked now, so that a slip in it costs no boot.
    pub fn new(script: PathBuf, inputs: Inputs, engine: Engine) -> Result<Self, Diagnostic> {
        let problems = Wscript::new(inputs.clone()).check(&script, Entry::Main);
        problems.into_iter().next().map_or(
            Ok(Self {
                script,
                inputs,
                engine,
            }),
            Err,
        )
    }
}

impl Setup for WscriptSetup {
    fn script(&self) -> &Path {
        &self.script
    }

    fn variable(&self, name: &str) -> Option<String> {
        given_variable(&self.inputs, name)
    }

    fn run(
        &self,
        machine: &Machine,
        reads: &Reads,
        cancel: &Cancel,
    ) -> Result<(), Box<Diagnostic>> {
        let outer = self.engine.journal();
        let journal = outer.branch(vec![Box::new(AsNotices(outer.clone()))]);
        let wscript = Wscript::new(self.inputs.clone());
        let host = Host::new(
            self.engine.clone().with_journal(journal),
            Arc::new(wscript.clone()),
        );
        let folder = crate::script::folder_of(&self.script);
        let lab = Lab::without_file(folder, host, cancel).map_err(from_lab)?;
        let member = lab.visitor(machine.clone());
        let call = Call {
            path: &self.script,
            lab,
            event: None,
            reads,
            cancel,
        };
        wscript.call(call, Some(member))
    }
}

/// A set-up runs only if its base is missing, so what it prints is kept out of a script's stdout.
struct AsNotices(Journal);

impl Sink for AsNotices {
    fn shows(&self, topic: Topic) -> bool {
        topic == Topic::Output
    }

    fn write(&mut self, event: &Event) {
        if let Event::Output { text } = event {
            text.lines()
                .for_each(|line| self.0.notice(format_args!("set-up: {line}")));
        }
    }
}
