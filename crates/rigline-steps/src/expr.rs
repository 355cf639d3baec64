//! Values as a script writes them: literals, holes, and strings with holes.

use std::fmt::Display;
use std::rc::Rc;

use rigline_report::{Diagnostic, Location};

use crate::{Name, Value};

/// An argument whose holes are not filled yet. A [`crate::Context`] evaluates it.
#[derive(Debug, Clone)]
pub struct Expr {
    pub(crate) term: Term,
    pub(crate) location: Location,
}

impl Expr {
    /// The value, if it has no holes.
    pub fn literal(&self) -> Option<&Value> {
        match &self.term {
            Term::Literal(value) => Some(value),
            Term::Hole(_) | Term::Template(_) => None,
        }
    }

    /// Where it starts, for a diagnostic about this one argument.
    pub fn location(&self) -> &Location {
        &self.location
    }
}

#[derive(Debug, Clone)]
pub(crate) enum Term {
    Literal(Value),
    Hole(Rc<Hole>),
    /// A string with holes, whose parts are joined as text.
    Template(Rc<[Term]>),
}

impl Term {
    pub(crate) fn holes(&self) -> impl Iterator<Item = &Hole> {
        let parts = match self {
            Self::Template(parts) => parts,
            single => std::slice::from_ref(single),
        };
        parts.iter().filter_map(|part| match part {
            Self::Hole(hole) => Some(&**hole),
            _ => None,
        })
    }
}

#[derive(Debug)]
pub(crate) struct Hole {
    pub(crate) filling: Filling,
    pub(crate) location: Location,
}

/// What a hole is filled with.
#[derive(Debug)]
pub(crate) enum Filling {
    Variable(Name),
    Environment {
        name: Name,
        fallback: Option<String>,
    },
    BuiltIn(BuiltIn),
    /// `@row.column`, of a loop's row.
    Cell(Name, String),
    /// `@session.x` or `Messages.Key`, which the active session knows.
    OfSession(String),
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum BuiltIn {
    Today,
    Now,
    Uuid,
    Random,
}

pub(crate) const BUILT_INS: [(&str, BuiltIn); 4] = [
    ("@today", BuiltIn::Today),
    ("@now", BuiltIn::Now),
    ("@uuid", BuiltIn::Uuid),
    ("@random", BuiltIn::Random),
];

impl Filling {
    /// Reads the trimmed text between a hole's braces.
    pub(crate) fn parse(content: &str) -> Self {
        let mut built_ins = BUILT_INS.into_iter();
        if let Some((_, built_in)) = built_ins.find(|(name, _)| name.eq_ignore_ascii_case(content))
        {
            return Self::BuiltIn(built_in);
        }
        if let Some((owner, field)) = content.strip_prefix('@').and_then(|it| it.split_once('.')) {
            return match Name::new(owner) {
                scope if scope.is_reserved() => Self::OfSession(content.into()),
                row => Self::Cell(row, field.into()),
            };
        }
        if content.starts_with("Messages.") {
            return Self::OfSession(content.into());
        }
        match content.split_once(':') {
            Some((scope, rest)) if scope.eq_ignore_ascii_case("env") => {
                let (name, fallback) = match rest.split_once("??") {
                    Some((name, fallback)) => (name, Some(unquoted(fallback.trim()).into())),
                    None => (rest, None),
                };
                let name = Name::in_environment(name.trim());
                Self::Environment { name, fallback }
            }
            _ => Self::Variable(Name::new(content)),
        }
    }
}

/// `text` without one pair of quotes around it.
pub(crate) fn unquoted(text: &str) -> &str {
    let inside = |quote| text.strip_prefix(quote)?.strip_suffix(quote);
    inside('"').or_else(|| inside('\'')).unwrap_or(text)
}

/// An argument that is converted to a `T`: at once if it is a literal, else each time
/// [`crate::Context::get`] is called. [`crate::Args::parsed`] makes one.
#[derive(Clone)]
pub struct Parsed<T>(pub(crate) Conversion<T>);

#[derive(Clone)]
pub(crate) enum Conversion<T> {
    Done(T),
    Pending(Expr, Converter<T>),
}

type Converter<T> = Rc<dyn Fn(&str) -> Result<T, Diagnostic>>;

impl<T> Parsed<T> {
    /// A value that the script did not write, such as a default.
    pub fn known(value: T) -> Self {
        Self(Conversion::Done(value))
    }

    /// The value, if it has no holes.
    pub fn literal(&self) -> Option<&T> {
        match &self.0 {
            Conversion::Done(value) => Some(value),
            Conversion::Pending(..) => None,
        }
    }

    pub(crate) fn new<E: Display>(
        expr: Expr,
        what: &'static str,
        parse: impl Fn(&str) -> Result<T, E> + 'static,
    ) -> Result<Self, Diagnostic> {
        let location = expr.location.clone();
        let convert = move |text: &str| {
            parse(text).map_err(|reason| {
                let reason = reason.to_string();
                let message = format!("'{text}' is not {what}: {}", reason.trim_end_matches('.'));
                let stop = if message.ends_with('?') { "" } else { "." };
                Diagnostic::new("parse-invalid-value", message + stop).at(location.clone())
            })
        };
        match expr.literal() {
            Some(value) => convert(&value.to_text()).map(Self::known),
            None => Ok(Self(Conversion::Pending(expr, Rc::new(convert)))),
        }
    }
}
