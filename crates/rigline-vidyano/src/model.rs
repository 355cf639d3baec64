//! What a server has sent. Objects stay JSON and are changed in place, so that the fields which
//! only the server understands go back untouched.

mod application;
mod attribute;
mod command;
mod menu;
mod query;
mod record;
mod rule;

use std::cell::RefCell;
use std::rc::Rc;

use rigline_report::Json;
use rigline_steps::Name;

use crate::json::{Lenient, Object};
pub(crate) use application::Application;
pub(crate) use attribute::Attribute;
pub(crate) use command::{Command, Commands};
pub(crate) use menu::Destination;
pub(crate) use query::{List, Query, Row};
pub(crate) use record::Record;

pub(crate) type Shared<T> = Rc<RefCell<T>>;

/// Whether reports must not show the values of this attribute or column.
pub(crate) fn is_secret(field: &Object) -> bool {
    match &*field.string("type") {
        "String" => Name::is_secret_field(&field.string("name")),
        other => other == "Password",
    }
}

pub(crate) fn shared<T>(value: T) -> Shared<T> {
    Rc::new(RefCell::new(value))
}

/// The message on a record or a query.
#[derive(Debug, Clone)]
pub(crate) struct Notification {
    pub text: String,
    pub level: &'static str,
}

/// In the order of their numbers. A server leaves the first out, as it does any default.
const LEVELS: [&str; 4] = ["Error", "Notice", "OK", "Warning"];

impl Notification {
    pub fn error(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            level: LEVELS[0],
        }
    }

    pub fn of(json: &Object) -> Option<Self> {
        let level = match json.get("notificationType") {
            Some(Json::String(name)) => LEVELS.iter().find(|it| it.eq_ignore_ascii_case(name)),
            _ => json.count("notificationType").and_then(|at| LEVELS.get(at)),
        };
        Some(Self {
            text: json.filled("notification")?.into(),
            level: level.unwrap_or(&LEVELS[0]),
        })
    }

    /// The text of `notification`, if it is an error.
    pub fn failure(notification: &Option<Self>) -> Option<String> {
        let error = notification.as_ref().filter(|it| it.level == LEVELS[0]);
        error.map(|it| it.text.clone())
    }
}
