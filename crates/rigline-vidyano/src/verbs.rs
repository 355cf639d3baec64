//! The verbs of apps, and the clauses that several of them share.

mod action;
mod edit;
mod file;
mod identity;
mod open;
mod rows;
mod set;

use rigline_report::Diagnostic;
use rigline_steps::{Action, Args, Context, Expr, Failure, Name, Value, Verb};

use crate::App;
pub(crate) use action::Offer;

pub(crate) const VERBS: &[Verb] = &[
    Verb {
        syntax: "SIGN-IN [@name =] (user [/ password] | FROM ENV) [LANGUAGE code]",
        summary: "Signs in to the app at --app or @app, as the unnamed or a named identity.",
        statement_type: "SignInStmt",
        parse: identity::sign_in,
    },
    Verb {
        syntax: "SIGN-OUT [@name]",
        summary: "Signs out; a named identity is closed.",
        statement_type: "SignOutStmt",
        parse: identity::sign_out,
    },
    Verb {
        syntax: "OPEN (MenuItem [a/b] | Query name | PersistentObject type [id]) [AS @h] [EXPECTING ERROR]",
        summary: "Opens a query or a record.",
        statement_type: "OpenMenuItemStmt",
        parse: open::open,
    },
    Verb {
        syntax: "OPEN-ROW (@row | [Detail name] (index | WHERE column = value)) [AS @h] [EXPECTING ERROR]",
        summary: "Opens the record behind exactly one row.",
        statement_type: "OpenRowStmt",
        parse: rows::open_row,
    },
    Verb {
        syntax: "FOLLOW attribute [AS @h]",
        summary: "Opens the record that a reference points at.",
        statement_type: "FollowStmt",
        parse: open::follow,
    },
    Verb {
        syntax: "GO-BACK",
        summary: "Closes the top screen.",
        statement_type: "GoBackStmt",
        parse: |_| Ok(act(open::go_back)),
    },
    Verb {
        syntax: "SEARCH (text | Detail name [text])",
        summary: "Reloads a query with a search text.",
        statement_type: "SearchStmt",
        parse: rows::search,
    },
    Verb {
        syntax: "SELECT-ROWS [Detail name] (ALL [EXCEPT rows] | NONE | index | WHERE column = value)",
        summary: "Replaces a query's selection.",
        statement_type: "SelectRowsStmt",
        parse: rows::select_rows,
    },
    Verb {
        syntax: "FOR-EACH ROW [Detail name] [WHERE column = value] [AS @row] … END",
        summary: "Runs the lines up to END for each loaded row.",
        statement_type: "ForEachRowStmt",
        parse: rows::for_each,
    },
    Verb {
        syntax: "EDIT",
        summary: "Starts editing the current record.",
        statement_type: "EditStmt",
        parse: |_| Ok(act(edit::edit)),
    },
    Verb {
        syntax: "SET [@scope.]attribute (= [LOOKUP | ID | FILE] value | LANGUAGE code = text)",
        summary: "Changes an attribute, and starts editing if need be.",
        statement_type: "SetStmt",
        parse: set::set,
    },
    Verb {
        syntax: "SAVE [@initial] [EXPECTING ERROR]",
        summary: "Saves the record, and closes it.",
        statement_type: "SaveStmt",
        parse: edit::save,
    },
    Verb {
        syntax: "CANCEL",
        summary: "Drops the changes, and closes the record.",
        statement_type: "CancelStmt",
        parse: |_| Ok(act(edit::cancel)),
    },
    Verb {
        syntax: "ACTION [Detail name] action [= [ID] option | (key=value, …)] [EXPECTING ERROR]",
        summary: "Runs an action of the current record or query.",
        statement_type: "ActionStmt",
        parse: action::action,
    },
    Verb {
        syntax: "CONFIRM [ID] option",
        summary: "Answers the server's question, by an option's label or index.",
        statement_type: "ConfirmStmt",
        parse: action::confirm,
    },
    Verb {
        syntax: "ADD-REFERENCE [index | WHERE column = value]",
        summary: "Confirms the open picker with its selected rows.",
        statement_type: "AddReferenceStmt",
        parse: action::add_reference,
    },
];

fn act(verb: impl Fn(&mut App, &mut Context) -> Result<(), Failure> + 'static) -> Action {
    Action::on(move |app: &mut App, cx| app.perform(cx, &verb))
}

/// Reads `EXPECTING ERROR` if it is next, which turns `kinds` of failure into success.
fn act_expecting(
    args: &mut Args,
    kinds: &'static [&'static str],
    verb: impl Fn(&mut App, &mut Context) -> Result<(), Failure> + 'static,
) -> Result<Action, Diagnostic> {
    if !args.expecting_error()? {
        return Ok(act(verb));
    }
    Ok(act(move |app, cx| match verb(app, cx) {
        Ok(()) => Err(Diagnostic::new(
            "assert-expected-error",
            "It succeeded, and should have failed.",
        )
        .hint("If it should succeed, remove EXPECTING ERROR.")
        .into()),
        // A server that did not answer has refused nothing.
        Err(failure)
            if kinds.contains(&failure.diagnostic().kind) && app.client.fault.is_none() =>
        {
            Ok(())
        }
        Err(failure) => Err(failure),
    }))
}

/// Reads `Detail name` if it is next.
pub(crate) fn detail(args: &mut Args) -> Result<Option<String>, Diagnostic> {
    args.keyword("Detail")
        .then(|| args.label("a detail's name"))
        .transpose()
}

/// Reads `AS @name` if it is next.
fn handle(args: &mut Args) -> Result<Option<Name>, Diagnostic> {
    let name = |args: &mut Args| {
        args.optional_name()?
            .ok_or_else(|| args.expected("an @name"))
    };
    args.keyword("AS").then(|| name(args)).transpose()
}

/// Reads a value, unless the statement ends here or goes on with a clause.
fn optional_value(args: &mut Args, what: &str) -> Result<Option<Expr>, Diagnostic> {
    let is_absent = args.is_empty() || args.is_at(0, "AS") || args.is_at(0, "EXPECTING");
    (!is_absent).then(|| args.value(what)).transpose()
}

/// An argument as it goes on the wire.
fn service_string(cx: &mut Context, expr: &Expr) -> Result<Option<String>, Failure> {
    let value = cx.value(expr)?;
    Ok((value != Value::Null).then(|| value.to_string()))
}

fn optional_string(cx: &mut Context, expr: &Option<Expr>) -> Result<Option<String>, Failure> {
    expr.as_ref()
        .map_or(Ok(None), |expr| service_string(cx, expr))
}

/// A decimal loses its fraction, and text may spell a number.
fn integer(value: &Value) -> Option<i64> {
    value.to_number()?.trunc().try_into().ok()
}

fn misplaced(message: &str) -> Diagnostic {
    Diagnostic::new("parse-unexpected-token", message)
}
