//! The file that keeps typed lines, without their secrets, for later runs.

use std::collections::HashMap;
use std::path::PathBuf;
use std::{env, fs};

use rigline::report::Journal;
use rigline::steps::without_secrets;
use rustyline::Config;
use rustyline::history::{FileHistory, History};

pub(super) struct Kept {
    pub path: PathBuf,
    config: Config,
    /// This run's lines as they were typed, and as the file has them.
    lines: HashMap<String, String>,
}

impl Kept {
    pub fn new(config: Config) -> Option<Self> {
        let state = env::var_os("XDG_STATE_HOME")
            .map(PathBuf::from)
            .filter(|it| it.is_absolute());
        let state = state.or_else(|| Some(env::home_dir()?.join(".local/state")))?;
        Some(Self {
            path: state.join("rigline/history"),
            config,
            lines: HashMap::new(),
        })
    }

    /// Also rewrites the earlier lines, since this one may have used a value of theirs as a password.
    pub fn add(&mut self, line: &str, journal: &Journal) -> rustyline::Result<()> {
        self.lines.entry(line.into()).or_insert(line.into());
        let mut newer = HashMap::new();
        for (typed, kept) in &mut self.lines {
            let clean = without_secrets(typed, journal).0;
            newer.insert(std::mem::replace(kept, clean.clone()), clean);
        }
        let [mut old, mut new] = [(); 2].map(|()| FileHistory::with_config(&self.config));
        // Another REPL may have added to it.
        drop(old.load(&self.path));
        for entry in &old {
            new.add(newer.get(entry).unwrap_or(entry))?;
        }
        new.add(&self.lines[line])?;
        self.path.parent().map(fs::create_dir_all).transpose()?;
        new.save(&self.path)
    }
}
