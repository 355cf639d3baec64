//! Collects what is wrong with one file.

use std::cell::RefCell;

use rigline_report::{Diagnostic, Source};

use crate::{Place, limits};

pub(crate) struct Problems {
    pub source: Source,
    found: RefCell<Vec<(Place, Diagnostic)>>,
}

impl Problems {
    pub fn new(source: Source) -> Self {
        Self {
            source,
            found: RefCell::default(),
        }
    }

    pub fn add(&self, place: Place, problem: Diagnostic) {
        self.add_with(place, || problem);
    }

    /// For a problem that is costly to word: past the limit, it never is.
    pub fn add_with(&self, place: Place, problem: impl FnOnce() -> Diagnostic) {
        let mut found = self.found.borrow_mut();
        if found.len() <= limits::PROBLEMS {
            found.push((place, problem()));
        }
    }

    /// Reports a name that is none of `known`.
    pub fn unknown(
        &self,
        place: Place,
        what: &str,
        name: &str,
        known: impl IntoIterator<Item: AsRef<str>>,
    ) {
        self.add_with(place, || unknown(what, name, known));
    }

    /// In the order of the file.
    pub fn into_diagnostics(self) -> Vec<Diagnostic> {
        let mut found = self.found.into_inner();
        found.sort_by_key(|(place, _)| *place);
        if let Some((_, last)) = found.get_mut(limits::PROBLEMS) {
            *last = exceeded(limits::PROBLEMS, "problems in one file");
        }
        let locate = |place: Place| self.source.at(place.line, place.column);
        (found
            .into_iter()
            .map(|(place, problem)| problem.at(locate(place))))
        .collect()
    }
}

pub(crate) fn unknown(
    what: &str,
    name: &str,
    known: impl IntoIterator<Item: AsRef<str>>,
) -> Diagnostic {
    Diagnostic::new("lab-unknown-name", format!("There is no {what} '{name}'."))
        .suggesting(name, known.into_iter().take(limits::NAMES_COMPARED))
}

pub(crate) fn syntax(message: impl Into<String>) -> Diagnostic {
    Diagnostic::new("lab-syntax", message)
}

pub(crate) fn invalid(message: impl Into<String>) -> Diagnostic {
    Diagnostic::new("lab-invalid", message)
}

pub(crate) fn exceeded(limit: usize, of: &str) -> Diagnostic {
    Diagnostic::new(
        "lab-limit-exceeded",
        format!("This is past the limit of {limit} {of}."),
    )
}

/// Turns the text of an error from below into a sentence.
pub(crate) fn reworded(error: impl ToString) -> Diagnostic {
    let mut text = error.to_string() + ".";
    if let Some(first) = text.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    invalid(text)
}
