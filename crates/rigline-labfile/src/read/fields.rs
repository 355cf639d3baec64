//! Reads one block. Whatever nobody asked it for is unknown, so the readers are the schema.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use rigline_report::{Diagnostic, Source, suggestions};

use super::FromValue;
use super::values::Placed;
use crate::problems::{Problems, invalid};
use crate::syntax::{Attribute, Block, Literal, parse};
use crate::{Entry, Place, Report, Script, Unsupported};

const LONGEST_WRITTEN_LABEL: usize = 256;
const SECRET_WORDS: [&str; 3] = ["pass", "token", "secret"];

/// What is gathered while one file is read.
pub(super) struct Context<'a> {
    problems: Problems,
    root: &'a Path,
    scripts: RefCell<Vec<Script>>,
    unsupported: RefCell<Vec<Unsupported>>,
}

pub(super) struct Fields<'a> {
    context: &'a Context<'a>,
    block: &'a Block,
    attributes: Vec<&'static str>,
    blocks: Vec<&'static str>,
    decorators: Vec<&'static str>,
    missing: Vec<&'static str>,
    has_label: bool,
    /// Whether attributes that nobody asked for are fine.
    pub is_open: bool,
}

impl Context<'_> {
    /// Parses a file and reads its top level. The report has no model yet.
    pub fn read<T>(
        source: Result<Source, Diagnostic>,
        root: &Path,
        schemas: &[&str],
        read: impl FnOnce(&mut Fields<'_>) -> Option<T>,
    ) -> (Option<T>, Report) {
        let mut report = Report::default();
        let Ok(source) = source.map_err(|problem| report.problems.push(problem)) else {
            return (None, report);
        };
        let context = Context {
            problems: Problems::new(source),
            root,
            scripts: RefCell::default(),
            unsupported: RefCell::default(),
        };
        let tree = parse(&context.problems, schemas);
        let result = tree
            .as_ref()
            .and_then(|tree| Fields::visit(&context, tree, read));
        tree.iter()
            .for_each(|tree| gather_secrets(tree, &mut report.secrets));
        report.problems = context.problems.into_diagnostics();
        report.scripts = context.scripts.into_inner();
        report.scripts.sort_by_key(|script| script.place);
        (result, report)
    }
}

/// Goes by the attribute's name alone, so that a secret in a misspelt block is masked too.
fn gather_secrets(block: &Block, secrets: &mut Vec<String>) {
    for Attribute { name, value, .. } in &block.attributes {
        if SECRET_WORDS.iter().any(|word| name.contains(word))
            && let Some(Literal::Text(secret)) = value.as_ref().map(|value| &value.literal)
        {
            secrets.push(secret.clone());
        }
    }
    block
        .blocks
        .iter()
        .for_each(|child| gather_secrets(child, secrets));
}

impl<'a> Fields<'a> {
    /// An attribute, if it is there and sound.
    pub fn get<T: FromValue>(&mut self, name: &'static str) -> Option<T> {
        self.attributes.push(name);
        let mut all = self.block.attributes.iter().filter(|a| a.name == name);
        let first = all.next()?;
        for repeat in all {
            let message = format!("'{name}' is already set on line {}.", first.place.line);
            self.problems().add(repeat.place, invalid(message));
        }
        let value = first.value.as_ref()?;
        let reported = |mut problem: Diagnostic| {
            problem.message = format!("Bad value for '{name}'. {}", problem.message);
            self.problems().add(value.place, problem);
        };
        T::from_value(value).map_err(reported).ok()
    }

    /// An attribute that must be there.
    pub fn need<T: FromValue>(&mut self, name: &'static str) -> Option<T> {
        self.missing.extend((!self.has(name)).then_some(name));
        self.get(name)
    }

    pub fn flag(&mut self, name: &'static str) -> bool {
        self.get(name).unwrap_or(false)
    }

    pub fn path(&mut self, name: &'static str) -> Option<PathBuf> {
        self.get(name).map(|path| self.rooted(path))
    }

