//! A terminal's three views, and matching on them. This crate does no I/O and keeps no time.
//!
//! ```text
//! bytes ─► characters ─┬─► raw stream
//!                      └─► text and sequences ─┬─► without escapes ─► without echo ─► text stream
//!                                              └─► emulator ─► screen, answers to queries
//! ```
//!
//! ```
//! use rigline_pty::{Modes, Size};
//! use rigline_vt::{View, Vt};
//!
//! let mut vt = Vt::new(Size::default());
//! vt.output(b"$ ");
//! vt.typed(b"echo hi\r", Some(Modes::COOKED));
//! vt.output(b"echo hi\r\n\x1b[1mhi\x1b[0m\r\n");
//! assert_eq!(vt.stream(View::Text).unread(), "$ \nhi\n");
//! assert_eq!(vt.screen().text(), "$ echo hi\nhi");
//! ```

mod closest;
mod decode;
mod keys;
mod replay;
mod screen;
mod search;
mod stream;
mod text;
mod tokens;

use rigline_pty::{Certainty, Modes, Size};

pub use closest::closest_line;
pub use keys::{Chord, ChordError};
pub use replay::Replay;
pub use screen::{ScreenText, Style, StyledText};
pub use search::{Pattern, PatternError, Progress, Search};
pub use stream::{RETAINED, Stream};

use decode::Decoder;
use screen::{SavedScreen, Screen};
use text::Text;
use tokens::Tokenizer;

/// One terminal, as seen from the outside.
pub struct Vt {
    streams: Streams,
    screen: Screen,
}

/// Everything a [`Vt`] knew at one moment.
#[derive(Clone)]
pub struct SavedVt {
    streams: Streams,
    screen: SavedScreen,
}

/// A view that is read from front to back. Each keeps its own place.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum View {
    /// All output, with echo and escape sequences.
    Raw,
    /// What the program printed: no escape sequences, no echo, and `\n` between lines.
    Text,
}

#[derive(Clone, Default)]
struct Streams {
    decoder: Decoder,
    tokenizer: Tokenizer,
    raw: Stream,
    text: Text,
}

impl Vt {
    /// A blank terminal.
    pub fn new(size: Size) -> Self {
        Self {
            streams: Streams::default(),
            screen: Screen::new(size),
        }
    }

    /// Takes output, cut anywhere.
    pub fn output(&mut self, bytes: &[u8]) {
        let Streams {
            decoder,
            tokenizer,
            raw,
            text,
        } = &mut self.streams;
        let characters = decoder.decode(bytes);
        raw.push(&characters);
        tokenizer.split(&characters, |token| {
            text.take(token);
            self.screen.take(token);
        });
        text.publish();
    }

    /// Notes typed bytes, so that their echo is kept out of the text view. `modes` is `None` where
    /// there is no kernel to ask.
    pub fn typed(&mut self, bytes: &[u8], modes: Option<Modes>) {
        self.streams.text.typed(bytes, modes);
    }

    /// Notes that the program waits for input, so that no more echo is due.
    pub fn waiting(&mut self, certainty: Certainty) {
        self.streams.text.settle(certainty);
    }

    /// Notes that no more output will come, and lets go of what was held back.
    pub fn finish(&mut self) {
        if self.streams.decoder.is_mid_character() {
            self.streams.decoder = Decoder::default();
            self.output("\u{fffd}".as_bytes());
        }
        self.waiting(Certainty::Known);
    }

    /// Takes the answers to the queries in the output so far. They are to be typed.
    pub fn take_answers(&mut self) -> Vec<u8> {
        self.screen.take_answers()
    }

    /// One of the two streams.
    pub fn stream(&mut self, view: View) -> &mut Stream {
        match view {
            View::Raw => &mut self.streams.raw,
            View::Text => self.streams.text.stream(),
        }
    }

    /// Lets both streams drop their oldest text. Call it once every pending [`Search`] is up to date.
    pub fn trim(&mut self) {
        self.stream(View::Raw).trim();
        self.stream(View::Text).trim();
    }

    /// What the screen shows.
    pub fn screen(&mut self) -> ScreenText {
        self.screen.text()
    }

    /// The screen as a PNG file, in colour.
    pub fn png(&mut self) -> Vec<u8> {
        self.screen.png()
    }

    /// The screen's size.
    pub fn size(&self) -> Size {
        self.screen.size()
    }

    /// Changes the screen's size. It is kept between 2x2 and 1000x500.
    pub fn resize(&mut self, size: Size) {
        self.screen.resize(size);
    }

    /// What a keyboard sends for `chord` in the terminal's present mode.
    pub fn encode(&self, chord: &Chord) -> Vec<u8> {
        chord.encode(self.screen.has_application_cursor_keys())
    }

    /// Copies the whole state. `Vt::from` brings it back, as often as needed.
    pub fn save(&mut self) -> SavedVt {
        SavedVt {
            streams: self.streams.clone(),
            screen: self.screen.save(),
        }
    }
}

impl From<&SavedVt> for Vt {
    fn from(saved: &SavedVt) -> Self {
        Self {
            streams: saved.streams.clone(),
            screen: Screen::from(&saved.screen),
        }
    }
}
