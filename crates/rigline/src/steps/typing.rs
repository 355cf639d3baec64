//! The verbs that open a terminal and type on it.

use rigline_report::Diagnostic;
use rigline_steps::{Action, Args, Parsed, Verb};
use rigline_terminal::{Chord, Size, Terminal};

use super::session::{MachineSession, failed};
use crate::{Capability, Command, Deadline};

/// The most cells on a side of a terminal.
const LARGEST_SIDE: u16 = 1000;

pub(super) const VERBS: &[Verb] = &[
    Verb {
        syntax: "SPAWN [command]",
        summary: "Starts a program on a new terminal; by default a shell.",
        statement_type: "SpawnStmt",
        parse: spawn,
    },
    Verb {
        syntax: "SEND-LINE text",
        summary: "Waits until the program asks for input, then types the text and Enter.",
        statement_type: "SendLineStmt",
        parse: |args| {
            with_text(args, |terminal, text, deadline| {
                terminal.send_line(text, deadline)
            })
        },
    },
    Verb {
        syntax: "SEND text",
        summary: "Sends the text at once, exactly as it is.",
        statement_type: "SendStmt",
        parse: |args| {
            with_text(args, |terminal, text, deadline| {
                terminal.send(text, deadline)
            })
        },
    },
    Verb {
        syntax: "TYPE text",
        summary: "Types the text on the open terminal, else on the display.",
        statement_type: "TypeStmt",
        parse: type_text,
    },
    Verb {
        syntax: "PRESS chord",
        summary: "Presses keys together, such as enter or ctrl-c.",
        statement_type: "PressStmt",
        parse: press,
    },
    Verb {
        syntax: "RESIZE columns rows",
        summary: "Changes the terminal's size, which starts at 120 by 32.",
        statement_type: "ResizeStmt",
        parse: resize,
    },
    Verb {
        syntax: "CAPTURE file",
        summary: "Saves the open terminal's screen, else the display's, as a PNG.",
        statement_type: "CaptureStmt",
        parse: capture,
    },
];

fn spawn(args: &mut Args) -> Result<Action, Diagnostic> {
    let script = args.optional_text("a command")?;
    Ok(Action::on(move |session: &mut MachineSession, cx| {
        let machine = &session.machine;
        let command = match &script {
            Some(script) => Command::interactive(&cx.text(script)?),
            // The console is the only terminal there is.
            None if !machine.has(Capability::Exec) => {
                session.terminal = Some(machine.console().map_err(failed)?);
                return Ok(());
            }
            None if machine.has(Capability::Power) => Command::login_shell(),
            // The user's own shell and profile would make the script differ from host to host.
            None => Command::new("sh"),
        };
        if let Some(earlier) = session.terminal.take() {
            machine.hang_up(&earlier);
        }
        let terminal = machine.spawn(&command, Size::default(), cx.deadline());
        (session.terminal, session.spawned_last) = (Some(terminal.map_err(failed)?), true);
        Ok(())
    }))
}

fn with_text(
    args: &mut Args,
    act: fn(&Terminal, &str, &Deadline) -> Result<(), rigline_terminal::Error>,
) -> Result<Action, Diagnostic> {
    let text = args.text("the text to type")?;
    Ok(Action::on(move |session: &mut MachineSession, cx| {
        let typed = act(&*session.terminal()?, &cx.text(&text)?, cx.deadline());
        typed.map_err(|error| session.terminal_failed(error))
    }))
}

fn type_text(args: &mut Args) -> Result<Action, Diagnostic> {
    let text = args.text("the text to type")?;
    Ok(Action::on(move |session: &mut MachineSession, cx| {
        let text = cx.text(&text)?;
        if session.types_on_screen() {
            return session.on_screen(cx, |display, cx| display.type_text(&text, cx.deadline()));
        }
        let terminal = session.terminal()?;
        terminal.let_listen(cx.deadline());
        (terminal.type_text(&text, cx.deadline())).map_err(|error| session.terminal_failed(error))
    }))
}

fn press(args: &mut Args) -> Result<Action, Diagnostic> {
    let chord = args.parsed("a key chord", |name| {
        name.parse::<Chord>().map(|it| (name.to_owned(), it))
    })?;
    Ok(Action::on(move |session: &mut MachineSession, cx| {
        let (name, chord) = cx.get(&chord)?;
        if session.types_on_screen() {
            return session.on_screen(cx, |display, cx| display.press(&name, cx.deadline()));
        }
        let terminal = session.terminal()?;
        (terminal.press_patiently(&chord, cx.deadline()))
            .map_err(|error| session.terminal_failed(error))
    }))
}

fn resize(args: &mut Args) -> Result<Action, Diagnostic> {
    let (cols, rows) = (
        side(args, "a number of columns")?,
        side(args, "a number of rows")?,
    );
    Ok(Action::on(move |session: &mut MachineSession, cx| {
        let (cols, rows) = (cx.get(&cols)?, cx.get(&rows)?);
        let resized = session.terminal()?.resize(Size { cols, rows });
        resized.map_err(|error| session.terminal_failed(error))
    }))
}

fn side(args: &mut Args, what: &'static str) -> Result<Parsed<u16>, Diagnostic> {
    args.parsed(what, |text| {
        let cells = text
            .parse()
            .ok()
            .filter(|cells| (2..=LARGEST_SIDE).contains(cells));
        cells.ok_or_else(|| format!("expected 2 to {LARGEST_SIDE}"))
    })
}

fn capture(args: &mut Args) -> Result<Action, Diagnostic> {
    let file = args.text("the file to write")?;
    Ok(Action::on(move |session: &mut MachineSession, cx| {
        let file = cx.path(&file)?;
        if session.types_on_screen() {
            return session.on_screen(cx, |display, cx| {
                display.save_screenshot(&file, cx.deadline())
            });
        }
        let terminal = session.terminal()?;
        terminal.let_listen(cx.deadline());
        Ok(super::files::save(&file, &terminal.capture(cx.journal()))?)
    }))
}
