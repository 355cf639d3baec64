//! One identity at a server: its token, its session record, and the envelope around each request.

mod actions;
mod loading;
mod operations;
mod transcript;

use std::cell::RefCell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use rigline_report::{Diagnostic, Journal, Json};
use rigline_wait::Deadline;

use crate::http::{Fault, Http, Post};
use crate::json::{Lenient, Object, object};
use crate::model::{Application, Record, Shared, shared};
use crate::types::Moment;
pub(crate) use actions::{Answer, Call, Retry, Target};
pub(crate) use operations::Operation;
use transcript::Transcript;

const EXPIRED: &str = "Session expired";

pub(crate) struct Client {
    /// None before the first sign-in.
    http: Option<Http>,
    user: Option<String>,
    token: Option<String>,
    language: Option<String>,
    is_signed_in: bool,
    pub scopes: Rc<RefCell<Scopes>>,
    /// What the server has asked a browser to do since the list was last emptied.
    pub operations: Vec<Operation>,
    /// The deadline and the journal of the statement that is running.
    pub deadline: Deadline,
    pub journal: Journal,
    /// The first request of that statement to get no reply. The protocol turns such a failure into
    /// a notification, which a script could take for the server's word.
    pub fault: Option<Fault>,
    /// What would fix the latest refusal.
    pub advice: Option<String>,
}

/// What holes can read while a verb has the client.
#[derive(Default)]
pub(crate) struct Scopes {
    pub application: Option<Rc<Application>>,
    pub session: Option<Shared<Record>>,
    /// A record that must be saved before anything else, such as terms to accept.
    pub initial: Option<Shared<Record>>,
}

pub(crate) struct Credentials {
    pub user: String,
    pub password: Option<String>,
    pub language: Option<String>,
}

/// Why a call failed, in the server's words if it had any.
pub(crate) type Refusal = String;

impl Default for Client {
    fn default() -> Self {
        Self {
            http: None,
            user: None,
            token: None,
            language: None,
            is_signed_in: false,
            scopes: Rc::default(),
            operations: Vec::new(),
            deadline: Deadline::after(Duration::ZERO),
            journal: Journal::default(),
            fault: None,
            advice: None,
        }
    }
}

impl Client {
    pub fn url(&self) -> Option<&str> {
        Some(&self.http.as_ref()?.url)
    }

    pub fn connect(&mut self, url: &str, insecure: bool) -> Result<(), Refusal> {
        self.http = Some(Http::new(url, insecure).map_err(|fault| self.failed(fault))?);
        Ok(())
    }

    /// The user, while signed in.
    pub fn user(&self) -> Option<&str> {
        self.user.as_deref().filter(|_| self.is_signed_in)
    }

    pub fn require_sign_in(&self) -> Result<(), Diagnostic> {
        let (message, hint) = match (self.is_signed_in, &self.user) {
            (true, _) => return Ok(()),
            (false, Some(_)) => ("The sign-in has expired.", "SIGN-IN again."),
            (false, None) => (
                "The session is not signed in.",
                "It needs a SIGN-IN that succeeds.",
            ),
        };
        Err(Diagnostic::new("state-not-signed-in", message).hint(hint))
    }

    pub fn application(&self) -> Rc<Application> {
        self.scopes.borrow().application.clone().unwrap_or_default()
    }

    pub fn sign_in(&mut self, credentials: Credentials) -> Result<(), Refusal> {
        self.language = credentials.language;
        let mut body = self.envelope(object! {"userName": &*credentials.user});
        if let Some(password) = credentials.password {
            body.remove("authToken");
            body.put("password", password);
        }
        let mut reply = self.exchange("GetApplication", &body)?;
        let application = reply.take_object("application");
        let application = self.record(application.ok_or("The reply has no application.")?);
        if let Some(refusal) = application
            .refusal()
            .or(application.notification.clone().map(|it| it.text))
        {
            return Err(refusal);
        }
        let application = Rc::new(Application::of(&application));
        let initial = reply
            .take_object("initial")
            .map(|it| Record::new(it, &application));
        if let Some(refusal) = initial.as_ref().and_then(|it| it.refusal().or(it.error())) {
            return Err(refusal);
        }
        self.scopes.borrow_mut().application = Some(application);
        self.scopes.borrow_mut().initial = initial.map(shared);
        self.user = Some(
            reply
                .filled("userName")
                .map_or(credentials.user, Into::into),
        );
        let accepted = self.accept(&mut reply);
        self.is_signed_in = accepted.is_ok();
        accepted
    }

