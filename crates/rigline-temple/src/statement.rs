//! A command's words, as HolyC.

use std::ffi::OsString;

use crate::order;

/// The agent's buffer holds this and a terminator.
const LONGEST: usize = 65_535;

/// Why words cannot be run as HolyC.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Unfit {
    /// It does not fit in the agent's buffer.
    #[error("it has {0} bytes, and the agent takes {LONGEST}")]
    TooLong(usize),
    /// It has a byte that would end it, or that the agent would take for an order.
    #[error("it has the control character {0:#04x}; in a string, write it as \\x{0:02x}")]
    Control(u8),
}

/// Joins `words` with spaces, and ends them with `;` unless they end in that or `}`.
pub fn statement(words: &[OsString]) -> Result<Vec<u8>, Unfit> {
    let mut text = words.join(" ".as_ref()).into_encoded_bytes();
    if !matches!(text.trim_ascii_end().last(), Some(b';' | b'}')) {
        text.push(b';');
    }
    match text.iter().find(|byte| **byte <= order::POWER_OFF) {
        Some(byte) => Err(Unfit::Control(*byte)),
        None if text.len() > LONGEST => Err(Unfit::TooLong(text.len())),
        None => Ok(text),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(words: &[&str]) -> Result<String, Unfit> {
        let words = Vec::from_iter(words.iter().map(OsString::from));
        statement(&words).map(|text| String::from_utf8(text).unwrap())
    }

    #[test]
    fn a_statement_is_ended_once() {
        assert_eq!(of(&["I64", "x=1"]).unwrap(), "I64 x=1;");
        assert_eq!(of(&["Dir;\n"]).unwrap(), "Dir;\n");
        assert_eq!(of(&["U0 F()", "{}"]).unwrap(), "U0 F() {}");
    }

    #[test]
    fn text_is_never_taken_for_an_order_or_cut_short() {
        assert_eq!(of(&["\"\u{4}\""]), Err(Unfit::Control(order::REBOOT)));
        assert_eq!(of(&["a\0b"]), Err(Unfit::Control(0)));
        assert_eq!(of(&[&"x".repeat(LONGEST - 1)]).unwrap().len(), LONGEST);
        assert_eq!(of(&[&"x".repeat(LONGEST)]), Err(Unfit::TooLong(65_536)));
    }
}
