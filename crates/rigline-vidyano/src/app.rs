//! The session: a client, and the screens that it has open.

mod dialogs;
mod scopes;
mod snapshot;

use std::rc::Rc;
use std::time::Duration;

use indexmap::IndexMap;
use rigline_report::Diagnostic;
use rigline_steps::{Context, Failure, Fields, Mode, Name, Navigation, Session};
use rigline_wait::Deadline;

use crate::client::Client;
use crate::json::{Lenient, Object};
use crate::model::{List, Record, Shared};
pub(crate) use dialogs::{Dialog, Sequel};
pub(crate) use scopes::Scope;

/// How long a statement may take, unless the script sets a `TIMEOUT`.
const PATIENCE: Duration = Duration::from_secs(90);

/// The longest that the end of a script waits to abandon an open dialog.
const PARTING: Duration = Duration::from_secs(10);

/// One identity in a Vidyano app. The default has not signed in.
#[derive(Default)]
pub struct App {
    pub(crate) client: Client,
    stack: Vec<Frame>,
    handles: IndexMap<Name, Frame>,
}

pub(crate) enum Frame {
    Query(List),
    Record(Shared<Record>),
    Retry(Box<Dialog>),
    /// With the name of the action that opened it.
    Picker(List, String),
}

impl Frame {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Query(_) => "Query",
            Self::Record(_) => "PersistentObject",
            Self::Retry(_) => "RetryDialog",
            Self::Picker(..) => "AddReferenceDialog",
        }
    }

    pub fn name(&self) -> String {
        match self {
            Self::Query(list) | Self::Picker(list, _) => list.query.borrow().name(),
            Self::Record(record) => record.borrow().json.string("type").into(),
            Self::Retry(dialog) => dialog.retry.json.string("title").into(),
        }
    }

    pub fn is_dialog(&self) -> bool {
        match self {
            Self::Query(_) => false,
            Self::Record(record) => record.borrow().is_dialog(),
            Self::Retry(_) | Self::Picker(..) => true,
        }
    }
}

impl App {
    /// Runs one verb within the statement's deadline. A request that got no reply fails it,
    /// whatever else the verb makes of that.
    pub(crate) fn perform<T>(
        &mut self,
        cx: &mut Context,
        verb: impl FnOnce(&mut Self, &mut Context) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        (self.client.deadline, self.client.journal) =
            (cx.deadline_or(PATIENCE), cx.journal().clone());
        let result = verb(self, cx);
        match (result, self.client.fault.take(), self.client.advice.take()) {
            (Ok(_), Some(fault), _) => Err(server_error(fault.message).hint(fault.hint).into()),
            (Err(failure), Some(fault), _) => Err(failure.amend(|mut problem| {
                if !problem.message.contains(&fault.message) {
                    problem.message.extend([" ", &fault.message]);
                }
                problem.hint(fault.hint)
            })),
            (Err(failure), None, Some(advice)) => Err(failure.amend(|it| it.hint(advice))),
            (result, ..) => result,
        }
    }

    pub(crate) fn top(&self) -> Option<&Frame> {
        self.stack.last()
    }

    pub(crate) fn push(&mut self, frame: Frame, handle: &Option<Name>) {
        let labelled = match &frame {
            Frame::Query(list) => Some(Frame::Query(list.clone())),
            Frame::Record(record) => Some(Frame::Record(Rc::clone(record))),
            Frame::Retry(_) | Frame::Picker(..) => None,
        };
        self.handles.extend(handle.clone().zip(labelled));
        self.stack.push(frame);
    }

    pub(crate) fn pop(&mut self) -> Option<Frame> {
        self.stack.pop()
    }

    /// Closes the top screen, unless it is the only one.
    pub(crate) fn go_back(&mut self) -> bool {
        self.stack.len() > 1 && self.stack.pop().is_some()
    }

    pub(crate) fn current_record(&self) -> Option<Shared<Record>> {
        match self.top()? {
            Frame::Record(record) => Some(Rc::clone(record)),
            Frame::Retry(dialog) => dialog.retry.record.clone(),
            Frame::Query(_) | Frame::Picker(..) => None,
        }
    }

    /// The nearest query down the stack, even under a record.
    pub(crate) fn current_list(&self) -> Option<List> {
        self.stack.iter().rev().find_map(|frame| match frame {
            Frame::Query(list) | Frame::Picker(list, _) => Some(list.clone()),
            Frame::Record(_) | Frame::Retry(_) => None,
        })
    }

    /// The record of a scope, or else the current one.
    pub(crate) fn record(&self, scope: Option<Scope>) -> Result<Shared<Record>, Diagnostic> {
        match scope {
            Some(scope) => scope.require(&self.client.scopes.borrow()),
            None => self.current_record().ok_or_else(|| {
                Diagnostic::new("state-no-current-po", "No record is open.")
                    .hint("Open one with OPEN-ROW or OPEN PersistentObject.")
            }),
        }
    }

