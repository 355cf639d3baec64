//! The `json` and `toml` modules, and the tree that they share with `xml`.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::Fallible;
use crate::host::{Call, FromScript, Host, IntoScript, ScriptType, Value};
use crate::limits::DOCUMENT_BYTES;

/// What scripts call `Value`: a tree read from JSON, TOML or XML.
#[derive(Debug, Clone, PartialEq, serde::Serialize)]
#[serde(untagged)]
pub enum Document {
    /// Nothing.
    Null,
    /// A truth value.
    Bool(bool),
    /// A whole number.
    Int(i64),
    /// Any other number.
    Float(f64),
    /// Text.
    String(String),
    /// An array.
    List(Vec<Document>),
    /// An object, table or element.
    Map(BTreeMap<String, Document>),
}

pub(super) fn register(host: &mut Host) {
    host.function(
        "json::parse",
        ["text"],
        "Reads JSON. A number is an `Int` if it is written as one and fits.",
        |_: &mut Call, text: String| read(&text, parse_json),
    );
    host.function(
        "json::to_string",
        ["value"],
        "Writes JSON on one line, with sorted keys. NaN and infinities become `null`.",
        |_: &mut Call, value: Document| {
            serde_json::to_string(&value).expect("every document is valid JSON")
        },
    );
    host.function(
        "json::to_string_pretty",
        ["value"],
        "The same, indented by two spaces.",
        |_: &mut Call, value: Document| {
            serde_json::to_string_pretty(&value).expect("every document is valid JSON")
        },
    );
    host.function(
        "toml::parse",
        ["text"],
        "Reads TOML. Dates and times come as strings.",
        |_: &mut Call, text: String| {
            read(&text, |text| {
                text.parse().map(toml::Value::Table).map(from_toml)
            })
        },
    );
    host.function(
        "toml::to_string",
        ["value"],
        "Writes a map as TOML, with sorted keys. It must hold no `Null`.",
        |_: &mut Call, value: Document| write_toml(&value, toml::to_string),
    );
    host.function(
        "toml::to_string_pretty",
        ["value"],
        "The same, with arrays over several lines.",
        |_: &mut Call, value: Document| write_toml(&value, toml::to_string_pretty),
    );
}

/// Parses a text, unless its tree could be too large to build outside the script's heap.
pub(super) fn read<E: ToString>(
    text: &str,
    parse: fn(&str) -> Result<Document, E>,
) -> Fallible<Document> {
    if text.len() > DOCUMENT_BYTES {
        return Err(format!(
            "the document is longer than {} MiB",
            DOCUMENT_BYTES >> 20
        ));
    }
    parse(text).map_err(|error| error.to_string())
}

pub(super) fn parse_json(text: &str) -> serde_json::Result<Document> {
    serde_json::from_str(&without_minus_zero(text)).map(from_json)
}

/// serde_json reads the integer `-0` as it does `-0.0`. A blank for the sign keeps the columns
/// of errors.
fn without_minus_zero(text: &str) -> Cow<'_, str> {
    let mut result = Cow::Borrowed(text);
    if !text.contains("-0") {
        return result;
    }
    let (bytes, mut at, mut quoted) = (text.as_bytes(), 0, false);
    while at < bytes.len() {
        match bytes[at..] {
            [b'"', ..] => quoted = !quoted,
            [b'\\', ..] | [b'e' | b'E', b'-', ..] => at += 1,
            [b'-', b'0', b'.' | b'e' | b'E' | b'0'..=b'9', ..] => {}
            [b'-', b'0', ..] if !quoted => result.to_mut().replace_range(at..=at, " "),
            _ => {}
        }
        at += 1;
    }
    result
}

fn from_json(json: serde_json::Value) -> Document {
    use serde_json::Value as Json;
    match json {
        Json::Null => Document::Null,
        Json::Bool(flag) => Document::Bool(flag),
        Json::Number(number) => number.as_i64().map_or_else(
            || Document::Float(number.as_f64().unwrap_or(f64::NAN)),
            Document::Int,
        ),
        Json::String(text) => Document::String(text),
        Json::Array(items) => Document::List(items.into_iter().map(from_json).collect()),
        Json::Object(entries) => Document::Map(
            entries
                .into_iter()
                .map(|(key, value)| (key, from_json(value)))
                .collect(),
        ),
    }
}

fn from_toml(toml: toml::Value) -> Document {
    use toml::Value as Toml;
    match toml {
        Toml::Boolean(flag) => Document::Bool(flag),
        Toml::Integer(n) => Document::Int(n),
        Toml::Float(x) => Document::Float(x),
        Toml::String(text) => Document::String(text),
        Toml::Datetime(moment) => Document::String(moment.to_string()),
        Toml::Array(items) => Document::List(items.into_iter().map(from_toml).collect()),
        Toml::Table(entries) => Document::Map(
            entries
                .into_iter()
                .map(|(key, value)| (key, from_toml(value)))
                .collect(),
        ),
    }
}

fn write_toml(
    document: &Document,
    write: fn(&toml::Value) -> Result<String, toml::ser::Error>,
) -> Fallible<String> {
    if !matches!(document, Document::Map(_)) {
        return Err("the top level of TOML must be a map".into());
    }
    let value = toml::Value::try_from(document).map_err(|_| "TOML has no way to write `Null`")?;
    write(&value).map_err(|error| error.to_string())
}

impl ScriptType for Document {
    fn type_name() -> String {
        "Value".into()
    }
}

impl IntoScript for Document {
    fn into_script(self) -> Value {
        crate::limits::deeper(|| match self {
            Document::Null => Value::Variant(0, Vec::new()),
            Document::Bool(flag) => Value::wrap(1, flag),
            Document::Int(n) => Value::wrap(2, n),
            Document::Float(x) => Value::wrap(3, x),
            Document::String(text) => Value::wrap(4, text),
            Document::List(items) => Value::wrap(5, items),
            Document::Map(entries) => Value::wrap(6, entries),
        })
    }
}

impl FromScript for Document {
    fn from_script(value: Value) -> Option<Self> {
        let Value::Variant(variant, fields) = value else {
            return None;
        };
        crate::limits::deeper(|| match variant {
            0 => Some(Document::Null),
            1 => Value::unwrap(fields).map(Document::Bool),
            2 => Value::unwrap(fields).map(Document::Int),
            3 => Value::unwrap(fields).map(Document::Float),
            4 => Value::unwrap(fields).map(Document::String),
            5 => Value::unwrap(fields).map(Document::List),
            _ => Value::unwrap(fields).map(Document::Map),
        })
    }
}
