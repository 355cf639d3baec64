//! `SCRIPT` files: lines typed into any interactive program, and assertions on its output.
//!
//! ```
//! use std::process::Command;
//!
//! use rigline_lines::{Options, Script};
//! use rigline_report::{Journal, Outcome};
//! use rigline_terminal::{Size, Terminal};
//!
//! let script = Script::parse("sum.script", "SCRIPT sh\necho $((6 * 7))\nEXPECT 42\nPASS").unwrap();
//! let terminal = Terminal::spawn(Command::new(script.program().unwrap()), Size::default())?;
//! let summary = script.run(&terminal, &Options::default(), &Journal::default());
//! assert_eq!((summary.outcome, summary.passed), (Outcome::Passed, 2));
//! # Ok::<(), std::io::Error>(())
//! ```

mod key_codes;
mod numbers;
mod options;
mod output;
mod parse;
mod run;
mod script;
mod transcript;

pub use options::{BreakKey, ErrorPattern, OptionError, Options};
pub use parse::is_line_script;
pub use script::Script;