    /// A detail of the current record, or else the current query.
    pub(crate) fn list(&self, detail: Option<&str>) -> Result<List, Diagnostic> {
        let Some(name) = detail else {
            return self.current_list().ok_or_else(|| {
                Diagnostic::new("state-no-current-query", "No query is open.")
                    .hint("Open one with OPEN Query or OPEN MenuItem.")
            });
        };
        let parent = self.record(None)?;
        let details = parent.borrow().details.clone();
        let names = details.iter().map(|it| it.borrow().name());
        let at = names.clone().position(|own| own == name).ok_or_else(|| {
            Diagnostic::new(
                "resolve-query",
                format!("The record has no detail '{name}'."),
            )
            .suggesting(name, names)
        })?;
        Ok(List {
            query: Rc::clone(&details[at]),
            parent: Some(parent),
        })
    }

    /// Refuses a verb while the app waits for something else.
    pub(crate) fn guard(
        &self,
        verb: &str,
        scope: Option<Scope>,
        mode: Mode,
    ) -> Result<(), Diagnostic> {
        let is_gated = self.client.scopes.borrow().initial.is_some()
            && mode != Mode::Direct
            && scope != Some(Scope::Initial);
        let (kind, waiting, hint) = match (self.top(), verb) {
            (_, "EXPECT" | "REQUIRES") => return Ok(()),
            _ if is_gated => (
                "state-initial-pending",
                "the app waits for its initial record",
                "Fill it in with SET @initial.Name = …, then SAVE @initial.",
            ),
            (Some(Frame::Retry(_)), "CONFIRM" | "SET")
            | (Some(Frame::Picker(..)), "ADD-REFERENCE" | "SEARCH" | "SELECT-ROWS" | "GO-BACK") => {
                return Ok(());
            }
            (Some(Frame::Retry(_)), _) => (
                "state-retry-pending",
                "the server waits for an answer",
                "Answer with CONFIRM.",
            ),
            (Some(Frame::Picker(..)), _) => (
                "state-add-reference-pending",
                "a picker is open",
                "Close it with ADD-REFERENCE or GO-BACK.",
            ),
            _ => return Ok(()),
        };
        Err(Diagnostic::new(kind, format!("{verb} cannot run while {waiting}.")).hint(hint))
    }
}

impl Session for App {
    const NOUN: &str = "an app";
    const OPENED_BY: &[&str] = &["SIGN-IN"];

    fn snapshot(&self) -> Object {
        snapshot::of(self)
    }

    fn navigation(&mut self) -> Option<&mut dyn Navigation> {
        Some(self)
    }
}

impl Navigation for App {
    fn admit(&mut self, verb: &'static str, cx: &mut Context) -> Result<(), Failure> {
        if let Some(list) = self
            .current_list()
            .filter(|it| it.query.borrow().awaits_auto_load)
        {
            self.perform(cx, |app, _| {
                app.client.refresh(&list);
                Ok(())
            })?;
        }
        if !matches!(verb, "EXPECT" | "REPEAT" | "FOR-EACH") {
            self.client.operations.clear();
        }
        match verb {
            // These ask for themselves, since their scope matters.
            "SET" | "SAVE" => Ok(()),
            _ => Ok(self.guard(verb, None, cx.mode())?),
        }
    }

    fn depth(&self) -> usize {
        self.stack.len()
    }

    fn unwind(&mut self, depth: usize, cx: &mut Context) -> Result<(), Failure> {
        while self.stack.len() > depth {
            match self.top() {
                Some(frame @ Frame::Record(record)) if record.borrow().is_in_edit() => {
                    let message = format!("A round of the loop left {} in edit.", frame.name());
                    let problem = Diagnostic::new("state-loop-edit-left-open", message);
                    return Err(problem.hint("End each round with SAVE or CANCEL.").into());
                }
                Some(Frame::Retry(_)) => self.perform(cx, |app, _| {
                    app.abandon_dialog();
                    Ok(())
                })?,
                _ => drop(self.pop()),
            }
        }
        Ok(())
    }

    fn fields(&self) -> Rc<dyn Fields> {
        Rc::new(scopes::Holes(Rc::clone(&self.client.scopes)))
    }

    fn names(&self) -> Vec<String> {
        snapshot::names(self)
    }
}

impl Drop for App {
    fn drop(&mut self) {
        self.client.deadline = Deadline::after(PARTING.min(self.client.deadline.limit()));
        self.abandon_dialog();
    }
}

pub(crate) fn server_error(refusal: String) -> Diagnostic {
    Diagnostic::new("server-error", refusal)
}

/// Fails with the text of an error notification, if there is one.
pub(crate) fn notified(error: Option<String>) -> Result<(), Diagnostic> {
    error.map_or(Ok(()), |text| {
        Err(Diagnostic::new("assert-notification-error", text))
    })
}
