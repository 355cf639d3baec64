//! The menu: program units, their groups, and the entries that open something.

use rigline_report::{Diagnostic, Json};

use crate::json::{Lenient, Object, same};

#[derive(Default)]
pub(crate) struct Menu(Vec<Entry>);

/// What an entry opens.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Destination {
    Query(String),
    /// A type, and a record's key.
    Record(String, Json),
}

struct Entry {
    name: String,
    kind: Kind,
}

enum Kind {
    Leaf(Destination),
    Link,
    Group {
        entries: Vec<Entry>,
        opens_first: bool,
    },
}

impl Menu {
    /// Text that is no menu is an empty one.
    pub fn parse(text: &str) -> Self {
        let json: Object = serde_json::from_str(text).unwrap_or_default();
        let unit = |unit: &Object| Entry {
            name: unit.string("name").into(),
            kind: group(unit, unit.flag("openFirst")),
        };
        Self(json.objects("units").map(unit).collect())
    }

    pub fn resolve(&self, path: &[String]) -> Result<&Destination, Diagnostic> {
        let entry = match path {
            [] => self
                .0
                .first()
                .ok_or_else(|| refused("The menu is empty.".into()))?,
            [name] => child(&self.0, name).or_else(|_| self.only_leaf(name))?,
            [unit, rest @ ..] => {
                rest.iter()
                    .try_fold(child(&self.0, unit)?, |entry, name| match &entry.kind {
                        Kind::Group { entries, .. } => child(entries, name),
                        _ => Err(refused(format!(
                            "The menu entry '{}' has no entries.",
                            entry.name
                        ))),
                    })?
            }
        };
        let entry = match entry.kind {
            Kind::Group {
                opens_first: true, ..
            } => entry.leaves().first().map_or(entry, |it| it.1),
            _ => entry,
        };
        match &entry.kind {
            Kind::Leaf(destination) => Ok(destination),
            Kind::Link => Err(refused(format!(
                "The menu entry '{}' is a link to a web page.",
                entry.name
            ))),
            Kind::Group { .. } => Err(refused(format!(
                "'{}' is a group, which opens nothing.",
                entry.name
            ))
            .hint("Add one of its entries, after a slash.")),
        }
    }

    /// Each unit, followed by its leaves.
    pub fn names(&self) -> Vec<&str> {
        let entries = (self.0.iter()).flat_map(|unit| {
            [unit]
                .into_iter()
                .chain(unit.leaves().into_iter().map(|it| it.1))
        });
        entries.map(|entry| entry.name.as_str()).collect()
    }

    fn only_leaf(&self, name: &str) -> Result<&Entry, Diagnostic> {
        let leaves = self.0.iter().flat_map(Entry::leaves);
        let (paths, found): (Vec<_>, Vec<_>) =
            leaves.filter(|(_, it)| same(&it.name, name)).unzip();
        match found[..] {
            [only] => Ok(only),
            [] => Err(absent(name, self.names())),
            _ => Err(
                refused(format!("The menu has '{name}' in {} places.", paths.len()))
                    .hint(format!("Give its path: {}.", paths.join(" or ")))
                    .detail("paths", paths),
            ),
        }
    }
}

impl Entry {
    /// Nothing for a separator.
    fn parse(json: &Object) -> Option<Self> {
        let either = |name, id| json.filled(name).or(json.filled(id)).map(String::from);
        let kind = if json.flag("isSeparator") {
            return None;
        } else if json.text("query").is_some() {
            Kind::Leaf(Destination::Query(either("queryName", "query")?))
        } else if let Some(type_name) = either("persistentObjectType", "persistentObject") {
            Kind::Leaf(Destination::Record(type_name, json.copy("objectId")))
        } else if json.text("url").is_some() {
            Kind::Link
        } else if json.contains_key("items") || json.contains_key("groups") {
            group(json, false)
        } else {
            return None;
        };
        let name = json.string("name").into();
        Some(Self { name, kind })
    }

    /// Depth first, each with its path from here.
    fn leaves(&self) -> Vec<(String, &Self)> {
        let Kind::Group { entries, .. } = &self.kind else {
            return vec![(self.name.clone(), self)];
        };
        let below = entries.iter().flat_map(Self::leaves);
        below
            .map(|(path, leaf)| (format!("{}/{path}", self.name), leaf))
            .collect()
    }
}

fn group(json: &Object, opens_first: bool) -> Kind {
    let entries = json.objects("items").chain(json.objects("groups"));
    let entries = entries.filter_map(Entry::parse).collect();
    Kind::Group {
        entries,
        opens_first,
    }
}

fn child<'a>(entries: &'a [Entry], name: &str) -> Result<&'a Entry, Diagnostic> {
    let found = entries.iter().find(|entry| same(&entry.name, name));
    found.ok_or_else(|| absent(name, entries.iter().map(|it| it.name.as_str()).collect()))
}

fn absent(name: &str, known: Vec<&str>) -> Diagnostic {
    refused(format!("There is no menu entry '{name}'."))
        .suggesting(name, &known)
        .detail("available", known)
}

fn refused(message: String) -> Diagnostic {
    Diagnostic::new("resolve-menu-item", message)
}
