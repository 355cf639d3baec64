//! Text that is read from front to back, in bounded memory.

/// How many bytes of unread text a [`Stream`] always keeps.
pub const RETAINED: usize = 8 << 20;
/// How much text that was read is kept for reports.
const HISTORY: usize = 64 << 10;
/// The size at which a stream trims itself, whether or not a search has kept up.
const CEILING: usize = 8 * RETAINED;

/// The latest part of a view, and how far it has been read.
///
/// A place in it is a count of bytes from the very start, so trimming does not move it.
#[derive(Clone, Default)]
pub struct Stream {
    kept: String,
    kept_from: u64,
    read_to: u64,
}

impl Stream {
    /// What has not been read, as far as it is kept.
    pub fn unread(&self) -> &str {
        self.since(self.read_to)
    }

    /// How many unread bytes were dropped from before [`Stream::unread`].
    pub fn dropped(&self) -> u64 {
        self.kept_from.saturating_sub(self.read_to)
    }

    /// Reads up to the place `end`.
    pub fn take_to(&mut self, end: u64) -> &str {
        let start = self.index(self.read_to);
        self.read_to = end.clamp(self.read_to, self.end());
        &self.kept[start..self.index(self.read_to)]
    }

    /// Reads everything.
    pub fn take_all(&mut self) -> &str {
        self.take_to(self.end())
    }

    /// The last `count` lines, read or not, from at most the last 64 KiB.
    pub fn last_lines(&self, count: usize) -> &str {
        let recent = self
            .kept
            .ceil_char_boundary(self.kept.len().saturating_sub(HISTORY));
        let recent = self.kept[recent..].trim_end_matches('\n');
        let start = recent.rmatch_indices('\n').nth(count.saturating_sub(1));
        if count == 0 {
            ""
        } else {
            &recent[start.map_or(0, |(at, _)| at + 1)..]
        }
    }

    /// All that is kept, read or not.
    pub fn history(&self) -> &str {
        &self.kept
    }

    /// The place after the last byte.
    pub fn end(&self) -> u64 {
        self.kept_from + self.kept.len() as u64
    }

    pub(crate) fn read_to(&self) -> u64 {
        self.read_to
    }

    pub(crate) fn kept_from(&self) -> u64 {
        self.kept_from
    }

    /// What is kept from `place` on, starting with a whole character.
    pub(crate) fn since(&self, place: u64) -> &str {
        &self.kept[self.index(place)..]
    }

    pub(crate) fn push(&mut self, text: &str) {
        if self.kept.len() > CEILING {
            self.trim();
        }
        self.kept.push_str(text);
    }

    pub(crate) fn trim(&mut self) {
        let read = self.index(self.read_to).saturating_sub(HISTORY);
        let cut = read.max(self.kept.len().saturating_sub(RETAINED));
        // Moving the rest must be paid for by what is cut, or a flood would take quadratic time.
        if cut > self.kept.len() / 3 {
            let cut = self.kept.floor_char_boundary(cut);
            self.kept.drain(..cut);
            self.kept_from += cut as u64;
        }
    }

    fn index(&self, place: u64) -> usize {
        self.kept
            .floor_char_boundary(place.saturating_sub(self.kept_from) as usize)
    }
}
