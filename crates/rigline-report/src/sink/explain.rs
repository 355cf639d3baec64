//! Lays out one diagnostic for the console.

use super::page::{Page, Style};
use crate::text::{Keep, shorten};
use crate::{Diagnostic, Json, Snippet, inert};

const LINE_WIDTH: usize = 240;
const SENTENCE_WIDTH: usize = 2000;

/// How much of a source line is shown on each side of the caret.
const SNIPPET_REACH: usize = 80;

/// A long text keeps more of its end, where a program says why it stopped.
const FIRST_LINES: usize = 10;
const LAST_LINES: usize = 40;

pub(super) fn explain(page: &mut Page, diagnostic: &Diagnostic, margin: usize, severity: Style) {
    page.indent(margin).add(severity, diagnostic.kind);
    if let Some(location) = &diagnostic.location {
        page.indent(2).add(Style::Plain, &location.to_string());
    }
    page.end_line();
    if let (Some(location), Some(line)) = (&diagnostic.location, &diagnostic.snippet) {
        snippet(page, location.line, line, margin, severity);
    }
    lines(page, &diagnostic.message, margin, "", SENTENCE_WIDTH);
    comparison(page, diagnostic, margin);
    for attachment in &diagnostic.attachments {
        block(page, &attachment.label, &attachment.text, margin);
    }
    if let Some(hint) = &diagnostic.hint {
        let hint = shorten(hint, SENTENCE_WIDTH, Keep::Ends);
        page.indent(margin).add(Style::Cyan, "hint: ");
        page.line(Style::Plain, hint);
    }
}

fn snippet(page: &mut Page, line: u32, snippet: &Snippet, margin: usize, severity: Style) {
    let shown = |text, keep| inert(&shorten(text, SNIPPET_REACH, keep)).replace('\t', "    ");
    let before = shown(&snippet.before, Keep::End);
    let after = shown(&snippet.after, Keep::Start);
    let number = line.to_string();
    page.indent(margin).add(Style::Dim, &format!("{number} | "));
    page.add(Style::Plain, &before).line(Style::Plain, after);
    page.indent(margin + number.len()).add(Style::Dim, " | ");
    page.indent(unicode_width::UnicodeWidthStr::width(before.as_str()));
    page.line(severity, "^");
}

fn comparison(page: &mut Page, diagnostic: &Diagnostic, margin: usize) {
    let detail = |wanted| {
        let mut details = diagnostic.details.iter();
        details.find_map(|(name, value)| (*name == wanted).then_some(value))
    };
    let (expected, actual) = (detail("expected"), detail("actual"));
    for (label, value) in [("expected", expected), ("actual", actual)] {
        let shown = match value {
            None => continue,
            Some(Json::String(text)) if text.trim_end().contains('\n') => {
                block(page, label, text, margin);
                continue;
            }
            Some(Json::String(text)) => format!("{:?}", shorten(text, LINE_WIDTH, Keep::Ends)),
            Some(other) => shorten(&other.to_string(), LINE_WIDTH, Keep::Ends).into_owned(),
        };
        let label = format!("{:10}", format!("{label}:"));
        page.indent(margin).add(Style::Bold, &label);
        page.line(Style::Plain, shown);
    }
}

fn block(page: &mut Page, label: &str, text: &str, margin: usize) {
    page.indent(margin).line(Style::Bold, format!("{label}:"));
    lines(page, text.trim_end(), margin + 2, "| ", LINE_WIDTH);
}

fn lines(page: &mut Page, text: &str, margin: usize, gutter: &str, width: usize) {
    let hidden = FIRST_LINES..text.lines().count().saturating_sub(LAST_LINES);
    for (index, line) in text.lines().enumerate() {
        if hidden.len() <= 1 || !hidden.contains(&index) {
            page.indent(margin).add(Style::Dim, gutter);
            page.line(Style::Plain, shorten(line, width, Keep::Ends));
        } else if index == hidden.start {
            let gap = format!("… {} more lines", hidden.len());
            page.indent(margin).line(Style::Dim, gap);
        }
    }
}
