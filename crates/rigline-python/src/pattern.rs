//! What Python asks to be found: a text as it is, or a compiled regular expression.

use std::fmt::Display;

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;

/// The bits of `re`'s flags, and their letters.
const FLAGS: [(u32, char); 4] = [(2, 'i'), (MULTILINE, 'm'), (16, 's'), (64, 'x')];
const MULTILINE: u32 = 8;
const ASCII: u32 = 256;

pub enum Wanted {
    Text(String),
    /// In the syntax of the `regex` crate.
    Regex(String),
}

impl FromPyObject<'_, '_> for Wanted {
    type Error = PyErr;

    fn extract(given: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let regex = || -> PyResult<_> {
            let source: String = given.getattr("pattern")?.extract()?;
            Ok(Self::Regex(translate(
                &source,
                given.getattr("flags")?.extract()?,
            )))
        };
        let wanted = given.extract().map(Self::Text).or_else(|_| regex());
        wanted.map_err(|_| PyTypeError::new_err("expected a str, or re.compile() of one"))
    }
}

impl Wanted {
    pub fn compile<P, E: Display>(
        &self,
        literal: fn(&str) -> P,
        regex: fn(&str) -> Result<P, E>,
    ) -> PyResult<P> {
        match self {
            Self::Text(text) if text.is_empty() => {
                Err(PyValueError::new_err("an empty text would match anything"))
            }
            Self::Text(text) => Ok(literal(text)),
            Self::Regex(source) => {
                regex(source).map_err(|it| PyValueError::new_err(it.to_string()))
            }
        }
    }
}

/// Respells what the two dialects read differently. What only Python has is left to be refused.
fn translate(source: &str, flags: u32) -> String {
    let set = FLAGS.iter().filter(|(bit, _)| flags & bit != 0);
    let mut out = String::from_iter(set.map(|(_, letter)| format!("(?{letter})")));
    let (mut rest, is_ascii) = (source.chars().peekable(), flags & ASCII != 0);
    let mut is_in_class = false;
    while let Some(character) = rest.next() {
        match character {
            '\\' => out += &escape(rest.next().unwrap_or_default(), is_ascii),
            '[' if !is_in_class => {
                is_in_class = true;
                out.push('[');
                out.extend(rest.next_if_eq(&'^'));
                out.extend(rest.next_if_eq(&']').map(|_| r"\]"));
            }
            ']' => {
                is_in_class = false;
                out.push(']');
            }
            // Nested sets, operators on sets, and what the flag `x` would drop.
            '[' | '&' | '~' | '#' | ' ' | '\t' | '\n' if is_in_class => out += &code(character),
            '{' if !is_in_class && rest.peek() == Some(&',') => out += "{0",
            '$' if !is_in_class && flags & MULTILINE == 0 => out += r"(?:$|\n\z)",
            other => out.push(other),
        }
    }
    out
}

fn escape(letter: char, is_ascii: bool) -> String {
    let class = match letter.to_ascii_lowercase() {
        'd' => "digit",
        's' => "space",
        _ => "word",
    };
    match letter {
        'Z' => r"\z".to_owned(),
        'd' | 's' | 'w' if is_ascii => format!("[[:{class}:]]"),
        'D' | 'S' | 'W' if is_ascii => format!("[[:^{class}:]]"),
        'b' | 'B' if is_ascii => format!(r"(?-u:\{letter})"),
        _ if letter.is_ascii_alphanumeric() => format!(r"\{letter}"),
        _ => code(letter),
    }
}

fn code(character: char) -> String {
    format!(r"\x{{{:x}}}", u32::from(character))
}
