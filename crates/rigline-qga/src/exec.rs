//! Runs programs in the guest.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use rigline_wait::Deadline;
use serde::Deserialize;
use serde_json::json;

use crate::error::excerpt;
use crate::{Client, Error, grace};

/// The agent parses requests of up to 64 MiB.
const MAX_INPUT: usize = 32 << 20;

/// The agent tells of an exit only when asked. Asking often would slow an emulated guest.
const FIRST_PAUSE: Duration = Duration::from_millis(2);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);

/// A command to run in the guest, as the agent's user.
#[derive(Debug, Clone)]
pub struct Exec {
    /// What to run.
    pub program: Program,
    /// Added to the agent's own environment.
    pub env: Vec<(String, String)>,
    /// Where to start.
    pub cwd: Option<String>,
    /// All of its input.
    pub stdin: Vec<u8>,
}

/// What an [`Exec`] runs.
#[derive(Debug, Clone)]
pub enum Program {
    /// A program, looked up on `PATH`, and its arguments.
    Argv(Vec<String>),
    /// A line for `/bin/sh`, or for `cmd.exe`.
    Shell(String),
}

impl From<Program> for Exec {
    fn from(program: Program) -> Self {
        Self {
            program,
            env: Vec::new(),
            cwd: None,
            stdin: Vec::new(),
        }
    }
}

/// How a command ended, and all that it printed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Output {
    /// As a shell has it: 126 or 127 if it could not start, 128 + N after signal N.
    pub code: i32,
    /// Its standard output.
    pub stdout: Vec<u8>,
    /// Its standard error.
    pub stderr: Vec<u8>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Status {
    exited: bool,
    exitcode: Option<i64>,
    signal: Option<i64>,
    out_data: String,
    err_data: String,
    out_truncated: bool,
    err_truncated: bool,
}

impl Client {
    /// Runs a command to its end. If the deadline passes or is cancelled first, the command and its
    /// process group are killed, which may take up to three more seconds.
    ///
    /// On Linux, a background child that keeps the output open delays the return by a second.
    pub fn exec(&mut self, exec: &Exec, deadline: &Deadline) -> Result<Output, Error> {
        let os = self.os(deadline)?;
        let pid = self.start(&os.launch(exec), &exec.stdin, deadline)?;
        let output = self.finish(pid, deadline);
        if let Err(Error::Stopped(_)) = output {
            // The caller needs to hear why it stopped, even if the guest is too stuck to tidy up.
            let grace = grace();
            let _ = (self.start(&os.kill(pid), &[], &grace))
                .and_then(|killer| self.finish(killer, &grace))
                .and_then(|_| self.finish(pid, &grace));
        }
        output
    }

    /// Runs a script of ours in the guest's language, and returns what it printed.
    pub(crate) fn run_script(
        &mut self,
        action: &str,
        script: &str,
        deadline: &Deadline,
    ) -> Result<Vec<u8>, Error> {
        let argv = self.os(deadline)?.interpret(script);
        let pid = self.start(&argv, &[], deadline)?;
        let output = self.finish(pid, deadline)?;
        if output.code != 0 {
            let reason = excerpt(&String::from_utf8_lossy(&output.stderr));
            return Err(Error::Script {
                action: action.into(),
                reason,
            });
        }
        Ok(output.stdout)
    }

    fn start(&mut self, argv: &[String], stdin: &[u8], deadline: &Deadline) -> Result<u32, Error> {
        #[derive(Deserialize)]
        struct Started {
            pid: u32,
        }
        if stdin.len() > MAX_INPUT {
            return Err(Error::InputTooLarge);
        }
        let mut arguments =
            json!({ "path": argv.first(), "arg": argv.get(1..), "capture-output": true });
        if !stdin.is_empty() {
            arguments["input-data"] = BASE64_STANDARD.encode(stdin).into();
        }
        Ok(self
            .link
            .call::<Started>("guest-exec", arguments, deadline)?
            .pid)
    }

    fn finish(&mut self, pid: u32, deadline: &Deadline) -> Result<Output, Error> {
        let mut pause = FIRST_PAUSE;
        let status = loop {
            deadline.cancel().sleep(pause.min(deadline.remaining()))?;
            let status: Status =
                self.link
                    .call("guest-exec-status", json!({ "pid": pid }), deadline)?;
            if status.exited {
                break status;
            }
            pause = LONGEST_PAUSE.min(pause * 3 / 2);
        };
        if status.out_truncated || status.err_truncated {
            return Err(Error::Truncated);
        }
        // On Windows, `signal` holds the code of an unhandled exception.
        let signalled = status.signal.map(|signal| {
            if (1..128).contains(&signal) {
                128 + signal
            } else {
                signal
            }
        });
        Ok(Output {
            code: status
                .exitcode
                .or(signalled)
                .ok_or(Error::malformed("an exit has no status"))? as i32,
            stdout: BASE64_STANDARD
                .decode(status.out_data)
                .map_err(Error::malformed)?,
            stderr: BASE64_STANDARD
                .decode(status.err_data)
                .map_err(Error::malformed)?,
        })
    }
}
