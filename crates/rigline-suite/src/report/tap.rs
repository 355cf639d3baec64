//! TAP 13: a point for each test.

use std::io::{self, Write};

use rigline_report::{Json, Outcome, inert};

use super::{Format, NOT_RUN, Parts};
use crate::console::single_line;
use crate::{Finished, Record, Summary};

/// Some readers give up on a longer quoted text.
const LONGEST_MESSAGE: usize = 2000;

pub(super) struct Tap;

impl Format for Tap {
    fn part(&mut self, test: &Finished) -> String {
        // A bare `# TODO` in a name would turn a failure into a pass.
        let name = single_line(&test.case.to_string());
        let name = name.replace('\\', "\\\\").replace('#', "\\#");
        let point = format!("ok {} - {name}", test.case.index + 1);
        match (test.attempts.last(), test.flakes().last()) {
            (None, _) => format!("{point} # SKIP {NOT_RUN}\n"),
            (_, Some(flake)) => format!("{point}\n{}", block(flake, "flaky")),
            (Some(record), _) => match record.outcome {
                Outcome::Passed => format!("{point}\n"),
                Outcome::Skipped
                    if record
                        .steps
                        .iter()
                        .any(|it| it.has_statements && !it.is_skipped) =>
                {
                    format!("{point} # SKIP a requirement is not met\n")
                }
                Outcome::Skipped => format!("{point} # SKIP all statements skipped\n"),
                other => format!("not {point}\n{}", block(record, &format!("{other:?}"))),
            },
        }
    }

    fn write(&self, parts: &Parts, summary: &Summary, out: &mut dyn Write) -> io::Result<()> {
        write!(out, "TAP version 13\n1..{}", summary.total)?;
        let reason = if summary.total == 0 {
            " # SKIP no tests here"
        } else {
            ""
        };
        writeln!(out, "{reason}")?;
        (0..summary.total).try_for_each(|index| out.write_all(&parts.get(index)?))?;
        if summary.interrupted && summary.failures() == 0 {
            writeln!(out, "Bail out! interrupted")?;
        }
        Ok(())
    }
}

fn block(record: &Record, severity: &str) -> String {
    let problems = record.problems();
    let message = problems.first().map_or("", |first| &first.message);
    let message = inert(&message[..message.floor_char_boundary(LONGEST_MESSAGE)]);
    // A JSON string is a YAML one too, but for these.
    let unfit = ['\u{2028}', '\u{2029}', '\u{fffe}', '\u{ffff}'];
    let message = Json::from(message.replace(unfit, "\u{fffd}"));
    let severity = severity.to_lowercase();
    format!("  ---\n  message: {message}\n  severity: {severity}\n  ...\n")
}
