//! `Term`, and the methods of `Machine` that open one.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use rigline_report::Diagnostic;
use rigline_terminal::{Chord, End, Error, Miss, Pattern, Size, Terminal, View};
use rigline_wscript::{Call, Handle, Host};

use super::context::{Answer, Attempt, plain, reworded};
use super::machine::Guest;
use crate::{Command, Deadline, Machine};

/// How long a new shell gets to show its prompt, before the script may type all the same.
const PROMPT_PATIENCE: Duration = Duration::from_secs(10);

struct Term {
    /// It comes first so that it closes before its machine.
    terminal: Arc<Terminal>,
    machine: Machine,
    guest: Guest,
}

impl Handle for Term {
    const NAME: &'static str = "Term";
}

pub(super) fn register(host: &mut Host) {
    host.handle::<Term>(
        "A program on a terminal of 120 by 32 cells, with `TERM=xterm-256color`. It is closed when
        the script lets go of it.",
    );
    opening(host);
    typing(host);
    reading(host);
}

fn opening(host: &mut Host) {
    host.method(
        "terminal",
        [],
        "Starts a new login shell.",
        |call: &mut Call, guest: &Guest| {
            let term = Term::open(call, guest, &Command::login_shell())?;
            // A shell that is still starting would die of a Ctrl-C, and echo a line twice.
            let _ = (term.terminal).wait_for_input(&guest.cx.cancel.deadline(PROMPT_PATIENCE));
            Answer::Ok(term)
        },
    );
    host.method(
        "spawn",
        ["cmd"],
        "Starts a shell command on a new terminal. Not in vmlab.",
        |call: &mut Call, guest: &Guest, cmd: String| {
            Term::open(call, guest, &Command::interactive(&cmd))
        },
    );
}

fn typing(host: &mut Host) {
    host.method(
        "send",
        ["text"],
        "Types the text at once, control characters too.",
        |call: &mut Call, term: &Term, text: String| {
            term.input(call, "send", &text, |terminal, deadline| {
                terminal.send(&text, deadline)
            })
        },
    );
    host.method(
        "send_line",
        ["text"],
        "Types the text and a carriage return at once.",
        |call: &mut Call, term: &Term, text: String| {
            term.input(call, "send-line", &text, |terminal, deadline| {
                terminal.send_line_now(&text, deadline)
            })
        },
    );
    host.method(
        "press",
        ["chord"],
        "Presses keys such as `ctrl-c` or `up`. Not in vmlab.",
        |call: &mut Call, term: &Term, chord: String| {
            let keys = chord.parse::<Chord>().map_err(|error| error.to_string())?;
            term.input(call, "press", &chord, |terminal, deadline| {
                terminal.press(&keys, deadline)
            })
        },
    );
    host.method(
        "resize",
        ["cols", "rows"],
        "Changes the size. Each side is brought into the range 2 to 65535.",
        |call: &mut Call, term: &Term, cols: i64, rows: i64| {
            let [cols, rows] = [cols, rows].map(|side| side.clamp(2, u16::MAX.into()) as u16);
            let size = Size { cols, rows };
            term.input(
                call,
                "resize",
                format_args!("{cols}x{rows}"),
                |terminal, _| terminal.resize(size),
            )
        },
    );
    host.method(
        "close",
        [],
        "Kills the program. Closing again does nothing.",
        |call: &mut Call, term: &Term| term.look(call, "close", Terminal::close),
    );
}

