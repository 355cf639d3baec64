//! What a script offers and which other scripts it uses, found without running it.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{fs, io};

use regex::{Captures, Regex};
use rigline_report::Journal;
use rigline_steps::{Disk, Inputs, Loader, Runner};

use crate::script::folder_of;
use crate::{Cancel, Kind, Scripts, steps, wscript};

/// `BOOT setup="x"` in steps, and `"setup=x"` among the keys of wscript's `lab.boot`.
static SETUP: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?i)\bsetup\s*=\s*(?:"([^"]+)"|'([^']+)'|([^\s"]+))"#));
static BOOT: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?im)^\s*BOOT\b.*"));
static KEY: LazyLock<Regex> = LazyLock::new(|| pattern(r#""setup=[^"]+""#));
static HOLE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\{\{\s*@?([^{}\s]+)\s*\}\}"));
static ASSIGNMENT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?m)^\s*@([\w-]+)\s*=\s*["']([^"'\n]*)["']"#));

#[derive(Default)]
pub(super) struct Outline {
    /// Its test functions.
    pub functions: Vec<String>,
    /// Functions that look as if they were meant to be tests.
    pub misnamed: Vec<String>,
    /// Whether it is a `.wscript` with no `main`, which scripts elsewhere may import.
    pub is_module: bool,
    /// Whether it does not parse or compile on its own.
    pub is_broken: bool,
    /// The real paths of what it includes, imports or names as a set-up.
    pub uses: Vec<PathBuf>,
    pub uses_default_guest: bool,
}

impl Outline {
    pub fn of(path: &Path, scripts: &Scripts) -> Self {
        let mut outline = match Kind::of_file(path) {
            Some(Kind::Steps) => of_steps(path, &scripts.inputs),
            Some(Kind::Wscript) => of_wscript(path),
            _ => Self::default(),
        };
        let own = path.canonicalize().ok();
        let real = outline.uses.iter().flat_map(|used| used.canonicalize());
        outline.uses = real.filter(|used| Some(used) != own.as_ref()).collect();
        outline
    }
}

/// The real paths of the provisions, handlers and set-ups of these scripts' labs.
pub(super) fn lab_scripts<'a>(scripts: impl IntoIterator<Item = &'a Path>) -> Vec<PathBuf> {
    let folders = BTreeSet::from_iter(scripts.into_iter().map(folder_of));
    let files = BTreeSet::from_iter(folders.into_iter().filter_map(rigline_lab::find));
    let check = |file: &PathBuf| rigline_lab::file::check(file, &rigline_lab::file::Disk).scripts;
    let scripts = files.iter().flat_map(check);
    scripts.flat_map(|it| it.path.canonicalize()).collect()
}

pub(crate) fn is_lab_script(path: &Path) -> bool {
    (path.canonicalize()).is_ok_and(|real| lab_scripts([path]).contains(&real))
}

fn of_steps(path: &Path, inputs: &Inputs) -> Outline {
    let loader = Noting::default();
    let (journal, cancel) = (Journal::default(), Cancel::default());
    let runner = Runner::new(steps::language(), inputs.clone(), journal, cancel);
    // Its problems are reported when it runs.
    let parsed = (loader.read(path)).map(|content| runner.parse(path, content, &loader));
    let files = loader.0.take();
    let texts = files.iter().map(|(_, text)| text);
    let assignments = Vec::from_iter(texts.flat_map(|text| ASSIGNMENT.captures_iter(text)));
    let fill = |hole: &Captures| {
        let mut assignments = assignments.iter();
        let assigned = assignments.find(|it| it[1].eq_ignore_ascii_case(&hole[1]));
        (assigned.map(|it| it[2].to_owned())).unwrap_or(inputs.get(&hole[1]).unwrap_or_default())
    };
    let mut outline = Outline {
        is_broken: !matches!(parsed, Ok(Ok(_))),
        ..Outline::default()
    };
    for (file, text) in &files {
        outline.uses.push(file.clone());
        for boot in BOOT.find_iter(text) {
            outline.uses_default_guest |= !boot.as_str().contains('=');
            (outline.uses).extend(setups(file, &HOLE.replace_all(boot.as_str(), fill)));
        }
    }
    outline
}

fn of_wscript(path: &Path) -> Outline {
    let Some(script) = wscript::outline(path) else {
        return Outline {
            is_broken: true,
            ..Outline::default()
        };
    };
    let (mut uses, text) = (script.files, fs::read_to_string(path).unwrap_or_default());
    uses.extend(
        KEY.find_iter(&text)
            .flat_map(|key| setups(path, key.as_str())),
    );
    Outline {
        functions: script.tests,
        misnamed: script.misnamed,
        is_module: !script.has_main && path.extension().is_some_and(|it| it == "wscript"),
        is_broken: false,
        uses,
        uses_default_guest: text.contains(".vm(") && rigline_lab::find(folder_of(path)).is_none(),
    }
}

fn setups(script: &Path, keys: &str) -> Vec<PathBuf> {
    let values = SETUP.captures_iter(keys).map(|it| it.extract::<1>().1[0]);
    values.map(|value| folder_of(script).join(value)).collect()
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is sound")
}

/// Keeps each file that the parser asks for.
#[derive(Default)]
struct Noting(RefCell<Vec<(PathBuf, String)>>);

impl Loader for Noting {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let content = Disk.read(path)?;
        let text = String::from_utf8_lossy(&content).replace('\u{feff}', "");
        self.0.borrow_mut().push((path.to_owned(), text));
        Ok(content)
    }

    fn identify(&self, path: &Path) -> io::Result<PathBuf> {
        Disk.identify(path)
    }
}
