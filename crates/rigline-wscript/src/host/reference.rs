//! Turns an interface file into Markdown.

use std::collections::BTreeMap;
use std::path::Path;

use bumpalo::Bump;

use crate::load::Loader;
use crate::source::Span;
use crate::syntax::Dialect;
use crate::syntax::ast::{Item, Payload, TypeShape};

/// The text under one heading.
#[derive(Default)]
struct Section {
    doc: String,
    rows: String,
}

pub(super) fn markdown(interface: &str) -> String {
    let arena = Bump::new();
    let mut loader = Loader::new(&arena);
    let items = loader
        .parse(Path::new("<host>"), interface, Dialect::Interface)
        .items;
    let sources = &loader.sources;
    let row = |span: Span| {
        let declaration = sources
            .text(span)
            .trim_start_matches("fn ")
            .replace("(self, ", "(")
            .replace("(self)", "()");
        format!(
            "| `{declaration}` | {} |\n",
            sources
                .doc_above(span)
                .replace('\n', " ")
                .replace('|', "\\|")
        )
    };
    let mut sections = BTreeMap::<String, Section>::new();
    for item in items {
        let (kind, name, members): (_, _, Vec<Span>) = match item {
            Item::Module(name, members) => (
                "Module",
                name,
                members.iter().filter_map(member_span).collect(),
            ),
            Item::Impl {
                target, functions, ..
            } => (
                "Type",
                target,
                functions.iter().map(|function| function.header).collect(),
            ),
            Item::Alias(name, _) => ("Type", name, Vec::new()),
            Item::Type(decl) => ("Type", decl.name, field_spans(decl.shape)),
            _ => continue,
        };
        let section = sections
            .entry(format!("{kind} `{}`", name.text))
            .or_default();
        section.doc += &sources.doc_above(name.span);
        section.rows.extend(members.into_iter().map(row));
    }
    let written = sections
        .into_iter()
        .map(|(heading, Section { doc, rows })| {
            let table = if rows.is_empty() {
                rows
            } else {
                format!("| Member | Meaning |\n|---|---|\n{}", rows.trim_end())
            };
            [format!("## {heading}"), doc, table]
                .into_iter()
                .filter(|part| !part.is_empty())
                .collect::<Vec<_>>()
                .join("\n\n")
                + "\n"
        });
    written.collect::<Vec<_>>().join("\n")
}

fn member_span(item: &Item<'_>) -> Option<Span> {
    match item {
        Item::Function(function) => Some(function.header),
        Item::Const(name, ty, _) => Some(name.span.to(ty.span)),
        _ => None,
    }
}

fn field_spans(shape: TypeShape<'_>) -> Vec<Span> {
    match shape {
        TypeShape::Struct(fields) => fields
            .iter()
            .map(|(name, ty)| name.span.to(ty.span))
            .collect(),
        TypeShape::Enum(variants) => (variants.iter())
            .map(|(name, payload)| match payload {
                Payload::Tuple([.., last]) => Span {
                    end: last.span.end + 1,
                    ..name.span
                },
                _ => name.span,
            })
            .collect(),
        _ => Vec::new(),
    }
}
