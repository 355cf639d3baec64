//! A request and its reply as reports show them, without passwords and tokens.

use std::collections::BTreeSet;
use std::io;
use std::time::Duration;

use rigline_report::{Evidence, Journal, Json};
use rigline_steps::Name;
use serde::{Serialize, Serializer};

use crate::http::{Fault, Reply};
use crate::json::{Lenient, Object};
use crate::model::is_secret;

const COVER: &str = "***";

/// How much of a body, and of one text in it, is shown.
const LONGEST_BODY: usize = 48 << 10;
const LONGEST_TEXT: usize = 4 << 10;

pub(super) struct Transcript<'a> {
    pub method: &'a str,
    pub request: &'a Object,
    pub reply: &'a Result<Reply, Fault>,
    pub json: Option<&'a Object>,
    pub journal: &'a Journal,
}

impl Transcript<'_> {
    pub fn evidence(&self, took: Duration) -> Evidence {
        let (ending, reply) = match (self.reply, self.json) {
            (Ok(reply), Some(json)) => (
                reply.status.to_string(),
                without_token(&shown(json), self.request),
            ),
            (Ok(reply), None) => (
                reply.status.to_string(),
                self.journal.excerpt(self.raw(reply).as_bytes()),
            ),
            (Err(fault), _) => ("no reply".into(), fault.message.clone()),
        };
        Evidence::Exchange {
            summary: format!("POST {}: {ending} ({took:.1?})", self.method),
            request: shown(self.request),
            reply,
        }
    }

    /// What a reply that is not JSON is instead, for a sentence.
    pub fn describe_reply(&self) -> String {
        let text = self
            .reply
            .as_ref()
            .map(|it| self.raw(it))
            .unwrap_or_default();
        let (text, lower) = (text.trim(), text.trim().to_ascii_lowercase());
        let title = (lower.find("<title>").zip(lower.find("</title>")))
            .and_then(|(start, end)| text.get(start + "<title>".len()..end));
        match (text.chars().next(), title) {
            (None, _) => "an empty body".into(),
            (Some('{'), _) => format!("{} bytes of one", text.len()),
            (Some('<'), Some(title)) => {
                format!("a web page titled {}", self.journal.quote(title.trim()))
            }
            (Some('<'), None) => "a web page".into(),
            _ => format!("the text {}", self.journal.quote(text)),
        }
    }

    /// An error page may quote the request, and broken JSON may hold a new token.
    fn raw(&self, reply: &Reply) -> String {
        let mut text = without_token(&reply.text, self.request);
        if let Some(password) = self.request.filled("password") {
            text = text.replace(&*password, COVER);
        }
        let mut pieces = text.split("Token\"");
        let start = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(start, |text, piece| {
            let rest = piece.splitn(3, '"').nth(2).unwrap_or_default();
            text + "Token\":\"" + COVER + "\"" + rest
        })
    }
}

/// Tokens change with every reply, so the journal is not told of them.
pub(super) fn without_token(text: &str, request: &Object) -> String {
    match request
        .text("authToken")
        .filter(|token| token.len() > COVER.len())
    {
        Some(token) => text.replace(&*token, COVER),
        None => text.into(),
    }
}

fn shown(body: &Object) -> String {
    let mut start = Start(Vec::new());
    let mut columns = BTreeSet::new();
    find_secret_columns(body, &mut columns);
    let is_whole = serde_json::to_writer_pretty(&mut start, &Masked(body, &columns)).is_ok();
    let text = String::from_utf8_lossy(&start.0);
    match text.rsplit_once('\n') {
        Some((lines, _)) if !is_whole => format!("{lines}\n… the rest is left out"),
        _ => text.into(),
    }
}

/// A cell does not say its type, and its column may be anywhere in the body.
fn find_secret_columns(object: &Object, names: &mut BTreeSet<String>) {
    let secret = object.objects("columns").filter(|it| is_secret(it));
    names.extend(secret.map(|it| it.string("name").into()));
    for key in object.keys().filter(|key| *key != "items") {
        for inner in object.objects(key).chain(object.object(key)) {
            find_secret_columns(inner, names);
        }
    }
}

/// Takes the start of what is written, and then fails, which ends the work.
struct Start(Vec<u8>);

impl io::Write for Start {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() > LONGEST_BODY {
            return Err(io::ErrorKind::StorageFull.into());
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// JSON, and the names of its secret columns.
struct Masked<'a, T>(&'a T, &'a BTreeSet<String>);

impl Serialize for Masked<'_, Object> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // An attribute has its name beside its value, and a cell its key.
        let is_named_secret = |key| Name::is_secret_field(&self.0.string(key));
        let is_covered = |key: &str| match key {
            "value" => {
                ["name", "key", "type"].into_iter().any(is_named_secret)
                    || self.1.contains(&*self.0.string("key"))
            }
            _ => Name::is_secret_field(key),
        };
        let cover = Json::from(COVER);
        serializer.collect_map(self.0.iter().map(|(key, value)| {
            let is_covered = value.is_string() && is_covered(key);
            (key, Masked(if is_covered { &cover } else { value }, self.1))
        }))
    }
}

impl Serialize for Masked<'_, Json> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Json::Object(fields) => Masked(fields, self.1).serialize(serializer),
            Json::Array(items) => serializer.collect_seq(items.iter().map(|it| Masked(it, self.1))),
            Json::String(text) if text.len() > LONGEST_TEXT => {
                serializer.collect_str(&format_args!("({} bytes)", text.len()))
            }
            plain => plain.serialize(serializer),
        }
    }
}
