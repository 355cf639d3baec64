//! What a sign-in tells about the application.

use std::collections::HashMap;
use std::rc::Rc;

use rigline_report::Json;

use super::Record;
use super::command::Definition;
use super::menu::Menu;
use crate::json::Lenient;
use crate::types::Culture;

pub(crate) struct Application {
    /// Its own record, as a request carries it.
    pub sent: Json,
    pub culture: &'static Culture,
    /// The culture's two letters.
    pub language: String,
    pub menu: Menu,
    pub(super) definitions: HashMap<String, Rc<Definition>>,
    messages: HashMap<String, String>,
}

impl Default for Application {
    fn default() -> Self {
        Self {
            sent: Json::Null,
            culture: Culture::named("en"),
            language: "en".into(),
            menu: Menu::default(),
            definitions: HashMap::new(),
            messages: HashMap::new(),
        }
    }
}

impl Application {
    pub fn of(record: &Record) -> Self {
        let text = |name| {
            record.attributes[record.find(name).ok()?]
                .json
                .filled("value")
        };
        let rows = |name| {
            let query = record.details.iter().find(|it| it.borrow().name() == name);
            query.map_or(Vec::new(), |it| {
                it.borrow().rows.values().cloned().collect()
            })
        };
        let culture = text("Culture").unwrap_or("en".into());
        let definitions = rows("Actions").into_iter().map(|row| Definition::of(&row));
        let messages = rows("ClientMessages").into_iter();
        Self {
            sent: record.sent(),
            culture: Culture::named(&culture),
            language: culture.split('-').next().unwrap_or_default().to_lowercase(),
            menu: Menu::parse(&text("ProgramUnits").unwrap_or_default()),
            definitions: definitions
                .map(|it| (it.name.clone(), Rc::new(it)))
                .collect(),
            messages: messages
                .filter_map(|row| Some((row.raw("Key")?.into(), row.raw("Value")?.into())))
                .collect(),
        }
    }

    /// An unknown key reads as itself.
    pub fn message<'a>(&'a self, key: &'a str) -> &'a str {
        self.messages.get(key).map_or(key, |text| text)
    }
}
