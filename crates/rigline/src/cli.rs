//! The command line: its commands, and what their failures exit with.

mod cache;
mod completions;
mod debug;
mod doctor;
mod exec;
mod interrupt;
mod lab;
mod repl;
mod run;
mod shell;
mod template;
mod test;
mod trace;
mod vision;

use std::fmt::Display;
use std::io::{self, Write};

use clap::{CommandFactory, Parser, Subcommand};
use rigline::report::{Event, Format, Journal, Outcome, USAGE_EXIT_CODE};
use rigline::{Engine, steps};

/// Drives virtual machines and terminals from a script, and asserts on what they do.
#[derive(Parser)]
#[command(version, disable_help_subcommand = true, after_help = EXIT_CODES)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
}

const EXIT_CODES: &str = "Exit codes: 0 passed, 1 failed or timed out, 2 script refused, \
                          3 could not boot or connect, 64 usage.";

#[derive(Subcommand)]
enum Command {
    /// Run one script
    Run(run::Run),
    /// Run scripts as a suite, side by side, and write reports
    Test(test::Test),
    /// Check scripts and lab files without starting anything
    Lint(run::Lint),
    /// Type steps live, to machines and apps
    Repl(repl::Repl),
    /// Write the .wscripti file that declares all that a wscript can call
    Interface(run::Interface),
    /// Run a command in a lab's machine or a throwaway guest, and exit with its code
    Exec(exec::Exec),
    /// Open a shell in a lab's machine or a throwaway guest
    Shell(shell::Shell),
    #[command(flatten)]
    Lab(lab::LabCommand),
    /// Build, list and remove the templates that labs start from
    #[command(subcommand)]
    Template(template::Template),
    /// Read text or find a picture in a saved screenshot
    Vision(vision::Vision),
    /// Say what is missing on this host, and how to install it
    Doctor,
    /// List or prune the cached bases
    Cache(cache::Cache),
    /// Print the script that completes this command in a shell
    Completions(completions::Completions),
    /// Explain a command; `help verbs` lists the step language
    Help {
        /// `verbs`, or a command
        topic: Option<String>,
    },
}

/// Why a command gave up. Each variant has its exit code.
enum Failure {
    /// The command line or the environment is wrong.
    Usage(String),
    /// A machine could not be booted.
    Boot(rigline::Error),
    /// A machine failed while in use.
    Machine(rigline::Error),
    /// A lab failed.
    Lab(rigline::lab::Error),
    /// Anything else.
    Other(String),
}

impl Failure {
    fn usage(error: impl Display) -> Self {
        Self::Usage(error.to_string())
    }

    fn other(error: impl Display) -> Self {
        Self::Other(error.to_string())
    }

    fn report(self) -> u8 {
        let journal = Journal::standard(Format::ConsoleOnStderr, false);
        self.report_to(&journal, &mut io::stderr())
    }

    fn report_to(self, journal: &Journal, stderr: &mut dyn Write) -> u8 {
        let code = match &self {
            Self::Usage(_) => USAGE_EXIT_CODE,
            Self::Boot(_) => Outcome::Connection.exit_code(),
            Self::Lab(error) => error.outcome().exit_code(),
            Self::Machine(_) | Self::Other(_) => Outcome::Failed.exit_code(),
        };
        let diagnostics = match self {
            Self::Usage(message) | Self::Other(message) => {
                let _ = writeln!(stderr, "rigline: {}", journal.redact(&message));
                Vec::new()
            }
            Self::Boot(error) | Self::Machine(error) => vec![error.diagnostic()],
            Self::Lab(error) => error.diagnostics(),
        };
        for diagnostic in diagnostics {
            journal.emit(Event::RunDiagnostic { diagnostic });
        }
        code
    }
}

impl From<rigline::lab::Error> for Failure {
    fn from(error: rigline::lab::Error) -> Self {
        Self::Lab(error)
    }
}

/// Runs the command line, and gives its exit code.
pub fn main() -> u8 {
    let command = match Cli::try_parse() {
        Ok(cli) => cli.command.unwrap_or(Command::Help { topic: None }),
        Err(error) => {
            let _ = error.print();
            return if error.use_stderr() {
                USAGE_EXIT_CODE
            } else {
                0
            };
        }
    };
    let result = match command {
        Command::Run(run) => run.run(),
        Command::Test(test) => test.run(),
        Command::Lint(lint) => lint.run(),
        Command::Repl(repl) => repl.run(),
        Command::Interface(interface) => interface.run(),
        Command::Exec(exec) => exec.run(),
        Command::Shell(shell) => shell.run(),
        Command::Lab(command) => command.run(),
        Command::Template(template) => template.run(),
        Command::Vision(vision) => vision.run(),
        Command::Doctor => doctor::run(),
        Command::Cache(cache) => cache.run(),
        Command::Completions(completions) => completions.run(),
        Command::Help { topic } => help(topic.as_deref()),
    };
    result.unwrap_or_else(Failure::report)
}

fn help(topic: Option<&str>) -> Result<u8, Failure> {
    let mut cli = Cli::command();
    cli.build();
    let text = match topic {
        None => cli.render_help().to_string(),
        Some("verbs") => steps::language().help(),
        Some(name) => match cli.find_subcommand_mut(name) {
            Some(command) => command.render_long_help().to_string(),
            None => {
                return Err(Failure::Usage(format!(
                    "no help on `{name}`; try `rigline help`"
                )));
            }
        },
    };
    say(text.trim_end());
    Ok(0)
}

fn engine(format: Format, verbose: bool) -> Result<Engine, Failure> {
    let engine = Engine::from_env().map_err(Failure::usage)?;
    Ok(engine.with_journal(Journal::standard(format, verbose)))
}

/// Lines in which the cells of each column start at the same place.
fn table(rows: &[Vec<String>]) -> Vec<String> {
    let width = |column| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .map(String::len)
            .max()
    };
    let line = |row: &Vec<String>| {
        let pad = |(column, cell)| format!("{cell:0$}  ", width(column).unwrap_or(0));
        String::from_iter(row.iter().enumerate().map(pad))
            .trim_end()
            .to_owned()
    };
    rows.iter().map(line).collect()
}

/// Prints a line. A reader that has gone, such as `head`, is no error.
fn say(line: impl Display) {
    let _ = writeln!(io::stdout(), "{line}");
}
