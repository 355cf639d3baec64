//! The rules by which scripts compare values.

mod dialect;
mod pattern;

use std::cell::Cell;
use std::cmp::Ordering;
use std::sync::Arc;

use rigline_report::Diagnostic;

use crate::Value;
use pattern::Pattern;
pub(crate) use pattern::Patterns;

/// An operator with its expected value, ready to be tried on any number of actual values.
#[derive(Debug)]
pub struct Check {
    operator: Operator,
    expected: Value,
    pattern: Option<Arc<Pattern>>,
    pattern_gave_up: Cell<bool>,
}

/// How the subject and the expected value must relate.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    /// `=`: as numbers if both sides are or spell numbers, else as exact text.
    Equal,
    /// `!=`
    NotEqual,
    /// `<`. Like the other orderings, it holds only between numbers, dates or times.
    Less,
    /// `<=`
    LessOrEqual,
    /// `>`
    Greater,
    /// `>=`
    GreaterOrEqual,
    /// `CONTAINS`, which ignores case.
    Contains,
    /// `NOT CONTAINS`
    NotContains,
    /// `MATCHES`: an unanchored regular expression, in which case matters.
    Matches,
    /// `IS NULL`
    IsNull,
    /// `IS NOT NULL`
    IsNotNull,
    /// `IS flag`, which holds for the value `true`.
    Is(&'static str),
    /// `IS NOT flag`, which holds for the value `false`.
    IsNot(&'static str),
}

impl Check {
    /// Fails only for `MATCHES` with a bad pattern.
    pub fn new(operator: Operator, expected: Value) -> Result<Self, Diagnostic> {
        Self::reusing(operator, expected, &Patterns::default())
    }

    pub(crate) fn reusing(
        operator: Operator,
        expected: Value,
        patterns: &Patterns,
    ) -> Result<Self, Diagnostic> {
        let has_pattern = operator == Operator::Matches && expected != Value::Null;
        let pattern = has_pattern
            .then(|| patterns.compile(expected.to_text()))
            .transpose()?;
        Ok(Self {
            operator,
            expected,
            pattern,
            pattern_gave_up: Cell::new(false),
        })
    }

    /// Whether `actual` passes. It never takes much more than a second.
    pub fn holds(&self, actual: &Value) -> bool {
        let expected = &self.expected;
        match self.operator {
            Operator::Equal => equal(actual, expected),
            Operator::NotEqual => !equal(actual, expected),
            Operator::Less => order(actual, expected).is_some_and(Ordering::is_lt),
            Operator::LessOrEqual => order(actual, expected).is_some_and(Ordering::is_le),
            Operator::Greater => order(actual, expected).is_some_and(Ordering::is_gt),
            Operator::GreaterOrEqual => order(actual, expected).is_some_and(Ordering::is_ge),
            Operator::Contains => contains(actual, expected),
            Operator::NotContains => !contains(actual, expected),
            Operator::Matches => self.match_end(actual).is_some(),
            Operator::IsNull => *actual == Value::Null,
            Operator::IsNotNull => *actual != Value::Null,
            Operator::Is(_) => *actual == Value::Bool(true),
            Operator::IsNot(_) => *actual == Value::Bool(false),
        }
    }

    /// The operator.
    pub fn operator(&self) -> Operator {
        self.operator
    }

    /// The right side with its holes filled; null for an operator that takes none.
    pub fn expected(&self) -> &Value {
        &self.expected
    }

    /// For `CONTAINS` and `NOT CONTAINS`, the text to look for with case ignored.
    pub fn needle(&self) -> Option<Arc<str>> {
        let searches = matches!(self.operator, Operator::Contains | Operator::NotContains);
        (searches && self.expected != Value::Null).then(|| self.expected.to_text())
    }

    /// For `MATCHES`, the pattern as the `regex` crate spells it, but for `$`.
    pub fn regex_source(&self) -> Option<&str> {
        Some(&self.pattern.as_ref()?.source)
    }

    /// Whether the pattern uses look-around, back-references or other things that an automaton
    /// cannot do. Search with [`Check::match_end`] if so.
    pub fn regex_backtracks(&self) -> bool {
        self.pattern
            .as_ref()
            .is_some_and(|pattern| pattern.backtracks)
    }

    /// For `MATCHES`, the byte offset at which the first match in `actual` ends.
    pub fn match_end(&self, actual: &Value) -> Option<usize> {
        let pattern = self.pattern.as_ref().filter(|_| *actual != Value::Null)?;
        let found = pattern.match_end(actual.shown());
        self.pattern_gave_up.set(found.is_err());
        found.ok()?
    }

    /// Explains a miss that the two values alone would leave puzzling.
    pub(crate) fn advice(&self, actual: &Value) -> Option<&'static str> {
        use Operator::*;
        let (got, wanted) = (actual.to_text(), self.expected.to_text());
        match self.operator {
            Matches if self.pattern_gave_up.get() => {
                Some("The pattern took too long and was stopped; simplify it.")
            }
            Equal if got != wanted && got.trim() == wanted.trim() => {
                Some("They differ only in blanks or line ends at the start or the end.")
            }
            Less | LessOrEqual | Greater | GreaterOrEqual
                if order(actual, &self.expected).is_none() =>
            {
                Some(match actual {
                    Value::Typed(_) => "The two have no order. A date is written dd-MM-yyyy.",
                    _ => "Only numbers have an order.",
                })
            }
            _ => None,
        }
    }
}

fn equal(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Null, _) | (_, Value::Null) => left == right,
        _ => order(left, right).map_or_else(|| left.shown() == right.shown(), Ordering::is_eq),
    }
}

fn order(left: &Value, right: &Value) -> Option<Ordering> {
    let by_type = |one: &Value, other: &Value| match one {
        Value::Typed(typed) => typed.compare(&other.to_text()),
        _ => None,
    };
    if let Some(order) = by_type(left, right).or_else(|| Some(by_type(right, left)?.reverse())) {
        return Some(order);
    }
    let right = right.to_number()?;
    Some(left.to_number()?.cmp(&right))
}

fn contains(whole: &Value, part: &Value) -> bool {
    *whole != Value::Null
        && *part != Value::Null
        && caseless(&whole.shown()).contains(&caseless(&part.shown()))
}

/// Maps one character to one, so that `ß` stays apart from `ss`.
fn caseless(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_uppercase();
    }
    let upper = |character: char| match character.to_uppercase() {
        mut upper if upper.len() == 1 => upper.next(),
        _ => Some(character),
    };
    text.chars().filter_map(upper).collect()
}
