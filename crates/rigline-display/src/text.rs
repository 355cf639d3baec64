//! Reads, finds and waits for text.
//!
//! Each new frame is read by its glyphs at once. If that leaves something unread, OCR works on
//! the newest such frame in the background, while later frames are still read by their glyphs.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rigline_vision::{Frame, Match, Pattern, Reading, Rect};
use rigline_wait::{Cancel, Deadline};

use crate::fonts::{self, Shelf};
use crate::{Display, DisplayError, Seen, check_on_screen, check_region};

/// On a console, what is unread is mostly a character that is half drawn. OCR waits this long.
const CONSOLE_SETTLING: Duration = Duration::from_millis(100);

/// One reading of one frame.
struct Look {
    frame: Frame,
    reading: Reading,
    /// Whether OCR has nothing to add.
    is_final: bool,
    /// Why OCR could not be used.
    excuse: Option<DisplayError>,
}

/// OCR of one frame. Dropping it ends it.
struct Job {
    cancel: Cancel,
    result: Arc<Mutex<Option<Result<Look, DisplayError>>>>,
}

/// What a wait is for, as its miss will say.
struct Goal<'a> {
    wanted: String,
    pattern: Option<&'a Pattern>,
    region: Rect,
}

impl Display {
    /// Reads the text in a region of the screen, as [`Reader::read`](crate::Reader::read) does.
    pub fn read_text(&self, region: Rect, deadline: &Deadline) -> Result<Reading, DisplayError> {
        let goal = Goal {
            wanted: "the screen to be read".into(),
            pattern: None,
            region,
        };
        self.follow_text(goal, deadline, |look| {
            look.is_final.then(|| look.reading.clone())
        })
    }

    /// Looks once for a text.
    pub fn find_text(
        &self,
        pattern: &Pattern,
        region: Rect,
        deadline: &Deadline,
    ) -> Result<Option<Match>, DisplayError> {
        self.follow_text(Goal::of(pattern, "", region), deadline, |look| {
            match (look.reading.find(pattern), &look.excuse) {
                (None, Some(DisplayError::TesseractMissing(program))) => {
                    Some(Err(DisplayError::TesseractMissing(program.clone())))
                }
                (None, _) if !look.is_final => None,
                (found, _) => Some(Ok(found)),
            }
        })?
    }

    /// Waits until a text is on the screen.
    pub fn wait_for_text(
        &self,
        pattern: &Pattern,
        region: Rect,
        deadline: &Deadline,
    ) -> Result<Match, DisplayError> {
        self.follow_text(Goal::of(pattern, "", region), deadline, |look| {
            look.reading.find(pattern)
        })
    }

    /// Waits until a text is not on the screen. A screen that cannot be read does not count.
    pub fn wait_for_text_gone(
        &self,
        pattern: &Pattern,
        region: Rect,
        deadline: &Deadline,
    ) -> Result<(), DisplayError> {
        self.follow_text(Goal::of(pattern, " to go", region), deadline, |look| {
            look.reading.lacks(pattern).then_some(())
        })
    }

    /// Waits until `judge` makes something of the screen's text. A miss says that it waited for
    /// `wanted`.
    ///
    /// `judge` may conclude from what is missing, so it sees only [legible](Reading::is_legible)
    /// readings. To wait for a text to appear, [`Display::wait_for_text`] is quicker on consoles
    /// that also show pictures.
    pub fn wait_for_reading<T>(
        &self,
        wanted: &str,
        region: Rect,
        deadline: &Deadline,
        mut judge: impl FnMut(&Reading) -> Option<T>,
    ) -> Result<T, DisplayError> {
        let goal = Goal {
            wanted: wanted.into(),
            pattern: None,
            region,
        };
        self.follow_text(goal, deadline, |look| {
            look.reading.is_legible().then(|| judge(&look.reading))?
        })
    }

    /// Waits for a text, and clicks its middle with the left button. If the text is not there at
    /// first, the mouse moves aside, in case its arrow hides it.
    pub fn click_text(
        &self,
        pattern: &Pattern,
        region: Rect,
        deadline: &Deadline,
    ) -> Result<Match, DisplayError> {
        // The text may have moved while OCR ran, and then the newer frame is read next.
        let is_still_there = |then: &Frame, found: &Match| {
            let now = self
                .last_frame()
                .filter(|now| now.bounds() == then.bounds());
            now.zip(found.rect.intersection(then.bounds()))
                .is_some_and(|(now, rect)| now.crop(rect) == then.crop(rect))
        };
        let found =
            self.follow_text(Goal::of(pattern, "", region), deadline, |look| {
                match look.reading.find(pattern) {
                    Some(found) => is_still_there(&look.frame, &found).then_some(Ok(found)),
                    None if look.is_final => self.step_aside(&look.frame, deadline).err().map(Err),
                    None => None,
                }
            })??;
        self.click_match(found, deadline)
    }

