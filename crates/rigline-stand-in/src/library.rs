//! The app's state: who is signed in, and what they have changed.

mod actions;
mod shapes;

use std::collections::{BTreeMap, HashMap};

use serde_json::{Value as Json, json};

use crate::{Reply, Request};

/// A record's values by attribute. A reference holds its target's key.
type Values = BTreeMap<String, Json>;

/// A lending library. The users `ada`, `guest` and `novice` all have [`Library::PASSWORD`].
/// `ada` has a session record, `guest` may change nothing, and `novice` must accept the rules.
pub struct Library {
    /// By type, and then by key.
    tables: HashMap<&'static str, BTreeMap<u32, Values>>,
    /// The one token that is valid with each cookie.
    tokens: HashMap<String, String>,
    issued: usize,
}

impl Library {
    /// It is digits with a leading zero, which a client must not take for a number.
    pub const PASSWORD: &str = "0451977";

    /// Two writers, and this many books.
    pub fn with_books(count: u32) -> Self {
        let values = |json| serde_json::from_value::<Values>(json).expect("it is an object");
        let book = |key: u32| {
            let book = json!({
                "Title": format!("Book {key}"), "Shelf": if key.is_multiple_of(2) { "p" } else { "f" },
                "Price": "12.50", "Copies": "2", "Worth": "25.00", "Published": format!("{:02}-03-2001", key % 28 + 1),
                "Writer": (key <= 2).then_some("1"), "Blurb": r#"{"nl":"Goed","en":"Good"}"#, "Memo": "damp",
            });
            (key, values(book))
        };
        let writers = [(1, "Ines Brontë"), (2, "Olaf Eriksen")]
            .map(|(key, name)| (key, values(json!({"Name": name}))));
        Self {
            tables: [
                ("Book", (1..=count).map(book).collect()),
                ("Writer", writers.into()),
            ]
            .into(),
            tokens: HashMap::new(),
            issued: 0,
        }
    }

    /// Answers one request.
    pub fn answer(&mut self, request: &Request) -> Reply {
        if request.method() == "GetStream" {
            return Reply::Whole(200, String::new(), b"Title\nBook 1\n".into());
        }
        let (body, is_sign_in) = (request.json(), request.method() == "GetApplication");
        self.issued += 1;
        let cookie = match request.header("cookie") {
            Some(cookie) => cookie.to_owned(),
            None => format!("visit={}", self.issued),
        };
        let mut reply = if is_sign_in {
            sign_in(&body)
        } else if self
            .tokens
            .get(&cookie)
            .is_none_or(|token| body["authToken"] != **token)
        {
            refusal("Session expired")
        } else {
            self.serve(request.method(), &body)
        };
        if reply.get("exception").or(reply.get("retry")).is_none() {
            let token = format!("t0ken-{}-end", self.issued);
            reply["authToken"] = token.clone().into();
            self.tokens.insert(cookie.clone(), token);
            if body["userName"] == "ada" {
                let desk = sent_values(&body["session"])
                    .remove("Desk")
                    .unwrap_or("Front".into());
                reply["session"] = shapes::form("Session", "Desk", "String", desk);
            }
        }
        Reply::Whole(
            200,
            format!("Set-Cookie: {cookie}; Path=/\r\n"),
            reply.to_string().into(),
        )
    }

    fn serve(&mut self, method: &str, body: &Json) -> Json {
        match method {
            "GetQuery" => match shapes::query(text(&body["id"])) {
                Some(mut query) => {
                    if query["autoQuery"] != true {
                        query["result"] = self.rows(&query, &Json::Null);
                    }
                    json!({"query": query})
                }
                None => refusal("There is no such query."),
            },
            "ExecuteQuery" if body["query"]["textSearch"] == "*" => refusal("Search for a word."),
            "ExecuteQuery" => json!({"result": self.rows(&body["query"], &body["parent"])}),
            "GetPersistentObject" => {
                let (type_name, key) = (
                    text(&body["persistentObjectTypeId"]),
                    key(&body["objectId"]),
                );
                match self
                    .tables
                    .get(type_name)
                    .and_then(|table| table.get(&key?))
                {
                    Some(values) => json!({"result": self.record(type_name, key, values)}),
                    None => {
                        json!({"result": {"fullTypeName": "Vidyano.Error", "notification": "No such record."}})
                    }
                }
            }
            "ExecuteAction" if body["userName"] == "guest" => refusal("Guests may only look."),
            "ExecuteAction" => self.act(body),
            _ => refusal("There is no such method."),
        }
    }

    fn rows(&self, query: &Json, parent: &Json) -> Json {
        let (name, sought) = (
            text(&query["name"]),
            text(&query["textSearch"]).to_lowercase(),
        );
        let type_name = text(&query["persistentObject"]["id"]);
        let is_listed = |(_, values): &(&u32, &Values)| {
            let title = values.get("Title").or(values.get("Name")).map_or("", text);
            (name != "Writer_Books" || values["Writer"] == parent["objectId"])
                && title.to_lowercase().contains(&sought)
        };
        let listed = Vec::from_iter(self.tables[type_name].iter().filter(is_listed));
        let (page_size, skip) = (
            if name == "Shelves" { 2 } else { 0 },
            query["skip"].as_u64().unwrap_or(0),
        );
        let page = listed.iter().skip(skip as usize).take(if page_size > 0 {
            page_size
        } else {
            usize::MAX
        });
        let row = |(key, values): &(&u32, &Values)| {
            let cells = shapes::columns(type_name)
                .map(|(name, _)| json!({"key": name, "value": values.get(name)}));
            json!({"id": key.to_string(), "values": Vec::from_iter(cells)})
        };
        json!({"totalItems": listed.len(), "pageSize": page_size, "items": Vec::from_iter(page.map(row))})
    }

    fn record(&self, type_name: &str, own_key: Option<u32>, values: &Values) -> Json {
        let writer = values
            .get("Writer")
            .and_then(|it| self.tables["Writer"].get(&key(it)?));
        shapes::record(type_name, own_key, values, writer.map(|it| &it["Name"]))
    }
}

fn sign_in(body: &Json) -> Json {
    if !["ada", "guest", "novice"].contains(&text(&body["userName"]))
        || body["password"] != Library::PASSWORD
    {
        return refusal("Wrong name or password.");
    }
    let rules = (body["userName"] == "novice")
        .then(|| shapes::form("Rules", "Agreed", "Boolean", "False".into()));
    json!({"application": shapes::application(body["requestedLanguage"] == "nl"), "initial": rules})
}

/// The values of a record that a client sent, in the form in which they are stored.
fn sent_values(record: &Json) -> Values {
    let attributes = record["attributes"].as_array().into_iter().flatten();
    let stored = |attribute: &Json| match text(&attribute["type"]) {
        "Reference" => attribute["objectId"].clone(),
        "TranslatedString" => attribute["options"][0].clone(),
        _ => attribute["value"].clone(),
    };
    attributes
        .map(|it| (text(&it["name"]).into(), stored(it)))
        .collect()
}

fn refusal(text: &str) -> Json {
    json!({"exception": text})
}

fn text(json: &Json) -> &str {
    json.as_str().unwrap_or_default()
}

fn key(json: &Json) -> Option<u32> {
    text(json).parse().ok()
}
