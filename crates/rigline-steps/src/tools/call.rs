//! One call of a tool, on a thread of its own, and what it may ask of the script meanwhile.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Sender, channel};
use std::thread;
use std::time::Duration;

use rigline_report::Json;
use rigline_wait::{Deadline, Stop};

use super::{Tool, ToolError, ToolResult};
use crate::{Name, Value};

/// How long a tool that heeds the deadline has to clean up and say what it was waiting for.
const GRACE: Duration = Duration::from_secs(2);

/// What a tool is given. Clones speak for the same call, and fail once it is over.
#[derive(Debug, Clone)]
pub struct ToolCall {
    name: Name,
    args: Vec<(Name, Value)>,
    deadline: Deadline,
    script: Sender<Message>,
}

/// What a tool wants from the script's thread, and where the answer goes.
pub(crate) enum Question {
    Variable(Name, Sender<Option<Value>>),
    SetVariable(Name, Value, Sender<()>),
    Session(Sender<Json>),
    Run(String, Sender<Result<(), ToolError>>),
}

enum Message {
    Asks(Question),
    Ended(ToolResult),
}

impl ToolCall {
    /// The tool's name, as the script spells it.
    pub fn name(&self) -> &str {
        self.name.as_str()
    }

    /// The arguments with their holes filled, in the script's order.
    pub fn args(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.args.iter().map(|(name, value)| (name.as_str(), value))
    }

    /// One argument, whatever the case of its name.
    pub fn arg(&self, name: &str) -> Option<&Value> {
        let name = Name::new(name);
        let mut args = self.args.iter();
        args.find_map(|(own, value)| (*own == name).then_some(value))
    }

    /// When the script stops waiting.
    pub fn deadline(&self) -> &Deadline {
        &self.deadline
    }

    /// One of the script's variables.
    pub fn variable(&self, name: &str) -> Result<Option<Value>, ToolError> {
        self.ask(|answer| Question::Variable(Name::new(name), answer))
    }

    /// Sets one of the script's variables.
    pub fn set_variable(&self, name: &str, value: impl Into<Value>) -> Result<(), ToolError> {
        let name = Name::new(name);
        if name.is_reserved() {
            return Err(format!("The name @{name} is reserved.").into());
        }
        self.ask(|answer| Question::SetVariable(name, value.into(), answer))
    }

    /// The active session's state, in the form of a report's `snapshot`.
    pub fn session(&self) -> Result<Json, ToolError> {
        self.ask(Question::Session)
    }

    /// Runs statements in the script's sessions, such as `EXEC "id -u" -> @uid`, up to the first
    /// that fails. They cannot be loops or `TOOL`.
    pub fn run(&self, statements: &str) -> Result<(), ToolError> {
        self.ask(|answer| Question::Run(statements.into(), answer))?
    }

    fn ask<T>(&self, question: impl FnOnce(Sender<T>) -> Question) -> Result<T, ToolError> {
        let (answer, answered) = channel();
        // If nobody listens, the answer's sender is dropped with the message.
        drop(self.script.send(Message::Asks(question(answer))));
        (answered.recv()).map_err(|_| "The script no longer waits for this call.".into())
    }
}

/// Runs `tool` until it ends or `deadline` passes, and has its questions answered on this thread.
pub(crate) fn invoke(
    tool: Tool,
    (name, args): (Name, Vec<(Name, Value)>),
    deadline: &Deadline,
    mut answer: impl FnMut(Question),
) -> ToolResult {
    let (script, messages) = channel();
    let call = ToolCall {
        name,
        args,
        deadline: deadline.clone(),
        script,
    };
    thread::Builder::new().spawn(move || {
        let result = catch_unwind(AssertUnwindSafe(|| tool(&call)));
        // The script may end as soon as it has the result, and must then be the tool's last owner.
        drop(tool);
        let result = result.unwrap_or_else(|_| Err("It panicked.".into()));
        drop(call.script.send(Message::Ended(result)));
    })?;
    let stop = loop {
        match deadline.slice().map(|slice| messages.recv_timeout(slice)) {
            Ok(Ok(Message::Asks(question))) => answer(question),
            Ok(Ok(Message::Ended(result))) => return result,
            Ok(Err(_)) => {}
            Err(stop) => break stop,
        }
    };
    match (messages.recv_timeout(GRACE), stop) {
        (Ok(Message::Ended(Err(error))), _) => Err(error),
        (_, Stop::TimedOut(limit)) => Err(format!("It did not end within {limit:?}.").into()),
        (_, Stop::Cancelled) => Err("It was interrupted.".into()),
    }
}
