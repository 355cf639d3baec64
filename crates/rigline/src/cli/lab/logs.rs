//! `logs`, and the lab's own log.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use clap::Args;
use rigline::lab::{self, Workspace};
use rigline::report::{Event, Sink, Topic, inert};
use rigline::{Cancel, State};

use super::{Seat, Site};
use crate::cli::{Failure, interrupt};

const FOLLOW_INTERVAL: Duration = Duration::from_millis(200);

/// Enough of a log's end to find the place again once its start has been dropped.
const LANDMARK: usize = 400;

#[derive(Args)]
pub struct Logs {
    /// The machine whose console to show
    machine: Option<String>,
    /// Go on showing what is added
    #[arg(long, short)]
    follow: bool,
    /// How many lines to start with
    #[arg(long, short = 'n', default_value_t = 100)]
    lines: usize,
}

impl Logs {
    pub fn run(self, site: &Site) -> Result<u8, Failure> {
        let read = |path| String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned();
        let Some(machine) = &self.machine else {
            let log = || Some(read(lab_log(&site.workspace)));
            self.show(log, &mut io::stdout(), &interrupt::on_signals());
            return Ok(0);
        };
        site.ask_or(|| {
            let file = site.read()?;
            if lab::declared(&file)?.machine(machine).is_none() {
                return Err(Failure::Other(format!(
                    "the lab has no machine \"{machine}\""
                )));
            }
            let mut log = Some(read(site.workspace.console_log(machine)));
            self.show(|| log.take(), &mut io::stdout(), &Cancel::default());
            Ok(())
        })
    }

    pub fn serve(self, seat: &Seat) -> Result<(), lab::Error> {
        let member = seat
            .lab
            .machine(self.machine.as_deref().unwrap_or_default())?;
        let mut was_on = true;
        // One more look after it has stopped, for its last words.
        let log = || {
            let is_on = member.state() != State::Stopped;
            std::mem::replace(&mut was_on, is_on).then(|| member.console_log())
        };
        self.show(log, &mut seat.stdout.clone(), &seat.cancel);
        Ok(())
    }

    fn show(&self, mut read: impl FnMut() -> Option<String>, out: &mut dyn Write, cancel: &Cancel) {
        let mut write = |text: &str| {
            out.write_all(inert(text).as_bytes())
                .and_then(|()| out.flush())
        };
        let mut shown = read().unwrap_or_default();
        let mut written = write(tail(&shown, self.lines));
        while self.follow && written.is_ok() && cancel.sleep(FOLLOW_INTERVAL).is_ok() {
            let Some(now) = read() else {
                break;
            };
            written = write(added(&shown, &now));
            shown = now;
        }
        if self.lines > 0 && !shown.is_empty() && !shown.ends_with('\n') {
            let _ = write("\n");
        }
    }
}

pub fn lab_log(workspace: &Workspace) -> PathBuf {
    workspace.path().join("lab.log")
}

pub fn tail(text: &str, lines: usize) -> &str {
    let last = text.split_inclusive('\n').rev().take(lines);
    &text[text.len() - last.map(str::len).sum::<usize>()..]
}

fn added<'a>(before: &str, now: &'a str) -> &'a str {
    let landmark = &before[before.floor_char_boundary(before.len().saturating_sub(LANDMARK))..];
    let after_landmark = || Some(now.rsplit_once(landmark)?.1);
    now.strip_prefix(before)
        .or_else(after_landmark)
        .unwrap_or(now)
}

/// Writes events, notices and what handlers print to the holder's stderr, which is the lab's log.
pub struct LabLog;

impl Sink for LabLog {
    fn shows(&self, topic: Topic) -> bool {
        matches!(topic, Topic::Actions | Topic::Notices | Topic::Output)
    }

    fn write(&mut self, event: &Event) {
        let line = match event {
            Event::Action(action) if action.action == "event" => &action.detail,
            Event::Notice { message } => message,
            Event::Output { text } => text.trim_end(),
            _ => return,
        };
        let time = humantime::format_rfc3339_seconds(SystemTime::now());
        let _ = io::stderr().write_all(format!("{time} {line}\n").as_bytes());
    }
}
