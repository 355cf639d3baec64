//! `OPEN`, `FOLLOW` and `GO-BACK`.

use rigline_report::Diagnostic;
use rigline_steps::{Action, Args, Context, Failure, Name, Navigation};

use super::{act, act_expecting, handle, optional_string, optional_value};
use crate::App;
use crate::app::{Frame, server_error};
use crate::json::Lenient;
use crate::model::{Destination, shared};

/// Each form of `OPEN` may be expected to fail in one more way than the one before it.
const REFUSALS: [&str; 3] = ["server-error", "resolve-query", "resolve-menu-item"];

pub(super) fn open(args: &mut Args) -> Result<Action, Diagnostic> {
    if args.keyword("PersistentObject") {
        args.report_as("OpenPersistentObjectStmt");
        let (type_name, id) = (
            args.value("a type")?,
            optional_value(args, "a record's id")?,
        );
        opens(args, &REFUSALS[..1], move |_, cx| {
            Ok(Destination::Record(
                cx.text(&type_name)?.to_string(),
                optional_string(cx, &id)?.into(),
            ))
        })
    } else if args.keyword("Query") {
        args.report_as("OpenQueryStmt");
        let name = args.value("a query's name")?;
        opens(args, &REFUSALS[..2], move |_, cx| {
            Ok(Destination::Query(cx.text(&name)?.to_string()))
        })
    } else if args.keyword("MenuItem") {
        let mut path = Vec::from_iter(optional_value(args, "a menu entry")?);
        while !path.is_empty() && args.keyword("/") {
            path.push(args.value("a menu entry")?);
        }
        opens(args, &REFUSALS, move |app, cx| {
            let path = path.iter().map(|name| Ok(cx.text(name)?.to_string()));
            let path = path.collect::<Result<Vec<_>, Failure>>()?;
            app.client.require_sign_in()?;
            Ok(app.client.application().menu.resolve(&path)?.clone())
        })
    } else {
        Err(args.unexpected("MenuItem, Query or PersistentObject"))
    }
}

fn opens(
    args: &mut Args,
    refusals: &'static [&'static str],
    destination: impl Fn(&App, &mut Context) -> Result<Destination, Failure> + 'static,
) -> Result<Action, Diagnostic> {
    let handle = handle(args)?;
    act_expecting(args, refusals, move |app, cx| {
        let destination = destination(app, cx)?;
        app.client.require_sign_in()?;
        let frame = match destination {
            Destination::Record(type_name, id) => {
                let record = app.client.get_record(type_name.into(), id, None);
                Frame::Record(shared(record.map_err(server_error)?))
            }
            Destination::Query(name) => {
                let list = app.client.get_query(&name).map_err(server_error)?;
                let absent = || {
                    Diagnostic::new(
                        "resolve-query",
                        format!("The server has no query '{name}'."),
                    )
                };
                Frame::Query(list.ok_or_else(absent)?)
            }
        };
        app.push(frame, &handle);
        Ok(())
    })
}

// FOLLOW Customer AS @buyer
pub(super) fn follow(args: &mut Args) -> Result<Action, Diagnostic> {
    let (name, handle) = (args.dotted("an attribute's name")?, handle(args)?);
    Ok(act(move |app, _| {
        Ok(follow_reference(app, &name, &handle)?)
    }))
}

fn follow_reference(app: &mut App, name: &str, handle: &Option<Name>) -> Result<(), Diagnostic> {
    let parent = app.record(None)?;
    let record = parent.borrow();
    let attribute = &record.attributes[record.find(name)?];
    if !record.shows(attribute) {
        return Err(record.hidden(attribute));
    }
    let unreachable = |why| Diagnostic::new("guard-not-reachable", format!("'{name}' {why}."));
    let lookup = attribute
        .lookup
        .as_ref()
        .ok_or_else(|| unreachable("is no reference"))?
        .borrow();
    let id = attribute
        .json
        .filled("objectId")
        .ok_or_else(|| unreachable("is empty"))?;
    if !lookup.json.flag("canRead") {
        return Err(unreachable(
            "points at a record that this user may not open",
        ));
    }
    let (type_id, id) = (lookup.row_type(), id.into());
    drop(lookup);
    drop(record);
    let target = app.client.get_record(type_id, id, Some(&parent));
    app.push(Frame::Record(shared(target.map_err(server_error)?)), handle);
    Ok(())
}

pub(super) fn go_back(app: &mut App, _: &mut Context) -> Result<(), Failure> {
    if app.depth() < 2 {
        return Err(Diagnostic::new(
            "state-nav-stack-at-root",
            "There is no screen to go back to.",
        )
        .into());
    }
    if app
        .current_record()
        .is_some_and(|it| it.borrow().is_in_edit())
    {
        let problem = Diagnostic::new("guard-in-edit", "The record is in edit.");
        return Err(problem.hint("SAVE or CANCEL closes it.").into());
    }
    app.go_back();
    Ok(())
}
