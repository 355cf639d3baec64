//! The subjects for which `EXPECT` waits: terminals and consoles.

use std::cell::RefCell;
use std::sync::Arc;

use parking_lot::Mutex;
use rigline_report::Diagnostic;
use rigline_steps::{Check, Context, Failure, Operator, Probe, Seen, Subject, Value};
use rigline_terminal::{End, Error, Pattern, Terminal, View};

use super::session::{MachineSession, failed};

pub(super) const SUBJECTS: &[Subject] = &[
    Subject {
        syntax: "Terminal",
        summary: "The terminal's output since the last match, without escapes or echo.",
        parse: |_| Ok(text_of(MachineSession::terminal)),
    },
    Subject {
        syntax: "Terminal.Screen",
        summary: "The terminal's screen, as a person would see it.",
        parse: |_| Ok(screen()),
    },
    Subject {
        syntax: "Terminal.ExitCode",
        summary: "The exit code of the terminal's program, once it has ended.",
        parse: |_| Ok(Probe::live(exit_code)),
    },
    Subject {
        syntax: "Console",
        summary: "The serial console's output since the last match.",
        parse: |_| Ok(text_of(|session| session.machine.console().map_err(failed))),
    },
];

fn text_of(terminal: fn(&MachineSession) -> Result<Arc<Terminal>, Failure>) -> Probe {
    let patterns = Patterns::default();
    Probe::live(move |session: &mut MachineSession, cx, check| {
        let (terminal, pattern) = (terminal(session)?, patterns.of(check)?);
        let waited = match check.operator() {
            Operator::NotContains => terminal.expect_absent(View::Text, &pattern, cx.deadline()),
            _ => terminal
                .expect(View::Text, &pattern, cx.deadline())
                .map(|matched| {
                    session.expected_panic |= matched.contains("Kernel panic");
                }),
        };
        judge(session, waited, || terminal.unread(View::Text))
    })
}

fn screen() -> Probe {
    let patterns = Patterns::default();
    Probe::live(move |session: &mut MachineSession, cx, check| {
        let (terminal, pattern) = (session.terminal()?, patterns.of(check)?);
        let waited = match check.operator() {
            Operator::NotContains => terminal.expect_off_screen(&pattern, cx.deadline()),
            // Any moment before the program has drawn would satisfy this.
            Operator::NotEqual => (terminal.wait_for_input(cx.deadline()))
                .and_then(|_| terminal.expect_on_screen(&pattern, cx.deadline()).map(drop)),
            _ => terminal.expect_on_screen(&pattern, cx.deadline()).map(drop),
        };
        judge(session, waited, || terminal.screen().text().to_owned())
    })
}

pub(super) fn exit_code(
    session: &mut MachineSession,
    cx: &mut Context,
    check: &Check,
) -> Result<Seen, Failure> {
    let terminal = session.terminal()?;
    let exit = terminal.wait_for_exit(cx.deadline());
    let exit = exit.map_err(|error| session.terminal_failed(error))?;
    Ok(Seen::judging(check, exit.code().into()).attach("screen", terminal.screen().text()))
}

/// A wait that the program let down is a miss. One that the machine let down is a failure, which
/// `REQUIRES` must not take for a reason to skip.
fn judge(
    session: &MachineSession,
    waited: Result<(), Error>,
    actual: impl FnOnce() -> String,
) -> Result<Seen, Failure> {
    let (reason, miss) = match waited {
        Ok(()) => return Ok(Seen::held()),
        Err(Error::Present { line, .. }) => return Ok(Seen::missed(line)),
        Err(Error::TimedOut { limit, miss }) => (
            format!("Timed out after {limit:?} waiting for {}.", miss.awaited),
            miss,
        ),
        Err(Error::Ended {
            end: End::Exited(exit),
            miss,
        }) => (format!("The program {exit}."), miss),
        Err(other) => return Err(session.terminal_failed(other)),
    };
    let actual = actual();
    let screen = if miss.screen == actual {
        ""
    } else {
        &miss.screen
    };
    Ok(Seen::missed(actual)
        .because(reason)
        .attach("closest line", miss.closest_line.unwrap_or_default())
        .attach("screen", screen))
}

/// One statement's pattern, kept so that a loop compiles it once.
#[derive(Default)]
struct Patterns(RefCell<Option<(Value, Pattern)>>);

impl Patterns {
    fn of(&self, check: &Check) -> Result<Pattern, Diagnostic> {
        let mut kept = self.0.borrow_mut();
        match &*kept {
            Some((expected, pattern)) if expected == check.expected() => Ok(pattern.clone()),
            _ => Ok(kept
                .insert((check.expected().clone(), pattern(check)?))
                .1
                .clone()),
        }
    }
}

/// A search that goes on where it left off if the check allows, and else a test of all the text.
fn pattern(check: &Check) -> Result<Pattern, Diagnostic> {
    let searching = match (check.needle(), check.regex_source()) {
        (Some(needle), _) => Pattern::ignoring_case(&needle).ok(),
        // In the step language `$` also matches before a final line end.
        (_, Some(source)) if !check.regex_backtracks() && !source.contains('$') => {
            Pattern::regex(source).ok()
        }
        _ => None,
    };
    if let Some(pattern) = searching {
        return Ok(pattern);
    }
    let description = check.expected().to_text();
    let check = Mutex::new(Check::new(check.operator(), check.expected().clone())?);
    Ok(Pattern::predicate(&description, move |text| {
        let check = check.lock();
        match check.operator() {
            Operator::Matches => check.match_end(&text.into()),
            Operator::NotContains => (!check.holds(&text.into())).then_some(text.len()),
            Operator::Equal => {
                // A prompt follows most answers, so one whole line will do.
                let mut lines = text
                    .split_inclusive('\n')
                    .filter(|line| line.ends_with('\n'));
                let line = lines.find(|line| check.holds(&line.trim().into()));
                let end = line.map(|line| line.as_ptr().addr() - text.as_ptr().addr() + line.len());
                end.or_else(|| check.holds(&text.trim().into()).then_some(text.len()))
            }
            _ => check.holds(&text.trim().into()).then_some(text.len()),
        }
    }))
}
