//! Browser key codes, as `BUFFER` takes them.

use rigline_terminal::Chord;

/// The keys that a code stands for. Its fraction is 0.5 for Shift, 0.25 for Ctrl, or their sum.
pub(crate) fn chord(code: f64) -> Option<Chord> {
    let modifiers = match code.fract() {
        0.0 => "",
        0.25 => "ctrl-",
        0.5 => "shift-",
        0.75 => "ctrl-shift-",
        _ => return None,
    };
    let key = name(u8::try_from(code as u64).ok()?)?;
    format!("{modifiers}{key}").parse().ok()
}

fn name(code: u8) -> Option<String> {
    let among = |first: u8, names: &str| {
        names
            .split(' ')
            .nth((code - first).into())
            .map(String::from)
    };
    match code {
        8..=9 => among(8, "backspace tab"),
        13 => Some("enter".into()),
        16..=20 => among(16, "shift ctrl alt pause caps_lock"),
        27 => Some("esc".into()),
        32..=40 => among(32, "space pgup pgdn end home left up right down"),
        44..=46 => among(44, "print insert del"),
        48..=57 | 59 | 61 | 65..=90 => Some(char::from(code).into()),
        91..=93 => among(91, "win win menu"),
        96..=111 => among(96, "0 1 2 3 4 5 6 7 8 9 * + , - . /"),
        112..=123 => Some(format!("f{}", code - 111)),
        144..=145 => among(144, "num_lock scroll_lock"),
        173 => Some("-".into()),
        186..=192 => among(186, "; = , - . / `"),
        219..=222 => among(219, "[ \\ ] '"),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn codes_name_keys_and_fractions_add_modifiers() {
        #[rustfmt::skip]
        let cases = [
            (65.0, "a"), (65.5, "shift-a"), (67.25, "ctrl-c"), (37.75, "ctrl-shift-left"),
            (40.0, "down"), (13.0, "enter"), (109.0, "-"), (123.0, "f12"), (222.0, "'"),
        ];
        for (code, keys) in cases {
            assert_eq!(chord(code), Some(keys.parse().unwrap()), "{code}");
        }
        assert_eq!([0.0, 65.1, 321.0].map(chord), [None, None, None]);
    }
}
