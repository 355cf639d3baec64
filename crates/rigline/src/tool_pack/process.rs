//! A running tool pack. Threads move its streams, so that no wait on it outlasts a deadline.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel, sync_channel};
use std::thread;
use std::time::Duration;

use rigline_report::Json;
use rigline_steps::ToolError;
use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::Map;

use crate::{Deadline, Stop};

const LONGEST_LINE: usize = 16 << 20;
const STDERR_LINES: usize = 20;
const LONGEST_STDERR_LINE: usize = 1 << 10;

/// How long a pack has to end once its input is closed.
const PARTING: Duration = Duration::from_secs(1);

/// How long the last of a killed pack's stderr may take to arrive.
const LAST_WORDS: Duration = Duration::from_secs(1);

pub(super) struct Process {
    name: String,
    /// Gone once it has been killed.
    child: Option<Child>,
    input: Option<Sender<String>>,
    lines: Receiver<Vec<u8>>,
    stderr: Receiver<String>,
}

impl Process {
    pub fn start(program: &Path) -> Result<Self, ToolError> {
        let name = program.display().to_string();
        let mut command = Command::new(program);
        (command.stdin(Stdio::piped()).stdout(Stdio::piped())).stderr(Stdio::piped());
        let mut child = rigline_qemu::spawn_tethered(command)
            .map_err(|error| format!("{name} did not start: {error}."))?;
        let streams = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let (Some(mut stdin), Some(stdout), Some(errors)) = streams else {
            unreachable!("all three are pipes");
        };
        let (input, to_write) = channel::<String>();
        thread::spawn(move || (to_write.iter()).try_for_each(|it| stdin.write_all(it.as_bytes())));
        let (read, lines) = sync_channel(1);
        thread::spawn(move || {
            let mut lines = lines_of(stdout, LONGEST_LINE).filter(|it| !it.trim_ascii().is_empty());
            lines.try_for_each(|line| read.send(line))
        });
        let (tail, stderr) = channel();
        thread::spawn(move || {
            let mut kept = Vec::new();
            for line in lines_of(errors, LONGEST_STDERR_LINE) {
                kept.push(line);
                kept.drain(..kept.len().saturating_sub(STDERR_LINES));
            }
            tail.send(String::from_utf8_lossy(&kept.concat()).into_owned())
        });
        Ok(Self {
            name,
            child: Some(child),
            input: Some(input),
            lines,
            stderr,
        })
    }

    /// A pack that has gone is noticed by the `receive` that follows.
    pub fn send(&self, message: &Json) {
        drop(
            self.input
                .as_ref()
                .map(|it| it.send(format!("{message}\n"))),
        );
    }

    /// A line that nobody asked for would pass for the answer to the next call.
    pub fn require_silence(&mut self) -> Result<(), ToolError> {
        self.lines.try_recv().map_or(Ok(()), |line| {
            let line = String::from_utf8_lossy(line.trim_ascii());
            Err(self.abort(&format!("wrote a line between calls: {line}")))
        })
    }

    /// The next message. After an error the pack is gone.
    pub fn receive(&mut self, deadline: &Deadline) -> Result<Map<String, Json>, ToolError> {
        loop {
            let slice = deadline.slice().map_err(|stop| match stop {
                Stop::TimedOut(limit) => self.abort(&format!("gave no answer within {limit:?}")),
                Stop::Cancelled => self.abort("was interrupted"),
            })?;
            let line = match self.lines.recv_timeout(slice) {
                Ok(line) => line,
                Err(RecvTimeoutError::Timeout) => continue,
                Err(RecvTimeoutError::Disconnected) => {
                    let ending = self.kill();
                    return Err(self.abort(&format!("ended without an answer ({ending})")));
                }
            };
            if line.len() == LONGEST_LINE {
                return Err(self.abort("wrote a line of 16 MiB or more"));
            }
            return serde_json::from_slice(&line).map_err(|_| {
                let line = String::from_utf8_lossy(line.trim_ascii());
                self.abort(&format!(
                    "must write only JSON objects to stdout, but wrote: {line}"
                ))
            });
        }
    }

    /// Kills the pack, and gives the error that says what it did.
    pub fn abort(&mut self, deed: &str) -> ToolError {
        self.kill();
        let stderr = self.stderr.recv_timeout(LAST_WORDS).unwrap_or_default();
        format!("{} {deed}.\n{stderr}", self.name).trim_end().into()
    }

    /// Ends the pack with all that it started, and says how it ended.
    fn kill(&mut self) -> String {
        let status = self.child.take().and_then(|mut child| {
            let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
            child.wait().ok()
        });
        status.map(|status| status.to_string()).unwrap_or_default()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.input = None;
        if self.child.is_some() {
            let _ = self.stderr.recv_timeout(PARTING);
        }
        self.kill();
    }
}

/// Lines with their ends. One that is too long comes in pieces.
fn lines_of(stream: impl Read, longest: usize) -> impl Iterator<Item = Vec<u8>> {
    let mut stream = BufReader::new(stream);
    std::iter::from_fn(move || {
        let mut line = Vec::new();
        let length = (stream.by_ref().take(longest as u64)).read_until(b'\n', &mut line);
        (length.ok()? > 0).then_some(line)
    })
}
