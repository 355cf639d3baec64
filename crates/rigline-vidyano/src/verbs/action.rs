//! `ACTION`, and the verbs that answer what it opens.

use std::rc::Rc;

use rigline_report::{Diagnostic, Json};
use rigline_steps::{Action, Args, Context, Expr, Failure, Value};
use serde_json::json;

use super::rows::Rows;
use super::{act, act_expecting, detail, integer, misplaced, service_string};
use crate::App;
use crate::app::{Frame, Sequel, notified};
use crate::client::Call;
use crate::json::{Lenient, Object, object};
use crate::model::{Command, List};

/// An action, and where it was found.
pub(crate) struct Offer {
    pub command: Command,
    pub is_visible: bool,
    pub can_execute: bool,
    is_of_query: bool,
}

/// An option, by its label or its index.
struct Pick {
    is_index: bool,
    value: Expr,
}

impl Offer {
    /// Looks on a detail if one is given, else on the current record and then the current query.
    pub fn find(app: &App, detail: Option<&List>, name: &str) -> Result<Self, Diagnostic> {
        let record = app.current_record().filter(|_| detail.is_none());
        let list = detail.cloned().or_else(|| app.current_list());
        let (record, query) = (
            record.as_ref().map(|it| it.borrow()),
            list.as_ref().map(|it| it.query.borrow()),
        );
        let of_record = record.as_ref().and_then(|it| {
            it.commands
                .find(name)
                .map(|found| (found, it.offers(found), false))
        });
        let of_query = query.as_ref().and_then(|it| {
            it.commands
                .find(name)
                .map(|found| (found, it.offers(found), true))
        });
        let (command, (is_visible, can_execute), is_of_query) =
            of_record.or(of_query).ok_or_else(|| {
                let known = record
                    .iter()
                    .map(|it| &it.commands)
                    .chain(query.iter().map(|it| &it.commands));
                Diagnostic::new(
                    "resolve-action",
                    format!("There is no action '{name}' here."),
                )
                .suggesting(name, known.flat_map(|it| &it.0).map(Command::name))
            })?;
        let command = command.clone();
        Ok(Self {
            command,
            is_visible,
            can_execute,
            is_of_query,
        })
    }

    fn require(app: &App, detail: Option<&List>, name: &str) -> Result<Self, Diagnostic> {
        if app.current_list().is_none() {
            app.record(None)?;
        }
        let offer = Self::find(app, detail, name)?;
        if !offer.is_visible {
            return Err(Diagnostic::new(
                "guard-action-hidden",
                format!("The action '{name}' is hidden."),
            ));
        }
        if !offer.can_execute {
            let problem = Diagnostic::new(
                "guard-action-not-available",
                format!("The action '{name}' is disabled."),
            );
            return Err(problem.hint("It may need other selected rows, or an edit."));
        }
        Ok(offer)
    }

    fn call(&self, name: &str, list: Option<&List>) -> Call {
        let owner = if self.is_of_query {
            "Query"
        } else {
            "PersistentObject"
        };
        let selection = list.map(|it| match self.is_of_query {
            true => it.query.borrow().sent_selection(),
            false => json!([]),
        });
        Call {
            query: list.map(|it| Rc::clone(&it.query)),
            selection: selection.into(),
            ..Call::named(format!("{owner}.{name}"))
        }
    }
}

impl Pick {
    fn parse(args: &mut Args) -> Result<Self, Diagnostic> {
        Ok(Self {
            is_index: args.keyword("ID"),
            value: args.value("an option")?,
        })
    }

    fn among(&self, labels: &[String], cx: &mut Context) -> Result<usize, Failure> {
        let value: Value = cx.value(&self.value)?;
        let at = match self.is_index {
            true => integer(&value)
                .and_then(|at| at.try_into().ok())
                .filter(|&at| at < labels.len()),
            false => labels.iter().position(|label| **label == *value.to_text()),
        };
        Ok(at.ok_or_else(|| {
            Diagnostic::new("assert-failed", format!("There is no option '{value}'."))
                .hint(format!("The options are {}.", Json::from(labels)))
        })?)
    }
}

