//! Turns a script's text into statements, or into all of its problems.

use std::time::Duration;

use rigline_report::{Diagnostic, Source};

use crate::key_codes;
use crate::numbers::number;
use crate::script::{Script, Statement, Verb};

const HEADER: &str = "SCRIPT";
const BYTE_ORDER_MARK: char = '\u{feff}';

/// Whether the text's first line is `SCRIPT`, with or without a program.
pub fn is_line_script(text: &str) -> bool {
    let first = text
        .trim_start_matches(BYTE_ORDER_MARK)
        .split(['\n', '\r'])
        .next();
    first.is_some_and(|line| split(line).0 == HEADER)
}

impl Script {
    /// Parses the text of the file that reports will call `path`.
    pub fn parse(path: &str, text: &str) -> Result<Self, Vec<Diagnostic>> {
        let source = Source::new(path, text.trim_start_matches(BYTE_ORDER_MARK));
        if !is_line_script(text) {
            let problem = Diagnostic::new("parse-expected", "The first line must be SCRIPT.");
            return Err(vec![
                problem
                    .at(source.at(1, 1))
                    .hint("Begin with `SCRIPT program`."),
            ]);
        }
        let lines = source
            .text()
            .lines()
            .map(|line| line.trim_end_matches('\r'));
        if let Some((_, number)) = lines.zip(1..).find(|(line, _)| line.contains('\r')) {
            let message = "This line has a carriage return with no line feed after it.";
            let problem =
                Diagnostic::new("parse-unexpected-token", message).at(source.at(number, 1));
            return Err(vec![
                problem.hint("Save the file with LF or CRLF line ends."),
            ]);
        }
        let mut lines = source
            .text()
            .lines()
            .map(|line| line.trim_end_matches('\r'))
            .zip(1..);
        let program = lines.next().map(|(header, _)| split(header).1.trim());
        let program = program
            .filter(|program| !program.is_empty())
            .map(String::from);

        let (mut statements, mut problems) = (Vec::new(), Vec::new());
        for (line, number) in lines {
            match verb(line) {
                Ok(verb) => {
                    statements.push(Statement {
                        location: source.at(number, 1),
                        text: line.into(),
                        verb,
                    });
                }
                Err(Problem {
                    at,
                    kind,
                    message,
                    hint,
                }) => {
                    let before = &line[..at.as_ptr().addr() - line.as_ptr().addr()];
                    let place = source.at(number, before.encode_utf16().count() as u32 + 1);
                    problems.push(Diagnostic::new(kind, message).at(place).hint(hint));
                }
            }
        }
        if statements.is_empty() && problems.is_empty() {
            let problem = Diagnostic::new(
                "parse-expected",
                "The script has no lines, so it would test nothing.",
            );
            problems.push(
                problem
                    .at(source.at(1, 1))
                    .hint("Add lines to type, and assertions."),
            );
        }
        if problems.is_empty() {
            Ok(Self {
                source,
                program,
                statements,
            })
        } else {
            Err(problems)
        }
    }
}

struct Problem<'a> {
    /// The part of the line that is wrong.
    at: &'a str,
    kind: &'static str,
    message: String,
    hint: &'static str,
}

const TO_TYPE_IT: &str = "To type this line into the program, put ENTER before it.";

/// The line's first word, and what follows the one space after it.
fn split(line: &str) -> (&str, &str) {
    line.split_once(' ').unwrap_or((line, &line[line.len()..]))
}

fn verb(line: &str) -> Result<Verb, Problem<'_>> {
    let (keyword, argument) = split(line);
    let bare = |verb| nothing_more(argument.trim_start(), keyword).map(|()| verb);
    let text = || match argument {
        "" => Err(Problem {
            at: argument,
            kind: "parse-expected",
            message: format!("{keyword} needs the text to look for."),
            hint: TO_TYPE_IT,
        }),
        text => Ok(text.to_owned()),
    };
    match keyword {
        "ENTER" => Ok(Verb::Enter(argument.into())),
        "RUN" => Ok(Verb::Run(line[keyword.len()..].trim_end().into())),
        "BREAK" => bare(Verb::Break),
        "PASS" => bare(Verb::Pass),
        "CAPTURE" => bare(Verb::Capture),
        "EXPECT" => text().map(Verb::Expect),
        "UNEXPECT" => text().map(Verb::Unexpect),
        "TIMEOUT" => timeout(argument),
        "BETWEEN" => between(argument),
        "BUFFER" => buffer(argument),
        HEADER => Err(Problem {
            at: line,
            kind: "parse-unexpected-token",
            message: "SCRIPT belongs on the first line only.".into(),
            hint: TO_TYPE_IT,
        }),
        _ => Ok(Verb::Enter(line.into())),
    }
}

// TIMEOUT 2000
fn timeout(argument: &str) -> Result<Verb, Problem<'_>> {
    let (word, rest) = split(argument.trim_start());
    let milliseconds = word.parse().ok().filter(|&milliseconds| milliseconds > 0);
    let hint = "Write a whole number above 0, as in `TIMEOUT 2000`.";
    let milliseconds =
        milliseconds.ok_or_else(|| expected("a time in milliseconds", word, hint))?;
    nothing_more(rest.trim_start(), "the time")?;
    Ok(Verb::Timeout(Duration::from_millis(milliseconds)))
}

