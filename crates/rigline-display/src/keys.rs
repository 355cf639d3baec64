//! Chords and characters as the keys of a US keyboard.

use std::str::FromStr;

use rigline_vt::ChordError;

use crate::rfb;

const SHIFT: u8 = 0x2a;

/// The rows of character keys: the first key's XT scan code, then the characters without and with
/// Shift.
const ROWS: [(u8, &str, &str); 4] = [
    (0x02, "1234567890-=", "!@#$%^&*()_+"),
    (0x10, "qwertyuiop[]", "QWERTYUIOP{}"),
    (0x1e, "asdfghjkl;'`", "ASDFGHJKL:\"~"),
    (0x2b, "\\zxcvbnm,./", "|ZXCVBNM<>?"),
];

/// XT scan codes, by each key's first name. The high bit stands for the prefix 0xe0.
#[rustfmt::skip]
const NAMED: &[(&str, u8)] = &[
    ("ctrl", 0x1d), ("alt", 0x38), ("shift", SHIFT),
    ("win", 0xdb), ("menu", 0xdd),
    ("enter", 0x1c), ("esc", 0x01),
    ("space", 0x39), ("tab", 0x0f), ("backspace", 0x0e), ("minus", 0x0c),
    ("up", 0xc8), ("down", 0xd0), ("left", 0xcb), ("right", 0xcd),
    ("home", 0xc7), ("end", 0xcf), ("insert", 0xd2), ("del", 0xd3),
    ("pgup", 0xc9), ("pgdn", 0xd1),
    ("f1", 0x3b), ("f2", 0x3c), ("f3", 0x3d), ("f4", 0x3e), ("f5", 0x3f), ("f6", 0x40),
    ("f7", 0x41), ("f8", 0x42), ("f9", 0x43), ("f10", 0x44), ("f11", 0x57), ("f12", 0x58),
    ("print", 0xb7), ("pause", 0xc6),
    ("caps_lock", 0x3a), ("num_lock", 0x45), ("scroll_lock", 0x46),
];

/// Keys that are held together: names joined by `-`, in any case. Parse one to check it early.
///
/// A name is a named key or a printable ASCII character, so `ctrl-]` and `alt--` are chords. A sign
/// that needs Shift brings it along; a capital letter does not.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Chord(Vec<u8>);

/// Why keys cannot be pressed.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum KeyError {
    /// The chord is malformed, or names a key that the keyboard lacks.
    #[error(transparent)]
    Chord(#[from] ChordError),
    /// The text has this character in it.
    #[error("cannot type character '{}' (US layout only)", .0.escape_debug())]
    Untypeable(char),
}

/// Checks that a text has only printable ASCII, `\n` and `\t`.
pub fn check_typeable(text: &str) -> Result<(), KeyError> {
    text.chars()
        .try_for_each(|character| Chord::typing(character).map(drop))
}

impl Chord {
    pub(crate) fn typing(character: char) -> Result<Self, KeyError> {
        let in_row = |&(first, plain, shifted): &(u8, &str, &str)| {
            let plain = plain.find(character).map(|index| vec![first + index as u8]);
            plain.or_else(|| {
                shifted
                    .find(character)
                    .map(|index| vec![SHIFT, first + index as u8])
            })
        };
        match character {
            ' ' => "space".parse(),
            '\n' => "enter".parse(),
            '\t' => "tab".parse(),
            _ => ROWS
                .iter()
                .find_map(in_row)
                .map(Self)
                .ok_or(KeyError::Untypeable(character)),
        }
    }

    /// Presses and releases together.
    pub(crate) fn transitions(&self) -> usize {
        2 * self.0.len()
    }

    /// The keys going down in order, and up in reverse.
    pub(crate) fn messages(&self) -> Vec<u8> {
        let presses = self.0.iter().flat_map(|&code| rfb::key(code, true));
        presses
            .chain(self.0.iter().rev().flat_map(|&code| rfb::key(code, false)))
            .collect()
    }
}

impl FromStr for Chord {
    type Err = KeyError;

    fn from_str(text: &str) -> Result<Self, KeyError> {
        let mut codes = Vec::new();
        for name in rigline_vt::Chord::split(text)? {
            let named = NAMED.iter().find(|&&(known, _)| known == name);
            let typed = || Self::typing(name.to_ascii_lowercase().parse().ok()?).ok();
            let keys = named.map(|&(_, code)| Self(vec![code])).or_else(typed);
            for code in keys.ok_or_else(|| ChordError::UnknownKey(name.into()))?.0 {
                if !codes.contains(&code) {
                    codes.push(code);
                }
            }
        }
        Ok(Self(codes))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn chords_name_their_keys() {
        let cases: [(&str, &[u8]); 6] = [
            ("Ctrl-Alt-DEL", &[0x1d, 0x38, 0xd3]),
            ("ctrl-C", &[0x1d, 0x2e]),
            ("-", &[0x0c]),
            ("alt---f1", &[0x38, 0x0c, 0x3b]),
            ("ctrl-+", &[0x1d, SHIFT, 0x0d]),
            ("shift-?", &[SHIFT, 0x35]),
        ];
        for (chord, codes) in cases {
            assert_eq!(chord.parse(), Ok(Chord(codes.into())), "{chord}");
        }
    }

    #[test]
    fn every_key_that_a_terminal_knows_is_on_the_keyboard() {
        for name in rigline_vt::Chord::names() {
            assert!(name.parse::<Chord>().is_ok(), "{name}");
        }
    }

    #[test]
    fn what_cannot_be_pressed_is_named() {
        let error = |chord: &str| chord.parse::<Chord>().unwrap_err().to_string();
        assert_eq!([error(""), error("ctrl-")], ["empty key chord"; 2]);
        assert_eq!(error("ctrl-é"), "unknown key `é` in chord");
        assert_eq!(
            check_typeable("café").unwrap_err().to_string(),
            "cannot type character 'é' (US layout only)"
        );
    }

    proptest! {
        #[test]
        fn each_character_has_keys_of_its_own(one in "[ -~\n\t]", other in "[ -~\n\t]") {
            let keys = |text: &str| Chord::typing(text.parse().unwrap()).unwrap();
            prop_assert_eq!(keys(&one) == keys(&other), one == other);
        }
    }
}
