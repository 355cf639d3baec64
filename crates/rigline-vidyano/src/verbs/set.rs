//! `SET`, which does what the attribute's type calls for.

use std::rc::Rc;

use rigline_report::{Diagnostic, Json};
use rigline_steps::{Action, Args, Context, Mode, Name};
use serde_json::json;

use super::file::Upload;
use super::{act, misplaced, optional_string, service_string};
use crate::AppOptions;
use crate::app::{Scope, notified};
use crate::client::{Call, Client};
use crate::json::{Lenient, object};
use crate::model::{Attribute, List, Query, Record, Shared};

/// The keyword before the value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Plain,
    Lookup,
    Id,
    File,
}

/// One attribute of one record.
struct Field<'a> {
    client: &'a mut Client,
    record: Shared<Record>,
    at: usize,
}

// SET @session.Region = LOOKUP "South"
pub(super) fn set(args: &mut Args) -> Result<Action, Diagnostic> {
    let (scope, name) = Scope::parse_attribute(args)?;
    let language = args
        .keyword("LANGUAGE")
        .then(|| args.value("a language"))
        .transpose()?;
    args.expect_keyword("=")?;
    let mut forms = [
        ("LOOKUP", Form::Lookup),
        ("ID", Form::Id),
        ("FILE", Form::File),
    ]
    .into_iter();
    let form = forms
        .find(|(word, _)| args.keyword(word))
        .map_or(Form::Plain, |it| it.1);
    if language.is_some() && form != Form::Plain {
        return Err(misplaced(
            "A translation is plain text, with no LOOKUP, ID or FILE.",
        ));
    }
    let value = args.value("a value")?;
    Ok(act(move |app, cx| {
        app.guard("SET", scope, cx.mode())?;
        let (language, text) = (optional_string(cx, &language)?, service_string(cx, &value)?);
        let text = text.as_deref();
        let root = cx
            .provided::<AppOptions>()
            .and_then(|it| it.file_root.as_deref());
        let upload = || Upload::read(root.unwrap_or(cx.folder()), text.unwrap_or_default());
        let upload = (form == Form::File).then(upload).transpose()?;
        let record = app.record(scope)?;
        let at = record.borrow().find(&name)?;
        // The parser has masked what the line spells out for a secret name.
        let is_masked = value.literal().is_some() && Name::is_secret_field(&name);
        if !is_masked && record.borrow().attributes[at].is_secret() {
            cx.journal().mask(text.unwrap_or_default());
        }
        require_writable(&record.borrow(), at, cx)?;
        record.borrow_mut().edit();
        let client = &mut app.client;
        let mut field = Field { client, record, at };
        Ok(match upload {
            Some(upload) => field.upload(upload),
            None => field.assign(form, language.as_deref(), text),
        }?)
    }))
}

fn require_writable(record: &Record, at: usize, cx: &mut Context) -> Result<(), Diagnostic> {
    let attribute = &record.attributes[at];
    let hidden = (!record.shows(attribute)).then(|| record.hidden(attribute));
    match (hidden, cx.mode()) {
        (Some(hidden), Mode::Navigation) => {
            Err(hidden.hint("@mode = audit or direct lets a script set it."))
        }
        _ if attribute.json.flag("isReadOnly") => Err(read_only(attribute, "is read-only")),
        (Some(hidden), Mode::Audit) => {
            cx.warn(hidden.hint("It is set all the same, since the mode is audit."));
            Ok(())
        }
        _ => Ok(()),
    }
}

fn read_only(attribute: &Attribute, why: &str) -> Diagnostic {
    let name = attribute.name();
    Diagnostic::new(
        "guard-attribute-read-only",
        format!("The attribute '{name}' {why}."),
    )
    .detail("attribute", name)
}

