//! A session's state as reports record it. Fields that are null are left out.

use rigline_report::Json;
use rigline_steps::Name;

use super::{App, Frame};
use crate::json::{Lenient, Object, object};
use crate::model::{Command, Notification, Query, Record, is_secret};

const ROWS_SHOWN: usize = 10;

pub(super) fn of(app: &App) -> Object {
    let session = app
        .client
        .user()
        .map(|user| object! {"user": user, "uri": app.client.url()});
    let frame =
        |it: &Frame| object! {"kind": it.kind(), "name": it.name(), "isDialog": it.is_dialog()};
    let handle = |(name, frame): (&Name, &Frame)| {
        let label = match frame {
            Frame::Record(it) => format!(
                "PO {}/{}",
                frame.name(),
                it.borrow().json.string("objectId")
            ),
            _ => format!("Query {}", frame.name()),
        };
        (name.to_string(), label.into())
    };
    without_nulls(object! {
        "session": session,
        "navStack": app.top().map(|_| Vec::from_iter(app.stack.iter().map(frame))),
        "handles": app.handles.first().map(|_| Object::from_iter(app.handles.iter().map(handle))),
        "po": app.current_record().map(|it| record(&it.borrow())),
        "sessionPo": app.client.scopes.borrow().session.as_ref().map(|it| record(&it.borrow())),
        "query": app.current_list().map(|it| query(&it.query.borrow())),
    })
}

/// The menu's entries, and all that the current record and query have a name for.
pub(super) fn names(app: &App) -> Vec<String> {
    let mut names = Vec::from_iter(
        app.client
            .application()
            .menu
            .names()
            .into_iter()
            .map(Into::into),
    );
    if let Some(record) = app.current_record() {
        let record = record.borrow();
        names.extend(record.attributes.iter().map(|it| it.name().into()));
        names.extend(record.details.iter().map(|it| it.borrow().name()));
        names.extend(record.commands.0.iter().map(|it| it.name().into()));
    }
    if let Some(list) = app.current_list() {
        let query = list.query.borrow();
        names.extend(query.columns.iter().map(|it| it.string("name").into()));
        names.extend(query.commands.0.iter().map(|it| it.name().into()));
    }
    names
}

fn record(record: &Record) -> Object {
    let attributes = record.attributes.iter().map(|it| {
        let shown = |text: String| covered(text, it.is_secret());
        without_nulls(object! {
            "name": it.name(),
            "type": it.type_name(),
            "value": it.json.text("value").map(|text| shown(text.into())),
            "displayValue": shown(it.display_value(&record.application)),
            "isVisible": record.shows(it),
            "isReadOnly": it.json.flag("isReadOnly"),
            "isRequired": it.json.flag("isRequired"),
            "isValueChanged": it.json.flag("isValueChanged"),
            "validationError": it.json.text("validationError"),
        })
    });
    let fields = object! {
        "type": record.json.text("type"),
        "objectId": record.json.text("objectId"),
        "isInEdit": record.is_in_edit(),
        "isDirty": record.is_dirty,
        "isNew": record.json.flag("isNew"),
        "attributes": Vec::from_iter(attributes),
        "actions": Vec::from_iter(record.commands.0.iter().map(|it| action(it, record.offers(it)))),
        "detailQueries": Vec::from_iter(record.details.iter().map(|it| it.borrow().name())),
    };
    with_notification(fields, &record.notification)
}

fn query(query: &Query) -> Object {
    let columns = Vec::from_iter(query.columns.iter().map(|it| (it, is_secret(it))));
    let rows = query.rows.range(..ROWS_SHOWN).map(|(_, row)| {
        Object::from_iter(columns.iter().map(|&(column, is_secret)| {
            let cell = row.cell(column).map(|text| covered(text, is_secret));
            (column.string("name").into(), cell.into())
        }))
    });
    let unpinned = query
        .commands
        .0
        .iter()
        .filter(|it| !it.definition.is_pinned);
    let fields = object! {
        "name": query.name(),
        "textSearch": query.json.text("textSearch"),
        "totalItems": query.total,
        "count": query.extent(),
        "rows": Vec::from_iter(rows),
        "actions": Vec::from_iter(unpinned.map(|it| action(it, query.offers(it)))),
        "selectedCount": query.selected.len(),
        "allSelected": query.all_selected,
    };
    with_notification(fields, &query.notification)
}

fn covered(text: String, is_secret: bool) -> String {
    if is_secret && !text.is_empty() {
        "***".into()
    } else {
        text
    }
}

fn action(command: &Command, (is_visible, can_execute): (bool, bool)) -> Object {
    object! {"name": command.name(), "canExecute": can_execute, "isVisible": is_visible}
}

fn with_notification(mut fields: Object, notification: &Option<Notification>) -> Object {
    if let Some(notification) = notification {
        fields.put("notification", &*notification.text);
        fields.put("notificationType", notification.level);
    }
    without_nulls(fields)
}

fn without_nulls(mut fields: Object) -> Object {
    fields.retain(|_, value| *value != Json::Null);
    fields
}
