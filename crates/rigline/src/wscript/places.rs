//! The language's places, errors and faults in the shape that every report has.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;

use parking_lot::Mutex;
use rigline_report::{Diagnostic, Location, Source};
use rigline_wscript::{self as language, Fault, FaultKind, Place, Severity};

/// The text of each script file, read when a report first points into it.
#[derive(Default)]
pub(super) struct Places(Mutex<HashMap<PathBuf, Source>>);

impl Places {
    /// The entry file is given, since a pipe can be read but once.
    pub fn starting_with(entry: &Source) -> Self {
        Self(Mutex::new([(entry.path().into(), entry.clone())].into()))
    }

    pub fn locate(&self, place: &Place) -> Location {
        let mut sources = self.0.lock();
        let source = sources.entry(place.file.clone()).or_insert_with(|| {
            let text = place
                .file
                .is_file()
                .then(|| fs::read_to_string(&place.file));
            let text = text.and_then(Result::ok).unwrap_or_default();
            Source::new(
                place.file.display().to_string(),
                text.trim_start_matches('\u{feff}'),
            )
        });
        // The language counts characters, and reports count UTF-16 units.
        let line = source.line(place.line).unwrap_or_default();
        let before = line.chars().take(place.column.saturating_sub(1) as usize);
        let wide = before
            .filter(|character| character.len_utf16() == 2)
            .count();
        source.at(place.line, place.column + wide as u32)
    }

    /// A compile error or a warning.
    pub fn problem(&self, found: &language::Diagnostic) -> Diagnostic {
        let (severity, prefix) = match found.severity {
            Severity::Error => ("error", ""),
            Severity::Warning => ("warning", "warning: "),
        };
        let labels = found.labels.iter().enumerate();
        let remarks = labels.filter(|(_, label)| !label.text.is_empty());
        let remarks = remarks.map(|(index, label)| match index {
            0 => format!("\n  {}", label.text),
            _ => format!("\n  {}: {}", self.locate(&label.start), label.text),
        });
        let message = format!("{prefix}{}{}", found.title, remarks.collect::<String>());
        Diagnostic {
            hint: found.hint.as_deref().map(Into::into),
            ..Diagnostic::new(found.code, message)
                .at(self.locate(found.place()))
                .detail("severity", severity)
        }
    }

    /// A fault in `script`, with the calls that led to it.
    pub fn fault(&self, script: &str, fault: &Fault) -> Diagnostic {
        let kind = match fault.kind {
            FaultKind::Interrupted => "state-interrupted",
            FaultKind::Error | FaultKind::BudgetSpent => "script-fault",
        };
        let mut functions: Vec<_> = fault.stack.iter().map(|frame| &*frame.function).collect();
        functions.dedup();
        if functions.len() > LONGEST_CHAIN {
            functions.splice(LONGEST_CHAIN - 1..functions.len() - 1, ["…"]);
        }
        let chain = functions.join(" <- ");
        let line_end = fault.message.find('\n').unwrap_or(fault.message.len());
        let (headline, details) = fault.message.split_at(line_end);
        let message = format!("script failed: {script}: {headline} (at {chain}){details}");
        let stack = fault.to_string().split_off(fault.message.len());
        let stack: Vec<_> = stack.trim().lines().map(str::trim).collect();
        Diagnostic {
            location: fault.stack.first().map(|frame| self.locate(&frame.place)),
            ..Diagnostic::new(kind, message).attach("stack", stack.join("\n"))
        }
    }
}

/// How many functions a fault's first sentence names.
const LONGEST_CHAIN: usize = 8;
