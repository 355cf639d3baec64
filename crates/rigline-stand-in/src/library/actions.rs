//! What the app's buttons do.

use serde_json::{Value as Json, json};

use super::{Library, Values, key, refusal, sent_values, shapes, text};

impl Library {
    pub(super) fn act(&mut self, body: &Json) -> Json {
        let (parent, parameters) = (&body["parent"], &body["parameters"]);
        let selected = body["selectedItems"].as_array().into_iter().flatten();
        let selected = Vec::from_iter(selected.filter_map(|row| key(&row["id"])));
        let books = self.tables.entry("Book").or_default();
        let mut values = sent_values(parent);
        let result = match text(&body["action"]) {
            "PersistentObject.viSignOut" => Json::Null,
            "PersistentObject.Save" => self.save(parent, values),
            "PersistentObject.Refresh" => {
                let number = |name| text(&values[name]).parse().unwrap_or(0.0);
                values.insert(
                    "Worth".into(),
                    format!("{:.2}", number("Price") * number("Copies")).into(),
                );
                self.changed(parent, &values)
            }
            "PersistentObject.SelectReference" => {
                values.insert("Writer".into(), body["selectedItems"][0]["id"].clone());
                self.changed(parent, &values)
            }
            "PersistentObject.Lend" => match parameters["RetryActionOption"].as_str() {
                Some(option) => {
                    let reader = sent_values(&body["retryPersistentObject"]).remove("Reader");
                    notice(&format!("{option}: {}", text(&reader.unwrap_or_default())))
                }
                None => {
                    let form = shapes::form("Loan", "Reader", "String", Json::Null);
                    return json!({"retry": {"title": "To whom?", "options": ["Lend", "Keep"], "persistentObject": form}});
                }
            },
            "PersistentObject.Announce" => {
                let shown = json!({"type": "ExecuteMethod", "name": "showMessageBox", "arguments": ["News", parameters["text"]]});
                return json!({"operations": [shown, {"type": "Refresh", "queryId": "Books"}]});
            }
            "Query.New" => self.record(
                "Book",
                None,
                &Values::from([("Writer".into(), parent["objectId"].clone())]),
            ),
            "Query.Delete" => {
                books.retain(|key, _| {
                    selected.contains(key) == (body["query"]["allSelected"] == true)
                });
                Json::Null
            }
            "Query.Export" => {
                json!({"fullTypeName": "Vidyano.RegisteredStream", "type": "Stream", "objectId": "file-1"})
            }
            "Query.AddReference" if parameters["AddAction"].is_null() => {
                json!({"fullTypeName": "Vidyano.AddReference", "queries": [shapes::query("Books")]})
            }
            "Query.AddReference" => {
                for (_, book) in books.iter_mut().filter(|(key, _)| selected.contains(key)) {
                    book.insert("Writer".into(), parent["objectId"].clone());
                }
                Json::Null
            }
            _ => return refusal("There is no such action."),
        };
        json!({"result": result})
    }

    fn save(&mut self, sent: &Json, values: Values) -> Json {
        let problem = match (values.get("Agreed"), values.get("Title")) {
            (Some(agreed), _) if agreed != "True" => "The rules must be accepted.",
            (Some(_), _) => return sent.clone(),
            _ if sent["securityToken"] != "se4l-of-record" => "The record was tampered with.",
            (_, Some(Json::Null)) => "A book needs a title.",
            _ => {
                let type_name = text(&sent["type"]);
                let table = self.tables.get_mut(type_name).expect("its seal is right");
                let next = table.last_key_value().map_or(1, |(last, _)| last + 1);
                let key = key(&sent["objectId"]).unwrap_or(next);
                table.insert(key, values.clone());
                return self.record(type_name, Some(key), &values);
            }
        };
        let mut refused = sent.clone();
        refused["notification"] = problem.into();
        refused
    }

    /// The record with other values, which are not saved.
    fn changed(&self, sent: &Json, values: &Values) -> Json {
        let mut record = self.record(text(&sent["type"]), key(&sent["objectId"]), values);
        record["attributes"][0]["isValueChanged"] = true.into();
        record
    }
}

fn notice(text: &str) -> Json {
    json!({"fullTypeName": "Vidyano.Notification", "notification": text, "notificationType": "Notice"})
}
