//! What to look for in a screen's text, and how much of OCR's habits to forgive.

use std::convert::Infallible;
use std::fmt;
use std::ops::Range;

use regex::Regex;
use regex_syntax::ast::{self, Ast};

use super::{Reading, Symbol};

/// A text or a regular expression to look for.
///
/// In a literal, any run of white space equals any other. Where the screen was read by OCR,
/// spaces may be missing or extra, and `l`, `I` and `|` are one, as are straight and curly quotes.
/// A regular expression sees the text as it is, except that OCR may have dropped its spaces.
#[derive(Debug, Clone)]
pub struct Pattern {
    source: String,
    kind: Kind,
}

/// A regular expression is not valid.
#[derive(Debug, Clone, thiserror::Error)]
#[error("bad pattern: {0}")]
pub struct PatternError(#[from] regex::Error);

#[derive(Debug, Clone)]
enum Kind {
    Literal { ignore_case: bool },
    Regex { strict: Regex, spaceless: Regex },
}

impl Pattern {
    /// This text, in this case.
    pub fn literal(text: &str) -> Self {
        Self {
            source: text.into(),
            kind: Kind::Literal { ignore_case: false },
        }
    }

    /// This text, in any case.
    pub fn literal_ignoring_case(text: &str) -> Self {
        Self {
            source: text.into(),
            kind: Kind::Literal { ignore_case: true },
        }
    }

    /// An unanchored regular expression.
    pub fn regex(source: &str) -> Result<Self, PatternError> {
        let strict = Regex::new(source)?;
        let spaceless = Regex::new(&with_optional_spaces(source))?;
        Ok(Self {
            source: source.into(),
            kind: Kind::Regex { strict, spaceless },
        })
    }

    /// The text or expression as it was given.
    pub fn as_str(&self) -> &str {
        &self.source
    }

    pub(super) fn find(&self, reading: &Reading) -> Option<Range<usize>> {
        match &self.kind {
            Kind::Literal { ignore_case } => {
                // An exact reading wins over an earlier one that needs forgiving.
                let exact = self.find_literal(reading, |symbol, wanted| symbol.character == wanted);
                exact.or_else(|| {
                    self.find_literal(reading, |symbol, wanted| {
                        reads_as(symbol, wanted, *ignore_case)
                    })
                })
            }
            Kind::Regex { strict, spaceless } => {
                let is_ocr = |span: &Range<usize>| {
                    reading.symbols_in(span).iter().any(|symbol| !symbol.exact)
                };
                let exact = strict.find(&reading.text).map(|found| found.range());
                exact.or_else(|| {
                    spaceless
                        .find_iter(&reading.text)
                        .map(|found| found.range())
                        .find(is_ocr)
                })
            }
        }
    }

    /// Whether it matches, or a literal would if the unreadable cells had the right characters.
    pub(super) fn may_match(&self, reading: &Reading) -> bool {
        let Kind::Literal { ignore_case } = self.kind else {
            return self.find(reading).is_some();
        };
        let may_be = |symbol: &Symbol, wanted| {
            symbol.character == char::REPLACEMENT_CHARACTER || reads_as(symbol, wanted, ignore_case)
        };
        self.find_literal(reading, may_be).is_some()
    }

    fn find_literal(
        &self,
        reading: &Reading,
        same: impl Fn(&Symbol, char) -> bool,
    ) -> Option<Range<usize>> {
        let words = self.source.split_whitespace();
        let wanted: Vec<(usize, char)> = words.flat_map(str::char_indices).collect();
        if wanted.is_empty() {
            return Some(0..0);
        }
        let found = reading.symbols.windows(wanted.len()).find(|symbols| {
            symbols.iter().zip(&wanted).enumerate().all(
                |(index, (symbol, &(offset_in_word, character)))| {
                    same(symbol, character)
                        && (index == 0
                            || symbol
                                .spaced
                                .is_none_or(|spaced| spaced == (offset_in_word == 0)))
                },
            )
        })?;
        let last = found.last()?;
        Some(found[0].offset..last.offset + last.character.len_utf8())
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            Kind::Literal { .. } => write!(f, "{:?}", self.source),
            Kind::Regex { .. } => write!(f, "/{}/", self.source),
        }
    }
}

fn reads_as(symbol: &Symbol, wanted: char, ignore_case: bool) -> bool {
    let shape = |character| match character {
        'I' | '|' => 'l',
        '‘' | '’' => '\'',
        '“' | '”' => '"',
        '–' | '—' => '-',
        other => other,
    };
    symbol.character == wanted
        || ignore_case && symbol.character.to_lowercase().eq(wanted.to_lowercase())
        || !symbol.exact && shape(symbol.character) == shape(wanted)
}

/// The expression with each literal space and each `\s` made optional.
fn with_optional_spaces(source: &str) -> String {
    struct Spaces(Vec<Range<usize>>);
    impl ast::Visitor for Spaces {
        type Output = Vec<Range<usize>>;
        type Err = Infallible;

        fn finish(self) -> Result<Self::Output, Infallible> {
            Ok(self.0)
        }

        fn visit_pre(&mut self, node: &Ast) -> Result<(), Infallible> {
            let is_space = match node {
                Ast::Literal(literal) => literal.c == ' ',
                Ast::ClassPerl(class) => class.kind == ast::ClassPerlKind::Space && !class.negated,
                _ => false,
            };
            self.0
                .extend(is_space.then(|| node.span().start.offset..node.span().end.offset));
            Ok(())
        }
    }
    let mut loose = source.to_owned();
    if let Ok(tree) = ast::parse::Parser::new().parse(source) {
        let Ok(spaces) = ast::visit(&tree, Spaces(Vec::new()));
        for span in spaces.into_iter().rev() {
            loose.replace_range(span.clone(), &format!("(?:{}?)", &source[span]));
        }
    }
    loose
}
