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
        None => Ok(unclosed(&text).map_or(text, compile_error)),
    }
}

/// What is open at the end. The compiler would stop there in silence, having skipped the rest.
fn unclosed(text: &[u8]) -> Option<&'static str> {
    let (mut braces, mut comments, mut closer, mut rest) = (0, 0, None, text);
    while !rest.is_empty() {
        let mut length = 1;
        match (closer, rest) {
            (Some(b'"' | b'\''), [b'\\', _, ..]) => length = 2,
            (Some(end), [byte, ..]) => closer = closer.filter(|_| *byte != end),
            (_, [b'/', b'*', ..]) => (comments, length) = (comments + 1, 2),
            (_, [b'*', b'/', ..]) if comments > 0 => (comments, length) = (comments - 1, 2),
            _ if comments > 0 => {}
            (_, [b'/', b'/', ..]) => closer = Some(b'\n'),
            (_, [quote @ (b'"' | b'\''), ..]) => closer = Some(*quote),
            (_, [b'{', ..]) => braces += 1,
            (_, [b'}', ..]) => braces -= 1,
            _ => {}
        }
        rest = &rest[length..];
    }
    [(comments, "/*"), (braces, "{")]
        .into_iter()
        .find_map(|(count, opener)| (count > 0).then_some(opener))
}

fn compile_error(opener: &str) -> Vec<u8> {
    format!(r#""ERROR: A {opener} is never closed.\n";throw('Compiler');"#).into_bytes()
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
    fn what_is_left_open_is_a_compile_error() {
        for (text, open) in [
            (r#"if(0){"}";"#, Some("{")),
            ("{ // }", Some("{")),
            ("a; /* /* */ b;", Some("/*")),
            (r#""\"{/*", '{'; /* { " */ // {"#, None),
            ("// \\\n{ 2*/**/3; }", None),
        ] {
            assert_eq!(unclosed(text.as_bytes()), open, "{text}");
        }
        assert!(of(&["{"]).unwrap().ends_with("throw('Compiler');"));
    }

    #[test]
    fn text_is_never_taken_for_an_order_or_cut_short() {
        assert_eq!(of(&["\"\u{4}\""]), Err(Unfit::Control(order::REBOOT)));
        assert_eq!(of(&["a\0b"]), Err(Unfit::Control(0)));
        assert_eq!(of(&[&"x".repeat(LONGEST - 1)]).unwrap().len(), LONGEST);
        assert_eq!(of(&[&"x".repeat(LONGEST)]), Err(Unfit::TooLong(65_536)));
    }
}
