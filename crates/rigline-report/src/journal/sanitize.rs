//! Makes an event fit for sinks. Each text is masked first and shortened afterwards, so that no
//! cut leaves half a secret.

use std::borrow::Cow;

use crate::secrets::Secrets;
use crate::text::{Keep, shorten};
use crate::{Diagnostic, Event, Evidence, Json, Location, Snippet};

/// The most characters in one field. What a script prints is not limited.
const LONGEST_FIELD: usize = 64 * 1024;

pub(super) fn event(event: &mut Event, secrets: &Secrets) {
    let clean = Cleaner(secrets);
    match event {
        Event::ParseDiagnostic { diagnostic }
        | Event::LintDiagnostic { diagnostic }
        | Event::RunDiagnostic { diagnostic } => clean.diagnostic(diagnostic),
        Event::LintSummary(summary) => clean.text(&mut summary.source_path),
        Event::RunSummary(summary) => clean.text(&mut summary.source_path),
        Event::StepStart { label, location } => {
            clean.text(label);
            clean.location(location);
        }
        Event::StepEnd { label, .. } => clean.text(label),
        Event::Statement(result) => {
            clean.text(&mut result.text);
            clean.location(&mut result.location);
            for value in result.snapshot.values_mut() {
                clean.json(value, Cleaner::text);
            }
            for diagnostic in &mut result.diagnostics {
                clean.diagnostic(diagnostic);
            }
        }
        Event::Action(action) => {
            clean.text(&mut action.machine);
            clean.text(&mut action.detail);
            action.location.iter_mut().for_each(|l| clean.location(l));
        }
        Event::Notice { message } => clean.text(message),
        Event::Progress { text } => text.iter_mut().for_each(|text| clean.text(text)),
        Event::Evidence(evidence) => match evidence {
            Evidence::Terminal { machine, .. } | Evidence::Display { machine, .. } => {
                clean.text(machine);
            }
            Evidence::Command { stdout, stderr, .. } => {
                clean.excerpt(stdout);
                clean.excerpt(stderr);
            }
            Evidence::Exchange {
                summary,
                request,
                reply,
            } => [summary, request, reply]
                .into_iter()
                .for_each(|text| clean.text(text)),
            Evidence::Printing(location) => clean.location(location),
            Evidence::CallError(diagnostic) => clean.diagnostic(diagnostic),
            Evidence::Capture { .. } => {}
        },
        Event::Output { text } => {
            if let Cow::Owned(masked) = secrets.mask(text) {
                *text = masked;
            }
        }
    }
}

struct Cleaner<'a>(&'a Secrets);

impl Cleaner<'_> {
    fn diagnostic(&self, diagnostic: &mut Diagnostic) {
        self.text(&mut diagnostic.message);
        diagnostic.hint.iter_mut().for_each(|hint| self.text(hint));
        for (_, value) in &mut diagnostic.details {
            self.json(value, Self::excerpt);
        }
        for attachment in &mut diagnostic.attachments {
            self.text(&mut attachment.label);
            self.excerpt(&mut attachment.text);
        }
        if let Some(location) = &mut diagnostic.location {
            diagnostic.snippet = location.line_text().map(|(line, column)| {
                let (before, after) = self.0.mask_and_split(line, column);
                Box::new(Snippet { before, after })
            });
            self.location(location);
        }
    }

    fn location(&self, location: &mut Location) {
        if let Cow::Owned(path) = self.0.mask(location.path()) {
            *location = Location::new(path, location.line, location.column);
        }
    }

    fn json(&self, value: &mut Json, clean: fn(&Self, &mut String)) {
        match value {
            Json::Null | Json::Bool(_) => {}
            Json::Number(number) => {
                if let Cow::Owned(masked) = self.0.mask(&number.to_string()) {
                    *value = masked.into();
                }
            }
            Json::String(text) => clean(self, text),
            Json::Array(items) => items.iter_mut().for_each(|item| self.json(item, clean)),
            Json::Object(fields) => {
                fields
                    .values_mut()
                    .for_each(|field| self.json(field, clean));
                if (fields.keys()).any(|name| matches!(self.0.mask(name), Cow::Owned(_))) {
                    let masked = |(name, field): (String, _)| (self.0.mask(&name).into(), field);
                    *fields = std::mem::take(fields).into_iter().map(masked).collect();
                }
            }
        }
    }

    fn text<T: AsRef<str> + From<String>>(&self, text: &mut T) {
        let masked = self.0.mask(text.as_ref());
        if matches!(masked, Cow::Owned(_)) || masked.len() > LONGEST_FIELD {
            *text = bounded(&masked).into();
        }
    }

    fn excerpt(&self, text: &mut String) {
        *text = bounded(&self.0.mask_excerpt(text));
    }
}

fn bounded(text: &str) -> String {
    shorten(text, LONGEST_FIELD, Keep::Ends).into_owned()
}
