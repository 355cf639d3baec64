//! `TOOL`: calls a host's function, and does what it asks for meanwhile.

use rigline_report::{Diagnostic, Json};

use super::execute::execute;
use crate::parser::{Parser, Purpose};
use crate::script::{Form, Script, ToolUse};
use crate::session::Sessions;
use crate::tools::{self, Question};
use crate::{Context, Disk, Failure, ToolError};

pub(super) fn call(
    using: &ToolUse,
    script: &Script,
    sessions: &mut Sessions,
    cx: &mut Context,
) -> Result<(), Failure> {
    let (name, deadline) = (&using.name, cx.deadline().clone());
    let tool = cx.state.tools.find(name, &deadline)??;
    let mut args = Vec::new();
    for (key, value) in &using.args {
        args.push((key.clone(), cx.value(value)?));
    }
    // A tool that has stopped waiting needs no answer.
    let answer = |question| match question {
        Question::Variable(name, answer) => drop(answer.send(cx.variable(&name))),
        Question::SetVariable(name, value, answer) => {
            cx.set(&name, value);
            let _ = answer.send(());
        }
        Question::Session(answer) => drop(answer.send(Json::Object(sessions.snapshot()))),
        Question::Run(text, answer) => drop(answer.send(run(text, script, sessions, cx))),
    };
    let value = tools::invoke(tool, (name.clone(), args), &deadline, answer)
        .map_err(|error| tools::failed(name, error))?;
    match (&using.result, value) {
        (Some(variable), Some(value)) => cx.set(variable, value),
        (Some(variable), None) => {
            let message = format!("The tool '{name}' gave no value for @{variable}.");
            let problem = Diagnostic::new("tool-no-value", message);
            return Err(problem.hint("Have it return one, or remove the ->.").into());
        }
        (None, _) => {}
    }
    Ok(())
}

fn run(
    text: String,
    outer: &Script,
    sessions: &mut Sessions,
    cx: &mut Context,
) -> Result<(), ToolError> {
    let explained = |problem: &Diagnostic| format!("{}: {}", problem.kind, problem.message);
    let path = outer.path.as_ref();
    let script = Parser::new(path, &Disk, cx.state, sessions)
        .parse(path, text.into(), Purpose::Run)
        .map_err(|problems| explained(&problems[0]))?;
    for statement in script.statements() {
        if matches!(statement.form, Form::Loop(_) | Form::Tool(_)) {
            return Err(format!("A tool cannot run {}.", statement.verb).into());
        }
        let mut inner = Context::new(cx.state, statement);
        execute(statement, &script, sessions, &mut inner)
            .map_err(|failure| explained(failure.diagnostic()))?;
    }
    Ok(())
}
