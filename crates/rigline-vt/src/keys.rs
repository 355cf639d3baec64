//! Key chords such as `ctrl-c`, and the bytes that an xterm sends for them.

use std::str::FromStr;

const SHIFT: u8 = 1;
const ALT: u8 = 2;
const CTRL: u8 = 4;
const META: u8 = 8;

/// The keys of a US keyboard that Shift turns into another sign, and those signs.
const UNSHIFTED: &str = "`1234567890-=[]\\;',./";
const SHIFTED: &str = "~!@#$%^&*()_+{}|:\"<>?";

/// Keys that are held together: names joined by `-`, in any case.
///
/// A name is a modifier, a named key or any one character, so `ctrl-]` and `alt--` are chords.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Chord {
    modifiers: u8,
    keys: Vec<Key>,
}

/// Why a text is not a [`Chord`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ChordError {
    /// There is no name, or none after a `-`.
    #[error("empty key chord")]
    Empty,
    /// This name is not among [`Chord::names`].
    #[error("unknown key `{0}` in chord")]
    UnknownKey(String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Key {
    Modifier(u8),
    Character(char),
    /// `ESC [` or, in application mode, `ESC O`, and a letter.
    Cursor(char),
    /// `ESC O` and a letter.
    Function(char),
    /// `ESC [`, a number and `~`.
    Numbered(u8),
    /// A terminal sends nothing for it.
    Silent,
}

#[rustfmt::skip]
const NAMED: &[(&[&str], Key)] = {
    use Key::*;
    &[
        (&["ctrl", "control"], Modifier(CTRL)), (&["alt"], Modifier(ALT)),
        (&["shift"], Modifier(SHIFT)), (&["win", "super", "meta"], Modifier(META)),
        (&["enter", "return"], Character('\r')), (&["esc", "escape"], Character('\x1b')),
        (&["space"], Character(' ')), (&["tab"], Character('\t')),
        (&["backspace"], Character('\x7f')), (&["minus"], Character('-')),
        (&["up"], Cursor('A')), (&["down"], Cursor('B')), (&["right"], Cursor('C')),
        (&["left"], Cursor('D')), (&["home"], Cursor('H')), (&["end"], Cursor('F')),
        (&["insert"], Numbered(2)), (&["del", "delete"], Numbered(3)),
        (&["pgup", "pageup"], Numbered(5)), (&["pgdn", "pagedown"], Numbered(6)),
        (&["f1"], Function('P')), (&["f2"], Function('Q')), (&["f3"], Function('R')),
        (&["f4"], Function('S')), (&["f5"], Numbered(15)), (&["f6"], Numbered(17)),
        (&["f7"], Numbered(18)), (&["f8"], Numbered(19)), (&["f9"], Numbered(20)),
        (&["f10"], Numbered(21)), (&["f11"], Numbered(23)), (&["f12"], Numbered(24)),
        (&["menu"], Numbered(29)),
        (&["print"], Silent), (&["pause"], Silent),
        (&["caps_lock"], Silent), (&["num_lock"], Silent), (&["scroll_lock"], Silent),
    ]
};

impl Chord {
    /// Every name that is longer than one character, for suggestions.
    pub fn names() -> impl Iterator<Item = &'static str> {
        NAMED.iter().flat_map(|(names, _)| names.iter().copied())
    }

    /// The names in a chord, in order. Of a key's several names the first is given, and a single
    /// character stands for itself.
    pub fn split(text: &str) -> Result<Vec<&str>, ChordError> {
        Ok(parse(text)?.into_iter().map(|(name, _)| name).collect())
    }

    pub(crate) fn encode(&self, application_cursor_keys: bool) -> Vec<u8> {
        let modifiers = self.modifiers;
        let code = modifiers + 1;
        let encode = |key: &Key| match *key {
            Key::Modifier(_) | Key::Silent => String::new(),
            Key::Character('\t') if modifiers & SHIFT != 0 => "\x1b[Z".into(),
            Key::Character(character) => {
                let prefix = if modifiers & (ALT | META) == 0 {
                    ""
                } else {
                    "\x1b"
                };
                format!("{prefix}{}", modified(character, modifiers))
            }
            Key::Cursor(last) | Key::Function(last) if modifiers != 0 => {
                format!("\x1b[1;{code}{last}")
            }
            Key::Cursor(last) if !application_cursor_keys => format!("\x1b[{last}"),
            Key::Cursor(last) | Key::Function(last) => format!("\x1bO{last}"),
            Key::Numbered(number) if modifiers != 0 => format!("\x1b[{number};{code}~"),
            Key::Numbered(number) => format!("\x1b[{number}~"),
        };
        self.keys
            .iter()
            .map(encode)
            .collect::<String>()
            .into_bytes()
    }
}