// BETWEEN -0.5 1e3
fn between(argument: &str) -> Result<Verb, Problem<'_>> {
    let (first, rest) = split(argument.trim_start());
    let (second, rest) = split(rest.trim_start());
    let hint = "Write the lowest and the highest value, as in `BETWEEN 48 50`.";
    let bound = |word| number(word).ok_or_else(|| expected("a number", word, hint));
    let (low, high) = (bound(first)?, bound(second)?);
    nothing_more(rest.trim_start(), "the two numbers")?;
    if low > high {
        return Err(expected("the higher number", second, hint));
    }
    Ok(Verb::Between(low..=high))
}

// BUFFER 65.5, -65 13
fn buffer(argument: &str) -> Result<Verb, Problem<'_>> {
    let hint = "65 is the A key and 13 is Enter; add 0.5 for Shift and 0.25 for Ctrl.";
    let mut keys = Vec::new();
    for word in argument.split([' ', ',']).filter(|word| !word.is_empty()) {
        let refuse = || expected("a key code", word, hint);
        let code = number(word).ok_or_else(refuse)?;
        // A terminal does not see a key's release.
        if code >= 0.0 {
            keys.push(key_codes::chord(code).ok_or_else(refuse)?);
        }
    }
    Ok(Verb::Buffer(keys))
}

fn expected<'a>(what: &str, at: &'a str, hint: &'static str) -> Problem<'a> {
    let kind = if at.is_empty() {
        "parse-expected"
    } else {
        "parse-invalid-value"
    };
    Problem {
        at,
        kind,
        message: format!("Expected {what} here."),
        hint,
    }
}

fn nothing_more<'a>(rest: &'a str, after: &str) -> Result<(), Problem<'a>> {
    if rest.is_empty() {
        return Ok(());
    }
    let message = format!("Nothing may follow {after}.");
    Err(Problem {
        at: rest,
        kind: "parse-unexpected-token",
        message,
        hint: TO_TYPE_IT,
    })
}

#[cfg(test)]
mod tests {
    use expect_test::expect;
    use proptest::prelude::*;

    use super::*;

    fn verbs(text: &str) -> Vec<Verb> {
        let statements = Script::parse("t", text).unwrap().statements;
        statements
            .into_iter()
            .map(|statement| statement.verb)
            .collect()
    }

    #[test]
    fn only_a_whole_first_word_makes_a_line_script() {
        assert!(
            ["SCRIPT", "\u{feff}SCRIPT\r\n", "SCRIPT sh -i\n"]
                .into_iter()
                .all(is_line_script)
        );
        assert!(
            !["", "script", " SCRIPT", "SCRIPTS", "\nSCRIPT"]
                .into_iter()
                .any(is_line_script)
        );
    }

    #[test]
    fn byte_order_marks_and_line_ends_make_no_difference() {
        let text = "\u{feff}SCRIPT python3 -q\r\n\r\nEXPECT  a \r\nPASS";
        assert_eq!(
            Script::parse("t", text).unwrap().program(),
            Some("python3 -q")
        );
        assert_eq!(
            verbs(text),
            [
                Verb::Enter("".into()),
                Verb::Expect(" a ".into()),
                Verb::Pass
            ]
        );
        assert_eq!(verbs("SCRIPT\nPASS\n"), [Verb::Pass]);
    }

    #[test]
    fn a_line_that_only_resembles_a_keyword_is_typed() {
        for line in ["pass", " PASS", "PASSED", "RUN\t1", "EXPECT:1"] {
            assert_eq!(
                verbs(&format!("SCRIPT\n{line}")),
                [Verb::Enter(line.into())]
            );
        }
    }

    #[test]
    fn every_problem_is_reported_at_its_place() {
        let text = "SCRIPT\nTIMEOUT soon\nTIMEOUT\nBETWEEN 1\nBETWEEN 2 1\nBETWEEN 1 2 3\n\
                    BETWEEN nan 1\nBUFFER 65, 1000\nBUFFER 65.1\nPASS me\nEXPECT\nSCRIPT";
        let problems = Script::parse("t", text).unwrap_err();
        let problems: String = problems
            .iter()
            .map(|problem| format!("{problem}\n"))
            .collect();
        expect![[r#"
            t:2:9: Expected a time in milliseconds here.
            t:3:8: Expected a time in milliseconds here.
            t:4:10: Expected a number here.
            t:5:11: Expected the higher number here.
            t:6:13: Nothing may follow the two numbers.
            t:7:9: Expected a number here.
            t:8:12: Expected a key code here.
            t:9:8: Expected a key code here.
            t:10:6: Nothing may follow PASS.
            t:11:7: EXPECT needs the text to look for.
            t:12:1: SCRIPT belongs on the first line only.
        "#]]
        .assert_eq(&problems);
    }

    proptest! {
        #[test]
        fn enter_types_any_line(line in "(PASS|RUN|ENTER|SCRIPT)?[^\r\n]{0,12}") {
            prop_assert_eq!(verbs(&format!("SCRIPT\nENTER {line}")), [Verb::Enter(line)]);
        }

        #[test]
        fn a_line_is_a_statement_or_a_problem_within_it(
            line in "(TIMEOUT|BETWEEN|BUFFER|PASS|EXPECT|RUN)[ ,.0-9e€😀-]{0,10}",
        ) {
            match Script::parse("t", &format!("SCRIPT\n{line}")) {
                Ok(script) => prop_assert_eq!(script.statements.len(), 1),
                Err(problems) => {
                    let place = problems[0].location.as_ref().unwrap();
                    prop_assert!(place.column as usize <= line.encode_utf16().count() + 1);
                }
            }
        }
    }
}
