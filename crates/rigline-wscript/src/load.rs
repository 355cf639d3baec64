//! Finds, reads and parses the files of a program.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use bumpalo::Bump;
use foldhash::HashMap;

use crate::diagnostic::{Problem, Reports};
use crate::limits;
use crate::source::{Sources, Span};
use crate::syntax::ast::{self, Item, Name};
use crate::syntax::{Dialect, parse};

pub struct Loader<'a> {
    arena: &'a Bump,
    pub sources: Sources,
    pub reports: Reports,
    /// Every file that was read from disk.
    pub read: Vec<PathBuf>,
    /// The entry file, then its imports.
    pub scripts: Vec<Script<'a>>,
    /// Whether a file could not be read, so that names cannot be trusted.
    pub incomplete: bool,
    by_real_path: HashMap<PathBuf, usize>,
}

pub struct Script<'a> {
    path: PathBuf,
    pub file: ast::File<'a>,
    /// What the program calls this file, once something imports it.
    pub module_name: Option<&'a str>,
    /// For each `use` that names a script: where the item starts, and the script.
    pub imports: HashMap<u32, usize>,
}

/// The settings of the nearest `wscript.toml`, with paths that start where the process does.
#[derive(Debug, Default, serde::Deserialize)]
#[serde(default)]
pub struct Config {
    pub src_roots: Vec<PathBuf>,
    pub interfaces: Vec<PathBuf>,
    #[serde(skip)]
    pub span: Span,
}

impl<'a> Loader<'a> {
    pub fn new(arena: &'a Bump) -> Self {
        let (sources, reports, read, scripts, by_real_path) = Default::default();
        Self {
            arena,
            sources,
            reports,
            read,
            scripts,
            incomplete: false,
            by_real_path,
        }
    }

    pub fn parse(&mut self, path: &Path, text: &str, dialect: Dialect) -> ast::File<'a> {
        let file = parse(
            self.sources.add(path, text),
            dialect,
            self.arena,
            &mut self.reports,
        );
        self.incomplete |= file.lost_items;
        file
    }

    /// Reads a file, or reports that it cannot at the place that asked for it.
    pub fn read(&mut self, path: &Path, wanted_at: Option<Span>) -> Option<String> {
        let error = match read_bounded(path) {
            Ok(text) => {
                self.read.push(path.to_owned());
                return Some(text);
            }
            Err(error) => error,
        };
        let span = wanted_at.unwrap_or_else(|| {
            let base = self.sources.add(path, "").base;
            Span {
                start: base,
                end: base,
            }
        });
        self.reports.add(
            span,
            Problem::UnreadableFile(&path.display().to_string(), &error.to_string()),
        );
        self.incomplete = true;
        None
    }

    pub fn config(&mut self, entry: &Path) -> Config {
        let folder = Path::new(".")
            .join(entry)
            .parent()
            .and_then(|folder| folder.canonicalize().ok())
            .unwrap_or_default();
        let found = folder
            .ancestors()
            .map(|above| above.join("wscript.toml"))
            .find(|path| path.is_file());
        let Some((text, path)) = found.and_then(|path| Some((self.read(&path, None)?, path)))
        else {
            return Config::default();
        };
        let source = self.sources.add(&path, &text);
        let at = |offset: usize| source.base + offset as u32;
        match toml::from_str::<Config>(&source.text) {
            Ok(mut config) => {
                for listed in config.src_roots.iter_mut().chain(&mut config.interfaces) {
                    *listed = beside(&path, listed);
                }
                Config {
                    span: Span {
                        start: at(0),
                        end: at(0),
                    },
                    ..config
                }
            }
            Err(error) => {
                let range = error.span().unwrap_or_default();
                self.reports.add(
                    Span {
                        start: at(range.start),
                        end: at(range.end),
                    },
                    Problem::BadConfig(error.message()),
                );
                Config::default()
            }
        }
    }

    /// Parses the entry file and all that it imports. `built_in` lists the modules that are not
    /// files.
    pub fn scripts(&mut self, entry: &Path, text: &str, config: &Config, built_in: &[&str]) {
        self.add_script(entry, text);
        let mut importer = 0;
        while importer < self.scripts.len() {
            let from = self.scripts[importer].path.clone();
            for item in self.scripts[importer].file.items.clone() {
                let (path, name, span) = match item {
                    Item::UseFile(path, alias) => (
                        beside(&from, Path::new(path.text)),
                        module_name(path, alias),
                        path.span,
                    ),
                    Item::Use(path) => {
                        let module = path.owner.unwrap_or(path.name);
                        if built_in.contains(&module.text) {
                            continue;
                        }
                        let file = PathBuf::from(format!("{}.wscript", module.text));
                        let in_roots = config.src_roots.iter().map(|root| root.join(&file));
                        let Some(found) = [beside(&from, &file)]
                            .into_iter()
                            .chain(in_roots)
                            .find(|path| path.is_file())
                        else {
                            self.reports
                                .add(module.span, Problem::UnknownModule(module.text))
                                .suggest(module.text, built_in.iter().copied());
                            self.incomplete = true;
                            continue;
                        };
                        (found, module, module.span)
                    }
                    _ => continue,
                };
                if let Some(imported) = self.import(&path, name, span) {
                    self.scripts[importer].imports.insert(span.start, imported);
                }
            }
            importer += 1;
        }
    }

    fn import(&mut self, path: &Path, name: Name<'a>, span: Span) -> Option<usize> {
        let known = path
            .canonicalize()
            .ok()
            .and_then(|real| self.by_real_path.get(&real).copied());
        let index = known.or_else(|| {
            self.read(path, Some(span))
                .map(|text| self.add_script(path, &text))
        })?;
        let first_name = *self.scripts[index].module_name.get_or_insert(name.text);
        if first_name != name.text {
            self.reports
                .add(name.span, Problem::ModuleRenamed(first_name, name.text));
        }
        Some(index)
    }

    fn add_script(&mut self, path: &Path, text: &str) -> usize {
        let (index, file) = (self.scripts.len(), self.parse(path, text, Dialect::Script));
        self.by_real_path
            .extend(path.canonicalize().map(|real| (real, index)));
        self.scripts.push(Script {
            path: path.to_owned(),
            file,
            module_name: None,
            imports: HashMap::default(),
        });
        index
    }
}

/// The name that `use "path"` gives a module.
pub fn module_name<'a>(path: Name<'a>, alias: Option<Name<'a>>) -> Name<'a> {
    let stem = Path::new(path.text)
        .file_stem()
        .and_then(|stem| stem.to_str());
    alias.unwrap_or(Name {
        text: stem.unwrap_or_default(),
        span: path.span,
    })
}

fn beside(file: &Path, relative: &Path) -> PathBuf {
    file.with_file_name(relative.strip_prefix(".").unwrap_or(relative))
}

fn read_bounded(path: &Path) -> io::Result<String> {
    let mut text = String::new();
    std::fs::File::open(path)?
        .take(limits::SOURCE_BYTES as u64 + 1)
        .read_to_string(&mut text)?;
    if text.len() > limits::SOURCE_BYTES {
        Err(io::ErrorKind::FileTooLarge.into())
    } else {
        Ok(text)
    }
}
