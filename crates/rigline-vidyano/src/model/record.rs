//! One record, which Vidyano calls a persistent object.

use std::rc::Rc;

use rigline_report::{Diagnostic, Json};

use super::attribute::{self, Attribute};
use super::{Application, Command, Commands, List, Notification, Query, Shared, shared};
use crate::json::{Lenient, Object};

const SENT: [&str; 10] = [
    "id",
    "type",
    "objectId",
    "isNew",
    "isHidden",
    "bulkObjectIds",
    "securityToken",
    "metadata",
    "tag",
    "navigationHints",
];

pub(crate) struct Record {
    pub json: Object,
    pub application: Rc<Application>,
    pub attributes: Vec<Attribute>,
    pub details: Vec<Shared<Query>>,
    pub commands: Commands,
    pub notification: Option<Notification>,
    /// The list that it was opened from, which reloads when it is saved.
    pub owner: Option<List>,
    pub is_dirty: bool,
    /// What cancelling goes back to. It is there only during an edit.
    backup: Option<Backup>,
}

struct Backup {
    security_token: Json,
    attributes: Vec<Object>,
}

impl Record {
    pub fn new(mut json: Object, application: &Rc<Application>) -> Self {
        let is_new = json.flag("isNew");
        let attribute = |json| Attribute::new(json, application, is_new);
        let detail = |json| shared(Query::new(json, application, is_new));
        let mut record = Self {
            attributes: json
                .take_objects("attributes")
                .into_iter()
                .map(attribute)
                .collect(),
            details: json
                .take_objects("queries")
                .into_iter()
                .map(detail)
                .collect(),
            commands: Commands::of_record(&json, application),
            notification: Notification::of(&json),
            application: Rc::clone(application),
            owner: None,
            is_dirty: false,
            backup: None,
            json,
        };
        if is_new || record.behaves("OpenInEdit") || record.behaves("StayInEdit") {
            record.edit();
        }
        record
    }

    /// Whether it is of one of the server's own types, such as `Vidyano.Error`.
    pub fn is(&self, full_type_name: &str) -> bool {
        self.json.string("fullTypeName") == full_type_name
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        ["id", "objectId"]
            .iter()
            .all(|key| self.json.text(key) == other.json.text(key))
    }

    pub fn is_dialog(&self) -> bool {
        self.behaves("OpenAsDialog") || self.behaves("AsWizard")
    }

    pub fn is_in_edit(&self) -> bool {
        self.backup.is_some()
    }

    pub fn error(&self) -> Option<String> {
        Notification::failure(&self.notification)
    }

    /// The text of a `Vidyano.Error`.
    pub fn refusal(&self) -> Option<String> {
        let text = self.notification.as_ref().map(|it| it.text.clone());
        self.is("Vidyano.Error")
            .then(|| text.unwrap_or("The server refused.".into()))
    }

    /// The index of an attribute.
    pub fn find(&self, name: &str) -> Result<usize, Diagnostic> {
        let names = self.attributes.iter().map(Attribute::name);
        names.clone().position(|own| own == name).ok_or_else(|| {
            let message = format!("{} has no attribute '{name}'.", self.json.string("type"));
            Diagnostic::new("resolve-attribute", message).suggesting(name, names)
        })
    }

    pub fn shows(&self, attribute: &Attribute) -> bool {
        attribute.is_visible(self.json.flag("isNew"))
    }

    pub fn hidden(&self, attribute: &Attribute) -> Diagnostic {
        let (name, own) = (attribute.name(), self.json.string("type"));
        Diagnostic::new(
            "guard-attribute-hidden",
            format!("The attribute '{name}' of {own} is hidden."),
        )
        .detail("attribute", name)
        .detail("isVisible", false)
    }

    /// Whether an action is shown, and whether it can be executed.
    pub fn offers(&self, command: &Command) -> (bool, bool) {
        match command.name() {
            "Edit" => (!self.is_in_edit(), true),
            "EndEdit" => (self.is_in_edit(), self.is_dirty),
            "CancelEdit" => (true, self.is_in_edit()),
            _ => (command.is_visible, true),
        }
    }

    pub fn edit(&mut self) {
        self.backup.get_or_insert_with(|| Backup {
            security_token: self.json.copy("securityToken"),
            attributes: self.attributes.iter().map(Attribute::backup).collect(),
        });
    }

    pub fn cancel_edit(&mut self) {
        if let Some(backup) = self.backup.take() {
            self.json.put("securityToken", backup.security_token);
            for (attribute, fields) in self.attributes.iter_mut().zip(backup.attributes) {
                attribute.json.extend(fields);
            }
        }
        self.notification = None;
        self.end_edit();
    }

    pub fn end_edit(&mut self) {
        (self.backup, self.is_dirty) = (None, false);
        if self.behaves("StayInEdit") {
            self.edit();
        }
    }

    /// Takes over the server's newer version, and gives the details that must be reloaded.
    pub fn merge(&mut self, newer: &Self) -> Vec<Shared<Query>> {
        self.notification = newer.notification.clone();
        let was_new = self.json.flag("isNew");
        for (at, own) in self.attributes.iter_mut().enumerate() {
            // It is nearly always in the same place.
            let mut candidates = newer
                .attributes
                .get(at)
                .into_iter()
                .chain(&newer.attributes);
            if let Some(theirs) = candidates.find(|it| it.is_same_as(own)) {
                own.merge(theirs, own.is_visible(was_new) != newer.shows(theirs));
            }
        }
        if was_new {
            self.json.put("objectId", newer.json.copy("objectId"));
            self.json.put("isNew", newer.json.flag("isNew"));
        }
        self.json
            .put("securityToken", newer.json.copy("securityToken"));
        if let Some(breadcrumb) = newer.json.text("breadcrumb") {
            self.json.put("breadcrumb", breadcrumb);
        }
        self.is_dirty =
            self.is_in_edit() && (self.attributes.iter()).any(|it| it.json.flag("isValueChanged"));
        let is_stale = |detail: &&Shared<Query>| {
            let detail = detail.borrow();
            let is_named = |name| {
                ["id", "name"]
                    .iter()
                    .any(|key| detail.json.string(key) == name)
            };
            detail.has_searched && newer.json.texts("queriesToRefresh").any(is_named)
        };
        self.details.iter().filter(is_stale).cloned().collect()
    }

    /// The record as a request carries it.
    pub fn sent(&self) -> Json {
        with_attributes(&self.json, self.attributes.iter().map(|it| &it.json)).into()
    }

    fn behaves(&self, behaviour: &str) -> bool {
        self.json.has("stateBehavior", behaviour)
    }
}

/// A record that the client never changes, as a request carries it.
pub(super) fn sent(json: &Object) -> Object {
    with_attributes(json, json.objects("attributes"))
}

fn with_attributes<'a>(json: &Object, attributes: impl Iterator<Item = &'a Object>) -> Object {
    let mut fields = json.pick(&SENT);
    fields.put("parent", json.object("parent").map(sent));
    fields.put(
        "attributes",
        Vec::from_iter(attributes.map(attribute::sent)),
    );
    fields
}
