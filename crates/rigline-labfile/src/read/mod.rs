//! From the syntax tree to the model. A mistake is reported and then read as well as it can be, so
//! that it neither hides other mistakes nor causes them.

mod container;
mod fields;
mod hardware;
mod lab;
mod machine;
mod network;
mod segment;
mod template;
mod unsupported;
mod values;
mod vm;

use std::collections::HashMap;
use std::path::Path;

use rigline_report::Diagnostic;

use self::fields::{Context, Fields};
pub(crate) use self::values::{FromValue, file_name, word};
use crate::loader::load;
use crate::problems::invalid;
use crate::{LabFile, Loader, Profiles, Report, Settings, StoredTemplate, Template};

/// What machines inherit hardware from.
struct Ancestors<'a> {
    profiles: &'a Profiles,
    /// The last of each architecture and name.
    templates: HashMap<(crate::Arch, &'a str), &'a Template>,
}

pub(crate) fn lab_file(path: &Path, loader: &dyn Loader) -> Report {
    let (profiles, mut problems) = hardware::profiles(loader);
    let root = path.parent().unwrap_or(Path::new(""));
    let schemas = ["vmlab.wcl", "rigline.wcl"];
    let (blocks, mut report) = Context::read(load(path, loader), root, &schemas, |file| {
        let templates = template::templates(file, &profiles);
        let ancestors = Ancestors {
            profiles: &profiles,
            templates: templates
                .iter()
                .map(|t| ((t.arch, t.name.as_str()), t))
                .collect(),
        };
        let lab = file.block("lab", |fields| lab::lab(fields, &ancestors));
        Some((lab, templates))
    });
    problems.append(&mut report.problems);
    let file = blocks
        .filter(|_| problems.is_empty())
        .map(|(lab, templates)| LabFile {
            path: path.into(),
            lab,
            templates,
            profiles,
        });
    Report {
        file,
        problems,
        ..report
    }
}

pub(crate) fn stored_template(
    path: &Path,
    loader: &dyn Loader,
) -> Result<StoredTemplate, Vec<Diagnostic>> {
    let read = |file: &mut Fields<'_>| {
        file.require_block("template_meta");
        file.block("template_meta", template::stored)
    };
    let (stored, report) = Context::read(load(path, loader), path, &["vmlab-meta.wcl"], read);
    stored
        .filter(|_| report.problems.is_empty())
        .ok_or(report.problems)
}

impl Ancestors<'_> {
    fn template(&self, name: &crate::TemplateName) -> Option<&Settings> {
        let template = self.templates.get(&(name.arch, name.name.as_str()))?;
        let is_meant = name.version.as_ref().is_none_or(|version| {
            let without_build = version.rsplit_once('.').map(|(version, _)| version);
            *version == template.version || without_build == Some(&template.version)
        });
        is_meant.then_some(&template.own)
    }
}

/// Notices the second use of something that must be unique.
struct Unique<T>(HashMap<T, crate::Place>);

impl<T: Eq + std::hash::Hash> Unique<T> {
    fn new() -> Self {
        Self(HashMap::new())
    }

    /// Says whether `key` is new. `what` names it in the message if it is not.
    fn claim(&mut self, fields: &Fields<'_>, key: T, place: crate::Place, what: &str) -> bool {
        let first = *self.0.entry(key).or_insert(place);
        if first != place {
            let (earlier, later) = (first.min(place), first.max(place));
            let message = format!("{what} is already used on line {}.", earlier.line);
            fields.problems().add(later, invalid(message));
        }
        first == place
    }
}
