//! From files, folders and globs to the tests in them.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use rigline_report::did_you_mean;
use rigline_suite::{Selection, Test};

use super::outline::{Outline, lab_scripts};
use crate::{Kind, ScriptError, Scripts};

/// The tests that some paths lead to.
#[derive(Debug, Default)]
pub struct Found {
    /// Sorted by path, whatever the case, and then as they stand in their file.
    pub tests: Vec<Test>,
    /// The scripts that were given by name, and are left out because they serve another.
    pub serving: Vec<PathBuf>,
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
    find_for(&Selection::default(), paths, scripts)
}

/// Like [`find`], but a named script that can run on its own is a test if `selection` skips all
/// that use it. It is for the caller to filter the tests.
pub fn find_for(
    selection: &Selection,
    paths: &[PathBuf],
    scripts: &Scripts,
) -> Result<Found, FindError> {
    let candidates = candidates(paths)?;
    let mut outlines = BTreeMap::new();
    for (real, candidate) in &candidates {
        outlines.insert(real, Outline::of(&candidate.path, scripts));
    }
    let is_skipped = |real: &Path| selection.skips(&candidates[real].path.to_string_lossy());
    let used = helpers(&outlines, |_| true, scripts);
    let needed = helpers(&outlines, |real| !is_skipped(real), scripts);
    let mut sorted = Vec::from_iter(&candidates);
    sorted.sort_by_cached_key(|(real, _)| real.to_string_lossy().to_lowercase());

    let mut found = Found::default();
    for (real, candidate) in sorted {
        let outline = &outlines[real];
        check_functions(candidate, outline)?;
        // A script that is named alone is run, so that it says what is wrong with it.
        let is_alone = candidate.is_named && paths.len() == 1;
        let is_set_free = candidate.is_named && !outline.is_broken && !needed.contains(real);
        let serves = used.contains(real) && !is_alone && !is_set_free;
        // A module's functions may be called from anywhere.
        let may_be_called =
            used.contains(real) || (outline.is_module && outline.functions.is_empty());
        let misnamed = outline.misnamed.iter().filter(|_| !may_be_called);
        let mut functions = Vec::from_iter(outline.functions.iter().chain(misnamed).map(Some));
        if functions.is_empty() && serves {
            (found.serving).extend(candidate.is_named.then(|| candidate.path.clone()));
        } else if functions.is_empty() && (is_alone || !outline.is_module) {
            functions.push(None);
        }
        let is_wanted = |name: &String| candidate.is_whole || candidate.functions.contains(name);
        functions.retain(|function| function.is_none_or(is_wanted));
        found.uses_default_guest |= outline.uses_default_guest && !functions.is_empty();
        found
            .tests
            .extend(functions.into_iter().map(|function| Test {
                file: candidate.path.clone(),
                function: function.cloned(),
                is_serial:
                    (candidate.path.extension()).is_some_and(|it| it.eq_ignore_ascii_case("visc")),
            }));
    }
    Ok(found)
}

/// By their real paths, so that each file comes once.
fn candidates(paths: &[PathBuf]) -> Result<BTreeMap<PathBuf, Candidate>, FindError> {
    let mut candidates = BTreeMap::<_, Candidate>::new();
    for given in paths {
        let (path, function) = split_function(given);
        let files = expand(path)?;
        if files.is_empty() {
            return Err(FindError::Nothing(given.display().to_string()));
        }
        for file in files {
            let real = file
                .canonicalize()
                .map_err(crate::script::unreadable(&file))?;
            let candidate = candidates.entry(real).or_default();
            candidate.is_named |= file == path;
            candidate.is_whole |= function.is_none();
            candidate.functions.extend(function.clone());
            if candidate.path.as_os_str().is_empty() {
                let parts = file.components();
                candidate.path = parts.filter(|part| *part != Component::CurDir).collect();
            }
        }
    }
    Ok(candidates)
}

fn split_function(given: &Path) -> (&Path, Option<String>) {
    let bytes = given.as_os_str().as_bytes();
    match bytes.windows(2).rposition(|pair| pair == b"::") {
        Some(at) if !given.exists() => {
            let function = String::from_utf8_lossy(&bytes[at + 2..]);
            (
                OsStr::from_bytes(&bytes[..at]).as_ref(),
                Some(function.into()),
            )
        }
        _ => (given, None),
    }
}

fn expand(path: &Path) -> Result<Vec<PathBuf>, ScriptError> {
    if path.is_file() && Kind::of_file(path).is_none() {
        return Err(ScriptError::UnknownKind(path.to_owned()));
    }
    let files = match path.exists() {
        true => crate::files_below(path)?,
        false => matching(path)?,
    };
    let is_script = |file: &PathBuf| Kind::of_file(file).is_some();
    Ok(files.into_iter().filter(is_script).collect())
}

/// The files that a glob matches, or that lie below a folder that it matches.
fn matching(glob: &Path) -> Result<Vec<PathBuf>, ScriptError> {
    let options = glob::MatchOptions {
        require_literal_leading_dot: true,
        require_literal_separator: true,
        ..glob::MatchOptions::new()
    };
    let plain =
        |path: &Path| PathBuf::from_iter(path.components().filter(|it| *it != Component::CurDir));
    let Ok(whole) = glob::Pattern::new(&plain(glob).to_string_lossy()) else {
        return Ok(Vec::new());
    };
    // `**` is left to our own walk, since the library's would follow a link to its parent for ever.
    let parts = glob
        .components()
        .take_while(|part| part.as_os_str() != "**");
    let start = Path::new(".").join(PathBuf::from_iter(parts));
    let roots = glob::glob_with(&start.to_string_lossy(), options);
    let mut files = Vec::new();
    for root in roots.into_iter().flatten().flatten() {
        files.extend(crate::files_below(&root)?);
    }
    files.retain(|file| (plain(file).ancestors()).any(|it| whole.matches_path_with(it, options)));
    Ok(files)
}

/// The scripts that are used by a lab file, or by a script that `counts` and that nothing uses.
/// Scripts that only include each other thus stay tests, and fail.
fn helpers(
    outlines: &BTreeMap<&PathBuf, Outline>,
    counts: impl Fn(&Path) -> bool,
    scripts: &Scripts,
) -> BTreeSet<PathBuf> {
    let used = BTreeSet::from_iter(outlines.values().flat_map(|outline| &outline.uses));
    let tops = outlines
        .iter()
        .filter(|(real, _)| !used.contains(**real) && counts(real));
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
    let is_known = |name| outline.functions.contains(name) || outline.misnamed.contains(name);
    match asked.find(|name| !outline.is_broken && !is_known(*name)) {
        None => Ok(()),
        Some(function) => Err(FindError::NoFunction {
            file: candidate.path.clone(),
            function: function.clone(),
            hint: did_you_mean(function, &outline.functions)
                .unwrap_or("--list shows the tests.".to_owned()),
        }),
    }
}
