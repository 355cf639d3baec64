//! Writes a recording as a page: fixed markup, style and script, and the run as JSON.
//!
//! Nothing from a run is ever markup. It reaches the page's script as data, and the script shows
//! it as text.

mod masking;
mod pictures;
mod stage;
mod terminals;

use indexmap::{IndexMap, IndexSet};
use rigline_report::{Diagnostic, Journal, Json, Location, Outcome};
use serde::Serialize;
use serde_json::json;

use self::masking::Censor;
use self::stage::Stage;
use crate::recorder::Recorder;
use crate::step::{Exhibit, Kind, State, Step, text_of};

/// The most bytes of scripts that a page shows.
const MOST_SOURCE: usize = 8 << 20;

/// The most bytes of other text, beyond that of the steps next to the failure.
const MOST_TEXT: usize = 24 << 20;

/// This many steps on each side of the failure are shown in full, whatever room is left.
const NEAR: u64 = 10;

pub(crate) fn html(recorder: &Recorder, journal: &Journal) -> String {
    // With no `<` in it, nothing in the data can end its element.
    let data = data(recorder, Censor(journal)).replace('<', "\\u003c");
    format!(
        include_str!("page/trace.html"),
        style = include_str!("page/trace.css"),
        script = include_str!("page/trace.js"),
        data = data,
    )
}

fn data(recorder: &Recorder, censor: Censor) -> String {
    let history = &recorder.history;
    let focus = history.failure.unwrap_or(history.count);
    let mut writer = Writer {
        censor,
        stage: Stage::new(censor),
        texts: IndexSet::new(),
        text_size: 0,
        sources: IndexMap::new(),
        source_size: 0,
        is_near: false,
    };
    let mut steps = Vec::new();
    for stretch in history.stretches() {
        writer.stage.play(&stretch.lead_in);
        for step in stretch.steps() {
            writer.is_near = step.number.abs_diff(focus) <= NEAR;
            steps.push(writer.step(step));
        }
    }
    writer.is_near = true;
    let last_words = recorder.pending.iter().filter_map(|it| writer.exhibit(it));
    let last_words: Vec<_> = last_words.collect();
    if let Some(last) = steps.last_mut() {
        last.items.extend(last_words);
    }
    let data = Data {
        title: censor.text(&recorder.title),
        outcome: recorder.outcome,
        count: history.count,
        failure: history.failure,
        steps,
        sources: writer.sources.into_iter().collect(),
        texts: writer.texts,
        stage: writer.stage,
    };
    serde_json::to_string(&data).expect("every key is a string")
}

#[derive(Serialize)]
struct Data<'a> {
    title: String,
    outcome: Option<Outcome>,
    count: u64,
    failure: Option<u64>,
    steps: Vec<StepData>,
    /// Each script's path and text.
    sources: Vec<(String, String)>,
    texts: IndexSet<String>,
    #[serde(flatten)]
    stage: Stage<'a>,
}

/// Texts are indexes into [`Data::texts`], and times are microseconds.
#[derive(Serialize)]
struct StepData {
    number: u64,
    kind: Kind,
    state: State,
    text: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    group: Option<usize>,
    /// The script's index, the line and the column.
    at: Option<(usize, u32, u32)>,
    end: u128,
    took: u128,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    items: Vec<Json>,
    /// Indexes into the stage's views.
    views: Vec<usize>,
}

struct Writer<'a> {
    censor: Censor<'a>,
    stage: Stage<'a>,
    texts: IndexSet<String>,
    text_size: usize,
    sources: IndexMap<String, String>,
    source_size: usize,
    is_near: bool,
}

impl Writer<'_> {
    fn step(&mut self, step: &Step) -> StepData {
        self.stage.play(&step.exhibits);
        StepData {
            number: step.number,
            kind: step.kind,
            state: step.state,
            text: self.text(&step.text),
            group: step.group.as_ref().map(|group| self.text(group)),
            at: step.location.as_ref().map(|place| self.place(place)),
            end: step.end.as_micros(),
            took: step.duration.as_micros(),
            items: (step.exhibits.iter().filter_map(|it| self.exhibit(it))).collect(),
            views: self.stage.views(self.is_near),
        }
    }

    fn exhibit(&mut self, exhibit: &Exhibit) -> Option<Json> {
        Some(match exhibit {
            Exhibit::Output(..) | Exhibit::Screen(..) => return None,
            Exhibit::Diagnostic(diagnostic) => self.diagnostic(diagnostic),
            Exhibit::Command {
                ending,
                stdout,
                stderr,
            } => json!([
                "command",
                self.text(ending),
                self.text(stdout),
                self.text(stderr)
            ]),
            Exhibit::Exchange(texts) => {
                let [summary, request, reply] = texts.each_ref().map(|text| self.text(text));
                json!(["exchange", summary, request, reply])
            }
            Exhibit::Capture { text, .. } if self.censor.finds_secret(text) => {
                json!([
                    "notice",
                    self.text("The capture shows a secret, so it is left out.")
                ])
            }
            Exhibit::Capture { png, .. } => {
                json!(["capture", self.stage.pictures.png(png, self.is_near)])
            }
            Exhibit::Action(action) => json!([
                "action",
                self.text(&action.machine),
                action.action,
                self.text(&action.detail),
                action.ok,
                action.duration.as_micros() as u64,
            ]),
            Exhibit::Notice(message) => json!(["notice", self.text(message)]),
            Exhibit::Session(state) => json!(["session", self.text(state)]),
        })
    }

    fn diagnostic(&mut self, diagnostic: &Diagnostic) -> Json {
        let details = diagnostic.details.iter();
        let details: Vec<_> = (details.map(|(name, it)| (name, self.text(&text_of(it))))).collect();
        let attached = diagnostic.attachments.iter();
        let attached: Vec<_> =
            (attached.map(|it| [self.text(&it.label), self.text(&it.text)])).collect();
        let hint = diagnostic.hint.as_ref().map(|hint| self.text(hint));
        let message = self.text(&diagnostic.message);
        json!([
            "diagnostic",
            diagnostic.kind,
            message,
            hint,
            details,
            attached
        ])
    }

    fn text(&mut self, text: &str) -> usize {
        let mut text = self.censor.text(text);
        if self.text_size > MOST_TEXT && !self.is_near && text.len() > 200 {
            text.truncate(text.floor_char_boundary(200));
            text += "… (the rest is left out)";
        }
        let size = text.len();
        let (index, is_new) = self.texts.insert_full(text);
        self.text_size += if is_new { size } else { 0 };
        index
    }

    fn place(&mut self, place: &Location) -> (usize, u32, u32) {
        let entry = self.sources.entry(self.censor.text(place.path()));
        let index = entry.index();
        entry.or_insert_with(|| {
            let mut text = self.censor.text(place.source().text());
            text.truncate(text.floor_char_boundary(MOST_SOURCE - self.source_size));
            self.source_size += text.len();
            text
        });
        (index, place.line, place.column)
    }
}
