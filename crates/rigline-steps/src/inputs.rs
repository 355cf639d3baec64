//! What a run is given from outside its script.

pub(crate) mod clock;
pub(crate) mod random;

use std::collections::BTreeMap;
use std::path::Path;
use std::str::FromStr;

use rigline_report::{Diagnostic, Journal};

pub use clock::Now;

const SHORTEST_KEY: usize = 8;

/// The command line's flags and the environment. The default has none of either.
#[derive(Debug, Clone, Default)]
pub struct Inputs {
    /// `--var`, in order; the last of a name wins.
    pub vars: Vec<(String, String)>,
    /// `--env-prefix`.
    pub env_prefix: Option<String>,
    /// The entries of every `--env-file`, in order; the last of a name wins.
    pub env_file: Vec<(String, String)>,
    /// The process's environment.
    pub process_env: BTreeMap<String, String>,
    /// `--seed`.
    pub seed: Option<i32>,
    /// `--now`.
    pub now: Option<Now>,
    /// `--mode`, which beats the script's `@mode`.
    pub mode: Option<Mode>,
}

impl Inputs {
    /// What the name of an environment variable starts with, for [`Inputs::get`].
    pub const ENV: &str = "env:";
    pub(crate) const SEED: &str = "--seed";
    pub(crate) const NOW: &str = "--now";

    /// The value of an input, by the name that [`Runner::on_read`](crate::Runner::on_read) gives it.
    pub fn get(&self, name: &str) -> Option<String> {
        match (name, name.strip_prefix(Self::ENV)) {
            (Self::SEED, _) => self.seed.map(|seed| seed.to_string()),
            (Self::NOW, _) => self.now.as_ref().map(|now| format!("{now:?}")),
            (_, Some(name)) => {
                let from_file = self.env_file.iter().rev().find(|(key, _)| key == name);
                from_file
                    .map(|(_, value)| value)
                    .or(self.process_env.get(name))
                    .cloned()
            }
            (name, None) => {
                let name = crate::Name::new(name);
                let given = self
                    .vars
                    .iter()
                    .rev()
                    .find(|(key, _)| crate::Name::new(key) == name);
                given.map(|(_, value)| value.clone())
            }
        }
    }

    /// Masks the secrets among the inputs, whether or not a script reads them: a program that it
    /// starts may print one. Of the process's own variables, which nobody chose for this run, only
    /// those long enough to be keys count.
    pub fn mask_secrets(&self, journal: &Journal) {
        let given = self
            .vars
            .iter()
            .chain(&self.env_file)
            .map(|(name, value)| (name, value));
        let is_key = |(name, value): &(&String, &String)| {
            value.len() >= SHORTEST_KEY && !value.starts_with('/') && !name.contains("AUTHOR")
        };
        for (name, value) in given.chain(self.process_env.iter().filter(is_key)) {
            if crate::Name::in_environment(name).is_secret() {
                journal.mask(crate::expr::unquoted(value));
            }
        }
    }

    /// No flags, and this process's environment.
    pub fn from_process() -> Self {
        let text = |raw: std::ffi::OsString| raw.to_string_lossy().into_owned();
        let variables = std::env::vars_os().map(|(name, value)| (text(name), text(value)));
        Self {
            process_env: variables.collect(),
            ..Self::default()
        }
    }
}

/// Reads the argument of `--var`.
pub fn parse_var(argument: &str) -> Result<(String, String), InputError> {
    match argument.split_once('=') {
        Some((name, value)) if !name.trim().is_empty() => Ok((name.trim().into(), value.into())),
        _ => Err(InputError::Var),
    }
}

/// Reads the contents of an `--env-file`. Quotes are part of a value.
pub fn parse_env_file(path: &Path, bytes: Vec<u8>) -> Result<Vec<(String, String)>, Diagnostic> {
    let source = crate::loader::decode(path, bytes)?;
    let lines = source.text().lines().map(str::trim);
    let entries = lines
        .filter(|line| !line.starts_with('#'))
        .filter_map(|line| {
            let (name, value) = line.split_once('=')?;
            let name = match name.trim_end().split_once([' ', '\t']) {
                Some(("export", exported)) => exported,
                _ => name,
            };
            (!name.is_empty()).then(|| (name.trim().into(), value.trim().into()))
        });
    Ok(entries.collect())
}

/// How strictly an app session keeps a script to what a person could do.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Mode {
    /// What the interface hides is refused.
    #[default]
    Navigation,
    /// It is allowed, with a warning.
    Audit,
    /// It is allowed.
    Direct,
}

impl FromStr for Mode {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Self, InputError> {
        match text.to_ascii_lowercase().as_str() {
            "navigation" => Ok(Self::Navigation),
            "audit" => Ok(Self::Audit),
            "direct" => Ok(Self::Direct),
            _ => Err(InputError::Mode),
        }
    }
}

/// A flag's value has the wrong form.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum InputError {
    /// From [`parse_var`].
    #[error("expected NAME=VALUE")]
    Var,
    /// From parsing a [`Mode`].
    #[error("expected navigation, audit or direct")]
    Mode,
    /// From parsing a [`Now`].
    #[error("expected an ISO 8601 date or time, such as 2030-01-31T09:00:00+01:00")]
    Now,
}