    pub fn need_path(&mut self, name: &'static str) -> Option<PathBuf> {
        self.need(name).map(|path| self.rooted(path))
    }

    /// Lists a script for the caller to check.
    pub fn script(&self, Placed(path, place): Placed<PathBuf>, entry: Entry) -> Script {
        let path = self.rooted(path);
        let script = Script { path, entry, place };
        self.context.scripts.borrow_mut().push(script.clone());
        script
    }

    /// The block's name, which must be there.
    pub fn label<T: FromValue>(&mut self) -> Option<T> {
        self.has_label = true;
        let kind = &self.block.kind;
        let Some((text, place)) = self.block.label.clone() else {
            let problem = invalid(format!("This '{kind}' block needs a name."));
            self.report(problem.hint(format!("Write {kind} \"…\" {{ … }}.")));
            return None;
        };
        let literal = Literal::Text(text);
        let converted = T::from_value(&crate::syntax::Value { place, literal });
        converted
            .map_err(|problem| self.problems().add(place, problem))
            .ok()
    }

    /// The block's name as it was written, sound or not. It is cut short, since it is copied often.
    pub fn written_label(&self) -> String {
        let characters = self.block.label.iter().flat_map(|(text, _)| text.chars());
        characters.take(LONGEST_WRITTEN_LABEL).collect()
    }

    pub fn blocks<T>(
        &mut self,
        kind: &'static str,
        mut read: impl FnMut(&mut Fields<'a>) -> Option<T>,
    ) -> Vec<T> {
        self.blocks.push(kind);
        let children = self.block.blocks.iter().filter(|child| child.kind == kind);
        children
            .filter_map(|child| Self::visit(self.context, child, &mut read))
            .collect()
    }

    /// A block of which there may be one.
    pub fn block<T>(
        &mut self,
        kind: &'static str,
        mut read: impl FnMut(&mut Fields<'a>) -> Option<T>,
    ) -> Option<T> {
        let mut first = None;
        let all = self.blocks(kind, |fields| {
            if let Some(Place { line, .. }) = first {
                let message =
                    format!("There can be only one '{kind}' block, and it is on line {line}.");
                fields.report(invalid(message));
            }
            first.get_or_insert(fields.place());
            read(fields)
        });
        all.into_iter().next()
    }

    pub fn require_block(&self, kind: &str) {
        if !self.block.blocks.iter().any(|child| child.kind == kind) {
            self.report(invalid(format!(
                "{} needs a '{kind}' block.",
                self.subject()
            )));
        }
    }

    pub fn decorator(&mut self, name: &'static str, read: impl Fn(&mut Fields<'a>)) {
        self.decorators.push(name);
        for decorator in self.block.decorators.iter().filter(|d| d.kind == name) {
            Self::visit(self.context, decorator, &read);
        }
    }

    /// Notes that this block is outside the product.
    pub fn unsupported(&self, name: &str) {
        let (name, place) = (name.into(), self.place());
        self.context
            .unsupported
            .borrow_mut()
            .push(Unsupported { name, place });
    }

    /// What has been noted since the last call, in the file's order.
    pub fn take_unsupported(&self) -> Vec<Unsupported> {
        let mut features = self.context.unsupported.take();
        features.sort_by_key(|feature| feature.place);
        features
    }

    /// Whether an attribute is written, sound or not.
    pub fn has(&self, name: &str) -> bool {
        self.attribute(name).is_some()
    }

    /// A look at an attribute that may be a boolean or something else. It reports nothing.
    pub fn boolean(&self, name: &str) -> Option<bool> {
        bool::from_value(self.attribute(name)?.value.as_ref()?).ok()
    }

    /// Reports an attribute as missing, for a reason that is not plain from the block's kind.
    pub fn require(&self, name: &str, because: &str) {
        if !self.has(name) {
            self.report(invalid(format!(
                "{} needs '{name}', {because}.",
                self.subject()
            )));
        }
    }

    /// Reports unless just one of two attributes is written.
    pub fn require_either(&self, one: &str, other: &str) {
        if self.has(one) == self.has(other) {
            let both = if self.has(one) { ", not both" } else { "" };
            self.report(invalid(format!(
                "{} needs '{one}' or '{other}'{both}.",
                self.subject()
            )));
        }
    }

    /// Reports an attribute, if it is written.
    pub fn forbid(&self, name: &str, because: &str) {
        if let Some(attribute) = self.attribute(name) {
            self.problems()
                .add(attribute.place, invalid(format!("'{name}' {because}.")));
        }
    }

    pub fn report(&self, problem: Diagnostic) {
        self.problems().add(self.place(), problem);
    }

    pub fn problems(&self) -> &'a Problems {
        &self.context.problems
    }

