//! Waiting for output, and for its absence.

use std::time::{Duration, Instant};

use rigline_vt::{Progress, Search, Stream};
use rigline_wait::{Deadline, Stop};

use crate::input::READY;
use crate::shared::Halt;
use crate::{End, Error, Pattern, ScreenText, Terminal, View};

/// How long a match that more output could change must stand, if the program neither waits for
/// input nor ends.
const UNDECIDED_MATCH: Duration = Duration::from_secs(1);
/// How long [`Terminal::read`] collects.
const READ_TIME: Duration = Duration::from_millis(50);

impl Terminal {
    /// Waits until the pattern matches the view's unread text, and consumes and returns the text up
    /// to the end of the match. Of a flood, it returns at least the last [`RETAINED`] bytes.
    ///
    /// A match that more output could change or undo, as with `\d+` or `$` at the very end, counts
    /// once the program waits for input or ends, or after a second.
    ///
    /// [`RETAINED`]: crate::RETAINED
    pub fn expect(
        &self,
        view: View,
        pattern: &Pattern,
        deadline: &Deadline,
    ) -> Result<String, Error> {
        let mut wait = self.shared.wait();
        let mut search = Search::new(pattern, wait.state.vt.stream(view));
        let mut undecided_since = None;
        let end = loop {
            match search.advance(wait.state.vt.stream(view)) {
                Progress::Found(end) => break end,
                Progress::Missing => undecided_since = None,
                Progress::Undecided => {
                    let since = *undecided_since.get_or_insert_with(Instant::now);
                    if wait.has_settled() || since.elapsed() >= UNDECIDED_MATCH {
                        undecided_since = None;
                        if let Some(end) = search.conclude(wait.state.vt.stream(view)) {
                            break end;
                        }
                    }
                }
            }
            if let Err(halt) = wait.pause(deadline) {
                let is_last_look =
                    matches!(halt, Halt::Stopped(Stop::TimedOut(_)) | Halt::Ended(_));
                if is_last_look && let Some(end) = search.conclude(wait.state.vt.stream(view)) {
                    break end;
                }
                return Err(wait.error(halt, &pattern.to_string(), pattern.text()));
            }
        };
        Ok(wait.state.vt.stream(view).take_to(end).into())
    }

    /// Waits until the program asks for input or has exited, and fails if the pattern matches the
    /// view's unread text by then, or if some of that text was dropped unseen. Nothing is consumed.
    pub fn expect_absent(
        &self,
        view: View,
        pattern: &Pattern,
        deadline: &Deadline,
    ) -> Result<(), Error> {
        let mut wait = self.shared.wait();
        let mut search = Search::new(pattern, wait.state.vt.stream(view));
        while !matches!(
            search.advance(wait.state.vt.stream(view)),
            Progress::Found(_)
        ) && !wait.has_settled()
        {
            match wait.pause(deadline) {
                Ok(()) => {}
                Err(Halt::Ended(End::Exited(exit))) if !exit.is_mishap() => break,
                Err(halt) => return Err(wait.error(halt, READY, "")),
            }
        }
        let stream = wait.state.vt.stream(view);
        match (search.conclude(stream), search.missed()) {
            (None, 0) => Ok(()),
            (None, bytes) => Err(Error::Dropped {
                pattern: pattern.to_string(),
                bytes,
            }),
            (Some(end), _) => Err(Error::Present {
                pattern: pattern.to_string(),
                line: line_at(stream, end),
            }),
        }
    }

    /// Waits until the screen shows the pattern, on one row or wrapped over several.
    pub fn expect_on_screen(
        &self,
        pattern: &Pattern,
        deadline: &Deadline,
    ) -> Result<ScreenText, Error> {
        self.watch_screen(&pattern.to_string(), pattern.text(), deadline, |s| {
            s.shows(pattern)
        })
    }

    /// Waits until the program asks for input, or has exited, with the pattern not on the screen.
    pub fn expect_off_screen(&self, pattern: &Pattern, deadline: &Deadline) -> Result<(), Error> {
        let mut wait = self.shared.wait();
        loop {
            let is_shown = wait.state.vt.screen().shows(pattern);
            if is_shown {
                wait.forget_request();
            } else if wait.has_settled() {
                return Ok(());
            }
            match wait.pause(deadline) {
                Ok(()) => {}
                Err(Halt::Ended(End::Exited(exit))) if !is_shown && !exit.is_mishap() => {
                    return Ok(());
                }
                Err(halt) if !is_shown => return Err(wait.error(halt, READY, "")),
                Err(halt) => {
                    let awaited = format!("{pattern} to leave the screen");
                    return Err(wait.error(halt, &awaited, pattern.text()));
                }
            }
        }
    }

    /// Waits until `test` accepts the screen. `awaited` completes "waiting for …" in an error.
    /// `test` must not use the terminal.
    pub fn wait_for_screen(
        &self,
        awaited: &str,
        deadline: &Deadline,
        test: impl FnMut(&ScreenText) -> bool,
    ) -> Result<ScreenText, Error> {
        self.watch_screen(awaited, awaited, deadline, test)
    }

    /// Collects output for 50 ms, or until the program asks for input or ends, and then consumes
    /// and returns all of the view's unread text.
    pub fn read(&self, view: View) -> String {
        let deadline = Deadline::after(READ_TIME);
        let mut wait = self.shared.wait();
        while !wait.has_settled() && wait.pause(&deadline).is_ok() {}
        wait.state.vt.stream(view).take_all().into()
    }

    fn watch_screen(
        &self,
        awaited: &str,
        expected: &str,
        deadline: &Deadline,
        mut test: impl FnMut(&ScreenText) -> bool,
    ) -> Result<ScreenText, Error> {
        let mut wait = self.shared.wait();
        loop {
            let screen = wait.state.vt.screen();
            if test(&screen) {
                return Ok(screen);
            }
            if let Err(halt) = wait.pause(deadline) {
                return Err(wait.error(halt, awaited, expected));
            }
        }
    }
}

/// The unread line in which a match ends, cut to a few hundred bytes on each side.
fn line_at(stream: &Stream, end: u64) -> String {
    const SIDE: usize = 500;
    let unread = stream.unread();
    let (before, after) =
        unread.split_at(unread.len().saturating_sub((stream.end() - end) as usize));
    let start = before
        .trim_end_matches('\n')
        .rfind('\n')
        .map_or(0, |at| at + 1);
    let start = unread.ceil_char_boundary(start.max(before.len().saturating_sub(SIDE)));
    let stop = before.len() + after.floor_char_boundary(SIDE);
    unread[start..stop]
        .lines()
        .next()
        .unwrap_or_default()
        .into()
}