    /// Whatever the server says, the identity is forgotten. Cookies and the session record stay.
    pub fn sign_out(&mut self) {
        let application = self.scopes.borrow().application.clone();
        if let Some(application) = application {
            let mut body = self.action_body(&Call::named("PersistentObject.viSignOut"));
            body.put("parent", application.sent.clone());
            let answer = self.post_action(body, Target::Nothing);
            self.settle(answer);
        }
        (self.user, self.token, self.is_signed_in, self.fault) = (None, None, false, None);
        let mut scopes = self.scopes.borrow_mut();
        (scopes.application, scopes.initial) = (None, None);
    }

    fn record(&self, json: Object) -> Record {
        Record::new(json, &self.application())
    }

    fn call(&mut self, method: &str, fields: Object) -> Result<Object, Refusal> {
        let mut reply = self.exchange(method, &self.envelope(fields))?;
        self.accept(&mut reply)?;
        Ok(reply)
    }

    fn envelope(&self, fields: Object) -> Object {
        let mut body = object! {
            "userName": self.user.clone(),
            "authToken": self.token.clone(),
            "environment": "Web",
            "environmentVersion": "3",
            "isMobile": false,
            "requestedExpiration": Moment::a_year_from_now().service(),
        };
        body.put("requestedLanguage", self.language.clone());
        body.put(
            "session",
            self.scopes
                .borrow()
                .session
                .as_ref()
                .map(|it| it.borrow().sent()),
        );
        body.extend(fields);
        body
    }

    /// Posts a body, and gives the reply unless that is an exception.
    fn exchange(&mut self, method: &str, body: &Object) -> Result<Object, Refusal> {
        let post = Post {
            method,
            content_type: "text/plain; charset=utf-8",
            body: serde_json::to_vec(body).expect("its keys are strings"),
            is_download: false,
        };
        let reply = self.post(post, body)?;
        self.operations
            .extend(reply.objects("operations").map(Operation::of));
        let exceptions = ["exception", "ExceptionMessage"].map(|key| reply.text(key));
        let Some(exception) = exceptions.into_iter().flatten().find(|it| !it.is_empty()) else {
            return Ok(reply);
        };
        if exception == EXPIRED {
            self.is_signed_in = false;
            self.advice = Some("The server has ended this sign-in; SIGN-IN again.".into());
        }
        Err(transcript::without_token(&exception, body))
    }

    fn post(&mut self, post: Post, body: &Object) -> Result<Object, Refusal> {
        let http = self
            .http
            .as_mut()
            .ok_or("The session has never signed in.")?;
        let (method, is_download, start) = (post.method, post.is_download, Instant::now());
        let reply = http.post(post, &self.deadline);
        let json = reply
            .as_ref()
            .ok()
            .and_then(|it| serde_json::from_str::<Object>(&it.text).ok());
        let transcript = Transcript {
            method,
            request: body,
            reply: &reply,
            json: json.as_ref(),
            journal: &self.journal,
        };
        self.journal
            .evidence(|| transcript.evidence(start.elapsed()));
        let description = json.is_none().then(|| transcript.describe_reply());
        let reply = reply.map_err(|fault| self.failed(fault))?;
        if !reply.status.is_success() {
            let code = reply.status.as_u16();
            let name = reply
                .status
                .canonical_reason()
                .map(|it| it.replace([' ', '-'], ""));
            let body = description.unwrap_or("JSON".into());
            self.advice = Some(format!(
                "The server answered {method} with HTTP {code} and {body}."
            ));
            // Scripts compare notifications with these words.
            return Err(format!(
                "error, status: {}",
                name.unwrap_or(code.to_string())
            ));
        }
        match json {
            Some(json) => Ok(json),
            None if is_download => Ok(Object::new()),
            None if reply.text.is_empty() => {
                self.advice = Some(format!("The server answered {method} with an empty body."));
                Err("Unable to connect to the server.".into())
            }
            None => Err(self.failed(Fault {
                message: format!("The reply to {method} is not a whole JSON object, but {}.", description.unwrap_or_default()),
                hint: "Check that the address is the app's base URL, with no login page or proxy in the way.",
            })),
        }
    }

    fn failed(&mut self, fault: Fault) -> Refusal {
        self.fault.get_or_insert(fault.clone());
        fault.message
    }

    /// Takes the token and the session record from a reply that is no failure.
    fn accept(&mut self, reply: &mut Object) -> Result<(), Refusal> {
        self.token = reply
            .get("authToken")
            .and_then(Json::as_str)
            .map(Into::into);
        let newer = reply.take_object("session").map(|it| self.record(it));
        if let Some(refusal) = newer.as_ref().and_then(|it| it.refusal().or(it.error())) {
            return Err(refusal);
        }
        match (&mut self.scopes.borrow_mut().session, newer) {
            (Some(session), Some(newer)) => drop(session.borrow_mut().merge(&newer)),
            (session, newer) => *session = newer.map(shared),
        }
        Ok(())
    }
}
