//! Subjects about the current query or a detail, and about actions.

use rigline_report::Diagnostic;
use rigline_steps::{Args, Value};

use super::records::{common_property, property_of};
use super::{Subject, member, no_property, path};
use crate::App;
use crate::json::{Lenient, Object, same};
use crate::model::Query;
use crate::verbs::Offer;

const FLAGS: &[&str] = &["AVAILABLE", "VISIBLE"];

const PROPERTIES: [&str; 12] = [
    "Name",
    "Label",
    "Id",
    "Tag",
    "HasSearched",
    "TextSearch",
    "TotalItems",
    "IsHidden",
    "Metadata.key",
    "NavigationHints.key",
    "PersistentObject.property",
    "Columns[name].property",
];

// Detail Lines TotalItems
pub(super) fn detail(args: &mut Args) -> Result<Subject, Diagnostic> {
    let name = args.label("a detail's name")?;
    if args.is_at(0, "IS") {
        return Ok(Subject::flagged(FLAGS, move |app, flag| {
            app.record(None)?;
            let list = app.list(Some(&name));
            Ok(if flag == "AVAILABLE" {
                list.is_ok()
            } else {
                !list?.query.borrow().json.flag("isHidden")
            })
        }));
    }
    match ["TotalItems", "Selection", "Query", "Action"]
        .into_iter()
        .find(|word| args.keyword(word))
    {
        Some("TotalItems") => Ok(total(Some(name))),
        Some("Selection") => selection(args, Some(name)),
        Some("Query") => property(args, Some(name)),
        Some(_) => action(args, Some(name)),
        None if args.is_empty() => Err(args.expected("IS, TotalItems, Selection, Query or Action")),
        None => Err(Diagnostic::new(
            "parse-unexpected-token",
            "A detail takes only IS, TotalItems, Selection, Query or Action.",
        )),
    }
}

pub(super) fn total(detail: Option<String>) -> Subject {
    of_query(detail, |query| Ok(count(query.total)))
}

// Selection.Count
pub(super) fn selection(args: &mut Args, detail: Option<String>) -> Result<Subject, Diagnostic> {
    Ok(match member(args, &["Count", "AllSelected"])? {
        "Count" => of_query(detail, |query| Ok(count(query.selected.len()))),
        _ => of_query(detail, |query| Ok(query.all_selected.into())),
    })
}

// Query.Columns[City].Label
pub(super) fn property(args: &mut Args, detail: Option<String>) -> Result<Subject, Diagnostic> {
    let path = if args.keyword("LABEL") {
        vec!["Label".to_owned()]
    } else {
        path(args)?
    };
    Ok(of_query(detail, move |query| match &path[..] {
        [name] if same(name, "HasSearched") => Ok(query.has_searched.into()),
        [name] if same(name, "TotalItems") => Ok(count(query.total)),
        [name, rest @ ..] if same(name, "PersistentObject") => property_of(
            query
                .json
                .object("persistentObject")
                .unwrap_or(&Object::new()),
            rest,
        ),
        [name, column, rest @ ..] if same(name, "Columns") => {
            column_property(query.column(column)?, rest)
        }
        _ => common_property(
            &query.json,
            &path,
            &["name", "label", "id", "textSearch"],
            &["isHidden"],
        )
        .ok_or_else(|| no_property("A query", &path, &PROPERTIES)),
    }))
}

fn column_property(column: &Object, path: &[String]) -> Result<Value, Diagnostic> {
    match &*path.join(".").to_lowercase() {
        key @ ("label" | "name" | "type") => Ok(column.text(key).into()),
        "offset" => Ok(column.get("offset").map_or(0.into(), Value::from_json)),
        _ => Err(no_property(
            "A column",
            path,
            &["Label", "Name", "Type", "Offset"],
        )),
    }
}

// Action Delete DISPLAY-NAME
pub(super) fn action(args: &mut Args, detail: Option<String>) -> Result<Subject, Diagnostic> {
    let name = args.label("an action's name")?;
    let find = move |app: &App| {
        let detail = detail
            .as_deref()
            .map(|name| app.list(Some(name)))
            .transpose()?;
        Ok::<_, Diagnostic>(Offer::find(app, detail.as_ref(), &name))
    };
    Ok(if args.keyword("DISPLAY-NAME") {
        Subject::reading(move |app| Ok(find(app)??.command.definition.display_name.clone()))
    } else {
        Subject::flagged(FLAGS, move |app, flag| {
            Ok(find(app)?.is_ok_and(|it| {
                if flag == "AVAILABLE" {
                    it.can_execute
                } else {
                    it.is_visible
                }
            }))
        })
    })
}

fn of_query(
    detail: Option<String>,
    read: impl Fn(&Query) -> Result<Value, Diagnostic> + 'static,
) -> Subject {
    Subject::reading(move |app| read(&app.list(detail.as_deref())?.query.borrow()))
}

pub(super) fn count(count: usize) -> Value {
    i64::try_from(count).unwrap_or(i64::MAX).into()
}
