//! Parses one line with the row that its first token picks.

use rigline_report::{Diagnostic, suggestions};

use super::File;
use crate::args::{Around, Lint};
use crate::lexer::{Line, TokenKind};
use crate::script::{Form, Statement};
use crate::{Action, Args, Language, Name, Verb, core_verbs};

/// Gives the statement, the variables that it declares and its lints. On a line from which the lexer
/// dropped something, leftover tokens are not one more problem.
pub(super) fn parse(
    line: &Line,
    is_garbled: bool,
    file: &File,
    around: &Around,
) -> Result<(Statement, Vec<Name>, Vec<Lint>), Diagnostic> {
    let first = &line.tokens[0];
    let language = around.language;
    let mut args = Args::new(&line.tokens, &line.end, around);
    let verb = match (&first.kind, args.word()) {
        (TokenKind::Handle, _) => core_verbs::directive(first.text),
        (_, Some(word)) => *language
            .verb(word.text)
            .ok_or_else(|| unknown_verb(word.text, language))?,
        (_, None) => return Err(args.unexpected("a verb or an @name")),
    };
    let Action(form) = (verb.parse)(&mut args)
        .and_then(|action| {
            if is_garbled {
                Ok(action)
            } else {
                args.finish().map(|()| action)
            }
        })
        .map_err(|problem| match problem.hint {
            Some(_) => problem,
            None => problem.hint(format!("The form is: {}", verb.syntax)),
        })?;
    let text = match &form {
        // The value may be on its way to a secret variable.
        Form::Assign(name, _) => format!("@{name} = …").into(),
        _ => file.source.text()[line.span.clone()].into(),
    };
    let statement = Statement {
        expected_next: matches!(form, Form::On(..)).then(Default::default),
        form,
        verb: verb.name(),
        statement_type: args.statement_type.unwrap_or(verb.statement_type),
        text,
        location: first.location.clone(),
        folder: file.folder.clone(),
        in_cleanup: file.in_cleanup,
    };
    Ok((statement, args.declared, args.lints))
}

/// The verb that a line starts with, or the one that it most likely misspells.
pub(super) fn intended_verb(line: &Line, language: &Language) -> Option<Verb> {
    let closest = suggestions(line.tokens[0].text, language.verbs().iter().map(Verb::name));
    language.verb(closest.first()?).copied()
}

fn unknown_verb(word: &str, language: &Language) -> Diagnostic {
    Diagnostic::new("parse-unknown-verb", format!("There is no verb '{word}'."))
        .hint("`rigline help verbs` lists them.")
        .suggesting(word, language.verbs().iter().map(Verb::name))
}
