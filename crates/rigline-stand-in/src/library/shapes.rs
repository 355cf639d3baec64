//! The app's model, as JSON. It leaves out most fields that are false or null, and adds some that
//! no client knows.

use serde_json::{Value as Json, json};

use super::{Values, text};

/// Each attribute's name and type. The first five of a book's are columns too.
fn attributes(type_name: &str) -> &'static [(&'static str, &'static str)] {
    match type_name {
        "Book" => &[
            ("Title", "String"),
            ("Shelf", "KeyValueList"),
            ("Price", "Decimal"),
            ("Copies", "Int32"),
            ("Published", "NullableDate"),
            ("Worth", "Decimal"),
            ("Writer", "Reference"),
            ("Blurb", "TranslatedString"),
            ("Scan", "BinaryFile"),
            ("Memo", "String"),
        ],
        _ => &[("Name", "String"), ("Pin", "Password")],
    }
}

pub fn columns(type_name: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    attributes(type_name).iter().copied().take(5)
}

/// `Shelves` is the books two to a page, and `Arrivals` comes without its rows.
pub fn query(name: &str) -> Option<Json> {
    let (type_name, actions) = match name {
        "Books" | "Shelves" | "Arrivals" => {
            ("Book", json!(["Export", "Delete", "New", "Undefined"]))
        }
        "Writer_Books" => ("Book", json!(["New", "AddReference"])),
        "Writers" => ("Writer", json!([])),
        _ => return None,
    };
    let column = |(name, kind)| json!({"name": name, "label": name, "type": kind, "width": "80px"});
    Some(json!({
        "id": name, "name": name, "label": name, "canRead": true, "actions": actions,
        "autoQuery": name == "Arrivals", "columns": Vec::from_iter(columns(type_name).map(column)),
        "persistentObject": {"id": type_name, "type": type_name}, "filters": {"unknown": [1]},
    }))
}

pub fn record(type_name: &str, key: Option<u32>, values: &Values, writer: Option<&Json>) -> Json {
    let attribute = |&(name, kind): &(&str, &str)| {
        let stored = values.get(name).cloned().unwrap_or_default();
        let mut attribute = match name {
            "Title" => json!({"isRequired": true, "typeHints": {"MaxLength": "80"}}),
            "Shelf" => json!({"options": ["f=Fiction", "p=Poetry"]}),
            "Copies" => json!({"triggersRefresh": true}),
            "Worth" => json!({"isReadOnly": true}),
            "Memo" => json!({"visibility": "Query, New"}),
            "Writer" => json!({"value": writer, "objectId": stored, "lookup": query("Writers")}),
            "Blurb" => {
                let texts: Json = serde_json::from_str(text(&stored)).unwrap_or_default();
                json!({"value": texts["en"], "options": [stored, "en"]})
            }
            _ => json!({}),
        };
        for (key, value) in [
            ("id", json!(name)),
            ("name", json!(name)),
            ("type", json!(kind)),
            ("value", stored),
        ] {
            attribute[key] = attribute.get(key).cloned().unwrap_or(value);
        }
        attribute
    };
    json!({
        "id": type_name, "type": type_name, "fullTypeName": format!("Library.{type_name}"),
        "objectId": key.map(|key| key.to_string()), "isNew": key.is_none(), "securityToken": "se4l-of-record",
        "actions": ["Lend", "Announce", "Edit"], "tabs": {"": {"columnCount": 2}},
        "attributes": Vec::from_iter(attributes(type_name).iter().map(attribute)),
        "queries": Vec::from_iter(query(&format!("{type_name}_Books"))),
    })
}

/// A record with one attribute.
pub fn form(type_name: &str, name: &str, kind: &str, value: Json) -> Json {
    json!({"id": type_name, "type": type_name, "attributes": [{"id": name, "name": name, "type": kind, "value": value}]})
}

pub fn application(is_dutch: bool) -> Json {
    let leaf = |name| json!({"name": name, "query": "0", "queryName": name});
    let menu = json!({"units": [
        {"name": "Desk", "openFirst": true, "items": [{"isSeparator": true}, leaf("Books"), leaf("Writers")]},
        {"name": "Store", "items": [leaf("Books"), {"name": "Help", "url": "/help"}], "groups": [
            {"name": "Back room", "items": [leaf("Shelves"), {"name": "Founder", "persistentObjectType": "Writer", "objectId": "1"}]},
        ]},
    ]});
    let table = |name, columns: &[&str], rows: &[&str]| {
        let row = |row: &&str| {
            let cells = columns
                .iter()
                .zip(row.split('|'))
                .map(|(key, value)| json!({"key": key, "value": value}));
            json!({"values": Vec::from_iter(cells)})
        };
        json!({"name": name, "result": {"items": Vec::from_iter(rows.iter().map(row))}})
    };
    let actions = table(
        "Actions",
        &[
            "Name",
            "DisplayName",
            "Offset",
            "Options",
            "SelectionRule",
            "RefreshQueryOnCompleted",
        ],
        &[
            "Edit|Edit|0",
            "EndEdit|Save|1",
            "CancelEdit|Cancel|2",
            "Save|Save|3",
            "New|New|4",
            "AddReference|Add|5",
            "Delete|Delete|6|Yes|>=1|True",
            "Export|Export|7|CSV; Text",
            "Lend|Lend out|8",
            "Announce|Announce|9",
        ],
    );
    let messages = table(
        "ClientMessages",
        &["Key", "Value"],
        &[if is_dutch { "Save|Bewaar" } else { "Save|Save" }],
    );
    json!({"type": "Application", "queries": [actions, messages], "attributes": [
        {"name": "Culture", "value": if is_dutch { "nl-BE" } else { "en-US" }},
        {"name": "ProgramUnits", "value": menu.to_string()},
    ]})
}
