//! Finds secrets in text and covers them.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::{Bound, Range};

const COVER: &str = "***";

const SHORTEST_SECRET: usize = 2;
const SWITCHES: [&str; 6] = ["true", "false", "yes", "no", "on", "off"];

/// A piece of a secret shorter than this says little, and would match ordinary text.
const SHORTEST_PIECE: usize = 4;

/// How far from the edge of an excerpt a cut secret is looked for.
const LONGEST_PIECE: usize = 1024;

/// Every spelling of every secret. The set is sorted, so a search takes logarithmic time in the
/// number of secrets.
pub(crate) struct Secrets {
    /// Each with the length of its lead, which is no secret and stays visible.
    spellings: BTreeMap<Vec<u8>, usize>,
    starts_one: [bool; 256],
}

impl Default for Secrets {
    fn default() -> Self {
        Self {
            spellings: BTreeMap::new(),
            starts_one: [false; 256],
        }
    }
}

impl Secrets {
    pub(crate) fn add(&mut self, secret: &str) {
        // A switch such as SKIP_AUTH=1 hides nothing, and covering it would garble every report.
        let word = secret.trim();
        if word.len() < SHORTEST_SECRET || SWITCHES.iter().any(|it| it.eq_ignore_ascii_case(word)) {
            return;
        }
        // Output is often trimmed, and reports show a long value line by line.
        let lines = secret.lines().map(str::trim);
        let pieces = lines.filter(|line| line.len() >= SHORTEST_PIECE);
        for plain in pieces.chain([word]) {
            self.insert(plain, 0);
            for quoted in [format!("{plain:?}"), crate::Json::from(plain).to_string()] {
                self.insert(&quoted[1..quoted.len() - 1], 0);
            }
        }
    }

    pub(crate) fn add_after(&mut self, lead: &str, secret: &str) {
        if !secret.is_empty() {
            self.insert(&[lead, secret].concat(), lead.len());
        }
    }

    pub(crate) fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        cover(text, self.find(text))
    }

    /// Also covers a secret that the start or the end of `text` cuts through.
    pub(crate) fn mask_excerpt<'a>(&self, text: &'a str) -> Cow<'a, str> {
        cover(text, self.find_in_excerpt(text))
    }

    /// What [`Secrets::mask_excerpt`] covers, in order and with no overlaps.
    pub(crate) fn find_in_excerpt(&self, text: &str) -> Vec<Range<usize>> {
        let mut found = self.find(text);
        let bytes = text.as_bytes();
        for (secret, _) in self.spellings.iter().filter(|(_, lead)| **lead == 0) {
            let longest = secret.len().min(bytes.len()).min(LONGEST_PIECE);
            let lengths = || (SHORTEST_PIECE..=longest).rev();
            let head = lengths().find(|&n| secret.ends_with(&bytes[..n]));
            let tail = lengths().find(|&n| bytes.ends_with(&secret[..n]));
            found.extend(head.map(|n| 0..n));
            found.extend(tail.map(|n| bytes.len() - n..bytes.len()));
        }
        merge(found)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.spellings.is_empty()
    }

    /// The masked text before and after an offset. A secret that spans the offset goes after it.
    pub(crate) fn mask_and_split(&self, text: &str, offset: usize) -> (String, String) {
        let found = merge(self.find(text));
        let spanning = found.iter().find(|range| range.contains(&offset));
        let at = spanning.map_or(offset, |range| range.start);
        // Searching each half again would miss a secret whose lead is in the other.
        let (early, late): (Vec<_>, Vec<_>) = found.into_iter().partition(|it| it.start < at);
        let late = late.iter().map(|it| it.start - at..it.end - at).collect();
        (
            cover(&text[..at], early).into(),
            cover(&text[at..], late).into(),
        )
    }

    fn insert(&mut self, spelling: &str, lead: usize) {
        self.starts_one[usize::from(spelling.as_bytes()[0])] = true;
        let known = self.spellings.entry(spelling.into()).or_insert(lead);
        *known = lead.min(*known);
    }

    fn find(&self, text: &str) -> Vec<Range<usize>> {
        if self.spellings.is_empty() {
            return Vec::new();
        }
        let mut found: Vec<_> = self.occurrences(text.as_bytes()).collect();
        // A screen wraps a secret at its right edge, so look again with the lines joined.
        if text.contains('\n') {
            let kept = text.bytes().enumerate();
            let (offsets, joined): (Vec<_>, Vec<_>) =
                kept.filter(|(_, byte)| !b"\r\n".contains(byte)).unzip();
            let wrapped = self.occurrences(&joined);
            found.extend(wrapped.map(|range| offsets[range.start]..offsets[range.end - 1] + 1));
        }
        found
    }

    fn occurrences(&self, text: &[u8]) -> impl Iterator<Item = Range<usize>> {
        (0..text.len())
            .filter(|&start| self.starts_one[usize::from(text[start])])
            .filter_map(|start| {
                let secret = self.longest_at_start(&text[start..])?;
                Some(start + secret.start..start + secret.end)
            })
    }

    /// The spelling that sorts just before `text` is either the answer, or shares with `text`
    /// all that a shorter answer could.
    fn longest_at_start(&self, mut text: &[u8]) -> Option<Range<usize>> {
        loop {
            let up_to_text = (Bound::Unbounded, Bound::Included(text));
            let (nearest, lead) = self.spellings.range::<[u8], _>(up_to_text).next_back()?;
            let shared = nearest.iter().zip(text).take_while(|(a, b)| a == b).count();
            if shared == nearest.len() {
                return Some(*lead..shared);
            }
            text = &text[..shared];
        }
    }
}

fn cover(text: &str, found: Vec<Range<usize>>) -> Cow<'_, str> {
    if found.is_empty() {
        return text.into();
    }
    let mut masked = String::new();
    let mut shown_from = 0;
    for range in merge(found) {
        masked += &text[shown_from..range.start];
        masked += COVER;
        shown_from = range.end;
    }
    (masked + &text[shown_from..]).into()
}

fn merge(mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, kept| {
        let touches = next.start <= kept.end;
        if touches {
            kept.end = kept.end.max(next.end);
        }
        touches
    });
    ranges
}
