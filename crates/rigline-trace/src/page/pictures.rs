//! A page's pictures, each stored once.

use base64::prelude::{BASE64_STANDARD, Engine};
use indexmap::IndexSet;
use serde::Serialize;

use super::masking::Censor;
use crate::film::Still;

/// The most bytes of pictures and the most frames, beyond those next to the failure.
const MOST_BYTES: usize = 24 << 20;
const MOST_FRAMES: usize = 500;

#[derive(Default, Serialize)]
pub(super) struct Pictures {
    /// PNG files in base 64.
    pictures: IndexSet<String>,
    #[serde(skip)]
    bytes: usize,
    #[serde(skip)]
    frames: usize,
}

impl Pictures {
    /// The picture's index, unless there is no room for it.
    pub fn png(&mut self, png: &[u8], is_needed: bool) -> Option<usize> {
        let encoded = BASE64_STANDARD.encode(png);
        self.pictures.get_index_of(&encoded).or_else(|| {
            (is_needed || self.bytes < MOST_BYTES).then(|| {
                self.bytes += encoded.len();
                self.pictures.insert_full(encoded).0
            })
        })
    }

    pub fn still(&mut self, still: &Still, censor: Censor, is_needed: bool) -> Option<usize> {
        if !is_needed && (self.frames >= MOST_FRAMES || self.bytes >= MOST_BYTES) {
            return None;
        }
        self.frames += 1;
        self.png(&censor.frame(still.frame()?)?.to_png(), is_needed)
    }
}
