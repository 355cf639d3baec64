//! The four assertions. Each gives the reason why it does not hold, if there is one.

use std::ops::RangeInclusive;

use rigline_report::{Diagnostic, Journal};
use rigline_terminal::{Exit, closest_line};

use super::session::Session;
use crate::numbers::number;

/// How many remaining lines a failure shows.
const SHOWN_LINES: usize = 10;

pub(super) fn expect(session: &mut Session, journal: &Journal, text: &str) -> Option<Diagnostic> {
    let output = &mut session.transcript.output;
    if output.consume_containing(text) {
        return None;
    }
    let problem = failure(format!(
        "No remaining line contains {}.",
        journal.quote(text)
    ));
    let closest = closest_line(text, output.recent()).unwrap_or_default();
    let problem = problem
        .detail("expected", text)
        .attach("closest line", closest);
    Some(with_remaining_lines(problem, session))
}

pub(super) fn between(session: &mut Session, range: &RangeInclusive<f64>) -> Option<Diagnostic> {
    let output = &mut session.transcript.output;
    if output.consume_between(range) {
        return None;
    }
    let (low, high) = (range.start(), range.end());
    let problem = failure(format!(
        "No remaining line is a number from {low} to {high}."
    ));
    let problem = match output.recent().rfind(|line| number(line).is_some()) {
        Some(latest) => problem.comparing(format!("{low} to {high}"), latest.trim()),
        None => problem,
    };
    Some(with_remaining_lines(problem, session))
}

pub(super) fn unexpect(session: &mut Session, journal: &Journal, text: &str) -> Option<Diagnostic> {
    let Some((_, line)) = session.transcript.output.first_containing(text) else {
        return incomplete(session);
    };
    let problem = failure(format!(
        "A remaining line contains {}.",
        journal.quote(text)
    ));
    Some(problem.attach("line", &*line))
}

pub(super) fn pass(session: &mut Session) -> Option<Diagnostic> {
    let problem = match (&session.transcript.error, session.exit) {
        (_, Some(exit)) if exit != Exit::Code(0) => Some(failure(format!("The program {exit}."))),
        _ if session.was_broken => Some(failure("The program was broken off.")),
        (Some(line), _) => Some(failure("The program printed an error.").attach("line", line)),
        (_, None) if !session.is_at_first_prompt() => Some(
            failure("The program is not back at its first prompt.")
                .comparing(session.first_prompt.as_str(), session.prompt.as_str()),
        ),
        _ => incomplete(session),
    };
    session.forget_trouble();
    Some(problem?.attach("screen", session.terminal.screen().text()))
}

fn incomplete(session: &Session) -> Option<Diagnostic> {
    let message = "Output was dropped unread, so its absence cannot be shown.";
    session.transcript.is_incomplete.then(|| failure(message))
}

fn failure(message: impl Into<String>) -> Diagnostic {
    Diagnostic::new("assert-failed", message)
}

fn with_remaining_lines(problem: Diagnostic, session: &Session) -> Diagnostic {
    let is_telling = |line: &&str| *line != session.first_prompt;
    let latest = session.transcript.output.recent().rev().filter(is_telling);
    let mut lines: Vec<_> = latest.take(SHOWN_LINES).collect();
    lines.reverse();
    let problem = problem.attach("last remaining lines", lines.join("\n"));
    match session.exit {
        Some(exit) => problem.hint(format!("The program {exit} before this line.")),
        None => problem,
    }
}
