//! wscript, a small statically typed scripting language: parser, checker, virtual machine and
//! standard modules. The crate knows nothing of what scripts drive. A [`Host`] supplies that.
//!
//! ```
//! use std::sync::atomic::{AtomicI64, Ordering};
//! use rigline_wscript::{Abort, Call, Handle, Host, IntoScript, Returned, Value, record};
//!
//! // A handle is opaque to scripts, and is dropped when their last reference goes.
//! struct Counter(AtomicI64);
//! impl Handle for Counter {
//!     const NAME: &'static str = "Counter";
//! }
//!
//! record! {
//!     /// One step of a counter.
//!     struct Step {
//!         /// The count after the step.
//!         total: i64,
//!         line: i64,
//!     }
//! }
//!
//! let mut host = Host::new();
//! host.handle::<Counter>("Counts upwards.").alias("Tally", "Counter").record::<Step>();
//! host.constant("counter::LIMIT", "The highest count.", 100_i64);
//! host.function("counter::open", ["start"], "A new counter.", |_: &mut Call, start: i64| {
//!     Counter(start.into())
//! });
//! // `Result<T, String>` is a result that the script sees. `Result<T, Abort>` can fault.
//! host.method("add", ["by"], "Adds to it.", |call: &mut Call, counter: &Counter, by: i64| {
//!     if by < 0 {
//!         return Err(Abort::Fault("a counter cannot go back".into()));
//!     }
//!     let total = counter.0.fetch_add(by, Ordering::Relaxed) + by;
//!     Ok(Step { total, line: call.place().line.into() })
//! });
//!
//! let source = "use counter
//!     fn main(given: Tally) -> int {
//!         println(given.add(2))
//!         counter::open(counter::LIMIT).add(1).total
//!     }";
//! let program = host.compile_source("demo.ws", source)?;
//! assert_eq!(program.function("main").unwrap().params[0].type_name, "Counter");
//!
//! let mut printed = Vec::new();
//! let argument = Counter(5.into()).into_script();
//! let returned = program.run().output(&mut printed).call("main", vec![argument])?;
//! assert_eq!(printed, b"Step { total: 7, line: 3 }\n");
//! assert_eq!(returned, Returned::Value(Value::Int(101)));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | register functions and types | [`Host`], [`Handle`], [`record!`], [`Call`], [`Abort`] |
//! | write an interface file or an API reference | [`Host::interface`], [`Host::reference`] |
//! | lint | [`Host::check`], which gives [`Diagnostics`] |
//! | compile, and list functions, warnings and files | [`Host::compile`], which gives a [`Program`] |
//! | run, with output, arguments, budget, interrupt and children under control | [`Program::run`], which gives a [`Run`] |
//!
//! A [`Host`] and a [`Program`] can be shared between threads, and each run has its own heap. A
//! run never ends the process, and never changes its environment.

mod check;
mod diagnostic;
mod host;
mod ir;
mod limits;
mod load;
mod model;
mod program;
mod run;
mod source;
mod stdlib;
mod syntax;
mod template;
mod types;
mod vm;

pub use self::diagnostic::{Diagnostic, Diagnostics, Label, Severity};
pub use self::host::{
    Abort, AnyHandle, Call, FromScript, Handle, Host, HostFunction, HostMethod, IntoScript, Record,
    Returns, ScriptType, Value,
};
pub use self::program::{Parameter, Program, Signature};
pub use self::run::{Fault, FaultKind, Returned, Run, RunError, StackFrame};
pub use self::source::Place;
pub use self::stdlib::Document;
