//! The one shape of every problem that rigline reports.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::{Json, Location, Snippet, did_you_mean};

/// A problem: what kind, where, what went wrong and what would fix it.
///
/// Give it whole texts. The journal masks them first and shortens them afterwards.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Diagnostic {
    /// A stable name for programs to match on, such as `assert-failed`.
    pub kind: &'static str,
    /// What went wrong, as a sentence.
    pub message: String,
    /// Where in the script.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
    /// What would fix it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<Box<str>>,
    /// Named facts. The console shows `expected` and `actual`.
    #[serde(skip_serializing_if = "Vec::is_empty", serialize_with = "as_map")]
    pub details: Vec<(&'static str, Json)>,
    /// Longer evidence, such as a command's stderr or the screen.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub attachments: Box<[Attachment]>,
    /// The line at `location`. The journal fills it in for its sinks.
    #[serde(skip)]
    pub snippet: Option<Box<Snippet>>,
}

/// A labelled text of any number of lines.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Attachment {
    /// What the text is, such as `stderr`, `screen` or `console`.
    pub label: String,
    /// The text. It may hold control characters.
    pub text: String,
}

impl Diagnostic {
    /// A problem with no place yet.
    pub fn new(kind: &'static str, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            location: None,
            hint: None,
            details: Vec::new(),
            attachments: Box::default(),
            snippet: None,
        }
    }

    /// Sets the place.
    pub fn at(mut self, location: Location) -> Self {
        self.location = Some(location);
        self
    }

    /// Sets the place, unless a more exact one is known.
    pub fn or_at(mut self, location: &Location) -> Self {
        self.location.get_or_insert_with(|| location.clone());
        self
    }

    /// Says what would fix the problem.
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into().into());
        self
    }

    /// Replaces the hint with "Did you mean …?" if one of `known` is close to `name`.
    pub fn suggesting(self, name: &str, known: impl IntoIterator<Item: AsRef<str>>) -> Self {
        match did_you_mean(name, known) {
            Some(hint) => self.hint(hint),
            None => self,
        }
    }

    /// Records what was expected and what was found.
    pub fn comparing(self, expected: impl Into<Json>, actual: impl Into<Json>) -> Self {
        self.detail("expected", expected).detail("actual", actual)
    }

    /// Adds a named fact.
    pub fn detail(mut self, name: &'static str, value: impl Into<Json>) -> Self {
        self.details.push((name, value.into()));
        self
    }

    /// Adds evidence. Blank text is left out.
    pub fn attach(mut self, label: impl Into<String>, text: impl Into<String>) -> Self {
        let (label, text) = (label.into(), text.into());
        if !text.trim().is_empty() {
            let earlier = self.attachments.into_iter();
            self.attachments = earlier.chain([Attachment { label, text }]).collect();
        }
        self
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(location) = &self.location {
            write!(f, "{location}: ")?;
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for Diagnostic {}

fn as_map<S: Serializer>(details: &[(&str, Json)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(details.iter().map(|(name, value)| (name, value)))
}