impl FromStr for Chord {
    type Err = ChordError;

    fn from_str(text: &str) -> Result<Self, ChordError> {
        let mut chord = Self {
            modifiers: 0,
            keys: Vec::new(),
        };
        for (_, key) in parse(text)? {
            match key {
                Key::Modifier(modifier) => chord.modifiers |= modifier,
                key => chord.keys.push(key),
            }
        }
        Ok(chord)
    }
}

fn parse(mut rest: &str) -> Result<Vec<(&str, Key)>, ChordError> {
    let mut keys = Vec::new();
    loop {
        // The first character belongs to the name even if it is the joining sign.
        let first = rest.chars().next().ok_or(ChordError::Empty)?.len_utf8();
        let end = rest[first..].find('-').map_or(rest.len(), |at| first + at);
        keys.push(key_named(&rest[..end])?);
        if end == rest.len() {
            return Ok(keys);
        }
        rest = &rest[end + 1..];
    }
}

fn key_named(name: &str) -> Result<(&str, Key), ChordError> {
    if let Ok(character) = name.parse::<char>() {
        return Ok((name, Key::Character(character.to_ascii_lowercase())));
    }
    let is_named = |names: &[&str]| names.iter().any(|known| known.eq_ignore_ascii_case(name));
    let found = NAMED.iter().find(|(names, _)| is_named(names));
    found
        .map(|&(names, key)| (names[0], key))
        .ok_or_else(|| ChordError::UnknownKey(name.into()))
}

fn modified(mut character: char, modifiers: u8) -> char {
    if modifiers & SHIFT != 0 {
        let sign = UNSHIFTED
            .find(character)
            .and_then(|at| SHIFTED.chars().nth(at));
        character = sign.unwrap_or(character.to_ascii_uppercase());
    }
    match character {
        _ if modifiers & CTRL == 0 => character,
        ' ' | '2' => '\0',
        '3'..='7' => char::from(character as u8 - b'3' + 0x1b),
        '8' | '?' => '\x7f',
        '/' | '-' => '\x1f',
        '\x7f' => '\x08',
        '@'..='~' => char::from(character as u8 & 0x1f),
        _ => character,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn sent(chord: &str, application: bool) -> String {
        String::from_utf8(chord.parse::<Chord>().unwrap().encode(application)).unwrap()
    }

    #[test]
    fn chords_send_what_an_xterm_does() {
        #[rustfmt::skip]
        let cases = [
            ("Ctrl-C", "\x03"), ("ENTER", "\r"), ("shift-a", "A"), ("shift-1", "!"),
            ("alt-.", "\x1b."), ("-", "-"), ("alt--", "\x1b-"), ("ctrl-]", "\x1d"),
            ("ctrl-\\", "\x1c"), ("ctrl-space", "\0"), ("shift-tab", "\x1b[Z"), ("up", "\x1b[A"),
            ("ctrl-left", "\x1b[1;5D"), ("f1", "\x1bOP"), ("f12", "\x1b[24~"),
            ("ctrl-alt-del", "\x1b[3;7~"), ("caps_lock", ""), ("é", "é"),
        ];
        for (chord, bytes) in cases {
            assert_eq!(sent(chord, false), bytes, "{chord}");
        }
        assert_eq!(sent("up", true), "\x1bOA");
    }

    #[test]
    fn a_bad_chord_is_named() {
        assert_eq!("".parse::<Chord>(), Err(ChordError::Empty));
        assert_eq!("ctrl-".parse::<Chord>(), Err(ChordError::Empty));
        assert_eq!(
            "ctrl-entr".parse::<Chord>(),
            Err(ChordError::UnknownKey("entr".into()))
        );
    }

    proptest! {
        #[test]
        fn alt_puts_an_escape_before_any_character(key in "[^\t]") {
            prop_assert_eq!(sent(&format!("alt-{key}"), false), format!("\x1b{}", sent(&key, false)));
        }
    }
}
