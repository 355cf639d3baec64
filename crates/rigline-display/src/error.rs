//! What can go wrong at a display.

use std::path::PathBuf;
use std::time::Duration;
use std::{fmt, io};

use rigline_vision::{FontError, Frame, Match, PictureError, Rect};
use rigline_wait::Stop;

use crate::KeyError;

/// Why a call on a display or a reader failed.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum DisplayError {
    /// A wait ran out of time.
    #[error(transparent)]
    Miss(Box<Miss>),
    /// The call was cancelled, or time ran out before there was anything to look at.
    #[error(transparent)]
    Stopped(#[from] Stop),
    /// [`Display::end`](crate::Display::end) was called with this reason.
    #[error("{0}")]
    Ended(String),
    /// QEMU could not be reached, hung up or broke the protocol.
    #[error("no connection to the display: {0}")]
    Connection(#[source] io::Error),
    #[error(transparent)]
    Key(#[from] KeyError),
    /// The guest's keyboard buffer stayed full until the deadline.
    #[error("the guest is not reading its keyboard: {sent} of {total} keys were sent in {limit:?}")]
    KeysNotTaken {
        sent: usize,
        total: usize,
        limit: Duration,
    },
    #[error("unknown mouse button `{0}`; use left, middle or right")]
    UnknownButton(String),
    #[error("point {x},{y} is off the screen, which is {}x{}", screen.width, screen.height)]
    PointOffScreen { x: i64, y: i64, screen: Rect },
    #[error("region {0} is empty; it is [x, y, w, h] in pixels")]
    EmptyRegion(Rect),
    #[error("region {region} is empty on a screen of {}x{}", screen.width, screen.height)]
    RegionOffScreen { region: Rect, screen: Rect },
    #[error("region {region} is smaller than {name}, which is {}x{}", size.0, size.1)]
    RegionTooSmall {
        region: Rect,
        name: String,
        size: (usize, usize),
    },
    #[error("threshold {0} is not a score; give a number from -1 to 1")]
    Threshold(f64),
    #[error("there is no image to look for")]
    NoImages,
    /// A reference image could not be read or decoded.
    #[error("reference image {}: {source}", path.display())]
    Reference { path: PathBuf, source: io::Error },
    /// A screenshot or a font could not be read or written.
    #[error("{}: {source}", path.display())]
    File { path: PathBuf, source: io::Error },
    #[error("{}: {source}", path.display())]
    Picture { path: PathBuf, source: PictureError },
    #[error("{} (from RIGLINE_FONTS): {source}", path.display())]
    Font { path: PathBuf, source: FontError },
    #[error(
        "this screen needs OCR, but `{}` was not found; install Tesseract (on Debian: apt install tesseract-ocr)",
        .0.display()
    )]
    TesseractMissing(PathBuf),
    #[error("Tesseract failed: {0}")]
    Tesseract(#[source] io::Error),
}

/// A wait that ran out of time, and what it saw last.
#[derive(Debug)]
pub struct Miss {
    /// What was awaited: `"text"`, `/pattern/` or `["a.png"]`, perhaps with ` to go` after it.
    pub wanted: String,
    /// The time that the wait was given.
    pub limit: Duration,
    /// The last frame.
    pub frame: Frame,
    /// What the wait made of the screen.
    pub seen: Seen,
}

/// What a wait made of the screen.
#[derive(Debug)]
pub enum Seen {
    /// A wait for text.
    Text {
        /// The text that was read last.
        text: String,
        /// The part of it that is most like what was awaited.
        closest: Option<String>,
        /// Why some of the screen is missing from the text, if it is.
        unread: Option<String>,
    },
    /// Each image's name and its best place, which is `None` if it does not fit on the screen.
    Images(Vec<(String, Option<Match>)>),
}

impl DisplayError {
    /// Turns a time-out into the miss that explains it, and leaves other errors alone.
    pub(crate) fn or_miss(self, wanted: String, frame: Frame, seen: impl FnOnce() -> Seen) -> Self {
        match self {
            Self::Stopped(Stop::TimedOut(limit)) => Self::Miss(Box::new(Miss {
                wanted,
                limit,
                frame,
                seen: seen(),
            })),
            other => other,
        }
    }
}

impl std::error::Error for Miss {}

impl fmt::Display for Miss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} waiting for {}\n{}",
            Stop::TimedOut(self.limit),
            self.wanted,
            self.seen
        )
    }
}

impl fmt::Display for Seen {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lines = Vec::new();
        match self {
            Self::Text {
                text,
                closest,
                unread,
            } => {
                lines.extend(
                    closest
                        .iter()
                        .map(|closest| format!("closest: {closest:?}")),
                );
                lines.extend(
                    unread
                        .iter()
                        .map(|why| format!("part of the screen is unread: {why}")),
                );
                lines.push(match text.as_str() {
                    "" => "no text was read".into(),
                    text => format!("the screen read:\n{text}"),
                });
            }
            Self::Images(images) => lines.extend(images.iter().map(|(name, best)| match best {
                Some(Match { rect, score, .. }) => {
                    format!("{name}: best score {score:.3} at {},{}", rect.x, rect.y)
                }
                None => format!("{name}: does not fit in the searched part of the screen"),
            })),
        }
        f.write_str(&lines.join("\n"))
    }
}
