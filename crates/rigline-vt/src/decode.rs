//! Decodes UTF-8 that arrives in pieces.

use std::borrow::Cow;

#[derive(Clone, Default)]
pub(crate) struct Decoder {
    /// The start of a character whose end has not come.
    unfinished: Vec<u8>,
}

impl Decoder {
    /// The whole characters so far. Invalid bytes become U+FFFD.
    pub fn decode<'a>(&mut self, bytes: &'a [u8]) -> Cow<'a, str> {
        if self.is_mid_character() {
            let mut joined = std::mem::take(&mut self.unfinished);
            joined.extend_from_slice(bytes);
            return Cow::Owned(self.decode(&joined).into_owned());
        }
        let is_unfinished = |&start: &usize| {
            str::from_utf8(&bytes[start..])
                .is_err_and(|error| error.valid_up_to() == 0 && error.error_len().is_none())
        };
        let cut = (bytes.len().saturating_sub(3)..bytes.len()).find(is_unfinished);
        let (whole, rest) = bytes.split_at(cut.unwrap_or(bytes.len()));
        self.unfinished.extend_from_slice(rest);
        // The strict check is several times faster on valid text than the lossy one.
        str::from_utf8(whole).map_or_else(|_| String::from_utf8_lossy(whole), Cow::Borrowed)
    }

    pub fn is_mid_character(&self) -> bool {
        !self.unfinished.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn cuts_do_not_change_the_text(
            bytes in prop::collection::vec(
                prop::sample::select(&b"a\xe2\x82\xac\xc3\xa9\xf0\x9f\x98\xff"[..]), 0..24),
            size in 1..5usize,
        ) {
            let bytes = [&bytes[..], b"."].concat();
            let mut decoder = Decoder::default();
            let text: String = bytes.chunks(size).map(|piece| decoder.decode(piece)).collect();
            prop_assert_eq!(text, String::from_utf8_lossy(&bytes));
        }
    }
}
