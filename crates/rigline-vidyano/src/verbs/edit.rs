//! `EDIT`, `SAVE` and `CANCEL`.

use rigline_report::Diagnostic;
use rigline_steps::{Action, Args, Context, Failure, Name};

use super::act_expecting;
use crate::App;
use crate::app::{Scope, Sequel};
use crate::client::Call;

pub(super) fn edit(app: &mut App, _: &mut Context) -> Result<(), Failure> {
    app.record(None)?.borrow_mut().edit();
    Ok(())
}

pub(super) fn cancel(app: &mut App, _: &mut Context) -> Result<(), Failure> {
    let record = app.record(None)?;
    if !record.borrow().is_in_edit() {
        let problem = Diagnostic::new("guard-not-in-edit", "The record is not in edit.");
        return Err(problem.hint("GO-BACK closes it.").into());
    }
    record.borrow_mut().cancel_edit();
    app.go_back();
    Ok(())
}

// SAVE @initial EXPECTING ERROR
pub(super) fn save(args: &mut Args) -> Result<Action, Diagnostic> {
    let scope = match args.handle() {
        Some(name) if name != Name::new("initial") => {
            let message = format!("Expected @initial or nothing, since @{name} cannot be saved.");
            return Err(Diagnostic::new("parse-expected", message));
        }
        name => name.map(|_| Scope::Initial),
    };
    act_expecting(args, &["assert-notification-error"], move |app, cx| {
        app.guard("SAVE", scope, cx.mode())?;
        let record = app.record(scope)?;
        let call = Call::on(&record, "Save");
        if scope.is_some() {
            record.borrow_mut().edit();
            let result = app.client.run_action(&call);
            app.absorb_save(&record, result)?;
            app.client.scopes.borrow_mut().initial = None;
            return Ok(());
        }
        if !record.borrow().is_in_edit() {
            let problem = Diagnostic::new("guard-edit-mode-required", "The record is not in edit.");
            return Err(problem.hint("EDIT or SET comes first.").into());
        }
        let answer = app.client.start_action(&call);
        Ok(app.proceed(answer, Sequel::Save(record))?)
    })
}
