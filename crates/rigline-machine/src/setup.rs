//! Work that is done once and cached, for as long as all that it read stays the same.
//!
//! What a script reads is known only after it has run. So each entry lists its inputs with what
//! they were, and is used only if every one is still so.

use std::collections::BTreeMap;
use std::fmt::{self, Debug};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rigline_cache::{Entry, Key};
use rigline_report::Diagnostic;
use rigline_wait::{Cancel, Deadline};
use serde::{Deserialize, Serialize};

use crate::{Engine, ErrorKind, Machine};

const INPUTS: &str = "inputs.json";

/// A script that prepares a machine.
pub trait Setup: Debug + Send + Sync {
    /// The script's file.
    fn script(&self) -> &Path;

    /// The value that a variable, by the name given to [`Reads::variable`], would have now.
    fn variable(&self, name: &str) -> Option<String>;

    /// Runs the script on `machine`, telling `reads` of each file and variable before it is read.
    /// The script's own file, uploads and shares are recorded already.
    fn run(&self, machine: &Machine, reads: &Reads, cancel: &Cancel)
    -> Result<(), Box<Diagnostic>>;
}

/// What a set-up has read. Clones share the record.
#[derive(Debug, Clone, Default)]
pub struct Reads(Arc<Mutex<BTreeMap<Input, String>>>);

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Input {
    /// The key of what the set-up starts from.
    Start,
    /// A file, or a folder with all in it.
    Tree(PathBuf),
    /// A file, or the list of names in a folder.
    Entry(PathBuf),
    /// Like an entry, but the script may write it, so what counts is how the script left it.
    Outcome(PathBuf),
    Variable(String),
}

impl Reads {
    /// Records a file, or a folder with all in it. It need not exist.
    pub fn file(&self, path: &Path) {
        self.record(
            Input::Tree(std::path::absolute(path).unwrap_or_default()),
            |_| None,
        );
    }

    /// Records a file, or only the list of names in a folder.
    pub fn entry(&self, path: &Path) {
        self.record(
            Input::Entry(std::path::absolute(path).unwrap_or_default()),
            |_| None,
        );
    }

    /// Records a file that the script may write. If it is later deleted or changed, the script runs
    /// again to make it.
    pub fn outcome(&self, path: &Path) {
        self.record(
            Input::Outcome(std::path::absolute(path).unwrap_or_default()),
            |_| None,
        );
    }

    /// Records a variable. Only a hash of its value is stored.
    pub fn variable(&self, name: &str, value: Option<&str>) {
        self.record(Input::Variable(name.to_owned()), |_| {
            value.map(str::to_owned)
        });
    }

    /// Drops what was recorded in a folder that the work itself filled.
    pub fn forget(&self, folder: &Path) {
        self.0.lock().retain(|input, _| {
            !matches!(input, Input::Tree(path) | Input::Entry(path) | Input::Outcome(path) if path.starts_with(folder))
        });
    }

    /// The first reading counts, so a change while the script runs makes the entry stale.
    fn record(&self, input: Input, variable: impl Fn(&str) -> Option<String>) {
        (self.0.lock().entry(input)).or_insert_with_key(|input| input.stamp("", &variable));
    }
}

impl Input {
    fn stamp(&self, start: &str, variable: &dyn Fn(&str) -> Option<String>) -> String {
        match self {
            Self::Start => start.to_owned(),
            Self::Tree(path) => rigline_image::fingerprint(path, &Deadline::after(Duration::MAX))
                .unwrap_or_default(),
            Self::Entry(path) | Self::Outcome(path) => (path.symlink_metadata())
                .map(|it| {
                    format!(
                        "{} {} {} {}",
                        it.ino(),
                        it.len(),
                        it.ctime(),
                        it.ctime_nsec()
                    )
                })
                .unwrap_or_default(),
            Self::Variable(name) => (variable(name))
                .map(|value| blake3::hash(value.as_bytes()).to_string())
                .unwrap_or_default(),
        }
    }
}

impl fmt::Display for Input {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Start => formatter.write_str("the image, the machine or an earlier set-up"),
            Self::Tree(path) | Self::Entry(path) | Self::Outcome(path) => {
                write!(formatter, "{}", path.display())
            }
            Self::Variable(name) => write!(formatter, "the variable {name}"),
        }
    }
}

impl Engine {
    /// The cached result of running `script` on whatever `start` is the key of. If there is none
    /// that is still good, `build` fills an empty folder and records what it reads.
    pub fn cached_run(
        &self,
        script: &Path,
        start: &str,
        variable: &dyn Fn(&str) -> Option<String>,
        cancel: &Cancel,
        build: impl FnOnce(&Path, &Reads) -> Result<(), ErrorKind>,
    ) -> Result<Entry, ErrorKind> {
        let script = std::path::absolute(script).unwrap_or_default();
        let mut family = Key::new("setup", "");
        family.add(script.as_os_str().as_encoded_bytes());
        let changes = |folder: &Path| {
            let inputs: Vec<(Input, String)> =
                serde_json::from_slice(&fs::read(folder.join(INPUTS)).ok()?).ok()?;
            let changed = inputs
                .into_iter()
                .find(|(input, was)| input.stamp(start, variable) != *was);
            Some(changed.map(|(input, _)| input))
        };
        let is_fresh = |folder: &Path| changes(folder) == Some(None);

        // Whoever is building it has deadlines of its own.
        let until_built = cancel.deadline(Duration::MAX);
        self.cache()
            .find_or_build(&family, is_fresh, &until_built, |folder| {
                let reason = match self
                    .cache()
                    .family(&family)
                    .first()
                    .map(|latest| changes(latest))
                {
                    None => String::new(),
                    Some(Some(Some(input))) => format!("; rebuilt because {input} changed"),
                    Some(_) => "; rebuilt because it was damaged".to_owned(),
                };
                let reads = Reads::default();
                reads.0.lock().insert(Input::Start, start.to_owned());
                reads.file(&script);
                build(folder, &reads)?;

                let mut inputs: Vec<_> = reads.0.lock().clone().into_iter().collect();
                for (input, stamp) in &mut inputs {
                    if let Input::Outcome(_) = input {
                        *stamp = input.stamp(start, variable);
                    }
                }
                let written = serde_json::to_vec(&inputs).map_err(Into::into);
                let written =
                    written.and_then(|json| fs::write(folder.join(INPUTS), &json).map(|()| json));
                let mut key = family.member(format!("set up by {}{reason}", script.display()));
                key.add(written.map_err(|error| self.cache().error(error))?);
                Ok(key)
            })
    }
}
