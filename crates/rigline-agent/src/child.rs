//! Starts programs, and follows each to its end. The server's loop does the reaping.

use std::ffi::{OsStr, OsString};
use std::io::{self, PipeReader, PipeWriter};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use rigline_protocol::{Failure, Program};
use rigline_pty::Exit;
use rustix::process::{Pid, Signal, kill_process_group};

use crate::account;
use crate::kill::{self, Mark};

/// A started program, which leads a process group of its own.
pub(crate) struct Child {
    pid: Pid,
    mark: Mark,
    exit: Option<Exit>,
}

impl Child {
    pub fn on_pipes(
        program: &Program,
        stdin: Option<PipeReader>,
        stdout: PipeWriter,
        stderr: PipeWriter,
    ) -> Result<Self, Failure> {
        Self::start(program, |command| {
            let stdin = stdin.map_or_else(Stdio::null, Stdio::from);
            command.stdin(stdin).stdout(stdout).stderr(stderr);
            command.process_group(0);
            Ok(())
        })
    }

    pub fn on_terminal(program: &Program, device: &Path) -> Result<Self, Failure> {
        Self::start(program, |command| {
            command.env("TERM", "xterm-256color");
            // Inherited sizes would override the terminal's own.
            command.env_remove("COLUMNS").env_remove("LINES");
            if let Some(account) = &program.account {
                std::os::unix::fs::chown(device, Some(account.uid), None)?;
            }
            rigline_pty::attach(command, device).map(drop)
        })
    }

    fn start(
        program: &Program,
        connect: impl FnOnce(&mut Command) -> io::Result<()>,
    ) -> Result<Self, Failure> {
        let mut command = match program.argv.split_first() {
            Some((name, arguments)) if name.is_empty() => command(&shell(program), arguments),
            Some((name, arguments)) => command(name, arguments),
            None => command(&shell(program), &["-l"]),
        };
        if let Some(folder) = program.cwd.as_deref().map(Path::new) {
            if !folder.is_dir() {
                return Err(Failure::NoFolder(folder.display().to_string()));
            }
            command.current_dir(folder);
        }
        let mark = Mark::set_for_next_child();
        let child = connect(&mut command).and_then(|()| {
            if let Some(account) = &program.account {
                account::run_as(&mut command, account);
            }
            let variables = program.env.iter().map(|(name, value)| (name, value));
            command.envs(variables).spawn()
        });
        let child = child.map_err(|error| Failure::Start {
            program: command.get_program().display().to_string(),
            reason: error.to_string(),
        })?;
        Ok(Self {
            pid: Pid::from_child(&child),
            mark,
            exit: None,
        })
    }

    pub fn id(&self) -> u32 {
        self.pid.as_raw_pid().cast_unsigned()
    }

    pub fn exit(&self) -> Option<Exit> {
        self.exit
    }

    /// Hears that a process has ended, and says whether it was this one.
    pub fn exited(&mut self, pid: Pid, exit: Exit) -> bool {
        let is_ours = self.exit.is_none() && pid == self.pid;
        if is_ours {
            self.exit = Some(exit);
        }
        is_ours
    }

    /// Kills the program and all that it started, unless it has already ended.
    pub fn kill_tree(&self) {
        if self.exit.is_none() {
            kill::tree(self.pid, self.mark);
        }
    }

    pub fn kill_group(&self) {
        if self.exit.is_none() {
            let _ = kill_process_group(self.pid, Signal::KILL);
        }
    }
}

fn shell(program: &Program) -> OsString {
    let own = program.env.iter().rfind(|(name, _)| name == "SHELL");
    let named = (own.map(|(_, shell)| shell.clone())).or_else(|| std::env::var_os("SHELL"));
    named.unwrap_or("/bin/sh".into())
}

fn command(name: &OsStr, arguments: &[impl AsRef<OsStr>]) -> Command {
    let mut command = Command::new(name);
    command.args(arguments);
    command
}
