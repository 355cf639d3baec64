//! `ExecuteAction`, and the questions that a server may ask before it answers.

use std::rc::Rc;

use rigline_report::Json;

use super::Client;
use crate::http::Post;
use crate::json::{Lenient, Object, object};
use crate::model::{Notification, Query, Record, Shared, shared};

/// The answer to a question that nobody is there to answer.
const ABANDON: &str = "-1";
const MOST_ABANDONED: usize = 20;

/// One action, and what goes with it.
pub(crate) struct Call {
    /// With `Query.` or `PersistentObject.` before it.
    pub action: String,
    pub parent: Option<Shared<Record>>,
    pub query: Option<Shared<Query>>,
    pub selection: Json,
    pub parameters: Option<Object>,
}

/// Where an action's failure is written.
#[derive(Clone)]
pub(crate) enum Target {
    Record(Shared<Record>),
    Query(Shared<Query>),
    Nothing,
}

pub(crate) enum Answer {
    /// With the result, which a failure does not have.
    Done(Option<Box<Record>>),
    Asks(Box<Retry>),
}

/// A question of the server's, with the request that waits for its answer.
pub(crate) struct Retry {
    pub json: Object,
    /// A form that goes back with the answer.
    pub record: Option<Shared<Record>>,
    body: Object,
    target: Target,
}

impl Call {
    pub fn named(action: impl Into<String>) -> Self {
        Self {
            action: action.into(),
            parent: None,
            query: None,
            selection: Json::Null,
            parameters: None,
        }
    }

    pub fn on(record: &Shared<Record>, name: &str) -> Self {
        Self {
            parent: Some(Rc::clone(record)),
            ..Self::named(format!("PersistentObject.{name}"))
        }
    }

    pub fn target(&self) -> Target {
        match (&self.query, &self.parent) {
            (Some(query), _) if self.action.starts_with("Query.") => {
                Target::Query(Rc::clone(query))
            }
            (_, Some(parent)) => Target::Record(Rc::clone(parent)),
            _ => Target::Nothing,
        }
    }
}

impl Target {
    pub fn notify(&self, notification: Option<Notification>) {
        match self {
            Self::Record(record) => record.borrow_mut().notification = notification,
            Self::Query(query) => query.borrow_mut().notification = notification,
            Self::Nothing => {}
        }
    }
}

impl Client {
    pub fn start_action(&mut self, call: &Call) -> Answer {
        call.target().notify(None);
        self.post_action(self.action_body(call), call.target())
    }

    /// Runs an action whose questions a script cannot answer.
    pub fn run_action(&mut self, call: &Call) -> Option<Box<Record>> {
        let answer = self.start_action(call);
        self.settle(answer)
    }

    /// Like [`Client::run_action`], but it clears no notification, and gives only a new error.
    pub fn try_action(&mut self, call: &Call) -> Option<String> {
        let witness = shared(self.record(Object::new()));
        let answer = self.post_action(self.action_body(call), Target::Record(Rc::clone(&witness)));
        let result = self.settle(answer);
        let refusal = witness.borrow().error();
        refusal
            .iter()
            .for_each(|it| call.target().notify(Some(Notification::error(it))));
        refusal.or_else(|| result?.error())
    }

    /// Sends the same request again, with the label of the chosen option.
    pub fn answer(&mut self, retry: Retry, option: &str) -> Answer {
        let mut body = retry.body;
        let mut parameters = body.take_object("parameters").unwrap_or_default();
        parameters.put("RetryActionOption", option);
        body.put("parameters", parameters);
        if let Some(record) = retry.record {
            body.put("retryPersistentObject", record.borrow().sent());
        }
        self.post_action(body, retry.target)
    }

    /// Abandons questions until there is a result.
    pub fn settle(&mut self, mut answer: Answer) -> Option<Box<Record>> {
        for _ in 0..MOST_ABANDONED {
            match answer {
                Answer::Done(_) => break,
                Answer::Asks(retry) => answer = self.answer(*retry, ABANDON),
            }
        }
        match answer {
            Answer::Done(result) => result,
            Answer::Asks(retry) => {
                let endless = Notification::error("The server keeps asking for a confirmation.");
                retry.target.notify(Some(endless));
                None
            }
        }
    }

    /// Fetches a file that an action has made, and throws it away.
    pub fn download(&mut self, id: Json) -> Result<(), String> {
        let body = self.envelope(object! {"id": id});
        // JSON has no raw line ends, so no boundary can occur in it.
        let parts = format!(
            "--rigline\r\nContent-Type: text/plain; charset=utf-8\r\n\
             Content-Disposition: form-data; name=\"data\"\r\n\r\n{}\r\n--rigline--\r\n",
            Json::Object(body.clone())
        );
        let post = Post {
            method: "GetStream",
            content_type: "multipart/form-data; boundary=rigline",
            body: parts.into(),
            is_download: true,
        };
        self.post(post, &body).map(drop)
    }

    pub(super) fn action_body(&self, call: &Call) -> Object {
        self.envelope(object! {
            "action": &*call.action,
            "query": call.query.as_ref().map(|it| it.borrow().sent()),
            "parent": call.parent.as_ref().map(|it| it.borrow().sent()),
            "selectedItems": call.selection.clone(),
            "parameters": call.parameters.clone(),
        })
    }

    pub(super) fn post_action(&mut self, body: Object, target: Target) -> Answer {
        let answer = self.exchange("ExecuteAction", &body).and_then(|mut reply| {
            if let Some(mut json) = reply.take_object("retry") {
                let record = json
                    .take_object("persistentObject")
                    .map(|it| shared(self.record(it)));
                let target = target.clone();
                return Ok(Answer::Asks(Box::new(Retry {
                    json,
                    record,
                    body,
                    target,
                })));
            }
            self.accept(&mut reply)?;
            Ok(Answer::Done(
                reply.take_object("result").map(|it| self.record(it).into()),
            ))
        });
        answer.unwrap_or_else(|refusal| {
            target.notify(Some(Notification::error(refusal)));
            Answer::Done(None)
        })
    }
}
