//! One field of a record.

use std::borrow::Cow;
use std::rc::Rc;

use indexmap::IndexMap;
use rigline_report::{Diagnostic, Journal, Json};
use rigline_steps::Value;

use super::{Application, Query, Shared, record, shared};
use crate::json::{Lenient, Object, same, text_of};
use crate::types::{Culture, Scalar};

const SENT: [&str; 16] = [
    "id",
    "name",
    "value",
    "label",
    "options",
    "type",
    "isReadOnly",
    "triggersRefresh",
    "isRequired",
    "differsInBulkEditMode",
    "isValueChanged",
    "displayAttribute",
    "objectId",
    "visibility",
    "metadata",
    "tag",
];

pub(crate) struct Attribute {
    pub json: Object,
    /// Where a reference's targets are listed.
    pub lookup: Option<Shared<Query>>,
}

/// A key, which is what is stored, and its label.
pub(crate) type Choice = (Option<String>, String);

type Translations = IndexMap<String, Option<String>>;

impl Attribute {
    pub fn new(mut json: Object, application: &Rc<Application>, record_is_new: bool) -> Self {
        let lookup = json.take_object("lookup");
        Self {
            lookup: lookup.map(|lookup| shared(Query::new(lookup, application, record_is_new))),
            json,
        }
    }

