//! Covers secrets in all that a page shows, those learnt after it was recorded too.

use std::ops::Range;

use rigline_display::{Frame, Reader};
use rigline_report::{Journal, inert};

const COVER_COLOUR: u32 = 0x80_80_80;

#[derive(Clone, Copy)]
pub(super) struct Censor<'a>(pub &'a Journal);

impl Censor<'_> {
    /// `text` masked and inert. Its lines keep their numbers.
    pub fn text(self, text: &str) -> String {
        let masked = cover(text, 0..text.len(), &self.secrets_in(text));
        inert(&masked.replace("\r\n", "\n")).into_owned()
    }

    pub fn secrets_in(self, text: &str) -> Vec<Range<usize>> {
        let start = text.len() - text.trim_start().len();
        let found = self.0.secrets_in(text.trim()).into_iter();
        found.map(|at| start + at.start..start + at.end).collect()
    }

    pub fn finds_secret(self, text: &str) -> bool {
        !self.secrets_in(text).is_empty()
    }

    /// Paints over each secret that is written in a console font. `None` if one may be left.
    pub fn frame(self, mut frame: Frame) -> Option<Frame> {
        if !self.0.has_secrets() {
            return Some(frame);
        }
        let reading = Reader::glyphs(&frame).ok()?;
        let secrets = self.secrets_in(reading.text());
        for rect in secrets.iter().flat_map(|span| reading.rects_of(span)) {
            let rect = rect.intersection(frame.bounds())?;
            for y in rect.y..rect.y + rect.height {
                frame.row_mut(y)[rect.x..][..rect.width].fill(COVER_COLOUR);
            }
        }
        Some(frame)
    }
}

/// One part of `text`, with `***` where each of `secrets` starts and only line ends left of it.
pub(super) fn cover(text: &str, part: Range<usize>, secrets: &[Range<usize>]) -> String {
    let (mut shown, mut from) = (String::new(), part.start);
    let touching = secrets
        .iter()
        .filter(|at| at.start < part.end && part.start < at.end);
    for secret in touching {
        let (start, end) = (secret.start.max(part.start), secret.end.min(part.end));
        shown += &text[from..start];
        shown += if start == secret.start { "***" } else { "" };
        shown.extend(text[start..end].matches('\n'));
        from = end;
    }
    shown + &text[from..part.end]
}
