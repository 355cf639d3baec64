//! The statements that every script has.

use std::time::Duration;

use rigline_report::{Diagnostic, Journal};

use crate::assertion::Assertion;
use crate::script::{Form, Loop, Rounds, ToolUse};
use crate::{Action, Args, Mode, Name, Value, Verb};

pub(crate) const VERBS: &[Verb] = &[
    Verb {
        syntax: "EXPECT subject operator [value]",
        summary: "Fails unless the assertion holds.",
        statement_type: "ExpectStmt",
        parse: |args| Ok(Action(Form::Expect(Assertion::parse(args)?.into()))),
    },
    Verb {
        syntax: "REQUIRES subject operator [value] | TOOL name",
        summary: "Skips to CLEANUP unless the assertion holds, or the tool exists.",
        statement_type: "RequiresStmt",
        parse: requires,
    },
    Verb {
        syntax: "TOOL name [key=value…] [-> @var]",
        summary: "Calls a function of a tool pack or of the host.",
        statement_type: "ToolCallStmt",
        parse: tool,
    },
    Verb {
        syntax: "CLEANUP",
        summary: "What follows runs even after a failure, a skip or an interrupt.",
        statement_type: "CleanupMarker",
        parse: |_| Ok(Action(Form::Cleanup)),
    },
    Verb {
        syntax: "REPEAT count [AS @index] … END",
        summary: "Runs the lines up to END count times; the index starts at 0.",
        statement_type: "RepeatStmt",
        parse: repeat,
    },
    Verb {
        syntax: "END",
        summary: "Closes a loop.",
        statement_type: "EndMarker",
        parse: |_| Ok(Action(Form::End)),
    },
    Verb {
        syntax: "USE @name",
        summary: "Makes a named session the active one.",
        statement_type: "UseSessionStmt",
        parse: use_session,
    },
    Verb {
        syntax: "TIMEOUT duration",
        summary: "Sets the time that each later statement has: 500ms, 5s, 2m.",
        statement_type: "TimeoutStmt",
        parse: |args| Ok(Action(Form::Timeout(args.parsed("a duration", duration)?))),
    },
    Verb {
        syntax: "INCLUDE file",
        summary: "Puts the statements of another file here.",
        statement_type: "IncludeStmt",
        parse: include,
    },
];

/// The syntax and summary of the lines that start with no verb.
pub(crate) const DIRECTIVES: [(&str, &str); 4] = [
    ("### label", "Starts a step."),
    (ASSIGNMENT.syntax, ASSIGNMENT.summary),
    (EXPECTS.syntax, EXPECTS.summary),
    (MODE.syntax, MODE.summary),
];

const ASSIGNMENT: Verb = Verb {
    syntax: "@name = value",
    summary: "Sets a variable, which {{name}} reads.",
    statement_type: "VariableAssignment",
    parse: assignment,
};

const EXPECTS: Verb = Verb {
    syntax: "@expects name, …",
    summary: "Declares variables that come from --var or --env-prefix.",
    statement_type: "ExpectsDirective",
    parse: expects,
};

const MODE: Verb = Verb {
    syntax: "@mode = navigation|audit|direct",
    summary: "Sets how strictly app sessions guard; must precede every verb.",
    statement_type: "ModeDirective",
    parse: mode,
};

/// The row for a line that starts with this `@word`. Its parse function reads that word too.
pub(crate) fn directive(word: &str) -> Verb {
    let mut named = [EXPECTS, MODE].into_iter();
    named
        .find(|row| row.name().eq_ignore_ascii_case(word))
        .unwrap_or(ASSIGNMENT)
}

// @greeting = "hello"
fn assignment(args: &mut Args) -> Result<Action, Diagnostic> {
    let name = args.variable()?;
    args.expect_keyword("=")?;
    Ok(Action(Form::Assign(name, args.value("a value")?)))
}

// @expects host, port
fn expects(args: &mut Args) -> Result<Action, Diagnostic> {
    args.handle();
    loop {
        let word = args
            .word()
            .ok_or_else(|| args.expected("a variable's name"))?;
        args.declared.push(Name::new(word.text));
        if args.is_empty() {
            return Ok(Action(Form::Expects));
        }
        args.expect_keyword(",")?;
    }
}

