//! A bitmap font, looked up by picture.

use std::sync::LazyLock;

use foldhash::HashMap;

use super::bitmap::{Bitmap, full_row};

/// Unifont's alphabets, punctuation, arrows and boxes. Its other glyphs are indexed on demand.
const COMMON: [std::ops::RangeInclusive<char>; 3] = [
    ' '..='\u{2af}',
    '\u{370}'..='\u{52f}',
    '\u{2010}'..='\u{25ff}',
];

const BOXES: std::ops::Range<char> = '\u{2500}'..'\u{25a0}';

static RARE_NARROW: LazyLock<HashMap<[u8; 16], char>> = LazyLock::new(|| {
    rare(|glyph| match glyph {
        unifont::Glyph::Halfwidth(rows) => Some(rows.map(u8::reverse_bits)),
        unifont::Glyph::Fullwidth(_) => None,
    })
});

static WIDE: LazyLock<HashMap<[u16; 16], char>> = LazyLock::new(|| {
    rare(|glyph| match glyph {
        unifont::Glyph::Halfwidth(_) => None,
        unifont::Glyph::Fullwidth(rows) => Some(rows.map(u16::reverse_bits)),
    })
});

/// A monospaced bitmap font, with cells of at most 16 by 32 pixels.
#[derive(Debug, Clone)]
pub struct Font {
    pub(super) width: usize,
    pub(super) height: usize,
    /// In the order of the characters.
    pub(super) glyphs: Vec<(char, Bitmap)>,
    /// Of characters that look alike, the one in ASCII, else the piece of a box, else the first.
    characters: HashMap<Bitmap, char>,
    /// The glyphs that fill two cells.
    pub(super) wide: HashMap<Bitmap, char>,
    pub(super) is_unifont: bool,
}

impl Font {
    pub(super) fn new(width: usize, height: usize, mut glyphs: Vec<(char, Bitmap)>) -> Self {
        glyphs.retain(|(character, glyph)| !character.is_control() && !glyph.is_blank());
        // A block is as much background as ink: its two colours can be swapped.
        for (character, _) in &mut glyphs {
            if matches!(*character, '\u{2580}'..='\u{2590}' | '\u{2594}'..='\u{259f}') {
                *character = BLOCK;
            }
        }
        glyphs.sort_by_key(|&(character, _)| character);
        let mut characters = HashMap::default();
        for &(character, glyph) in &glyphs {
            let known: &mut char = characters.entry(glyph).or_insert(character);
            if !known.is_ascii() && !BOXES.contains(known) && BOXES.contains(&character) {
                *known = character;
            }
        }
        Self {
            width,
            height,
            glyphs,
            characters,
            wide: HashMap::default(),
            is_unifont: false,
        }
    }

    pub(super) fn unifont() -> Self {
        let narrow = |character| match unifont::get_glyph(character)? {
            unifont::Glyph::Halfwidth(rows) => Some((character, Bitmap::from_bytes(rows, 8))),
            unifont::Glyph::Fullwidth(_) => None,
        };
        let glyphs = COMMON.into_iter().flatten().filter_map(narrow).collect();
        Self {
            is_unifont: true,
            ..Self::new(8, 16, glyphs)
        }
    }

    /// The character that looks exactly so.
    pub(super) fn character(&self, cell: &Bitmap) -> Option<char> {
        self.characters
            .get(cell)
            .map(|&character| if character == BLOCK { ' ' } else { character })
    }

    /// The same among the glyphs that are seldom seen, for a cell of this width or twice it.
    pub(super) fn rare_character(&self, cell: &Bitmap, width: usize) -> Option<char> {
        let rows: &[u16; 16] = cell.0.first_chunk()?;
        match (self.is_unifont, width == self.width) {
            (true, true) => RARE_NARROW.get(&rows.map(|row| row as u8)),
            (true, false) => WIDE.get(rows),
            (false, true) => None,
            (false, false) => self.wide.get(cell),
        }
        .copied()
    }

    /// The character that looks so with an underline cursor on it, which fills or inverts rows.
    pub(super) fn character_under_cursor(&self, cell: &Bitmap) -> Option<char> {
        let (full, top) = (full_row(self.width), self.height * 3 / 4);
        let blank = (' ', Bitmap::default());
        let fits = |(_, glyph): &&(char, Bitmap)| {
            let mut low_rows = (top..self.height).map(|y| (cell.0[y], glyph.0[y]));
            cell.0[..top] == glyph.0[..top]
                && low_rows.all(|(seen, row)| [row, full, row ^ full].contains(&seen))
        };
        let ascii = self
            .glyphs
            .iter()
            .take_while(|(character, _)| character.is_ascii());
        let least_hidden = ascii
            .chain([&blank])
            .filter(fits)
            .min_by_key(|(_, glyph)| glyph.count());
        least_hidden.map(|&(character, _)| character)
    }

    /// The character of `alphabet` that looks like `character`.
    pub(super) fn twin(&self, character: char, alphabet: &std::ops::Range<char>) -> Option<char> {
        let from = |first: char| {
            self.glyphs[self.glyphs.partition_point(|&(other, _)| other < first)..].iter()
        };
        let (_, glyph) = from(character)
            .next()
            .filter(|(found, _)| *found == character)?;
        let mut letters = from(alphabet.start).take_while(|(letter, _)| alphabet.contains(letter));
        letters
            .find(|(_, other)| other == glyph)
            .map(|&(twin, _)| twin)
    }
}

/// Stands for every block element, so that they keep their rank among look-alikes.
const BLOCK: char = '\u{2588}';

impl PartialEq for Font {
    fn eq(&self, other: &Self) -> bool {
        (self.width, self.height, &self.glyphs) == (other.width, other.height, &other.glyphs)
    }
}

/// Indexes those of Unifont's glyphs that have a key.
fn rare<Key: Eq + std::hash::Hash>(
    key: impl Fn(&unifont::Glyph) -> Option<Key>,
) -> HashMap<Key, char> {
    let glyphs = unifont::enumerate_glyphs().filter(|(character, _)| !character.is_control());
    index(glyphs.filter_map(|(character, glyph)| Some((character, key(glyph)?))))
}

/// Of look-alikes, a letter is preferred to a radical or a symbol.
pub(super) fn index<Key: Eq + std::hash::Hash>(
    glyphs: impl Iterator<Item = (char, Key)>,
) -> HashMap<Key, char> {
    let mut characters = HashMap::default();
    for (character, key) in glyphs {
        let known: &mut char = characters.entry(key).or_insert(character);
        if *known != character && !known.is_alphabetic() && character.is_alphabetic() {
            *known = character;
        }
    }
    characters
}
