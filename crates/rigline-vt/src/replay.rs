//! Shows again what recorded output showed.

use rigline_pty::Size;

use crate::StyledText;
use crate::decode::Decoder;
use crate::screen::Screen;
use crate::tokens::Tokenizer;

/// A terminal that has only a screen.
pub struct Replay {
    decoder: Decoder,
    tokenizer: Tokenizer,
    screen: Screen,
}

impl Replay {
    /// A blank terminal.
    pub fn new(size: Size) -> Self {
        Self {
            decoder: Decoder::default(),
            tokenizer: Tokenizer::default(),
            screen: Screen::new(size),
        }
    }

    /// Takes output, cut anywhere, that a terminal of this size was given.
    pub fn output(&mut self, size: Size, bytes: &[u8]) {
        if size != self.screen.size() {
            self.screen.resize(size);
        }
        let characters = self.decoder.decode(bytes);
        (self.tokenizer).split(&characters, |token| self.screen.take(token));
        self.screen.take_answers();
    }

    /// What the screen shows.
    pub fn screen(&mut self) -> StyledText {
        self.screen.styled()
    }
}