impl Field<'_> {
    fn with<T>(&self, look: impl FnOnce(&mut Attribute) -> T) -> T {
        look(&mut self.record.borrow_mut().attributes[self.at])
    }

    fn upload(&mut self, Upload { name, base64 }: Upload) -> Result<(), Diagnostic> {
        let text = self.with(|it| match &*it.type_name() {
            "BinaryFile" => Ok(format!("{name}|{base64}")),
            "Image" => Ok(base64),
            _ => Err(it.wrong_type("FILE", "a BinaryFile or an Image")),
        })?;
        self.store(Some(&text));
        Ok(())
    }

    fn assign(
        &mut self,
        form: Form,
        language: Option<&str>,
        text: Option<&str>,
    ) -> Result<(), Diagnostic> {
        let application = Rc::clone(&self.record.borrow().application);
        if language.is_some() || self.with(|it| it.type_name() == "TranslatedString") {
            if self.with(|it| it.translate(language, text.unwrap_or_default(), &application))? {
                self.changed();
            }
        } else if let Some(lookup) = self.with(|it| it.lookup.clone()) {
            self.refer(lookup, form, text)?;
        } else if form != Form::Plain && self.with(|it| !it.choices(&application).is_empty()) {
            let key = self.choose(form, text)?;
            self.store(key.as_deref());
        } else {
            self.store(text);
        }
        Ok(())
    }

    /// The key of the option with this label, else of that with this key.
    fn choose(&self, form: Form, text: Option<&str>) -> Result<Option<String>, Diagnostic> {
        let record = self.record.borrow();
        let attribute = &record.attributes[self.at];
        let choices = attribute.choices(&record.application);
        let by_label = choices
            .iter()
            .find(|(_, label)| form != Form::Id && Some(&**label) == text);
        let choice = by_label.or(choices.iter().find(|(key, _)| key.as_deref() == text));
        choice.map(|(key, _)| key.clone()).ok_or_else(|| {
            let (name, text) = (attribute.name(), text.unwrap_or("null"));
            let known = choices.iter().filter_map(|(key, label)| {
                key.as_ref()
                    .map(|key| if form == Form::Id { key } else { label })
            });
            Diagnostic::new("assert-failed", format!("'{name}' has no option '{text}'."))
                .suggesting(text, known)
        })
    }

    fn store(&mut self, text: Option<&str>) {
        if self.with(|it| it.store(text)) {
            self.changed();
        }
    }

    fn changed(&mut self) {
        self.record.borrow_mut().is_dirty = true;
        if !self.with(|it| it.json.flag("triggersRefresh")) {
            return;
        }
        let call = Call {
            parameters: Some(
                object! {"RefreshedPersistentObjectAttributeId": self.with(|it| it.json.copy("id"))},
            ),
            ..Call::on(&self.record, "Refresh")
        };
        match self.client.run_action(&call) {
            Some(result) if result.error().is_some() => call.target().notify(result.notification),
            Some(result) => self.client.merge(&self.record, &result),
            None => {}
        }
    }

    fn refer(
        &mut self,
        lookup: Shared<Query>,
        form: Form,
        text: Option<&str>,
    ) -> Result<(), Diagnostic> {
        let key = match text {
            None => None,
            Some(key) if form == Form::Id => Some(key.to_owned()).filter(|key| !key.is_empty()),
            Some(_) if self.with(|it| it.json.flag("selectInPlace")) => self.choose(form, text)?,
            Some(text) => return self.refer_by_search(lookup, text),
        };
        self.with(|it| match key {
            None if it.json.flag("isRequired") => {
                Err(read_only(it, "is required, so it cannot be cleared"))
            }
            None if it.json.filled("objectId").is_none() => Err(read_only(it, "is empty already")),
            _ => Ok(()),
        })?;
        self.select(lookup, key.map(|key| json!({"id": key})).into());
        if let Some(error) = self.with(|it| it.json.filled("validationError").map(String::from)) {
            return Err(Diagnostic::new("assert-validation-error", error));
        }
        notified(self.record.borrow().error())
    }

    fn refer_by_search(&mut self, query: Shared<Query>, text: &str) -> Result<(), Diagnostic> {
        let parent = Some(Rc::clone(&self.record));
        let list = List { query, parent };
        let refusal = self.client.search(&list, text).err().unwrap_or_default();
        let row = list.query.borrow().rows.get(&0).map(|row| row.sent());
        let row = row.ok_or_else(|| {
            let message = format!("The lookup finds nothing for '{text}'. {refusal}");
            Diagnostic::new("assert-failed", message.trim_end())
        })?;
        self.select(list.query, row);
        Ok(())
    }

    fn select(&mut self, lookup: Shared<Query>, row: Json) {
        let call = Call {
            query: Some(lookup),
            selection: json!([row]),
            parameters: Some(
                object! {"PersistentObjectAttributeId": self.with(|it| it.json.copy("id"))},
            ),
            ..Call::on(&self.record, "SelectReference")
        };
        if let Some(result) = self.client.run_action(&call) {
            self.client.merge(&self.record, &result);
        }
    }
}
