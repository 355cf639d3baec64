//! Reads a frame's text: by its glyphs, and what is left by OCR.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use rigline_vision::{Frame, Page, Reading, Rect};
use rigline_wait::Deadline;

use crate::fonts::{self, Shelf};
use crate::{DisplayError, check_on_screen, tesseract};

/// Enough for a screen whose caret blinks, read whole and in a region or two.
const PAGES_REMEMBERED: usize = 6;

/// Reads the text of frames. Clones share their memory of recent screens.
///
/// Console text is read by its glyphs, with the fonts found on this machine and in the files that
/// `RIGLINE_FONTS` lists. Tesseract runs only if something else is on the screen.
#[derive(Debug, Clone)]
pub struct Reader {
    tesseract: PathBuf,
    /// The latest pages, each with what Tesseract printed for it.
    recognised: Arc<Mutex<VecDeque<(Page, String)>>>,
}

impl Reader {
    /// A reader that runs this program in place of `tesseract`.
    pub fn with_tesseract(program: impl Into<PathBuf>) -> Self {
        Self {
            tesseract: program.into(),
            recognised: Arc::default(),
        }
    }

    /// Reads the text in `region`.
    ///
    /// Without Tesseract, a console that also shows something else, such as a logo, gives its
    /// console text in a reading that is not [legible](Reading::is_legible). Any other screen that
    /// needs Tesseract is an error.
    pub fn read(
        &self,
        frame: &Frame,
        region: Rect,
        deadline: &Deadline,
    ) -> Result<Reading, DisplayError> {
        check_on_screen(region, frame)?;
        Ok(self.read_or_excuse(frame, region, deadline)?.0)
    }

    /// Reads only what is written in console fonts, which needs no other program.
    pub fn glyphs(frame: &Frame) -> Result<Reading, DisplayError> {
        Ok(fonts::read(frame, Rect::EVERYTHING, Shelf::All)?.reading())
    }

    /// The reading, and the error that kept it from being whole.
    pub(crate) fn read_or_excuse(
        &self,
        frame: &Frame,
        region: Rect,
        deadline: &Deadline,
    ) -> Result<(Reading, Option<DisplayError>), DisplayError> {
        let glyphs = fonts::read(frame, region, Shelf::All)?;
        let Some(page) = glyphs.page() else {
            return Ok((glyphs.reading_without_ocr(), None));
        };
        match self.recognise(&page, deadline) {
            Ok(tsv) => Ok((glyphs.reading_with(&page, &tsv), None)),
            Err(missing @ DisplayError::TesseractMissing(_)) => match glyphs.reading() {
                console if console.text().is_empty() => Err(missing),
                console => Ok((console, Some(missing))),
            },
            Err(error) => Err(error),
        }
    }

    fn recognise(&self, page: &Page, deadline: &Deadline) -> Result<String, DisplayError> {
        if let Some((_, tsv)) = self
            .recognised
            .lock()
            .iter()
            .find(|(known, _)| known == page)
        {
            return Ok(tsv.clone());
        }
        let tsv = tesseract::run(&self.tesseract, &page.to_pgm(), deadline)?;
        let mut recognised = self.recognised.lock();
        recognised.push_front((page.clone(), tsv.clone()));
        recognised.truncate(PAGES_REMEMBERED);
        Ok(tsv)
    }
}

impl Default for Reader {
    fn default() -> Self {
        Self::with_tesseract("tesseract")
    }
}
