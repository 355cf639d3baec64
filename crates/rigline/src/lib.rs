//! Drives virtual machines and terminals, and asserts on what they do.
//!
//! An [`Engine`] boots a [`Spec`] into a [`Machine`]. The first boot builds a base in the cache;
//! every later one forks that base in a fraction of a second. Calls block, and each wait takes a
//! [`Deadline`].
//!
//! ```
//! use std::time::Duration;
//!
//! use rigline::terminal::{Pattern, Size, View};
//! use rigline::{Command, Deadline, Engine, Spec};
//!
//! let deadline = Deadline::after(Engine::BOOT_TIMEOUT);
//! let vm = Engine::from_env()?.boot(&Spec::named("box"), &deadline)?;
//!
//! let deadline = Deadline::after(Duration::from_secs(60));
//! assert_eq!(vm.exec(&Command::new("hostname"), &deadline)?.stdout(), "box\n");
//!
//! vm.snapshot("clean", &deadline)?;
//! vm.exec(&Command::shell("rm -r /etc"), &deadline)?;
//! vm.restore("clean", &deadline)?;
//!
//! let shell = vm.spawn(&Command::login_shell(), Size::default(), &deadline)?;
//! shell.send_line("ls /etc", &deadline)?;
//! shell.expect(View::Text, &Pattern::literal("passwd"), &deadline)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`Scripts`] runs and lints script files as the `rigline` command does, and [`report`] has the
//! journal that they and the engine write to.

mod describe;
mod script;
pub mod steps;
pub mod suite;
mod tool_pack;
mod wscript;

pub use describe::{Setting, describe};
pub use rigline_display as display;
pub use rigline_lab as lab;
pub use rigline_lines as lines;
pub use rigline_machine::*;
pub use rigline_report as report;
pub use rigline_terminal as terminal;
pub use rigline_trace::Trace;
pub use rigline_vidyano::AppOptions;
pub use rigline_wait::{Cancel, Deadline, Stop};
pub use script::{Ended, Kind, LineOptions, ScriptError, Scripts, files_below};
pub use tool_pack::{ToolPack, ToolPackError};
pub use wscript::Wscript;
