//! The placeholders of `fmt`, which holes in strings share.

/// A stretch of a template.
#[derive(Debug, PartialEq)]
pub enum Piece<'a> {
    Text(&'a str),
    Slot(Spec),
}

/// Splits a template into text and placeholders, or says which placeholder is malformed.
pub fn parse(mut template: &str) -> Result<Vec<Piece<'_>>, BadSpec> {
    let mut pieces = Vec::new();
    while let Some(at) = template.find(['{', '}']) {
        let (text, rest) = template.split_at(at);
        let (keep, skip, spec) = match &rest.as_bytes()[..rest.len().min(2)] {
            b"{{" | b"}}" => (1, 2, None),
            b"{}" => (0, 2, Some(Spec::default())),
            b"{:" => {
                let end = rest.find('}').ok_or_else(|| BadSpec(rest.to_owned()))?;
                let spec =
                    Spec::parse(&rest[2..end]).ok_or_else(|| BadSpec(rest[..=end].to_owned()))?;
                (0, end + 1, Some(spec))
            }
            _ => (1, 1, None),
        };
        pieces.push(Piece::Text(&template[..text.len() + keep]));
        pieces.extend(spec.map(Piece::Slot));
        template = &rest[skip..];
    }
    pieces.push(Piece::Text(template));
    pieces.retain(|piece| *piece != Piece::Text(""));
    Ok(pieces)
}

#[derive(Debug, thiserror::Error)]
#[error("`{0}` does not have the form `{{:[[fill]align][0][width][.precision][x|X|b|o]}}`")]
pub struct BadSpec(String);

/// How to lay out one value.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Spec {
    pub fill: Option<char>,
    pub align: Option<Align>,
    pub zeros: bool,
    pub width: usize,
    pub precision: Option<usize>,
    pub radix: Option<Radix>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Align {
    Left,
    Centre,
    Right,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Radix {
    LowerHex,
    UpperHex,
    Binary,
    Octal,
}

impl Spec {
    /// Reads what stands between `{:` and `}`.
    pub fn parse(mut text: &str) -> Option<Spec> {
        let align = |c: Option<char>| match c? {
            '<' => Some(Align::Left),
            '^' => Some(Align::Centre),
            '>' => Some(Align::Right),
            _ => None,
        };
        let mut spec = Spec::default();
        let mut chars = text.chars();
        let (first, second) = (chars.next(), chars.next());
        if align(second).is_some() {
            (spec.fill, spec.align, text) = (first, align(second), chars.as_str());
        } else if align(first).is_some() {
            (spec.align, text) = (align(first), &text[1..]);
        }
        spec.zeros = text.starts_with('0');
        if text.starts_with(|c: char| c.is_ascii_digit()) {
            spec.width = take_number(&mut text)?;
        }
        if let Some(rest) = text.strip_prefix('.') {
            text = rest;
            spec.precision = Some(take_number(&mut text)?);
        }
        spec.radix = match text {
            "" => None,
            "x" => Some(Radix::LowerHex),
            "X" => Some(Radix::UpperHex),
            "b" => Some(Radix::Binary),
            "o" => Some(Radix::Octal),
            _ => return None,
        };
        Some(spec)
    }

    /// Why this spec cannot lay out a value of the given type, if it cannot.
    pub fn misfit(&self, head: crate::types::Head) -> Option<&'static str> {
        use crate::types::Head;
        if self.radix.is_some() && head != Head::Int {
            Some("`x`, `X`, `b` and `o` need an int")
        } else if self.precision.is_some() && !matches!(head, Head::Float | Head::String) {
            Some("a precision needs a float or a string")
        } else {
            None
        }
    }
}

fn take_number(text: &mut &str) -> Option<usize> {
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    *text = rest;
    digits.parse().ok()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn doubling_braces_keeps_any_text(text in "[{}:a é<0.]{0,12}") {
            let escaped = text.replace('{', "{{").replace('}', "}}");
            let plain = |piece| match piece {
                Piece::Text(text) => text,
                Piece::Slot(_) => "a slot",
            };
            prop_assert_eq!(parse(&escaped).unwrap().into_iter().map(plain).collect::<String>(), text);
        }

        #[test]
        fn a_spec_reads_back(fill in any::<char>(), width in 1..999_usize, precision in 0..99_usize) {
            let spec = Spec::parse(&format!("{fill}^{width}.{precision}")).unwrap();
            let read = (spec.fill, spec.width, spec.precision);
            prop_assert_eq!(read, (Some(fill), width, Some(precision)));
        }
    }
}