    pub fn name(&self) -> Cow<'_, str> {
        self.json.string("name")
    }

    pub fn type_name(&self) -> Cow<'_, str> {
        self.json.string("type")
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        let key = if self.json.contains_key("id") {
            "id"
        } else {
            "name"
        };
        self.json.get(key) == other.json.get(key)
    }

    pub fn is_visible(&self, record_is_new: bool) -> bool {
        let place = if record_is_new { "New" } else { "Read" };
        self.json.filled("visibility").is_none()
            || ["Always", place]
                .iter()
                .any(|it| self.json.has("visibility", it))
    }

    /// Whether reports must not show its value.
    pub fn is_secret(&self) -> bool {
        super::is_secret(&self.json)
    }

    /// Its value for a script, which a report may then quote.
    pub fn value(&self, culture: &'static Culture, journal: &Journal) -> Value {
        if self.is_secret() {
            journal.mask(&self.json.string("value"));
        }
        self.scalar().into_value(culture)
    }

    pub fn choices(&self, application: &Application) -> Vec<Choice> {
        let type_name = self.type_name();
        let may_be_empty = !self.json.flag("isRequired") && type_name != "Enum";
        let mut choices = Vec::from_iter(may_be_empty.then(Choice::default));
        let options = self.json.texts("options");
        if type_name == "KeyValueList" || self.lookup.is_some() {
            choices.extend(options.map(|option| {
                let (key, label) = option.split_once('=').unwrap_or((&option, &option));
                (Some(key.into()), label.into())
            }));
        } else if matches!(&*type_name, "DropDown" | "Enum" | "ComboBox") {
            choices.extend(options.map(|option| (Some(option.to_string()), option.into())));
        } else if type_name == "NullableBoolean" {
            let choice = |truth| {
                (
                    Some(Value::Bool(truth).to_string()),
                    self.word_for(truth, application),
                )
            };
            choices.extend([true, false].map(choice));
        }
        choices
    }

    /// What a person would see.
    pub fn display_value(&self, application: &Application) -> String {
        let (scalar, culture) = (self.scalar(), application.culture);
        let type_name = self.type_name();
        let scalar = match (scalar, type_name.trim_start_matches("Nullable")) {
            (Scalar::Null, _) => return String::new(),
            (Scalar::Bool(truth), _) => Scalar::Text(self.word_for(truth, application)),
            (Scalar::Text(key), "KeyValueList") => {
                let mut choices = self.choices(application).into_iter();
                let choice = choices.find(|(own, _)| own.as_ref() == Some(&key));
                Scalar::Text(choice.map_or(key, |(_, label)| label))
            }
            (Scalar::Text(file), "BinaryFile") => Scalar::Text(
                file.rsplit_once('|')
                    .map_or(&*file, |(name, _)| name)
                    .into(),
            ),
            (other, _) => other,
        };
        let template = self.hint("DisplayFormat").unwrap_or_default();
        let (before, rest) = template.split_once("{0").unwrap_or_default();
        let (format, after) = rest.split_once('}').unwrap_or_default();
        let format = match (
            format.strip_prefix(':'),
            type_name.trim_start_matches("Nullable"),
        ) {
            (Some(format), _) => format.to_owned(),
            (_, "Date") => "D".into(),
            (_, "DateTime") => "f".into(),
            (_, "Time") => "t".into(),
            (_, "DateTimeOffset") => {
                format!("{} {} (UTCzzz)", culture.long_date, culture.short_time)
            }
            _ => String::new(),
        };
        [before, &scalar.formatted(&format, culture), after].concat()
    }

    /// Stores a service string, and says whether that changed anything.
    pub fn store(&mut self, text: Option<&str>) -> bool {
        let is_change = self.json.text("value").as_deref() != text;
        if is_change {
            self.json.put("value", text);
            self.json.put("isValueChanged", true);
        }
        is_change
    }

    pub fn translation(&self, language: &str) -> Result<String, Diagnostic> {
        let mut all = self.translations()?.into_iter();
        let text = all.find(|(own, _)| same(own, language));
        Ok(text.and_then(|(_, text)| text).unwrap_or_default())
    }

    /// Writes the text of one language, or of the current one, and says whether it has changed.
    pub fn translate(
        &mut self,
        language: Option<&str>,
        text: &str,
        application: &Application,
    ) -> Result<bool, Diagnostic> {
        let mut options = self.json.list("options").to_vec();
        let current = options.get(1).and_then(text_of).filter(|it| !it.is_empty());
        let current = current.map_or_else(|| application.language.clone(), Into::into);
        let (mut all, language) = (self.translations()?, language.unwrap_or(&current));
        let key = all
            .keys()
            .find(|own| same(own, language))
            .map_or(language, |own| own)
            .to_owned();
        if all.insert(key, Some(text.into())).flatten().as_deref() == Some(text) {
            return Ok(false);
        }
        let written = serde_json::to_string(&all).expect("its keys are strings");
        options.splice(..options.len().min(1), [written.into()]);
        self.json.put("options", options);
        self.json.put("value", self.translation(&current)?);
        self.json.put("isValueChanged", true);
        Ok(true)
    }

    pub(super) fn backup(&self) -> Object {
        let keys = [
            "value",
            "isReadOnly",
            "isValueChanged",
            "options",
            "validationError",
        ];
        let keys = keys
            .into_iter()
            .chain(self.lookup.as_ref().map(|_| "objectId"));
        keys.map(|key| (key.into(), self.json.copy(key))).collect()
    }

    pub(super) fn merge(&mut self, newer: &Self, visibility_changed: bool) {
        for flag in [
            "isReadOnly",
            "isRequired",
            "triggersRefresh",
            "isValueChanged",
        ] {
            self.json.put(flag, newer.json.flag(flag));
        }
        let keys = ["options", "value", "validationError", "objects"].into_iter();
        let keys = keys.chain(self.lookup.as_ref().map(|_| "objectId"));
        for key in keys.chain(visibility_changed.then_some("visibility")) {
            self.json.put(key, newer.json.copy(key));
        }
    }

    fn scalar(&self) -> Scalar {
        Scalar::read(&self.type_name(), self.json.text("value").as_deref())
    }

    fn hint(&self, name: &str) -> Option<Cow<'_, str>> {
        text_of(self.json.entry_of("typeHints", name)?)
    }

    fn word_for(&self, truth: bool, application: &Application) -> String {
        let (hint, usual) = match (truth, self.type_name().ends_with("YesNo")) {
            (true, false) => ("TrueKey", "True"),
            (true, true) => ("TrueKey", "Yes"),
            (false, false) => ("FalseKey", "False"),
            (false, true) => ("FalseKey", "No"),
        };
        application
            .message(&self.hint(hint).unwrap_or(usual.into()))
            .into()
    }

    fn translations(&self) -> Result<Translations, Diagnostic> {
        if self.type_name() != "TranslatedString" {
            return Err(self.wrong_type("LANGUAGE", "a TranslatedString"));
        }
        let all = self.json.list("options").first().and_then(Json::as_str);
        Ok(all
            .and_then(|all| serde_json::from_str(all).ok())
            .unwrap_or_default())
    }

    pub fn wrong_type(&self, keyword: &str, wanted: &str) -> Diagnostic {
        let (name, own) = (self.name(), self.type_name());
        let message = format!("{keyword} needs {wanted}, but '{name}' is of type {own}.");
        Diagnostic::new("parse-unexpected-token", message)
    }
}

pub(super) fn sent(json: &Object) -> Object {
    let mut fields = json.pick(&SENT);
    if json.object("details").is_some() {
        let orphan = |object| {
            let mut object = record::sent(object);
            object.remove("parent");
            object
        };
        fields.put(
            "objects",
            Vec::from_iter(json.objects("objects").map(orphan)),
        );
    }
    fields
}
