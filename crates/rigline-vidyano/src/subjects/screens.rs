//! Subjects about what is open, and about what the server has said.

use rigline_report::Diagnostic;
use rigline_steps::{Args, Navigation, Operator, Seen, Value};

use super::queries::count;
use super::{Subject, member};
use crate::app::Frame;
use crate::json::{Lenient, same};

// Notification.Type
pub(super) fn notification(args: &mut Args) -> Result<Subject, Diagnostic> {
    let is_type = args
        .is_at(0, ".")
        .then(|| member(args, &["Type"]))
        .transpose()?
        .is_some();
    Ok(Subject::reading(move |app| {
        let notification = match app.current_record() {
            Some(record) => record.borrow().notification.clone(),
            None => app
                .current_list()
                .and_then(|it| it.query.borrow().notification.clone()),
        };
        Ok(notification.map(|it| if is_type { it.level.into() } else { it.text }))
    }))
}

// NavStack.Top.Kind
pub(super) fn stack(args: &mut Args) -> Result<Subject, Diagnostic> {
    if member(args, &["Depth", "Top"])? == "Depth" {
        return Ok(Subject::reading(|app| Ok(count(app.depth()))));
    }
    let read: fn(&Frame) -> Value = match member(args, &["Kind", "Name", "IsDialog"])? {
        "Kind" => |frame| frame.kind().into(),
        "Name" => |frame| frame.name().into(),
        _ => |frame| frame.is_dialog().into(),
    };
    Ok(Subject::reading(move |app| Ok(app.top().map(read))))
}

// RetryDialog.Options
pub(super) fn dialog(args: &mut Args) -> Result<Subject, Diagnostic> {
    let key = member(args, &["Title", "Message", "Options"])?.to_lowercase();
    Ok(Subject::reading(move |app| {
        Ok(match app.top() {
            Some(Frame::Retry(it)) if key == "options" => {
                Some(Vec::from_iter(it.retry.json.texts(&key)).join(", "))
            }
            Some(Frame::Retry(it)) => it.retry.json.text(&key).map(Into::into),
            _ => None,
        })
    }))
}

// ClientOperation ShowMessageBox
pub(super) fn operation(args: &mut Args) -> Result<Subject, Diagnostic> {
    let kind = args.label("an operation's type")?;
    let subject = Subject::looking(move |app, _, check| {
        let operations = app
            .client
            .operations
            .iter()
            .filter(|it| same(&it.kind, &kind));
        let values = Vec::from_iter(operations.map(|it| Value::from(it.value.clone())));
        let witness = match check.operator() {
            Operator::IsNull => values.first(),
            Operator::NotEqual | Operator::NotContains => values.iter().find(|it| !check.holds(it)),
            Operator::IsNotNull | Operator::Equal | Operator::Contains if values.is_empty() => {
                let message =
                    format!("The server has sent no {kind} operation since the last verb.");
                return Err(Diagnostic::new("assert-failed", message));
            }
            Operator::IsNotNull => None,
            Operator::Equal | Operator::Contains => values
                .first()
                .filter(|_| !values.iter().any(|it| check.holds(it))),
            _ => {
                let message =
                    "ClientOperation takes only =, !=, CONTAINS, NOT CONTAINS and IS [NOT] NULL.";
                return Err(Diagnostic::new("parse-unexpected-token", message));
            }
        };
        Ok(witness.cloned().map_or(Seen::held(), Seen::missed))
    });
    Ok(Subject {
        stands_alone: true,
        ..subject
    })
}
