//! The host's functions that `TOOL` calls.

mod call;

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use rigline_report::Diagnostic;
use rigline_wait::Deadline;

use crate::{Name, Value};
pub use call::ToolCall;
pub(crate) use call::{Question, invoke};

/// Why a tool failed. Any error, `String` or `&str` converts to it.
pub type ToolError = Box<dyn std::error::Error + Send + Sync>;

/// What a tool gives: the value for `-> @var`, if it has one.
pub type ToolResult = Result<Option<Value>, ToolError>;

pub(crate) type Tool = Arc<dyn Fn(&ToolCall) -> ToolResult + Send + Sync>;
type Pack = Arc<dyn Fn(&Deadline) -> Result<Tools, ToolError> + Send + Sync>;

/// Tools by name, whose case does not matter.
///
/// ```
/// let mut tools = rigline_steps::Tools::default();
/// tools.add("greet", |call| {
///     let who = call.arg("who").ok_or("greet needs who=…")?;
///     Ok(Some(format!("Hello, {who}!").into()))
/// });
/// ```
#[derive(Clone, Default)]
pub struct Tools {
    named: HashMap<Name, Tool>,
    /// Not started yet.
    packs: Vec<Pack>,
}

impl Tools {
    /// Registers a tool, in place of an earlier one of that name.
    ///
    /// Each call has a thread of its own. If it panics, or is still running at the statement's
    /// deadline, the statement fails with `tool-error` and the script goes on without it.
    pub fn add(
        &mut self,
        name: &str,
        tool: impl Fn(&ToolCall) -> ToolResult + Send + Sync + 'static,
    ) {
        self.named.insert(Name::new(name), Arc::new(tool));
    }

    /// Registers tools that are costly to list. Each script calls `start` when it first asks for
    /// a tool. They take the place of earlier ones of the same names.
    pub fn add_pack(
        &mut self,
        start: impl Fn(&Deadline) -> Result<Self, ToolError> + Send + Sync + 'static,
    ) {
        self.packs.push(Arc::new(start));
    }

    /// The tool of this name, or the `tool-unknown` that says there is none. It fails if a pack
    /// does not start.
    pub(crate) fn find(
        &mut self,
        name: &Name,
        deadline: &Deadline,
    ) -> Result<Result<Tool, Diagnostic>, Diagnostic> {
        while let Some(start) = self.packs.first() {
            let pack = start(deadline).map_err(|error| failed(name, error))?;
            self.named.extend(pack.named);
            self.packs.remove(0);
        }
        Ok(self.named.get(name).cloned().ok_or_else(|| {
            Diagnostic::new("tool-unknown", format!("There is no tool '{name}'."))
                .hint("Pass --tools PROGRAM, or register it in the host.")
                .suggesting(name.as_str(), self.names())
        }))
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &Name> {
        self.named.keys()
    }
}

impl fmt::Debug for Tools {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.names()).finish()
    }
}

pub(crate) fn failed(name: &Name, reason: impl fmt::Display) -> Diagnostic {
    Diagnostic::new("tool-error", format!("[tool:{name}] {reason}"))
}
