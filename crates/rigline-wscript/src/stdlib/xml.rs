//! The `xml` module.

use std::collections::BTreeMap;
use std::error::Error;

use quick_xml::escape::{escape, unescape};
use quick_xml::events::{BytesStart, Event};

use super::{Document, Fallible};
use crate::host::{Call, Host};

const ATTRIBUTES: &str = "@attrs";
const TEXT: &str = "#text";
const DEEPEST: usize = 256;

pub(super) fn register(host: &mut Host) {
    let parse_doc = "Reads XML into a map from the root's name to the root. A plain element is its
        trimmed text, or `Null`. Any other is a map of `\"@attrs\"`, `\"#text\"` and its children by
        name; repeated children form a list.";
    host.function(
        "xml::parse",
        ["text"],
        parse_doc,
        |_: &mut Call, text: String| super::documents::read(&text, parse),
    );
    host.function(
        "xml::to_string",
        ["value"],
        "Writes a map of that form, sorted by name, with no prolog. Several roots, or a name or
        character that XML forbids, give `Err`.",
        |_: &mut Call, value: Document| write(&value, false),
    );
    host.function(
        "xml::to_string_pretty",
        ["value"],
        "The same, with a line for each element.",
        |_: &mut Call, value: Document| write(&value, true),
    );
}

#[derive(Default)]
struct Element {
    name: String,
    text: String,
    entries: BTreeMap<String, Document>,
}

fn parse(text: &str) -> Result<Document, Box<dyn Error>> {
    let mut reader = quick_xml::Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    let (mut current, mut parents) = (Element::default(), Vec::new());
    loop {
        match reader.read_event()? {
            Event::Start(_) if parents.len() == DEEPEST => {
                return Err(format!("elements are nested more than {DEEPEST} deep").into());
            }
            Event::Start(_) if parents.is_empty() && !current.entries.is_empty() => {
                return Err("there is more than one root element".into());
            }
            Event::Start(tag) => {
                parents.push(std::mem::replace(&mut current, Element::open(&tag)?))
            }
            Event::End(_) => {
                let finished = std::mem::replace(
                    &mut current,
                    parents.pop().ok_or("an end tag has no start tag")?,
                );
                current.adopt(finished);
            }
            Event::Text(text) => current.text += &text.into_inner(),
            Event::CData(text) => current.text += &text.into_inner(),
            Event::GeneralRef(name) => {
                current.text += &unescape(&format!("&{};", name.into_inner()))?
            }
            Event::Eof if !parents.is_empty() => {
                return Err(format!("<{}> is never closed", current.name).into());
            }
            Event::Eof if current.entries.is_empty() => {
                return Err("there is no root element".into());
            }
            Event::Eof => return Ok(Document::Map(current.entries)),
            _ => {}
        }
    }
}

impl Element {
    fn open(tag: &BytesStart<'_>) -> Result<Self, Box<dyn Error>> {
        let mut attributes = BTreeMap::new();
        for attribute in tag.attributes() {
            let attribute = attribute?;
            attributes.insert(
                attribute.key.0.to_owned(),
                Document::String(unescape(&attribute.value)?.into_owned()),
            );
        }
        let entries =
            (!attributes.is_empty()).then(|| (ATTRIBUTES.to_owned(), Document::Map(attributes)));
        Ok(Element {
            name: tag.name().0.to_owned(),
            text: String::new(),
            entries: entries.into_iter().collect(),
        })
    }

    fn adopt(
        &mut self,
        Element {
            name,
            text,
            mut entries,
        }: Element,
    ) {
        let text = Some(text.trim())
            .filter(|text| !text.is_empty())
            .map(|text| Document::String(text.to_owned()));
        let child = if entries.is_empty() {
            text.unwrap_or(Document::Null)
        } else {
            entries.extend(text.map(|text| (TEXT.to_owned(), text)));
            Document::Map(entries)
        };
        match self.entries.get_mut(&name) {
            Some(Document::List(namesakes)) => namesakes.push(child),
            Some(first) => {
                *first = Document::List(vec![std::mem::replace(first, Document::Null), child])
            }
            None => _ = self.entries.insert(name, child),
        }
    }
}

fn write(document: &Document, pretty: bool) -> Fallible<String> {
    let mut out = String::new();
    match document {
        Document::Map(root) if root.len() == 1 => root.iter().try_for_each(|(name, element)| {
            if !is_one_element(element) {
                return Err(format!(
                    "XML needs one root element, but {name:?} is a list"
                ));
            }
            write_element(name, element, pretty.then_some(0), &mut out)
        })?,
        _ => return Err("XML needs a map with one entry, the root element".into()),
    }
    Ok(out)
}

fn is_one_element(element: &Document) -> bool {
    match element {
        Document::List(namesakes) => matches!(&namesakes[..], [only] if is_one_element(only)),
        _ => true,
    }
}

