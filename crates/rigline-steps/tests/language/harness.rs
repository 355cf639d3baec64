//! Runs scripts that are held in memory.

use std::io;
use std::path::{Path, PathBuf};

use rigline_report::{Buffer, Console, Diagnostic, Journal, Outcome, ScriptOutput};
use rigline_steps::{Inputs, Loader, Runner};
use rigline_wait::Cancel;

/// Files by name. The first is the script.
pub struct Files(pub Vec<(String, Vec<u8>)>);

impl Files {
    pub fn one(name: &str, text: impl Into<Vec<u8>>) -> Self {
        Self(vec![(name.into(), text.into())])
    }

    /// The outcome, and the console's text with what the script printed.
    pub fn run(&self, inputs: Inputs) -> (Outcome, String) {
        let screen = Buffer::default();
        let outcome = runner(inputs, console(&screen)).run_file(self.script(), self);
        (outcome.unwrap(), screen.text())
    }

    pub fn problems(&self) -> Vec<Diagnostic> {
        let runner = runner(Inputs::default(), Journal::default());
        let parsed = runner.parse(self.script(), self.0[0].1.clone(), self);
        parsed.err().unwrap_or_default()
    }

    pub fn script(&self) -> &Path {
        self.0[0].0.as_ref()
    }
}

impl Loader for Files {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let file = self.0.iter().find(|(name, _)| path == Path::new(name));
        Ok(file.ok_or(io::ErrorKind::NotFound)?.1.clone())
    }

    fn identify(&self, path: &Path) -> io::Result<PathBuf> {
        Ok(path.into())
    }
}

pub fn runner(inputs: Inputs, journal: Journal) -> Runner {
    Runner::new(crate::toy::language(), inputs, journal, Cancel::default())
}

pub fn console(screen: &Buffer) -> Journal {
    Journal::new(vec![
        Box::new(Console::new(screen.clone())),
        Box::new(ScriptOutput::new(screen.clone())),
    ])
}

#[track_caller]
pub fn assert_passes(script: &str, inputs: Inputs) {
    let (outcome, console) = Files::one("test.rig", script).run(inputs);
    assert_eq!(outcome, Outcome::Passed, "{console}");
}

pub fn pairs<C: FromIterator<(String, String)>>(pairs: &[(&str, &str)]) -> C {
    pairs
        .iter()
        .map(|&(name, value)| (name.into(), value.into()))
        .collect()
}