    pub fn place(&self) -> Place {
        self.block.place.max(Place { line: 1, column: 1 })
    }

    /// The place of an attribute, or else of the block.
    pub fn place_of(&self, name: &str) -> Place {
        self.attribute(name)
            .map_or(self.place(), |attribute| attribute.place)
    }

    fn visit<T>(
        context: &'a Context<'a>,
        block: &'a Block,
        read: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let mut fields = Self {
            context,
            block,
            attributes: Vec::new(),
            blocks: Vec::new(),
            decorators: Vec::new(),
            missing: Vec::new(),
            has_label: false,
            is_open: false,
        };
        let result = read(&mut fields);
        fields.report_leftovers();
        result
    }

    fn report_leftovers(mut self) {
        let (block, problems) = (self.block, self.problems());
        let inside = match block.kind.as_str() {
            "" => "at the top of a file".into(),
            kind => format!("in '{kind}'"),
        };
        let is_known = |name: &String| self.is_open || self.attributes.contains(&name.as_str());
        for Attribute { name, place, .. } in block.attributes.iter().filter(|a| !is_known(&a.name))
        {
            // A misspelt attribute is one mistake, not also a missing one.
            self.missing
                .retain(|wanted| suggestions(name, [wanted]).is_empty());
            problems.add_with(*place, || {
                let problem = unknown("attribute", name, &inside, &self.attributes);
                match self.blocks.contains(&name.as_str()) {
                    true => problem.hint(format!("It is a block: write {name} {{ … }}.")),
                    false => problem,
                }
            });
        }
        for (what, children, known) in [
            ("block", &block.blocks, &self.blocks),
            ("decorator", &block.decorators, &self.decorators),
        ] {
            for child in children
                .iter()
                .filter(|c| !known.contains(&c.kind.as_str()))
            {
                problems.add_with(child.place, || unknown(what, &child.kind, &inside, known));
            }
        }
        for name in &self.missing {
            self.report(invalid(format!("{} needs '{name}'.", self.subject())));
        }
        if let Some((_, place)) = block.label.as_ref().filter(|_| !self.has_label) {
            problems.add(
                *place,
                invalid(format!("A '{}' block has no name.", block.kind)),
            );
        }
    }

    fn attribute(&self, name: &str) -> Option<&'a Attribute> {
        self.block.attributes.iter().find(|a| a.name == name)
    }

    fn rooted(&self, path: PathBuf) -> PathBuf {
        self.context
            .root
            .join(path.strip_prefix(".").unwrap_or(&path))
    }

    fn subject(&self) -> String {
        match (self.block.kind.as_str(), &self.block.label) {
            ("", _) => "The file".into(),
            (kind, Some((name, _))) => format!("The block {kind} \"{name}\""),
            (kind, None) => format!("This '{kind}' block"),
        }
    }
}

fn unknown(what: &str, name: &str, inside: &str, known: &[&str]) -> Diagnostic {
    let problem = Diagnostic::new(
        "lab-unknown-name",
        format!("Unknown {what} '{name}' {inside}."),
    );
    match known {
        [] => problem,
        _ => problem
            .hint(format!("The {what}s here are: {}.", known.join(", ")))
            .suggesting(name, known),
    }
}
