//! A machine's screen, keyboard and mouse.
//!
//! A [`Display`] follows QEMU's screen over RFB, and its waits end on the change that they wait
//! for. A [`Reader`] reads text from any [`Frame`], so it also serves saved pictures.
//!
//! ```no_run
//! use std::time::Duration;
//!
//! use rigline_display::{Display, DisplayError, Pattern, Rect};
//! use rigline_wait::Deadline;
//!
//! fn enter_grub_shell(display: &Display) -> Result<(), DisplayError> {
//!     let deadline = Deadline::after(Duration::from_secs(30));
//!     display.wait_for_text(&Pattern::literal("GNU GRUB"), Rect::EVERYTHING, &deadline)?;
//!     display.press("c", &deadline)?;
//!     display.wait_for_text(&Pattern::literal("grub>"), Rect::EVERYTHING, &deadline)?;
//!     display.type_text("ls\n", &deadline)
//! }
//! ```

mod error;
mod fonts;
mod host;
mod images;
mod keyboard;
mod keys;
mod link;
mod mouse;
mod reader;
mod rfb;
mod sighting;
mod tesseract;
mod text;
mod watch;

use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use rigline_wait::Deadline;

pub use error::{DisplayError, Miss, Seen};
pub use host::{Host, QEMU_ARGUMENTS};
pub use images::{Image, ImageOptions, load_frame};
pub use keys::{Chord, KeyError, check_typeable};
pub use mouse::Button;
pub use reader::Reader;
pub use rigline_vision::{
    DEFAULT_THRESHOLD, Frame, Match, Pattern, PatternError, Reading, Rect, RegionError, Template,
};
pub use sighting::Sighting;
pub use watch::Watch;

use keyboard::Keyboard;
use link::Link;
use sighting::Sightings;

/// One machine's screen, keyboard and mouse. Any number of threads may use it at once.
///
/// It connects on first use. Every call sees the screen as it is after the call began, and looks
/// at least once even if its deadline has passed. A region is clipped to the screen, and results
/// are in screen pixels; [`Rect::EVERYTHING`] is the whole screen.
pub struct Display {
    link: Arc<Link>,
    reader: Reader,
    keyboard: Mutex<Keyboard>,
    /// Where the mouse was last moved to.
    pointer: Mutex<(usize, usize)>,
    sightings: Mutex<Sightings>,
}

impl Display {
    /// A display that reads text with [`Reader::default`]. Nothing happens until it is used.
    pub fn new(host: impl Host + 'static) -> Self {
        Self::with_reader(host, Reader::default())
    }

    /// A display that reads text with this reader.
    pub fn with_reader(host: impl Host + 'static, reader: Reader) -> Self {
        Self {
            link: Arc::new(Link::new(Box::new(host))),
            reader,
            keyboard: Mutex::default(),
            pointer: Mutex::default(),
            sightings: Mutex::default(),
        }
    }

    /// The screen as it is now.
    pub fn screenshot(&self, deadline: &Deadline) -> Result<Frame, DisplayError> {
        self.link.fresh_frame(deadline)
    }

    /// Writes the screen to a PNG file, and creates the folders that lead to it.
    pub fn save_screenshot(&self, path: &Path, deadline: &Deadline) -> Result<(), DisplayError> {
        watch::save(&self.screenshot(deadline)?, path)
    }

    /// The latest frame that arrived, even from a machine that has ended. It never blocks.
    pub fn last_frame(&self) -> Option<Frame> {
        self.link.last_frame()
    }

    /// Drops the connection and undoes [`Display::end`]. Pending waits and later calls get a new
    /// connection from the [`Host`]. Call it once another QEMU has taken over the machine; a
    /// connection that broke is not replaced without it.
    pub fn reconnect(&self) {
        self.link.reset(None);
    }

    /// Fails every pending and later call with this reason, until [`Display::reconnect`].
    pub fn end(&self, reason: &str) {
        self.link.reset(Some(reason.to_owned()));
    }
}

impl Drop for Display {
    fn drop(&mut self) {
        self.end("the display was closed");
    }
}

/// Refuses a region that has no pixel on any screen.
fn check_region(region: Rect) -> Result<(), DisplayError> {
    match region.intersection(Rect::EVERYTHING) {
        Some(_) => Ok(()),
        None => Err(DisplayError::EmptyRegion(region)),
    }
}

/// Refuses a region that has no pixel on this screen.
fn check_on_screen(region: Rect, frame: &Frame) -> Result<(), DisplayError> {
    check_region(region)?;
    match region.intersection(frame.bounds()) {
        Some(_) => Ok(()),
        None => Err(DisplayError::RegionOffScreen {
            region,
            screen: frame.bounds(),
        }),
    }
}
