//! Finds pictures and reads text on a screen. This crate does no I/O and keeps no time.
//!
//! ```text
//! Frame ─┬─► Template, Search ──────────────────────────────────────────────────► Match
//!        └─► Fonts::read ─► Glyphs ─┬───────────────────────┬─► Reading, Pattern ─► Match
//!                                   └─► Page ─► (Tesseract) ┘
//! ```
//!
//! ```
//! use rigline_vision::{Frame, Rect, Template};
//!
//! let mut screen = Frame::new(64, 48)?;
//! screen.row_mut(20)[30] = 0xff8000;
//! let wanted = Rect::new(28, 18, 6, 5);
//! let template = Template::from_png(&screen.crop(wanted).to_png())?;
//! let best = template.best(&screen, screen.bounds()).expect("the template fits");
//! assert_eq!((best.rect, best.score), (wanted, 1.0));
//! # Ok::<(), rigline_vision::PictureError>(())
//! ```

mod frame;
mod glyphs;
mod image;
mod picture;
mod rect;
mod text;

pub use frame::Frame;
pub use glyphs::{Font, FontError, Fonts, Glyphs};
pub use image::{DEFAULT_THRESHOLD, Search, Template};
pub use picture::PictureError;
pub use rect::{Rect, RegionError};
pub use text::{Page, Pattern, PatternError, Reading};

/// Where a picture or a text was found.
#[derive(Debug, Clone, PartialEq)]
pub struct Match {
    /// Its box, in screen pixels.
    pub rect: Rect,
    /// From -1 to 1 for a picture; 1 for a text.
    pub score: f64,
    /// The matched text; empty for a picture.
    pub text: String,
}
