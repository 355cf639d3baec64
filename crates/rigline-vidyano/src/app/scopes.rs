//! `@session`, `@initial` and the server's messages.

use std::cell::RefCell;
use std::rc::Rc;

use rigline_report::{Diagnostic, Journal};
use rigline_steps::{Args, Fields, Value};

use crate::client::Scopes;
use crate::model::{Record, Shared};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scope {
    Session,
    Initial,
    /// `@user` and `@application`, which are only reserved.
    Unused,
}

pub(super) struct Holes(pub Rc<RefCell<Scopes>>);

impl Scope {
    /// Reads a scope's `@name`, if an `@name` is next.
    pub fn parse(args: &mut Args) -> Result<Option<Self>, Diagnostic> {
        let location = args.location();
        match args.handle() {
            Some(name) if !name.is_reserved() => {
                let problem = Diagnostic::new(
                    "parse-unexpected-token",
                    format!("There is no scope @{name}."),
                );
                Err(problem
                    .hint(format!(
                        "The scopes are @session and @initial. Write a row's cell as {{{{@{name}.Column}}}}."
                    ))
                    .at(location))
            }
            name => Ok(name.map(|name| Self::named(name.as_str()))),
        }
    }

    /// Reads `[@scope.]attribute`.
    pub fn parse_attribute(args: &mut Args) -> Result<(Option<Self>, String), Diagnostic> {
        let scope = Self::parse(args)?;
        if scope.is_some() {
            args.expect_keyword(".")?;
        }
        Ok((scope, args.dotted("an attribute's name")?))
    }

    pub fn get(self, scopes: &Scopes) -> Result<Option<Shared<Record>>, Diagnostic> {
        match self {
            Self::Session => Ok(scopes.session.clone()),
            Self::Initial => Ok(scopes.initial.clone()),
            Self::Unused => Err(Diagnostic::new(
                "state-scope-not-implemented",
                "@user and @application are reserved, and hold nothing.",
            )),
        }
    }

    pub fn require(self, scopes: &Scopes) -> Result<Shared<Record>, Diagnostic> {
        self.get(scopes)?.ok_or_else(|| {
            let name = format!("{self:?}").to_lowercase();
            Diagnostic::new(
                "state-no-session",
                format!("The server has sent no @{name} record."),
            )
        })
    }

    fn named(name: &str) -> Self {
        match &*name.to_lowercase() {
            "session" => Self::Session,
            "initial" => Self::Initial,
            _ => Self::Unused,
        }
    }
}

impl Fields for Holes {
    fn field(&self, path: &str, journal: &Journal) -> Result<Value, Diagnostic> {
        let (scopes, (owner, name)) = (self.0.borrow(), path.split_once('.').unwrap_or_default());
        let Some(scope) = owner.strip_prefix('@') else {
            let message = scopes
                .application
                .as_ref()
                .map(|it| it.message(name).into());
            return message.ok_or_else(|| {
                Diagnostic::new(
                    "resolve-variable",
                    format!("There is no {path} before a sign-in."),
                )
            });
        };
        let record = Scope::named(scope).require(&scopes)?;
        let record = record.borrow();
        let attribute = &record.attributes[record.find(name)?];
        if !record.shows(attribute) {
            return Err(record.hidden(attribute));
        }
        Ok(attribute.value(record.application.culture, journal))
    }
}
