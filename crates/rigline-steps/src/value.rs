//! What variables hold and subjects give.

use std::fmt;
use std::sync::Arc;

use rigline_report::{Journal, Json};
use rust_decimal::Decimal;

/// A value. `==` tells whether two are identical; scripts compare with [`crate::Check`].
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// No value, which is not the same as an empty text.
    Null,
    /// Prints as `True` or `False`.
    Bool(bool),
    /// A whole number.
    Integer(i64),
    /// A number that keeps its scale: `1.10` prints as `1.10`.
    Decimal(Decimal),
    /// Text. Clones share it.
    Text(Arc<str>),
    /// A value of a type that a session kind defines, such as a date.
    Typed(Arc<dyn Typed>),
}

/// How a value of a session kind's own type behaves. It displays as it appears inside a string.
pub trait Typed: fmt::Debug + fmt::Display + Send + Sync {
    /// The text that a person would see, which `CONTAINS` and `MATCHES` search.
    fn shown(&self) -> String;

    /// The number that it compares as, if any.
    fn number(&self) -> Option<Decimal>;

    /// How it relates to `text`, if that spells a value of its type.
    fn compare(&self, text: &str) -> Option<std::cmp::Ordering>;

    /// The value in a report's details.
    fn json(&self) -> Json;
}

impl PartialEq for dyn Typed {
    fn eq(&self, other: &Self) -> bool {
        self.to_string() == other.to_string()
    }
}

impl Value {
    /// The value as it appears inside a string. Null is empty.
    pub fn to_text(&self) -> Arc<str> {
        match self {
            Self::Text(text) => Arc::clone(text),
            other => other.to_string().into(),
        }
    }

    /// The value as a person would see it.
    pub(crate) fn shown(&self) -> Arc<str> {
        match self {
            Self::Typed(typed) => typed.shown().into(),
            other => other.to_text(),
        }
    }

    /// The value of this JSON. An array or an object becomes its text.
    pub fn from_json(json: &Json) -> Self {
        match json {
            Json::Null => Self::Null,
            Json::Bool(truth) => Self::Bool(*truth),
            Json::String(text) => text.as_str().into(),
            Json::Number(number) if let Some(whole) = number.as_i64() => Self::Integer(whole),
            other => {
                let text = other.to_string();
                let number = text.parse().or_else(|_| Decimal::from_scientific(&text));
                number.map_or_else(|_| text.into(), Self::Decimal)
            }
        }
    }

    /// The number that this is, or that this text spells.
    pub fn to_number(&self) -> Option<Decimal> {
        match self {
            Self::Null | Self::Bool(_) => None,
            Self::Integer(number) => Some((*number).into()),
            Self::Decimal(number) => Some(*number),
            Self::Text(text) => spelled_number(text),
            Self::Typed(typed) => typed.number(),
        }
    }

    /// The value as a message shows it.
    pub(crate) fn describe(&self, journal: &Journal) -> String {
        match self {
            Self::Null => "null".into(),
            Self::Bool(truth) => truth.to_string(),
            Self::Text(text) => journal.quote(text),
            number => number.to_string(),
        }
    }
}

/// Allows blanks around the number, a sign on either side, and commas among the whole digits.
fn spelled_number(text: &str) -> Option<Decimal> {
    let blank = |character| matches!(character, ' ' | '\t'..='\r');
    let text = text.trim_matches(blank);
    let unsigned = (text.strip_prefix(['+', '-']))
        .or_else(|| Some(text.strip_suffix(['+', '-'])?.trim_end_matches(blank)))
        .unwrap_or(text);
    if !unsigned.starts_with(|first: char| first.is_ascii_digit() || first == '.') {
        return None;
    }
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let well_formed = whole.bytes().all(|b| b.is_ascii_digit() || b == b',')
        && fraction.bytes().all(|b| b.is_ascii_digit())
        && unsigned != ".";
    if !well_formed {
        return None;
    }
    let whole = whole.replace(',', "");
    // A decimal holds 28 places, and the next one decides the rounding.
    let fraction = &fraction[..fraction.len().min(29)];
    let plain = format!("0{}.{fraction}", whole.trim_start_matches('0'));
    let magnitude: Decimal = plain.trim_end_matches('.').parse().ok()?;
    let negative = text.starts_with('-') || text.ends_with('-');
    Some(if negative { -magnitude } else { magnitude })
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => Ok(()),
            Self::Bool(true) => f.write_str("True"),
            Self::Bool(false) => f.write_str("False"),
            Self::Integer(number) => number.fmt(f),
            Self::Decimal(number) => number.fmt(f),
            Self::Text(text) => f.write_str(text),
            Self::Typed(typed) => write!(f, "{typed}"),
        }
    }
}

impl From<&Value> for Json {
    fn from(value: &Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(truth) => (*truth).into(),
            Value::Integer(number) => (*number).into(),
            Value::Decimal(number) => number.as_f64().into(),
            Value::Text(text) => (**text).into(),
            Value::Typed(typed) => typed.json(),
        }
    }
}

macro_rules! value_from {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for Value {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

value_from!(
    bool => Bool, i32 => Integer, u32 => Integer, i64 => Integer, &str => Text, String => Text,
    Arc<str> => Text, std::borrow::Cow<'_, str> => Text
);

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}
