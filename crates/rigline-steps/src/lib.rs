//! The core of the step language (`.rig` and `.visc`): lexer, parser, checks and runner.
//!
//! It knows nothing of machines. A session kind is a type that implements [`Session`], a table of
//! [`Verb`]s and a table of [`Subject`]s. Each row has a function that reads its arguments from
//! [`Args`] and returns a closure: an [`Action`] for a verb, a [`Probe`] for a subject. The
//! closure later runs with the active session and a [`Context`].
//!
//! ```
//! use rigline_report::{Diagnostic, Journal, Outcome};
//! use rigline_steps::*;
//! use rigline_wait::Cancel;
//!
//! struct Notebook {
//!     pages: u32,
//!     text: String,
//! }
//!
//! impl Session for Notebook {
//!     const NOUN: &str = "a notebook";
//!     const OPENED_BY: &[&str] = &["OPEN"];
//! }
//!
//! const VERBS: &[Verb] = &[
//!     Verb {
//!         syntax: "OPEN [@name] [pages=n]",
//!         summary: "Opens an empty notebook.",
//!         statement_type: "OpenStmt",
//!         parse: open,
//!     },
//!     Verb {
//!         syntax: "WRITE text [-> @var]",
//!         summary: "Adds text, and gives all that is written.",
//!         statement_type: "WriteStmt",
//!         parse: write,
//!     },
//! ];
//!
//! const SUBJECTS: &[Subject] = &[Subject {
//!     syntax: "Notebook.Text",
//!     summary: "All that is written.",
//!     parse: |_| Ok(Probe::settled(|book: &mut Notebook, _| Ok(book.text.as_str().into()))),
//! }];
//!
//! fn open(args: &mut Args) -> Result<Action, Diagnostic> {
//!     let name = args.optional_name()?;
//!     let mut pages = Parsed::known(1);
//!     while let Some(_key) = args.key(&["pages"], &[])? {
//!         // A literal is checked here, a value with holes when the statement runs.
//!         pages = args.parsed("a page count", str::parse::<u32>)?;
//!     }
//!     Ok(Action::open(name, move |cx| {
//!         Ok(Notebook { pages: cx.get(&pages)?, text: String::new() })
//!     }))
//! }
//!
//! fn write(args: &mut Args) -> Result<Action, Diagnostic> {
//!     let text = args.text("the text to write")?;
//!     let result = args.result_variable()?;
//!     Ok(Action::on(move |book: &mut Notebook, cx| {
//!         if book.pages == 0 {
//!             let full = Diagnostic::new("notebook-full", "The notebook has no pages.");
//!             return Err(full.hint("Open it with pages=1.").into());
//!         }
//!         book.text += &cx.text(&text)?;
//!         if let Some(variable) = &result {
//!             cx.set(variable, book.text.as_str());
//!         }
//!         Ok(())
//!     }))
//! }
//!
//! let language = Language::core().with(VERBS, SUBJECTS);
//! let mut runner = Runner::new(language, Inputs::default(), Journal::default(), Cancel::default());
//! let text = b"OPEN pages=2\nWRITE 'Dear diary'\nEXPECT Notebook.Text CONTAINS dear\n";
//! let script = runner.parse("diary.rig".as_ref(), text.to_vec(), &Disk).unwrap();
//! assert_eq!(runner.run(&script), Outcome::Passed);
//! ```
//!
//! The command line needs only [`Runner::run_file`], [`Runner::lint_file`] and [`Language::help`].

mod action;
mod args;
mod assertion;
mod compare;
mod context;
mod core_verbs;
mod expr;
mod failure;
mod inputs;
mod language;
mod lexer;
mod limits;
mod loader;
mod name;
mod parser;
mod probe;
mod runner;
mod script;
mod session;
mod tools;
mod value;
mod variables;

pub use action::Action;
pub use args::Args;
pub use compare::{Check, Operator};
pub use context::Context;
pub use expr::{Expr, Parsed};
pub use failure::Failure;
pub use inputs::{InputError, Inputs, Mode, Now, parse_env_file, parse_var};
pub use language::{Language, Subject, Verb};
pub use loader::{Disk, Loader, decode};
pub use name::Name;
pub use parser::scrub::without_secrets;
pub use probe::{Probe, Seen};
pub use runner::Runner;
pub use script::{Dialect, Script};
pub use session::{Fields, Navigation, Session};
pub use tools::{ToolCall, ToolError, ToolResult, Tools};
pub use value::{Typed, Value};
