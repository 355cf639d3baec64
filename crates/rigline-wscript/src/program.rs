//! Compiling: from an entry file to a checked program.

use std::path::{Path, PathBuf};

use bumpalo::Bump;

use crate::check::{Checked, check};
use crate::diagnostic::Diagnostics;
use crate::host::{Host, Implementation};
use crate::load::Loader;
use crate::model::{FnId, Function, Origin};
use crate::source::{Place, Sources};
use crate::stdlib;
use crate::syntax::Dialect;
use crate::syntax::ast::Item;

/// A script and its imports, checked and ready to run any number of times.
pub struct Program {
    pub(crate) checked: Checked,
    pub(crate) sources: Sources,
    warnings: Diagnostics,
    implementations: foldhash::HashMap<String, Implementation>,
}

/// A top-level function of the entry file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Signature {
    /// Its name.
    pub name: String,
    /// Its parameters.
    pub params: Vec<Parameter>,
    /// Its return type as a script writes it, which is `unit` if it has none.
    pub result: String,
    /// Its doc comment.
    pub doc: String,
    /// Where its name stands.
    pub place: Place,
}

/// A parameter of a script function.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Parameter {
    /// Its name.
    pub name: String,
    /// Its type as a script writes it, with aliases resolved.
    pub type_name: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Run,
    /// The interfaces that `wscript.toml` lists take the place of the standard modules.
    Check,
}

impl Host {
    /// Reads and checks a script and its imports, to run them.
    pub fn compile(&self, path: impl AsRef<Path>) -> Result<Program, Diagnostics> {
        self.build(path.as_ref(), None, Purpose::Run)
    }

    /// Like [`Host::compile`], with the text of the entry file given. Imports start at `path`.
    pub fn compile_source(
        &self,
        path: impl AsRef<Path>,
        text: &str,
    ) -> Result<Program, Diagnostics> {
        self.build(path.as_ref(), Some(text), Purpose::Run)
    }

    /// Checks a script without preparing to run it. It need not have a `main`.
    ///
    /// If the nearest `wscript.toml` lists `interfaces`, they replace the standard modules, and
    /// any of this host's modules and types that have the same names.
    pub fn check(&self, path: impl AsRef<Path>) -> Diagnostics {
        self.build(path.as_ref(), None, Purpose::Check)
            .map_or_else(|errors| errors, |program| program.warnings)
    }

    /// Like [`Host::check`], with the text of the entry file given.
    pub fn check_source(&self, path: impl AsRef<Path>, text: &str) -> Diagnostics {
        self.build(path.as_ref(), Some(text), Purpose::Check)
            .map_or_else(|errors| errors, |program| program.warnings)
    }

    fn build(
        &self,
        path: &Path,
        text: Option<&str>,
        purpose: Purpose,
    ) -> Result<Program, Diagnostics> {
        let arena = Bump::new();
        let mut loader = Loader::new(&arena);
        let text = text.map(String::from).or_else(|| loader.read(path, None));
        let config = loader.config(path);
        let built_in = [
            (Origin::Builtin, "<builtin>", stdlib::BUILTIN),
            (Origin::Standard, "<standard>", &stdlib::interface()),
            (Origin::Host, "<host>", &self.declarations()),
        ];
        let mut interfaces = Vec::from(built_in.map(|(origin, name, text)| {
            (
                origin,
                loader
                    .parse(Path::new(name), text, Dialect::Interface)
                    .items,
            )
        }));
        let replaced = purpose == Purpose::Check && !config.interfaces.is_empty();
        if replaced {
            let mut items = Vec::new();
            for listed in &config.interfaces {
                items.extend(
                    loader
                        .read(listed, Some(config.span))
                        .into_iter()
                        .flat_map(|text| loader.parse(listed, &text, Dialect::Interface).items),
                );
            }
            interfaces.push((Origin::Interface, items));
        }
        let offered = interfaces
            .iter()
            .skip(if replaced { 2 } else { 1 })
            .flat_map(|(_, items)| items);
        let modules: Vec<&str> = offered
            .filter_map(|item| {
                if let Item::Module(name, _) = item {
                    Some(name.text)
                } else {
                    None
                }
            })
            .collect();
        loader.scripts(path, &text.unwrap_or_default(), &config, &modules);
        let checked =
            (!loader.incomplete).then(|| check(&interfaces, &loader.scripts, &mut loader.reports));
        let diagnostics = Diagnostics::new(loader.reports, &loader.sources, loader.read);
        match checked {
            Some(checked) if !diagnostics.has_errors() => Ok(Program {
                checked,
                sources: loader.sources,
                warnings: diagnostics,
                implementations: self.implementations.clone(),
            }),
            _ => Err(diagnostics),
        }
    }
}

impl Program {
    /// The warnings that compiling gave.
    pub fn warnings(&self) -> &Diagnostics {
        &self.warnings
    }

    /// The files that compiling read.
    pub fn files(&self) -> &[PathBuf] {
        self.warnings.files()
    }

    /// The top-level functions of the entry file, in order.
    pub fn functions(&self) -> impl Iterator<Item = Signature> {
        self.checked
            .entry_functions
            .iter()
            .map(|&id| self.signature(id))
    }

    /// The top-level function of the entry file that has this name.
    pub fn function(&self, name: &str) -> Option<Signature> {
        self.find(name).map(|id| self.signature(id))
    }

    pub(crate) fn find(&self, name: &str) -> Option<FnId> {
        self.checked
            .entry_functions
            .iter()
            .copied()
            .find(|&id| self.checked.model.function(id).name == name)
    }

    pub(crate) fn signature(&self, id: FnId) -> Signature {
        let Checked { model, types, .. } = &self.checked;
        let function = model.function(id);
        let show = |ty| model.show(types, ty, &function.generics);
        Signature {
            name: function.name.clone(),
            params: function
                .params
                .iter()
                .map(|param| Parameter {
                    name: param.name.clone(),
                    type_name: show(param.ty),
                })
                .collect(),
            result: show(function.result),
            doc: self.sources.doc_above(function.span),
            place: self.sources.place(function.span),
        }
    }

    pub(crate) fn implementation(&self, function: &Function) -> Option<&Implementation> {
        if function.origin == Origin::Standard {
            &stdlib::MODULES.implementations
        } else {
            &self.implementations
        }
        .get(&function.name)
    }
}

impl std::fmt::Debug for Program {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Program")
            .field("files", &self.files())
            .finish_non_exhaustive()
    }
}

impl std::fmt::Display for Signature {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let params = self
            .params
            .iter()
            .map(|param| (param.name.as_str(), param.type_name.as_str()));
        f.write_str(&crate::host::signature(
            &self.name,
            None,
            params,
            &self.result,
        ))
    }
}