/// The production `Name` of XML 1.0.
fn check_name(name: &str) -> Fallible<()> {
    let starts = |c| {
        matches!(c, ':' | '_' | 'A'..='Z' | 'a'..='z' | '\u{c0}'..='\u{d6}' | '\u{d8}'..='\u{f6}'
            | '\u{f8}'..='\u{2ff}' | '\u{370}'..='\u{37d}' | '\u{37f}'..='\u{1fff}'
            | '\u{200c}'..='\u{200d}' | '\u{2070}'..='\u{218f}' | '\u{2c00}'..='\u{2fef}'
            | '\u{3001}'..='\u{d7ff}' | '\u{f900}'..='\u{fdcf}' | '\u{fdf0}'..='\u{fffd}'
            | '\u{10000}'..='\u{effff}')
    };
    let continues = |c| {
        matches!(c, '-' | '.' | '0'..='9' | '\u{b7}' | '\u{300}'..='\u{36f}'
            | '\u{203f}'..='\u{2040}')
    };
    if name.starts_with(starts) && name.chars().all(|c| starts(c) || continues(c)) {
        Ok(())
    } else {
        Err(format!("{name:?} is not an XML name"))
    }
}

/// The production `Char` of XML 1.0. Not even an entity can stand for any other.
fn is_allowed(c: char) -> bool {
    matches!(c, '\t' | '\n' | '\r' | ' '..='\u{fffd}' | '\u{10000}'..)
}

/// `depth` is given if the output is indented.
fn write_element(
    name: &str,
    element: &Document,
    depth: Option<usize>,
    out: &mut String,
) -> Fallible<()> {
    let none = BTreeMap::new();
    let (entries, text) = match element {
        Document::List(namesakes) => {
            return namesakes
                .iter()
                .try_for_each(|namesake| write_element(name, namesake, depth, out));
        }
        Document::Map(entries) => (
            entries,
            entries.get(TEXT).map_or(Ok(String::new()), plain_text)?,
        ),
        plain => (&none, plain_text(plain)?),
    };
    check_name(name)?;
    let (indent, line_end) = depth.map_or((String::new(), ""), |depth| ("  ".repeat(depth), "\n"));
    *out += &format!("{indent}<{name}");
    match entries.get(ATTRIBUTES) {
        Some(Document::Map(attributes)) => attributes.iter().try_for_each(|(key, value)| {
            check_name(key)?;
            plain_text(value).map(|value| *out += &format!(" {key}=\"{value}\""))
        })?,
        Some(_) => return Err(format!("`{ATTRIBUTES}` of <{name}> must be a map")),
        None => {}
    }
    let mut children = entries
        .iter()
        .filter(|(key, _)| ![ATTRIBUTES, TEXT].contains(&key.as_str()))
        .peekable();
    if children.peek().is_some() {
        *out += &format!(">{text}{line_end}");
        children.try_for_each(|(name, child)| {
            write_element(name, child, depth.map(|depth| depth + 1), out)
        })?;
        *out += &format!("{indent}</{name}>{line_end}");
    } else if text.is_empty() {
        *out += &format!("/>{line_end}");
    } else {
        *out += &format!(">{text}</{name}>{line_end}");
    }
    Ok(())
}

fn plain_text(value: &Document) -> Fallible<String> {
    Ok(match value {
        Document::Null => String::new(),
        Document::Bool(flag) => flag.to_string(),
        Document::Int(n) => n.to_string(),
        Document::Float(x) => x.to_string(),
        Document::String(text) if let Some(c) = text.chars().find(|&c| !is_allowed(c)) => {
            return Err(format!("XML cannot hold the character U+{:04X}", c as u32));
        }
        Document::String(text) => escape(text).into_owned(),
        Document::List(_) | Document::Map(_) => {
            return Err("text and attributes cannot be lists or maps".into());
        }
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn only_xml_is_written() {
        let written = |json| write(&super::super::documents::parse_json(json).unwrap(), false);
        for json in [
            r#"{"a": [1, 2]}"#,
            r#"{"a": [[1, 2]]}"#,
            r#"{"a": []}"#,
            r#"{"a b<": 1}"#,
            r#"{"": 1}"#,
            r#"{"a": {"1st": 1}}"#,
            r#"{"a": {"@attrs": {"k=": 1}}}"#,
            r#"{"a": "\u001b"}"#,
        ] {
            assert!(written(json).is_err(), "{json}");
        }
        assert_eq!(written(r#"{"n:é-1": [1]}"#).unwrap(), "<n:é-1>1</n:é-1>");
    }

    proptest! {
        #[test]
        fn what_is_written_reads_back(text in "[a<>&\"'é]{1,8}", pretty: bool) {
            let map = |entries: Vec<(&str, Document)>| {
                Document::Map(entries.into_iter().map(|(key, value)| (key.into(), value)).collect())
            };
            let attributes = map(vec![("k", Document::String(format!(" {text}")))]);
            let text = Document::String(text);
            let children = Document::List(vec![text.clone(), Document::Null]);
            let root = map(vec![(ATTRIBUTES, attributes), (TEXT, text), ("child", children)]);
            let document = map(vec![("root", root)]);
            prop_assert_eq!(parse(&write(&document, pretty).unwrap()).unwrap(), document);
        }
    }
}
