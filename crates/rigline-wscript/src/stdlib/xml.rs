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
        "Writes a map of that form, sorted by name, with no prolog.",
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
            write_element(name, element, pretty.then_some(0), &mut out)
        })?,
        _ => return Err("XML needs a map with one entry, the root element".into()),
    }
    Ok(out)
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
    let (indent, line_end) = depth.map_or((String::new(), ""), |depth| ("  ".repeat(depth), "\n"));
    *out += &format!("{indent}<{name}");
    match entries.get(ATTRIBUTES) {
        Some(Document::Map(attributes)) => attributes.iter().try_for_each(|(key, value)| {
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
