//! What follows a save or an action, at once or when its dialog has been answered.

use std::rc::Rc;

use rigline_report::Diagnostic;

use super::{App, Frame, notified};
use crate::client::{Answer, Call, Retry, Target};
use crate::json::Lenient;
use crate::model::{List, Notification, Record, Shared, shared};

/// A question of the server's, and the verb that it interrupted.
pub(crate) struct Dialog {
    pub retry: Retry,
    sequel: Sequel,
}

/// What is left to do with a result.
pub(crate) enum Sequel {
    Save(Shared<Record>),
    Action {
        name: String,
        call: Box<Call>,
        /// The detail that the script named, or else the current query.
        list: Option<List>,
        /// With an option, whether the action's definition wants its query reloaded.
        option_reloads: Option<bool>,
    },
}

impl App {
    /// Opens a dialog if the server asks something, and else finishes the verb.
    pub(crate) fn proceed(&mut self, answer: Answer, sequel: Sequel) -> Result<(), Diagnostic> {
        match (answer, sequel) {
            (Answer::Asks(retry), sequel) => {
                let retry = *retry;
                self.push(Frame::Retry(Box::new(Dialog { retry, sequel })), &None);
                Ok(())
            }
            (Answer::Done(result), Sequel::Save(record)) => {
                self.absorb_save(&record, result)?;
                self.leave_saved(&record);
                Ok(())
            }
            (
                Answer::Done(mut result),
                Sequel::Action {
                    name,
                    call,
                    list,
                    option_reloads,
                },
            ) => {
                if let Some(reloads) = option_reloads {
                    let own = list.as_ref().filter(|_| call.query.is_some());
                    self.follow_up(&call, own, result.as_deref_mut(), reloads);
                }
                self.show(result, name, &call, list)
            }
        }
    }

    pub(crate) fn confirm(&mut self, option: &str) -> Result<(), Diagnostic> {
        self.take_dialog().map_or(Ok(()), |dialog| {
            let answer = self.client.answer(dialog.retry, option);
            self.proceed(answer, dialog.sequel)
        })
    }

    /// Tells the server that nobody will answer, and lets the verb end without changing the stack.
    pub(super) fn abandon_dialog(&mut self) {
        if let Some(dialog) = self.take_dialog() {
            let result = self.client.settle(Answer::Asks(dialog.retry.into()));
            let stack = std::mem::take(&mut self.stack);
            drop(self.proceed(Answer::Done(result), dialog.sequel));
            self.stack = stack;
        }
    }

    pub(crate) fn absorb_save(
        &mut self,
        record: &Shared<Record>,
        result: Option<Box<Record>>,
    ) -> Result<(), Diagnostic> {
        if let Some(result) = &result {
            self.client.merge(record, result);
        }
        notified(record.borrow().error())?;
        if result.is_some() {
            record.borrow_mut().end_edit();
            let owner = record.borrow().owner.clone();
            owner.inspect(|owner| self.client.refresh(owner));
        }
        Ok(())
    }

    fn take_dialog(&mut self) -> Option<Box<Dialog>> {
        match self.stack.pop_if(|top| matches!(top, Frame::Retry(_)))? {
            Frame::Retry(dialog) => Some(dialog),
            _ => None,
        }
    }

    fn leave_saved(&mut self, record: &Shared<Record>) {
        let owner = record.borrow().owner.clone();
        if self.go_back()
            && let Some(Frame::Query(uncovered)) = self.stack.last()
            && !owner.is_some_and(|owner| Rc::ptr_eq(&owner.query, &uncovered.query))
        {
            self.client.refresh(uncovered);
        }
    }

    /// What a browser does after an action that was picked from a menu. `own` is its query.
    fn follow_up(
        &mut self,
        call: &Call,
        own: Option<&List>,
        result: Option<&mut Record>,
        reloads: bool,
    ) {
        if let Some(result) = result {
            let parent = (call.parent.as_ref()).filter(|parent| parent.borrow().is_same_as(result));
            if result.is("Vidyano.Notification") || result.error().is_some() {
                call.target().notify(result.notification.clone());
                if let Some(parent) = parent.filter(|_| own.is_none() && result.error().is_some()) {
                    self.client.merge(parent, result);
                }
            } else if result.is("Vidyano.RegisteredStream") {
                if let Err(refusal) = self.client.download(result.json.copy("objectId")) {
                    call.target().notify(Some(Notification::error(refusal)));
                }
            } else if let Some(parent) = parent {
                self.client.merge(parent, result);
            } else {
                result.owner = own.cloned();
            }
        }
        if let Some(own) = own.filter(|own| reloads && own.query.borrow().notification.is_none()) {
            self.client.refresh(own);
        }
    }

    fn show(
        &mut self,
        result: Option<Box<Record>>,
        name: String,
        call: &Call,
        list: Option<List>,
    ) -> Result<(), Diagnostic> {
        let current = self.current_record();
        let Some(result) = result else {
            let of_record = current.and_then(|it| it.borrow().error());
            let of_query = list.and_then(|it| it.query.borrow().error());
            return notified(match call.target() {
                Target::Query(_) => of_query.or(of_record),
                _ => of_record.or(of_query),
            });
        };
        if result.is("Vidyano.Notification") {
            call.target().notify(result.notification.clone());
            return notified(result.error());
        }
        let frame = match result.details.first() {
            Some(query) if result.is("Vidyano.AddReference") => {
                let (query, parent) = (Rc::clone(query), current);
                Frame::Picker(List { query, parent }, name)
            }
            _ => {
                self.stack.pop_if(|top| matches!(top, Frame::Record(_)));
                Frame::Record(shared(*result))
            }
        };
        self.push(frame, &None);
        Ok(())
    }
}
