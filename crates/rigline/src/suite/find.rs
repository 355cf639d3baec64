//! From files, folders and globs to the tests in them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use rigline_report::did_you_mean;
use rigline_suite::Test;

use super::outline::{Outline, lab_scripts};
use crate::{Kind, ScriptError, Scripts};

/// The tests that some paths lead to.
#[derive(Debug)]
pub struct Found {
    /// Sorted by path, whatever the case, and then as they stand in their file.
    pub tests: Vec<Test>,
    /// Whether one of them looks as if it boots the default guest.
    pub uses_default_guest: bool,
}

/// Why a path leads to no tests.
#[derive(Debug, thiserror::Error)]
pub enum FindError {
    /// It names no script.
    #[error("no scripts at {0}")]
    Nothing(String),
    /// It names a function that is not a test.
    #[error("{} has no test `{function}`. {hint}", file.display())]
    NoFunction {
        /// The script.
        file: PathBuf,
        /// The name.
        function: String,
        /// What to try instead.
        hint: String,
    },
    /// A file or folder cannot be read, or is no script.
    #[error(transparent)]
    Script(#[from] ScriptError),
}

/// How a file came to be looked at.
#[derive(Default)]
struct Candidate {
    path: PathBuf,
    /// Whether it was given by its own name.
    is_named: bool,
    /// Whether all its tests are wanted, and if not, which.
    is_whole: bool,
    functions: BTreeSet<String>,
}

/// Each path is a file, a folder, a glob or `FILE::FUNCTION`. A script that another of them or a
/// lab file uses is no test, even if a shell has put its name on the command line.
pub fn find(paths: &[PathBuf], scripts: &Scripts) -> Result<Found, FindError> {
    let candidates = candidates(paths)?;
    let mut outlines = BTreeMap::new();
    for (real, candidate) in &candidates {
        outlines.insert(real, Outline::of(&candidate.path, scripts));
    }
    let helpers = helpers(&outlines, scripts);
    let mut candidates = Vec::from_iter(&candidates);
    candidates.sort_by_cached_key(|(real, _)| real.to_string_lossy().to_lowercase());

    let (mut tests, mut uses_default_guest) = (Vec::new(), false);
    for (real, candidate) in candidates {
        let outline = &outlines[real];
        let test = |function: Option<&String>| Test {
            file: candidate.path.clone(),
            function: function.cloned(),
            is_serial: (candidate.path.extension())
                .is_some_and(|it| it.eq_ignore_ascii_case("visc")),
        };
        check_functions(candidate, outline)?;
        let is_wanted = |name: &&String| candidate.is_whole || candidate.functions.contains(*name);
        let count = tests.len();
        tests.extend(
            outline
                .functions
                .iter()
                .filter(is_wanted)
                .map(Some)
                .map(test),
        );
        // A script that is named alone is run, so that it says what is wrong with it.
        let is_alone = candidate.is_named && paths.len() == 1;
        if outline.functions.is_empty() && (is_alone || (outline.runs && !helpers.contains(real))) {
            tests.push(test(None));
        }
        uses_default_guest |= outline.uses_default_guest && tests.len() > count;
    }
    Ok(Found {
        tests,
        uses_default_guest,
    })
}

/// By their real paths, so that each file comes once.
fn candidates(paths: &[PathBuf]) -> Result<BTreeMap<PathBuf, Candidate>, FindError> {
    let mut candidates = BTreeMap::<_, Candidate>::new();
    for given in paths {
        let text = given.to_string_lossy();
        let (path, function) = match text.rsplit_once("::").filter(|_| !given.exists()) {
            Some((file, function)) => (Path::new(file), Some(function)),
            None => (given.as_path(), None),
        };
        let files = expand(path)?;
        if files.is_empty() {
            return Err(FindError::Nothing(text.into_owned()));
        }
        for file in files {
            let real = file
                .canonicalize()
                .map_err(crate::script::unreadable(&file))?;
            let candidate = candidates.entry(real).or_default();
            candidate.is_named |= file == path;
            candidate.is_whole |= function.is_none();
            candidate.functions.extend(function.map(str::to_owned));
            if candidate.path.as_os_str().is_empty() {
                let parts = file.components();
                candidate.path = parts.filter(|part| *part != Component::CurDir).collect();
            }
        }
    }
    Ok(candidates)
}

fn expand(path: &Path) -> Result<Vec<PathBuf>, ScriptError> {
    if path.is_file() && Kind::of_file(path).is_none() {
        return Err(ScriptError::UnknownKind(path.to_owned()));
    }
    let mut roots = vec![path.to_owned()];
    if !path.exists() {
        let options = glob::MatchOptions {
            require_literal_leading_dot: true,
            ..glob::MatchOptions::new()
        };
        let matches = glob::glob_with(&path.to_string_lossy(), options);
        roots = matches.into_iter().flatten().flatten().collect();
    }
    let mut scripts = Vec::new();
    for root in roots {
        let files = crate::files_below(&root)?.into_iter();
        scripts.extend(files.filter(|file| Kind::of_file(file).is_some()));
    }
    Ok(scripts)
}

/// The scripts that are used by a lab file, or by a script that nothing uses. Scripts that only
/// include each other thus stay tests, and fail.
fn helpers(outlines: &BTreeMap<&PathBuf, Outline>, scripts: &Scripts) -> BTreeSet<PathBuf> {
    let used = BTreeSet::from_iter(outlines.values().flat_map(|outline| &outline.uses));
    let tops = outlines.iter().filter(|(real, _)| !used.contains(**real));
    let mut pending = Vec::from_iter(tops.flat_map(|(_, outline)| outline.uses.clone()));
    pending.extend(lab_scripts(outlines.keys().map(|real| real.as_path())));

    let mut helpers = BTreeSet::new();
    while let Some(helper) = pending.pop() {
        if helpers.insert(helper.clone()) {
            pending.extend(Outline::of(&helper, scripts).uses);
        }
    }
    helpers
}

/// A script that does not compile has no known functions, and is reported when it runs.
fn check_functions(candidate: &Candidate, outline: &Outline) -> Result<(), FindError> {
    let mut asked = candidate.functions.iter();
    match asked.find(|name| !outline.is_broken && !outline.functions.contains(name)) {
        None => Ok(()),
        Some(function) => Err(FindError::NoFunction {
            file: candidate.path.clone(),
            function: function.clone(),
            hint: did_you_mean(function, &outline.functions)
                .unwrap_or("--list shows the tests.".to_owned()),
        }),
    }
}