fn reading(host: &mut Host) {
    host.method(
        "read",
        [],
        "Collects raw output for up to 50 ms, and takes all that is unread.",
        |call: &mut Call, term: &Term| term.look(call, "read", |terminal| terminal.read(View::Raw)),
    );
    host.method(
        "screen",
        [],
        "What a person would see now, with a line for each row. Not in vmlab.",
        |call: &mut Call, term: &Term| {
            term.look(call, "screen", |terminal| {
                terminal.screen().text().to_owned()
            })
        },
    );
    let mut waits_for_pattern =
        |name, doc, wait: fn(&Terminal, &Pattern, &Deadline) -> Result<String, Error>| {
            host.method(
                name,
                ["pattern", "timeout_secs"],
                doc,
                move |call: &mut Call, term: &Term, pattern: String, seconds: i64| {
                    term.record(call, name, format_args!("/{pattern}/"), || {
                        let regex = Pattern::regex(&pattern).map_err(plain)?;
                        let waited = wait(&term.terminal, &regex, &term.guest.cx.within(seconds));
                        waited.map_err(|error| term.missed(&error, &format!("/{pattern}/ matched")))
                    })
                },
            );
        };
    waits_for_pattern(
        "expect",
        "Waits until a regular expression matches the raw output, which has echo and escape
        sequences in it, and takes the output up to the end of the match.",
        |terminal, pattern, deadline| terminal.expect(View::Raw, pattern, deadline),
    );
    waits_for_pattern(
        "expect_text",
        "Like `expect`, on the output without echo or escape sequences, with `\\n` between lines.
        Each of the two keeps its own place in the output. Not in vmlab.",
        |terminal, pattern, deadline| terminal.expect(View::Text, pattern, deadline),
    );
    waits_for_pattern(
        "expect_screen",
        "Waits until a regular expression matches the screen, and gives the screen. Not in vmlab.",
        |terminal, pattern, deadline| {
            Ok(terminal
                .expect_on_screen(pattern, deadline)?
                .text()
                .to_owned())
        },
    );
    host.method(
        "wait_for_input",
        ["timeout_secs"],
        "Waits until the program has taken all its input and asks for more. Not in vmlab.",
        |call: &mut Call, term: &Term, seconds: i64| {
            term.record(call, "wait-for-input", "", || {
                let waited = term.terminal.wait_for_input(&term.guest.cx.within(seconds));
                waited
                    .map(drop)
                    .map_err(|error| term.missed(&error, "it asked for input"))
            })
        },
    );
    host.method(
        "wait_for_exit",
        ["timeout_secs"],
        "Waits until the program has ended, and gives its exit code. Not in vmlab.",
        |call: &mut Call, term: &Term, seconds: i64| {
            term.record(call, "wait-for-exit", "", || {
                let waited = term.terminal.wait_for_exit(&term.guest.cx.within(seconds));
                waited
                    .map(|exit| i64::from(exit.code()))
                    .map_err(|error| term.missed(&error, "it exited"))
            })
        },
    );
}

impl Term {
    fn open(call: &Call, guest: &Guest, command: &Command) -> Answer<Self> {
        guest.through_agent(call, |machine| {
            Ok(Self {
                terminal: machine.spawn(command, Size::default(), &guest.cx.soon())?,
                machine: machine.clone(),
                guest: guest.clone(),
            })
        })
    }

    fn record<T>(
        &self,
        call: &Call,
        action: &'static str,
        detail: impl Display,
        work: impl FnOnce() -> Attempt<T>,
    ) -> Answer<T> {
        (self.guest.cx).record(call, (self.guest.name(), action, detail), work)
    }

    /// A call that cannot fail.
    fn look<T: Default>(&self, call: &Call, action: &'static str, look: fn(&Terminal) -> T) -> T {
        self.record(call, action, "", || Ok(look(&self.terminal)))
            .unwrap_or_default()
    }

    fn input(
        &self,
        call: &Call,
        action: &'static str,
        detail: impl Display,
        give: impl FnOnce(&Terminal, &Deadline) -> Result<(), Error>,
    ) -> Answer {
        self.record(call, action, detail, || {
            give(&self.terminal, &self.guest.cx.soon()).map_err(|error| match error {
                Error::Ended { .. } => self.explain(&error, "terminal session is closed"),
                _ => self.explain(&error, &error),
            })
        })
    }

    /// `event` completes "before …".
    fn missed(&self, error: &Error, event: &str) -> Diagnostic {
        let words = match error {
            Error::TimedOut { limit, miss } => {
                let (seconds, awaited) = (limit.as_secs(), &miss.awaited);
                format!(
                    "timed out after {seconds}s waiting for {awaited}; tail: {}",
                    tail(miss)
                )
            }
            Error::Ended { end, miss } => {
                let why = match end {
                    End::Closed => "closed".to_owned(),
                    End::Exited(exit) => format!("shell exited with code {}", exit.code()),
                    End::Lost(_) => "agent channel closed".to_owned(),
                };
                format!(
                    "terminal ended ({why}) before {event}; tail: {}",
                    tail(miss)
                )
            }
            other => other.to_string(),
        };
        self.explain(error, words)
    }

    fn explain(&self, error: &Error, words: impl Display) -> Diagnostic {
        let mut evidence = error.diagnostic();
        if let Error::Ended {
            end: End::Lost(reason),
            ..
        } = error
        {
            evidence = evidence
                .attach("cause", reason)
                .attach("console", self.machine.console_tail());
        }
        reworded(evidence, format!("{}: {words}", self.guest.name()))
    }
}

fn tail(miss: &Miss) -> String {
    let cut = if miss.is_tail_cut { "…" } else { "" };
    format!("{cut}{:?}", miss.raw_tail)
}