    fn follow_text<T>(
        &self,
        goal: Goal<'_>,
        deadline: &Deadline,
        mut judge: impl FnMut(&Look) -> Option<T>,
    ) -> Result<T, DisplayError> {
        check_region(goal.region)?;
        let mut screen = self.link.follow(deadline)?;
        check_on_screen(goal.region, &screen.frame)?;
        let mut judge = |look: &Look| {
            judge(look).inspect(|_| {
                let found = || Some(look.reading.find(goal.pattern?)?.rect);
                self.sight(&look.frame, true, found);
            })
        };
        let mut job: Option<Job> = None;
        // When OCR of the newest frame is due, if it needs any.
        let mut due: Option<Instant> = None;
        let mut last = Look::by_glyphs(&screen.frame, goal.region)?;
        let mut recognised: Option<Look> = None;
        let mut is_new = true;
        let error = loop {
            if is_new {
                if let Some(value) = judge(&last) {
                    return Ok(value);
                }
                let settling = if last.reading.text().is_empty() {
                    Duration::ZERO
                } else {
                    CONSOLE_SETTLING
                };
                due = due
                    .or(Some(Instant::now() + settling))
                    .filter(|_| !last.is_final);
            }
            let is_due = |due: Option<Instant>| due.is_some_and(|due| due <= Instant::now());
            if let Some(result) = job.as_ref().and_then(Job::take_result) {
                // The next job starts a round later, after a look for a newer frame.
                job = None;
                if let Some(value) = judge(recognised.insert(result?)) {
                    return Ok(value);
                }
            } else if job.is_none() && is_due(due) {
                (job, due) = (
                    Some(self.start_ocr(screen.frame.clone(), goal.region)),
                    None,
                );
            }
            match screen.advance_unless(deadline, || {
                job.as_ref().map_or_else(|| is_due(due), Job::is_done)
            }) {
                Ok(changed) => is_new = changed,
                Err(error) => break error,
            }
            if is_new {
                last = Look::by_glyphs(&screen.frame, goal.region)?;
            }
        };
        let told = recognised.filter(|_| !last.is_final).unwrap_or(last);
        self.sight(&told.frame, false, || told.nearest(goal.pattern?));
        Err(error.or_miss(goal.wanted, screen.frame, || told.seen(goal.pattern)))
    }

    fn start_ocr(&self, frame: Frame, region: Rect) -> Job {
        let job = Job {
            cancel: Cancel::default(),
            result: Arc::default(),
        };
        // The wait keeps the time, and drops the job when it ends.
        let deadline = job.cancel.deadline(Duration::MAX);
        let (reader, link, result) = (
            self.reader.clone(),
            Arc::clone(&self.link),
            Arc::clone(&job.result),
        );
        thread::spawn(move || {
            let read = reader.read_or_excuse(&frame, region, &deadline);
            let look = read.map(|(reading, excuse)| Look {
                frame,
                reading,
                is_final: true,
                excuse,
            });
            *result.lock() = Some(look);
            link.wake();
        });
        job
    }
}

impl<'a> Goal<'a> {
    fn of(pattern: &'a Pattern, suffix: &str, region: Rect) -> Self {
        Self {
            wanted: format!("{pattern}{suffix}"),
            pattern: Some(pattern),
            region,
        }
    }
}

impl Look {
    fn by_glyphs(frame: &Frame, region: Rect) -> Result<Self, DisplayError> {
        let glyphs = fonts::read(frame, region, Shelf::Kernel)?;
        Ok(Self {
            frame: frame.clone(),
            reading: glyphs.reading(),
            is_final: glyphs.is_complete(),
            excuse: None,
        })
    }

    /// The text that should have gone, or else what is most like the text that should have come.
    fn nearest(&self, pattern: &Pattern) -> Option<Rect> {
        let closest = || (self.reading).find(&Pattern::literal(&self.reading.closest(pattern)?));
        Some(self.reading.find(pattern).or_else(closest)?.rect)
    }

    fn seen(self, pattern: Option<&Pattern>) -> Seen {
        let unread = match self.excuse {
            Some(excuse) => excuse.to_string(),
            None if self.is_final => "it shows something that could not be made out".into(),
            None => "OCR had not finished".into(),
        };
        Seen::Text {
            text: self.reading.text().into(),
            closest: pattern.and_then(|pattern| self.reading.closest(pattern)),
            unread: (!self.reading.is_legible()).then_some(unread),
        }
    }
}

impl Job {
    fn is_done(&self) -> bool {
        self.result.lock().is_some()
    }

    fn take_result(&self) -> Option<Result<Look, DisplayError>> {
        self.result.lock().take()
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.cancel.cancel();
    }
}
