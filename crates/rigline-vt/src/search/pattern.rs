//! What can be waited for.

use std::fmt;
use std::sync::Arc;

use memchr::memmem::Finder;
use regex_syntax::hir::HirKind;

use super::automaton::Regex;

type Predicate = dyn Fn(&str) -> Option<usize> + Send + Sync;

/// Something to look for in a terminal's output. Clones share what was compiled.
#[derive(Clone)]
pub struct Pattern(Arc<Compiled>);

/// Why a regular expression cannot be used.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("bad pattern: {0}")]
pub struct PatternError(pub String);

struct Compiled {
    text: String,
    notation: Notation,
    kind: Kind,
}

enum Notation {
    Quoted,
    Slashed,
    Plain,
}

pub(super) enum Kind {
    Literal(Box<Finder<'static>>),
    AsciiCaseless,
    Regex(Box<Regex>),
    Predicate(Box<Predicate>),
}

impl Pattern {
    /// Exactly this text.
    pub fn literal(text: &str) -> Self {
        Self::new(text, Notation::Quoted, Kind::literal(text.as_bytes()))
    }

    /// This text in any case. It fails only for a text of many kilobytes that is not ASCII.
    pub fn ignoring_case(text: &str) -> Result<Self, PatternError> {
        let kind = if text.is_ascii() {
            Kind::AsciiCaseless
        } else {
            Kind::regex(&format!("(?i){}", regex_syntax::escape(text)))?
        };
        Ok(Self::new(text, Notation::Quoted, kind))
    }

    /// A regular expression in the syntax of the `regex` crate. `^` and `$` are the ends of the
    /// unread text, or with `(?m)` the ends of a line.
    pub fn regex(source: &str) -> Result<Self, PatternError> {
        Ok(Self::new(source, Notation::Slashed, Kind::regex(source)?))
    }

    /// Any test. It is given all the unread text and says how many bytes of it the match uses up.
    /// A match that uses up everything counts only once no more is coming. `description` stands
    /// for the pattern in messages.
    pub fn predicate(
        description: &str,
        test: impl Fn(&str) -> Option<usize> + Send + Sync + 'static,
    ) -> Self {
        Self::new(
            description,
            Notation::Plain,
            Kind::Predicate(Box::new(test)),
        )
    }

    /// The text, source or description that it was made from.
    pub fn text(&self) -> &str {
        &self.0.text
    }

    /// Where the first match ends in a text that is complete.
    pub fn find(&self, text: &str) -> Option<usize> {
        self.find_from(text, 0)
    }

    pub(super) fn find_from(&self, text: &str, from: usize) -> Option<usize> {
        let rest = &text.as_bytes()[from..];
        match self.kind() {
            Kind::Literal(finder) => Some(from + finder.find(rest)? + finder.needle().len()),
            Kind::AsciiCaseless => {
                Some(from + find_caseless(self.text().as_bytes(), rest)? + self.text().len())
            }
            Kind::Regex(regex) => regex.find_from(text, from),
            Kind::Predicate(test) => test(text).map(|end| text.ceil_char_boundary(end)),
        }
    }

    pub(super) fn kind(&self) -> &Kind {
        &self.0.kind
    }

    fn new(text: &str, notation: Notation, kind: Kind) -> Self {
        Self(Arc::new(Compiled {
            text: text.into(),
            notation,
            kind,
        }))
    }
}

impl Kind {
    fn literal(bytes: &[u8]) -> Self {
        Self::Literal(Box::new(Finder::new(bytes).into_owned()))
    }

    fn regex(source: &str) -> Result<Self, PatternError> {
        let tree = regex_syntax::parse(source).map_err(|error| PatternError(error.to_string()))?;
        Ok(match tree.kind() {
            // The overlap between reads is taken from the source, which is never the shorter.
            HirKind::Literal(literal) if literal.0.len() <= source.len() => {
                Self::literal(&literal.0)
            }
            _ => Self::Regex(Box::new(Regex::new(&tree)?)),
        })
    }
}

fn find_caseless(needle: &[u8], text: &[u8]) -> Option<usize> {
    let Some(first) = needle.first() else {
        return Some(0);
    };
    memchr::memchr2_iter(first.to_ascii_lowercase(), first.to_ascii_uppercase(), text).find(|&at| {
        text.get(at..at + needle.len())
            .is_some_and(|part| part.eq_ignore_ascii_case(needle))
    })
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.notation {
            Notation::Quoted => write!(f, "{:?}", self.text()),
            Notation::Slashed => write!(f, "/{}/", self.text()),
            Notation::Plain => f.write_str(self.text()),
        }
    }
}

impl fmt::Debug for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Pattern({self})")
    }
}
