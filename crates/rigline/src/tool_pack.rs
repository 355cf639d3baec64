//! A program that offers tools, over lines of JSON on its standard input and output.

mod process;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use rigline_report::Json;
use rigline_steps::{ToolCall, ToolError, ToolResult, Tools, Value};
use rustix::fs::{Access, access};
use serde_json::{Map, json};

use crate::Deadline;
use process::Process;

/// A program that each script starts when it first asks for a tool.
#[derive(Debug, Clone)]
pub struct ToolPack(PathBuf);

/// Why a file cannot be a tool pack.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ToolPackError {
    /// It was built for Vidyano's own runner.
    #[error(
        "rigline does not load .NET assemblies. To port a pack, make it a console program that \
         prints {{\"tools\":[\"NAME\"]}}, then answers each line {{\"call\":\"NAME\",\"args\":{{…}}}} \
         on stdin with a line {{\"value\":…}}, and pass that program; see docs/tools.md"
    )]
    Assembly,
    /// It is missing, or may not be executed.
    #[error("it cannot be run: {0}; a pack is an executable file")]
    NotRunnable(#[from] std::io::Error),
}

impl ToolPack {
    /// The pack that is this file.
    pub fn new(program: impl AsRef<Path>) -> Result<Self, ToolPackError> {
        let program = program.as_ref();
        if (program.extension()).is_some_and(|it| it.eq_ignore_ascii_case("dll")) {
            return Err(ToolPackError::Assembly);
        }
        access(program, Access::EXEC_OK).map_err(std::io::Error::from)?;
        Ok(Self(std::path::absolute(program)?))
    }

    /// Adds its tools.
    pub fn register(self, tools: &mut Tools) {
        tools.add_pack(move |deadline| {
            let (process, names) = self.start(deadline)?;
            let running = Arc::new(Mutex::new(Some(process)));
            let mut tools = Tools::default();
            for name in names {
                let (pack, running, own) = (self.clone(), Arc::clone(&running), name.clone());
                tools.add(&name, move |call| {
                    pack.call(&mut running.lock(), &own, call)
                });
            }
            Ok(tools)
        });
    }

    fn start(&self, deadline: &Deadline) -> Result<(Process, Vec<String>), ToolError> {
        let mut process = Process::start(&self.0)?;
        let listed = process.receive(deadline)?.remove("tools");
        match listed.map(serde_json::from_value) {
            Some(Ok(names)) => Ok((process, names)),
            _ => Err(process.abort(r#"did not start with {"tools":["NAME",…]}"#)),
        }
    }

    /// A process that broke the protocol is gone afterwards, and the next call starts another.
    fn call(&self, running: &mut Option<Process>, name: &str, call: &ToolCall) -> ToolResult {
        let mut process = match running.take() {
            Some(process) => process,
            None => self.start(call.deadline())?.0,
        };
        process.require_silence()?;
        let args = call.args().map(|(key, value)| (key.into(), value.into()));
        process.send(&json!({"call": name, "args": Map::from_iter(args)}));
        loop {
            let mut message = process.receive(call.deadline())?;
            match answer(&message, call) {
                Some(Ok(Some(value))) => process.send(&json!({"value": value})),
                Some(Ok(None)) => process.send(&json!({})),
                Some(Err(error)) => process.send(&json!({"error": error.to_string()})),
                None if message.keys().all(|key| key == "value" || key == "error") => {
                    *running = Some(process);
                    return match message.remove("error").unwrap_or_default() {
                        Json::Null => Ok(message.get("value").map(Value::from_json)),
                        error => Err(Value::from_json(&error).to_string().into()),
                    };
                }
                None => {
                    let message = Json::Object(message);
                    return Err(process.abort(&format!("wrote {message}, which means nothing")));
                }
            }
        }
    }
}

/// Does what `message` asks of the script, unless it is no question.
fn answer(message: &Map<String, Json>, call: &ToolCall) -> Option<Result<Option<Json>, ToolError>> {
    let text = |key| message.get(key)?.as_str();
    Some(if let Some(name) = text("get") {
        call.variable(name)
            .map(|value| value.as_ref().map(Json::from))
    } else if let Some(name) = text("set") {
        let value = Value::from_json(message.get("to")?);
        call.set_variable(name, value).map(|()| None)
    } else if let Some(statements) = text("run") {
        call.run(statements).map(|()| None)
    } else {
        message.get("session")?;
        call.session().map(Some)
    })
}
