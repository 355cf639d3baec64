//! A whole lab file, and what checking it gives.

use std::path::{Path, PathBuf};

use rigline_report::{Diagnostic, Location};
use serde::{Deserialize, Serialize};

use crate::{Lab, Loader, Profiles, Template, read};

/// Reads a lab file and finds everything that is wrong with it.
pub fn check(path: &Path, loader: &dyn Loader) -> Report {
    read::lab_file(path, loader)
}

/// What [`check`] found. The scripts and secrets are listed even if there are problems.
#[derive(Debug, Clone, Default)]
pub struct Report {
    /// The model, if there are no problems.
    pub file: Option<LabFile>,
    /// Those of the user's profiles, then those of the file in its order.
    pub problems: Vec<Diagnostic>,
    /// Every script that the file names, in its order, for the caller to find and type-check.
    pub scripts: Vec<Script>,
    /// Passwords and tokens. Mask them before showing a problem, which quotes its line.
    pub secrets: Vec<String>,
}

/// A sound lab file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LabFile {
    /// As it was given to [`check`].
    pub path: PathBuf,
    /// The lab, unless the file only has templates.
    pub lab: Option<Lab>,
    /// In the file's order.
    pub templates: Vec<Template>,
    /// The built-in profiles and the user's.
    pub profiles: Profiles,
}

/// A place in a lab file. Lines and UTF-16 columns count from 1.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place {
    /// The line.
    pub line: u32,
    /// The column.
    pub column: u32,
}

/// A script that the file names.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Script {
    /// Its file.
    pub path: PathBuf,
    /// What it must define.
    pub entry: Entry,
    /// Where it is named.
    pub place: Place,
}

/// How a wscript file is entered.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Entry {
    /// `fn main(lab: Lab)`: a provision, a `first_boot` or a `setup`.
    Main,
    /// `fn handle(event: Event, lab: Lab)`.
    Handle,
}

/// Something that a lab file may say, but that rigline does not do.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unsupported {
    /// `playbook`, `@dev`, `web`, `gpu` or `connect`.
    pub name: String,
    /// Where it stands.
    pub place: Place,
}

impl LabFile {
    /// The folder that holds the file.
    pub fn root(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    /// A place, as reports print it.
    pub fn locate(&self, place: Place) -> Location {
        Location::new(self.path.display().to_string(), place.line, place.column)
    }

    /// Why the lab cannot be brought up, if it uses what rigline does not do.
    pub fn refusals(&self) -> Vec<Diagnostic> {
        let unsupported = self.lab.iter().flat_map(|lab| &lab.unsupported);
        unsupported.map(|feature| self.refuse(feature)).collect()
    }

    /// The refusal of one feature, such as one of [`Template::unsupported`].
    pub fn refuse(&self, Unsupported { name, place }: &Unsupported) -> Diagnostic {
        Diagnostic::new(
            "lab-unsupported",
            format!("rigline does not support '{name}'."),
        )
        .hint("Remove it to run the rest.")
        .at(self.locate(*place))
    }
}
