//! What each sink writes, and that no secret or control byte gets through.

use std::io::{self, Write};
use std::time::Duration;

use expect_test::expect;
use proptest::prelude::*;
use rigline_report::*;

#[test]
fn the_console_explains_a_failure() {
    let source = Source::new("t.rig", "BOOT\r\n\tEXEC \"日本\" oops\r\n");
    let log: String = (1..=3).map(|n| format!("line {n}\r\n")).collect();
    let diagnostic = Diagnostic::new("assert-failed", "It differs.")
        .at(source.locate(source.text().find("oops").unwrap()))
        .comparing("one\n", log)
        .attach("screen", "\x1b[31mred\x07\rover\u{9b}\u{202e}")
        .attach("stderr", " \n")
        .hint("Look again.");
    let text = console(|journal| {
        journal.emit(Event::StepStart {
            label: "Checks".into(),
            location: source.at(1, 1),
        });
        journal.emit(failed("EXEC \"\"\"\nlong\n\"\"\"", diagnostic));
        journal.action("vm", "exec", "true", Duration::from_micros(1500), true);
        let mut summary = RunSummary::new("t.rig", Outcome::Failed);
        for verdict in [Verdict::Ok, Verdict::Failed, Verdict::Skipped] {
            summary.count(verdict);
        }
        journal.emit(Event::RunSummary(summary));
    });
    expect![[r####"
        ### Checks
          ✗ EXEC """ …  (2.5s)
            assert-failed  t.rig:2:12
            2 |     EXEC "日本" oops
              |                 ^
            It differs.
            expected: "one\n"
            actual:
              | line 1
              | line 2
              | line 3
            screen:
              | \x1b[31mred\x07\rover\x9b\u{202e}
            hint: Look again.
          · vm: exec true  (1.5ms)

        1/3 ok, 1 failed, 1 skipped
    "####]]
    .assert_eq(&text);
}

#[test]
fn ndjson_holds_results_actions_and_output_only() {
    let text = ndjson(|journal| {
        journal.at(Location::new("t.ws", 3, 5));
        journal.action("vm", "exec", "ls\x1b", Duration::from_micros(1500), false);
        journal.output("hello\n");
        journal.notice("not here");
        journal.progress("nor this");
        journal.refuse("t.ws", vec![Diagnostic::new("parse-expected", "No.")]);
        journal.lint("t.ws", Vec::new());
    });
    expect![[r#"
        {"type":"machine.action","machine":"vm","action":"exec","detail":"ls\u001b","ok":false,"location":{"sourcePath":"t.ws","line":3,"column":5},"durationMs":1.5}
        {"type":"script.output","text":"hello\n"}
        {"type":"parse.diagnostic","diagnostic":{"kind":"parse-expected","message":"No."}}
        {"type":"run.summary","sourcePath":"t.ws","ok":false,"stepCount":0,"failed":0,"skipped":0}
        {"type":"lint.summary","sourcePath":"t.ws","ok":true,"problems":0}
    "#]].assert_eq(&text);
}

#[test]
fn progress_is_for_terminals_and_gives_way() {
    let status = |on_terminal| {
        written(
            |buffer| Status::new(buffer, on_terminal),
            |journal| {
                journal.progress("booting");
                journal.notice("no KVM");
                journal.progress("saving");
            },
        )
    };
    assert_eq!(status(false), "rigline: no KVM\n");
    assert_eq!(
        status(true),
        "booting\r\x1b[Krigline: no KVM\nsaving\r\x1b[K"
    );
}

#[test]
fn colour_is_written_only_when_asked_for() {
    let lint = |journal: &Journal| assert!(journal.lint("t.rig", Vec::new()).is_ok());
    assert_eq!(console(lint), "ok t.rig (no problems)\n");
    let coloured = written(|buffer| Console::new(buffer).with_colour(true), lint);
    assert_eq!(coloured, "\x1b[32mok t.rig (no problems)\x1b[0m\n");
}

#[test]
fn floods_are_bounded_and_keep_their_end() {
    let flood = format!("{}\n{}the end", "x".repeat(500_000), "y\n".repeat(500_000));
    let report = |journal: &Journal| {
        let diagnostic = Diagnostic::new("flood", &flood).comparing("", &*flood);
        journal.emit(failed(&flood, diagnostic.attach("stdout", &flood)));
    };
    for (text, most) in [(console(report), 6_000), (ndjson(report), 300_000)] {
        assert!(
            text.len() < most && text.contains("the end"),
            "{} bytes",
            text.len()
        );
    }
}

#[test]
fn an_action_that_no_sink_shows_is_not_formatted() {
    let detail = std::fmt::from_fn(|_| panic!("formatted for nobody"));
    let text = written(Console::new, |journal| {
        journal.action("vm", "exec", detail, Duration::ZERO, true)
    });
    assert_eq!(text, "");
}

#[test]
fn a_closed_pipe_does_not_stop_the_other_sinks() {
    let (reader, mut writer) = io::pipe().unwrap();
    drop(reader);
    assert!(writer.write_all(b"x").is_err());
    let kept = Buffer::default();
    let journal = Journal::new(vec![
        Box::new(Ndjson::new(writer)),
        Box::new(ScriptOutput::new(kept.clone())),
    ]);
    journal.output("still here");
    assert_eq!(kept.text(), "still here");
}

#[test]
fn secrets_are_found_overlapping_wrapped_escaped_and_cut() {
    let journal = Journal::default();
    for secret in [
        "abcd",
        "abcdef",
        "efgh",
        "abcz",
        "q\"r\\s",
        "first line\nsecond line\n",
        " ",
    ] {
        journal.mask(secret);
    }
    for (text, masked) in [
        ("abcdefgh abcde abc", "*** ***e abc"),
        ("[ab\r\ncd]", "[***]"),
        (r#"q\"r\\s"#, "***"),
        ("> second line", "> ***"),
    ] {
        assert_eq!(journal.redact(text), masked);
    }
    assert_eq!(journal.quote("cdef and first l"), "\"*** and ***\"");
}

#[test]
fn outcomes_rank_as_their_exit_codes_do() {
    use Outcome::*;
    let ranked = [Skipped, Passed, Failed, Timeout, Parse, Connection];
    assert!(ranked.is_sorted());
    assert_eq!(ranked.map(Outcome::exit_code), [0, 0, 1, 1, 2, 3]);
}

proptest! {
    /// Nothing but the secret holds these letters, so not one of them may be written.
    #[test]
    fn no_part_of_a_secret_reaches_a_sink(
        secret in "[QZÞ][QZÞ\"\\\\\t]{0,40}[QZÞ]",
        before in 0..300_usize,
        after in 0..300_usize,
        column in 1..700_u32,
    ) {
        let text = format!("{}{secret}{}", "a".repeat(before), "b".repeat(after));
        let report = |journal: &Journal| {
            journal.mask(&secret);
            let location = Source::new(&text, &text).at(1, column);
            let diagnostic = Diagnostic::new("kind", format!("{text:?} {}", journal.quote(&text)))
                .at(location.clone())
                .hint(&text)
                .comparing(&*text, serde_json::json!({ &text: [&text] }))
                .attach(&text, &text);
            journal.at(location.clone());
            journal.emit(Event::StepStart { label: text.clone(), location });
            journal.emit(failed(&text, diagnostic.clone()));
            journal.refuse(&text, vec![diagnostic.clone()]);
            journal.lint(&text, vec![diagnostic]);
            journal.action(&text, "exec", &text, Duration::ZERO, true);
            journal.output(&text);
            journal.notice(&text);
            journal.progress(&text);
        };
        let status = written(|buffer| Status::new(buffer, true), report);
        for shown in [console(report), ndjson(report), status, written(ScriptOutput::new, report)] {
            prop_assert!(shown.contains("***") && !shown.contains(['Q', 'Z', 'Þ']), "{shown}");
        }
    }
}

fn failed(text: &str, diagnostic: Diagnostic) -> Event {
    Event::Statement(StatementResult {
        verdict: Verdict::Failed,
        location: Location::new("t.rig", 2, 2),
        statement_type: "ExecStmt",
        text: text.into(),
        snapshot: Default::default(),
        diagnostics: vec![diagnostic],
        duration: Duration::from_millis(2500),
    })
}

fn console(report: impl FnOnce(&Journal)) -> String {
    written(|buffer| Console::new(buffer).with_actions(true), report)
}

fn ndjson(report: impl FnOnce(&Journal)) -> String {
    written(Ndjson::new, report)
}

fn written<S: Sink + 'static>(
    sink: impl FnOnce(Buffer) -> S,
    report: impl FnOnce(&Journal),
) -> String {
    let buffer = Buffer::default();
    report(&Journal::new(vec![Box::new(sink(buffer.clone()))]));
    buffer.text()
}
