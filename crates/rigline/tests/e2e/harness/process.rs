//! A command that a test has started, and what it left.

use std::fs;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use serde_json::Value;
use tempfile::NamedTempFile;

use super::comes_to_hold;

/// A command in a process group of its own, which is killed when this is dropped.
pub struct Running {
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Running {
    pub fn start(mut command: Command) -> Self {
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new().unwrap());
        command
            .stdin(Stdio::null())
            .stdout(stdout.reopen().unwrap())
            .stderr(stderr.reopen().unwrap())
            .process_group(0);
        Self {
            child: command.spawn().unwrap(),
            stdout,
            stderr,
        }
    }

    /// Waits until its standard output has the text.
    #[track_caller]
    pub fn wait_for(&mut self, text: &str) {
        comes_to_hold(|| self.has_ended() || read(&self.stdout).contains(text));
        let printed = self.printed();
        assert!(printed.contains(text), "`{text}` never came:\n{printed}");
    }

    /// Signals the process alone.
    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Signals its whole group, as a terminal does.
    pub fn press_ctrl_c(&self) {
        kill_process_group(Pid::from_child(&self.child), Signal::INT).unwrap();
    }

    #[track_caller]
    pub fn finish(mut self) -> Finished {
        let has_ended = comes_to_hold(|| self.has_ended());
        assert!(has_ended, "the command hangs:\n{}", self.printed());
        let status = self.child.wait().unwrap();
        Finished {
            code: status.code().or(status.signal().map(|n| 128 + n)).unwrap(),
            stdout: read(&self.stdout),
            stderr: read(&self.stderr),
        }
    }

    fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    fn printed(&self) -> String {
        read(&self.stdout) + &read(&self.stderr)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if !self.has_ended() {
            let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
            let _ = self.child.wait();
        }
    }
}

fn read(file: &NamedTempFile) -> String {
    String::from_utf8_lossy(&fs::read(file).unwrap()).into_owned()
}

/// A command that has ended.
pub struct Finished {
    /// The exit code, or 128 plus the signal that killed it.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    #[track_caller]
    pub fn exits(&self, code: i32) -> &Self {
        assert_eq!(self.code, code, "wrong exit code:\n{}", self.printed());
        self
    }

    /// Fails unless one of the two streams has the text.
    #[track_caller]
    pub fn shows(&self, text: &str) -> &Self {
        let printed = self.printed();
        assert!(printed.contains(text), "`{text}` is not in:\n{printed}");
        self
    }

    /// Fails if one of the two streams has the text.
    #[track_caller]
    pub fn hides(&self, text: &str) -> &Self {
        let printed = self.printed();
        assert!(!printed.contains(text), "`{text}` is in:\n{printed}");
        self
    }

    /// Standard output as NDJSON. It fails on any line that is not an event.
    pub fn events(&self) -> Vec<Value> {
        let parse = |line| {
            let event = serde_json::from_str::<Value>(line).ok();
            let event = event.filter(|event| event["type"].is_string());
            event.unwrap_or_else(|| panic!("not an event: {line}"))
        };
        self.stdout.lines().map(parse).collect()
    }

    fn printed(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }
}
