//! The journal that rigline's engine and front ends write, and the reports made from it.
//!
//! Writers hold a [`Journal`] and give it [`Event`]s. The journal masks secrets, bounds long
//! texts and hands each event to the [`Sink`]s that show it, so no sink ever sees a secret.
//!
//! ```
//! use rigline_report::{Buffer, Console, Diagnostic, Event, Journal, Source};
//!
//! let screen = Buffer::default();
//! let journal = Journal::new(vec![Box::new(Console::new(screen.clone()))]);
//! journal.mask("hunter2");
//!
//! let source = Source::new("login.ws", "login(\"hunter2\")\n");
//! let diagnostic = Diagnostic::new("resolve-name", "There is no function 'login'.")
//!     .at(source.locate(0))
//!     .suggesting("login", ["log", "print"]);
//! journal.emit(Event::ParseDiagnostic { diagnostic });
//!
//! assert!(screen.text().contains("1 | login(\"***\")"));
//! assert!(screen.text().contains("hint: Did you mean 'log'?"));
//! ```

mod diagnostic;
mod event;
mod evidence;
mod journal;
mod location;
mod outcome;
mod secrets;
mod sink;
mod suggest;
mod text;

pub use diagnostic::{Attachment, Diagnostic};
pub use event::{Action, Event, LintSummary, RunSummary, StatementResult, Topic, Verdict};
pub use evidence::{Camera, Evidence, Live, Mark, Pixels, Reel, Shot, Tape};
pub use journal::{Format, Journal};
pub use location::{Location, Snippet, Source};
pub use outcome::{Outcome, USAGE_EXIT_CODE};
pub use serde_json::Value as Json;
pub use sink::{Buffer, Console, Ndjson, ScriptOutput, Sink, Status};
pub use suggest::{did_you_mean, suggestions};
pub use text::inert;
