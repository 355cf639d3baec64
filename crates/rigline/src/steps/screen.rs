//! The verb and the subjects that use a machine's screen.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rigline_display::{Button, Display, DisplayError, Image, ImageOptions, Miss, Pattern, Rect};
use rigline_report::{Diagnostic, Location};
use rigline_steps::{Action, Args, Check, Context, Failure, Operator, Probe, Seen, Subject, Verb};

use super::session::{MachineSession, failed};

/// Where the last frame of a wait that failed is saved, in the current folder.
const MISSED_FRAMES: &str = ".rigline/screens";

/// A screen cannot say that it has answered, so a check for absence gives it this long to.
const REACTION_TIME: Duration = Duration::from_secs(1);

pub(super) const VERBS: &[Verb] = &[Verb {
    syntax: "CLICK (TEXT text | IMAGE file | x y)",
    summary: "Waits for a text or a picture and clicks its middle, or clicks a pixel.",
    statement_type: "ClickStmt",
    parse: click,
}];

pub(super) const SUBJECTS: &[Subject] = &[
    Subject {
        syntax: "Screen",
        summary: "The text on the machine's display.",
        parse: |_| Ok(Probe::live(text)),
    },
    Subject {
        syntax: "Screen.Image file",
        summary: "A picture on the display; takes IS [NOT] VISIBLE.",
        parse: image,
    },
];

fn click(args: &mut Args) -> Result<Action, Diagnostic> {
    super::lints::needs_vm(args);
    if args.keyword("TEXT") {
        let text = args.parsed("a text to click", |text| match text.trim() {
            "" => Err("it is blank"),
            _ => Ok(text.to_owned()),
        })?;
        return Ok(Action::on(move |session: &mut MachineSession, cx| {
            // Unlike CONTAINS it minds case, or the button "Continue" could lose to a sentence.
            let pattern = Pattern::literal(&cx.get(&text)?);
            session.on_screen(cx, |display, cx| {
                (display.click_text(&pattern, Rect::EVERYTHING, cx.deadline())).map(drop)
            })
        }));
    }
    if args.keyword("IMAGE") {
        let file = args.text("the picture to click")?;
        return Ok(Action::on(move |session: &mut MachineSession, cx| {
            let file = cx.path(&file)?;
            session.on_screen(cx, |display, cx| {
                (display.click_image(&Image::load(&file)?, ImageOptions::default(), cx.deadline()))
                    .map(drop)
            })
        }));
    }
    let x = args.parsed("TEXT, IMAGE or a column of pixels", str::parse::<u16>)?;
    let y = args.parsed("a row of pixels", str::parse::<u16>)?;
    Ok(Action::on(move |session: &mut MachineSession, cx| {
        let (x, y) = (cx.get(&x)?.into(), cx.get(&y)?.into());
        session.on_screen(cx, |display, cx| {
            display.click_at(x, y, Button::Left, cx.deadline())
        })
    }))
}

fn text(session: &mut MachineSession, cx: &mut Context, check: &Check) -> Result<Seen, Failure> {
    let (display, all, deadline) = (session.display()?, Rect::EVERYTHING, cx.deadline());
    if matches!(check.operator(), Operator::NotContains | Operator::NotEqual) {
        session.let_screen_react(cx);
    }
    let pattern = match check.needle() {
        Some(needle) => Some(Pattern::literal_ignoring_case(&needle)),
        None => check
            .regex_source()
            .and_then(|source| Pattern::regex(source).ok()),
    };
    let waited = match (pattern, check.operator()) {
        (Some(pattern), Operator::NotContains) => {
            display.wait_for_text_gone(&pattern, all, deadline)
        }
        (Some(pattern), _) => display.wait_for_text(&pattern, all, deadline).map(drop),
        (None, _) => {
            display.wait_for_reading(&check.expected().to_text(), all, deadline, |reading| {
                check.holds(&reading.text().trim().into()).then_some(())
            })
        }
    };
    waited
        .map(|()| Seen::held())
        .map_err(|error| session.screen_failed(error, cx))
}

fn image(args: &mut Args) -> Result<Probe, Diagnostic> {
    let file = args.text("a PNG file")?;
    let probe = Probe::live(move |session: &mut MachineSession, cx, check| {
        let (display, options) = (session.display()?, ImageOptions::default());
        let waited = Image::load(&cx.path(&file)?).and_then(|image| match check.operator() {
            Operator::IsNot(_) => {
                session.let_screen_react(cx);
                display.wait_for_image_gone(&image, options, cx.deadline())
            }
            _ => display
                .wait_for_image(&image, options, cx.deadline())
                .map(drop),
        });
        waited
            .map(|()| Seen::held())
            .map_err(|error| session.screen_failed(error, cx))
    });
    Ok(probe.flags(&["VISIBLE"]))
}

impl MachineSession {
    pub fn display(&self) -> Result<Arc<Display>, Failure> {
        self.machine.display().map_err(failed)
    }

    pub fn on_screen(
        &self,
        cx: &Context,
        act: impl FnOnce(&Display, &Context) -> Result<(), DisplayError>,
    ) -> Result<(), Failure> {
        let acted = act(&*self.display()?, cx);
        self.last_stirred.set(Instant::now());
        acted.map_err(|error| self.screen_failed(error, cx))
    }

    fn let_screen_react(&self, cx: &Context) {
        let left = REACTION_TIME.saturating_sub(self.last_stirred.get().elapsed());
        // An interrupt ends the wait that follows.
        let _ = cx.deadline().cancel().sleep(left);
    }

    fn screen_failed(&self, error: DisplayError, cx: &Context) -> Failure {
        let diagnostic =
            Diagnostic::new("screen-error", format!("{}: {error}", self.machine.name()));
        match error {
            DisplayError::Miss(miss) => Failure::unavailable(explain_miss(&miss, cx.location())),
            DisplayError::Ended(_) => diagnostic
                .attach("console", self.machine.console_tail())
                .into(),
            _ => diagnostic.into(),
        }
    }
}

/// Saves the last frame, and says what was made of it.
pub(crate) fn explain_miss(miss: &Miss, place: &Location) -> Diagnostic {
    let message = format!(
        "Timed out after {:?} waiting for {} on the screen.",
        miss.limit, miss.wanted
    );
    let diagnostic =
        Diagnostic::new("assert-failed", message).attach("seen", miss.seen.to_string());
    let script = Path::new(place.path())
        .file_stem()
        .unwrap_or_default()
        .display();
    let file = PathBuf::from(format!("{MISSED_FRAMES}/{script}-{}.png", place.line));
    match super::files::save(&file, &miss.frame.to_png()) {
        Ok(()) => diagnostic.hint(format!("The last frame is in {}.", file.display())),
        Err(problem) => diagnostic.hint(problem.message),
    }
}
