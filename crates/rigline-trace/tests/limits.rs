//! What a trace keeps of runs that are too long or too loud.

use std::sync::Arc;
use std::time::Duration;

use rigline_report::{Diagnostic, Event, Evidence, Journal, Json, Live, Tape};
use rigline_trace::Trace;

struct Run {
    trace: Trace,
    journal: Journal,
    tape: Arc<Tape>,
}

impl Run {
    fn new() -> Self {
        let (trace, tape) = (Trace::new("test"), Arc::<Tape>::default());
        let journal = Journal::new(vec![trace.sink()]);
        journal.evidence(|| Evidence::Terminal {
            machine: "box".into(),
            is_console: false,
            tape: Live(Arc::clone(&tape)),
        });
        Self {
            trace,
            journal,
            tape,
        }
    }

    fn step(&self, output: &str) {
        if !output.is_empty() {
            self.tape.record((20, 4), output.as_bytes());
        }
        (self.journal).action("box", "send", "", Duration::ZERO, true);
    }

    fn fail(&self) {
        let diagnostic = Diagnostic::new("broken", "It broke.");
        self.journal.emit(Event::RunDiagnostic { diagnostic });
    }

    fn data(&self) -> Json {
        let html = self.trace.html(&self.journal);
        let (_, data) = html.split_once("application/json\">").unwrap();
        data.split_once("</script>").unwrap().0.parse().unwrap()
    }
}

fn list(value: &Json) -> &[Json] {
    value.as_array().unwrap()
}

fn terminal_at(data: &Json, number: u64) -> String {
    let at = |table: &str, index: &Json| &data[table][index.as_u64().unwrap() as usize];
    let step = list(&data["steps"])
        .iter()
        .find(|it| it["number"] == number);
    let screen = at(
        "screens",
        &at("views", &step.unwrap()["views"][0])["content"],
    );
    let runs = list(screen).iter().flat_map(|row| list(at("rows", row)));
    runs.map(|run| run[1].as_str().unwrap()).collect()
}

#[test]
fn an_endless_loop_keeps_its_start_its_failure_and_its_end() {
    let run = Run::new();
    for number in 1..=24_000 {
        match number {
            200 => run.step("one "),
            2000 => run.fail(),
            3000 => run.step("two"),
            _ => run.step(""),
        }
    }
    let data = run.data();
    let kept = list(&data["steps"])
        .iter()
        .map(|step| step["number"].as_u64().unwrap());
    assert!(kept.eq((1..=100).chain(1501..=2100).chain(4001..=24_000)));
    assert_eq!(data["failure"], 2000);
    assert_eq!(terminal_at(&data, 2000).trim(), "one");
    assert_eq!(terminal_at(&data, 24_000).trim(), "one two");
    assert_eq!(list(&data["screens"]).len(), 2);
}

#[test]
fn a_flood_leaves_its_last_screen_and_spares_the_steps_before_it() {
    let run = Run::new();
    run.step("calm");
    run.step(&("y\r\n".repeat(3_000_000) + "end"));
    let data = run.data();
    assert_eq!(terminal_at(&data, 1).trim(), "calm");
    assert_eq!(terminal_at(&data, 2).trim(), "yyyend");
    assert!(data.to_string().len() < 2000);
}

#[test]
fn a_secret_is_masked_though_it_came_in_pieces_and_before_it_was_known() {
    let run = Run::new();
    run.step("0123456789abcdef tig");
    run.step("er-\x1b[31mlily!");
    run.journal.mask("tiger-lily");
    assert_eq!(terminal_at(&run.data(), 2).trim(), "0123456789abcdef ***!");
}

#[test]
fn long_output_is_cut_without_leaving_half_a_secret() {
    let journal = Journal::default();
    journal.mask("tiger-lily");
    for padding in 0..10 {
        let output = " ".repeat(padding) + &"tiger-lily".repeat(10_000);
        let excerpt = journal.excerpt(output.as_bytes());
        assert!(excerpt.contains("bytes left out"));
        assert!(!excerpt.contains("tige") && !excerpt.contains("lily"));
    }
}
