//! `SIGN-IN` and `SIGN-OUT`.

use rigline_report::Diagnostic;
use rigline_steps::{Action, Args, Context, Failure, Name};

use super::{misplaced, optional_string};
use crate::client::Credentials;
use crate::{ADDRESS_VARIABLE, App, AppOptions, no_address};

// SIGN-IN @boss = ada / "pass word" LANGUAGE nl
pub(super) fn sign_in(args: &mut Args) -> Result<Action, Diagnostic> {
    let name = args.optional_name()?;
    if name.is_some() {
        args.expect_keyword("=")?;
    }
    let given = if args.keyword("FROM") {
        args.expect_keyword("ENV")?;
        None
    } else {
        let user = args.value("a user's name")?;
        // The usual error for leftover tokens would quote the password.
        if !(args.is_empty() || args.is_at(0, "/") || args.is_at(0, "LANGUAGE")) {
            let problem =
                misplaced("Only a / and a password, or LANGUAGE, may follow the user's name.");
            return Err(problem.at(args.location()));
        }
        // As text, so that 007 keeps its zeros.
        Some((
            user,
            args.keyword("/")
                .then(|| args.text("a password"))
                .transpose()?,
        ))
    };
    let language = args
        .keyword("LANGUAGE")
        .then(|| args.value("a language"))
        .transpose()?;
    let is_spelled = matches!(&given, Some((_, Some(it))) if it.literal().is_some());
    Ok(Action::resume(name, move |app: &mut App, cx| {
        let (user, password) = match &given {
            Some((user, password)) => (cx.text(user)?, optional_string(cx, password)?),
            None => (
                cx.environment("VIDYANO_USER")?,
                Some(cx.environment("VIDYANO_PASSWORD")?.to_string()),
            ),
        };
        // The parser has masked one that the line spells out.
        if let Some(password) = password.as_ref().filter(|it| !is_spelled && ***it != *user) {
            cx.journal().mask(password);
        }
        let credentials = Credentials {
            user: user.to_string(),
            password,
            language: optional_string(cx, &language)?,
        };
        authenticate(app, cx, credentials)
    }))
}

fn authenticate(app: &mut App, cx: &mut Context, credentials: Credentials) -> Result<(), Failure> {
    let options = cx.provided::<AppOptions>().cloned().unwrap_or_default();
    let url = (options.url)
        .or_else(|| Some(cx.variable(&Name::new(ADDRESS_VARIABLE))?.to_string()))
        .ok_or_else(|| Failure::connection(no_address()))?;
    let has_moved = app.client.url() != Some(&url);
    if has_moved {
        // One server's token, cookies and records must not reach another.
        *app = App::default();
    }
    app.perform(cx, |app, _| {
        let connected = if has_moved {
            app.client.connect(&url, options.insecure)
        } else {
            Ok(())
        };
        connected
            .and_then(|()| app.client.sign_in(credentials))
            .map_err(|refusal| {
                Failure::connection(Diagnostic::new(
                    "transport-error",
                    format!("The sign-in failed: {refusal}"),
                ))
            })
    })
}

// SIGN-OUT @boss
pub(super) fn sign_out(args: &mut Args) -> Result<Action, Diagnostic> {
    Ok(Action::close(args.handle(), |app: &mut App, cx| {
        app.perform(cx, |app, _| {
            app.client.sign_out();
            Ok(())
        })
    }))
}