// @mode = audit
fn mode(args: &mut Args) -> Result<Action, Diagnostic> {
    args.handle();
    args.expect_keyword("=")?;
    let location = args.location();
    let Some(mode) = args.word().and_then(|word| word.text.parse::<Mode>().ok()) else {
        let message = "Expected navigation, audit or direct, without quotes.";
        return Err(Diagnostic::new("parse-invalid-mode", message).at(location));
    };
    Ok(Action(Form::Mode(mode)))
}

pub(crate) fn late_mode() -> Diagnostic {
    Diagnostic::new("parse-invalid-mode", "@mode comes too late, after a verb.")
        .hint("Move it to the top of the script.")
}

// REQUIRES TOOL seed-db
fn requires(args: &mut Args) -> Result<Action, Diagnostic> {
    if !args.keyword("TOOL") {
        return Ok(Action(Form::Requires(Assertion::parse(args)?.into())));
    }
    args.report_as("RequiresToolStmt");
    let name = Name::new(args.identifier("a tool's name")?);
    Ok(Action(Form::RequiresTool(name)))
}

// TOOL lookup email="a@example.com", active=true -> @customer
fn tool(args: &mut Args) -> Result<Action, Diagnostic> {
    let name = Name::new(args.identifier("a tool's name")?);
    let mut given = Vec::new();
    while !args.is_empty() && !args.is_at(0, "->") {
        let key = Name::new(args.identifier("key=value")?);
        args.expect_keyword("=")?;
        given.retain(|(earlier, _)| *earlier != key);
        given.push((key, args.value("a value")?));
        args.keyword(",");
    }
    Ok(Action(Form::Tool(Box::new(ToolUse {
        name,
        args: given,
        result: args.result_variable()?,
    }))))
}

// REPEAT 3 AS @i
fn repeat(args: &mut Args) -> Result<Action, Diagnostic> {
    Ok(Action(Form::Loop(Box::new(Loop {
        rounds: Rounds::Count(args.value("a count")?),
        variable: args.variable_after("AS")?,
        body: Vec::new(),
    }))))
}

pub(crate) fn rounds(count: &Value, journal: &Journal) -> Result<i32, Diagnostic> {
    let whole = count.to_number().filter(|number| number.is_integer());
    let rounds = whole.and_then(|number| i32::try_from(number).ok());
    rounds.filter(|&rounds| rounds >= 0).ok_or_else(|| {
        let message = format!("REPEAT cannot run {} times.", count.describe(journal));
        Diagnostic::new("state-invalid-bound", message).hint(format!(
            "The count is a whole number from 0 to {}.",
            i32::MAX
        ))
    })
}

// USE @server
fn use_session(args: &mut Args) -> Result<Action, Diagnostic> {
    let name = args
        .handle()
        .ok_or_else(|| args.expected("a session's @name"))?;
    Ok(Action(Form::Use(name)))
}

// 1.5s
fn duration(text: &str) -> Result<Duration, &'static str> {
    const FORM: &str = "write a number and its unit, such as 500ms, 5s or 2m";
    let unit_start = text
        .find(|c: char| !c.is_ascii_digit() && c != '.')
        .ok_or(FORM)?;
    let (amount, unit) = text.split_at(unit_start);
    let amount: f64 = amount.parse().map_err(|_| FORM)?;
    let seconds = match unit.to_ascii_lowercase().as_str() {
        "ms" => amount / 1000.0,
        "s" => amount,
        "m" => amount * 60.0,
        _ => return Err(FORM),
    };
    // Clocks and timers overflow on far larger times.
    if seconds > 365.0 * 24.0 * 3600.0 {
        return Err("it is longer than a year");
    }
    Ok(Duration::from_secs_f64(seconds))
}

// INCLUDE "common/login.rig"
fn include(args: &mut Args) -> Result<Action, Diagnostic> {
    let file = args.text("a file name")?;
    match file.literal() {
        Some(name) => Ok(Action(Form::Include(name.to_text(), file.location))),
        None => Err(
            Diagnostic::new("parse-invalid-value", "INCLUDE cannot fill holes.")
                .hint("Files are included before anything runs; write the name out.")
                .at(file.location),
        ),
    }
}