// ACTION Detail Lines Delete = ID 0
pub(super) fn action(args: &mut Args) -> Result<Action, Diagnostic> {
    let (detail, name) = (
        detail(args)?,
        args.identifier("an action's name")?.to_owned(),
    );
    let pick = args.keyword("=").then(|| Pick::parse(args)).transpose()?;
    let parameters = if pick.is_none() {
        parameters(args)?
    } else {
        Vec::new()
    };
    act_expecting(args, &["assert-notification-error"], move |app, cx| {
        let mut given = Object::new();
        for (key, value) in &parameters {
            given.insert(key.clone(), service_string(cx, value)?.into());
        }
        let detail = detail
            .as_deref()
            .map(|name| app.list(Some(name)))
            .transpose()?;
        let offer = Offer::require(app, detail.as_ref(), &name)?;
        let (list, current) = (detail.or_else(|| app.current_list()), app.current_record());
        let (name, call, option_reloads) = match &pick {
            None => {
                let call = Call {
                    parent: current,
                    parameters: (!given.is_empty()).then_some(given),
                    ..offer.call(&name, list.as_ref())
                };
                (name.clone(), call, None)
            }
            Some(pick) => {
                let options = &offer.command.options;
                let at = pick.among(&Vec::from_iter(options.iter().map(|it| it.0.clone())), cx)?;
                let ((label, runs), own) =
                    (&options[at], list.as_ref().filter(|_| offer.is_of_query));
                let call = Call {
                    parent: own.map_or(current, |own| own.parent.clone()),
                    selection: own.map_or(json!([]), |own| own.query.borrow().sent_selection()),
                    parameters: Some(object! {"MenuOption": at.to_string(), "MenuLabel": &**label}),
                    ..offer.call(&runs.name, own)
                };
                (runs.name.clone(), call, Some(runs.reloads_query))
            }
        };
        let (answer, call) = (app.client.start_action(&call), Box::new(call));
        Ok(app.proceed(
            answer,
            Sequel::Action {
                name,
                call,
                list,
                option_reloads,
            },
        )?)
    })
}

// (who="night shift", loud=true)
fn parameters(args: &mut Args) -> Result<Vec<(String, Expr)>, Diagnostic> {
    let mut parameters = Vec::new();
    if !args.keyword("(") || args.keyword(")") {
        return Ok(parameters);
    }
    loop {
        let key = args.label("a parameter's name")?;
        args.expect_keyword("=")?;
        parameters.push((key, args.value("a value")?));
        if !args.keyword(",") {
            return args.expect_keyword(")").map(|()| parameters);
        }
    }
}

// CONFIRM ID 0
pub(super) fn confirm(args: &mut Args) -> Result<Action, Diagnostic> {
    let pick = Pick::parse(args)?;
    Ok(act(move |app, cx| {
        let Some(Frame::Retry(dialog)) = app.top() else {
            return Err(
                Diagnostic::new("state-no-retry-pending", "The server has asked nothing.").into(),
            );
        };
        let labels = Vec::from_iter(dialog.retry.json.texts("options").map(String::from));
        let at = pick.among(&labels, cx)?;
        Ok(app.confirm(&labels[at])?)
    }))
}

// ADD-REFERENCE WHERE Number = "N-103"
pub(super) fn add_reference(args: &mut Args) -> Result<Action, Diagnostic> {
    if args.is_at(0, "Detail") {
        return Err(misplaced(
            "ADD-REFERENCE acts on the open picker, so it takes no Detail.",
        ));
    }
    let rows = (!args.is_empty()).then(|| Rows::parse(args)).transpose()?;
    Ok(act(move |app, cx| {
        let Some(Frame::Picker(list, opened_by)) = app.top() else {
            return Err(
                Diagnostic::new("state-no-add-reference-pending", "No picker is open.").into(),
            );
        };
        let (list, parameters) = (list.clone(), object! {"AddAction": &**opened_by});
        if let Some(rows) = &rows {
            let selected = rows.find(app, &list, cx)?;
            let mut query = list.query.borrow_mut();
            (query.selected, query.all_selected) = (selected, false);
        }
        if list.query.borrow().selected.is_empty() {
            let problem = Diagnostic::new("assert-failed", "No row of the picker is selected.");
            return Err(problem
                .hint("Name its rows here, or with SELECT-ROWS.")
                .into());
        }
        let call = Call {
            selection: list.query.borrow().sent_selection(),
            query: Some(Rc::clone(&list.query)),
            parent: list.parent,
            parameters: Some(parameters),
            ..Call::named("Query.AddReference")
        };
        notified(app.client.try_action(&call))?;
        app.pop();
        Ok(())
    }))
}
