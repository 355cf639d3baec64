//! Subjects about records and their attributes.

use rigline_report::Diagnostic;
use rigline_steps::{Args, Mode, Operator, Seen, Value};

use super::{Subject, no_property, path};
use crate::App;
use crate::app::Scope;
use crate::json::{Lenient, Object, same};
use crate::model::{Attribute, Record};

const PROPERTIES: [&str; 10] = [
    "Type",
    "FullTypeName",
    "Breadcrumb",
    "ObjectId",
    "Label",
    "IsNew",
    "IsHidden",
    "Tag",
    "Metadata.key",
    "NavigationHints.key",
];

pub(super) fn flag(read: fn(&Record) -> bool) -> Subject {
    Subject::reading(move |app| Ok(app.current_record().is_some_and(|it| read(&it.borrow()))))
}

// PO.Metadata.area
pub(super) fn property(args: &mut Args) -> Result<Subject, Diagnostic> {
    let path = path(args)?;
    Ok(Subject::reading(move |app| {
        property_of(&app.record(None)?.borrow().json, &path)
    }))
}

pub(super) fn property_of(json: &Object, path: &[String]) -> Result<Value, Diagnostic> {
    let texts = ["type", "fullTypeName", "breadcrumb", "objectId", "label"];
    let value = common_property(json, path, &texts, &["isNew", "isHidden"]);
    value.ok_or_else(|| no_property("A record", path, &PROPERTIES))
}

/// One of `texts` or `flags`, or a property that both records and queries have.
pub(super) fn common_property(
    json: &Object,
    path: &[String],
    texts: &[&str],
    flags: &[&str],
) -> Option<Value> {
    let (name, key) = path.split_first()?;
    let among = |keys: &[&str]| {
        keys.iter()
            .find(|it| same(it, name))
            .map(ToString::to_string)
    };
    if !key.is_empty() {
        let entry = json.entry_of(&among(&["metadata", "navigationHints"])?, &key.join("."));
        return Some(entry.map(Value::from_json).into());
    }
    (among(texts).map(|key| json.text(&key).into()))
        .or(among(flags).map(|key| json.flag(&key).into()))
        .or(among(&["tag"]).map(|key| Value::from_json(&json.copy(&key))))
}

// Attribute @session.Region TYPEHINT maxLength
pub(super) fn attribute(args: &mut Args) -> Result<Subject, Diagnostic> {
    let (scope, name) = Scope::parse_attribute(args)?;
    let field = ["label", "type", "tag"]
        .into_iter()
        .find(|key| args.keyword(key));
    let hint = (field.is_none() && args.keyword("TYPEHINT"))
        .then(|| args.label("a key"))
        .transpose()?;
    Ok(match (field, hint) {
        (Some(key), _) => Subject::reading(move |app| {
            with_attribute(app, scope, &name, |_, it| {
                Ok(Value::from_json(&it.json.copy(key)))
            })
        }),
        (_, Some(key)) => Subject::reading(move |app| {
            with_attribute(app, scope, &name, |_, it| {
                Ok(it.json.entry_of("typeHints", &key).map(Value::from_json))
            })
        }),
        _ => Subject::flagged(
            &["VISIBLE", "READONLY", "REQUIRED", "AVAILABLE"],
            move |app, flag| {
                with_attribute(app, scope, &name, |record, it| {
                    Ok(match flag {
                        "VISIBLE" => record.shows(it),
                        "READONLY" => it.json.flag("isReadOnly"),
                        "REQUIRED" => it.json.flag("isRequired"),
                        _ => record.shows(it) && !it.json.flag("isReadOnly"),
                    })
                })
            },
        ),
    })
}

// Title LANGUAGE nl
pub(super) fn value(args: &mut Args) -> Result<Subject, Diagnostic> {
    if let Some(scope) = Scope::parse(args)? {
        return scoped(args, scope);
    }
    let no_subject = args.unexpected("a subject, an attribute or a {{hole}}");
    let start = args.location();
    let name = (args.dotted("a name")).map_err(|it| {
        if args.location() == start {
            no_subject
        } else {
            it
        }
    })?;
    let language = args
        .keyword("LANGUAGE")
        .then(|| args.value("a language"))
        .transpose()?;
    let takes_id =
        language.is_none() && (args.is_at(0, "=") || args.is_at(0, "!=")) && args.is_at(1, "ID");
    let subject = Subject::looking(move |app, cx, check| {
        let language = language.as_ref().map(|it| cx.text(it)).transpose();
        let language = language.map_err(|failure| failure.diagnostic().clone())?;
        with_attribute(app, None, &name, |record, it| {
            if !record.shows(it) && cx.mode() == Mode::Navigation {
                return Err(record
                    .hidden(it)
                    .hint("@mode = audit or direct lets a script read it."));
            }
            let value = match &language {
                Some(language) => it.translation(language)?.into(),
                None if takes_id && it.lookup.is_none() => {
                    return Err(it.wrong_type("ID", "a reference"));
                }
                None if takes_id => it.json.text("objectId").into(),
                None => it.value(record.application.culture, cx.journal()),
            };
            if it.is_secret() && matches!(check.operator(), Operator::Equal | Operator::NotEqual) {
                cx.journal().mask(&check.expected().to_text());
            }
            Ok(Seen::judging(check, value))
        })
    });
    Ok(Subject {
        takes_id,
        ..subject
    })
}

// @session.Region
fn scoped(args: &mut Args, scope: Scope) -> Result<Subject, Diagnostic> {
    if !args.is_at(0, ".") {
        return Ok(Subject::reading(move |app| {
            let record = scope.get(&app.client.scopes.borrow())?;
            Ok(record.map(|it| it.borrow().json.string("type").into_owned()))
        }));
    }
    let path = path(args)?;
    Ok(Subject::reading(move |app| {
        let record = app.record(Some(scope))?;
        let record = record.borrow();
        match record
            .find(&path.join("."))
            .map(|at| &record.attributes[at])
        {
            Ok(attribute) if record.shows(attribute) => {
                Ok(attribute.value(record.application.culture, &app.client.journal))
            }
            Ok(attribute) => Err(record.hidden(attribute)),
            Err(absent) => property_of(&record.json, &path).or(Err(absent)),
        }
    }))
}

fn with_attribute<T>(
    app: &App,
    scope: Option<Scope>,
    name: &str,
    read: impl FnOnce(&Record, &Attribute) -> Result<T, Diagnostic>,
) -> Result<T, Diagnostic> {
    let record = app.record(scope)?;
    let record = record.borrow();
    read(&record, &record.attributes[record.find(name)?])
}
