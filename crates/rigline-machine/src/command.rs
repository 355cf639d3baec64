//! A command to run on a machine, and what comes of it.

use std::borrow::Cow;
use std::ffi::OsString;
use std::fmt;
use std::io::{self, Read, Write};

use rigline_protocol::Program;
use rigline_pty::Exit;

/// The most of each stream that [`Machine::exec`](crate::Machine::exec) keeps.
pub const OUTPUT_LIMIT: usize = 256 * 1024 * 1024;

const SHELL: [&str; 2] = ["/bin/sh", "-c"];

/// The words that only a shell can run.
const SHELL_BUILTINS: &str =
    "! . : alias cd command eval exec exit export read set trap type ulimit umask unset wait";

/// A program to run on a machine.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Command {
    pub(crate) program: Program,
    pub(crate) stdin: Option<Vec<u8>>,
    login_script: Option<OsString>,
}

impl Command {
    /// Runs `program` with no shell, looking for it in the machine's `PATH`.
    pub fn new(program: impl Into<OsString>) -> Self {
        Self::default().arg(program)
    }

    /// Runs `script` through `sh -c`.
    pub fn shell(script: impl Into<OsString>) -> Self {
        Self::default().args(SHELL).arg(script)
    }

    /// Runs `script` through `$SHELL -lc`, which loads the user's profile. `variables` are set after
    /// that, since a profile would replace such as `PATH`. Another's agent uses its plain shell.
    pub fn login(script: &str, variables: &[(String, String)]) -> Self {
        let exports = match variables {
            // A script that starts with a dash would be taken for an option.
            [] => " ",
            _ => r#"export "$@"; set --; "#,
        };
        let mut command = Self::new("").args(["-lc", &[exports, script].concat(), "sh"]);
        for (name, value) in variables {
            command = command.arg(format!("{name}={value}")).env(name, value);
        }
        command.login_script = Some(script.into());
        command
    }

    /// Runs the agent's own program. In a child of the agent that has yet to replace itself, that
    /// is what this path leads to.
    pub(crate) fn agent(arguments: &[&str]) -> Self {
        Self::new("/proc/self/exe").args(arguments)
    }

    /// Runs `script` through `sh -c`, for a terminal. A plain command takes the shell's place, since
    /// some shells would stay as its parent and die of the first Ctrl-C.
    pub fn interactive(script: &str) -> Self {
        let first_word = script.split_whitespace().next().unwrap_or_default();
        let is_compound = script.contains([';', '&', '|', '\n', '(', '{'].as_slice());
        let is_builtin = SHELL_BUILTINS.split(' ').any(|name| name == first_word);
        let is_plain = !is_compound && !is_builtin && !first_word.contains('=');
        Self::shell(if is_plain {
            format!("exec {script}")
        } else {
            script.to_owned()
        })
    }

    /// Runs the machine's interactive shell.
    pub fn login_shell() -> Self {
        Self::default()
    }

    /// Adds an argument.
    pub fn arg(self, argument: impl Into<OsString>) -> Self {
        self.args([argument])
    }

    /// Adds arguments.
    pub fn args(mut self, arguments: impl IntoIterator<Item: Into<OsString>>) -> Self {
        (self.program.argv).extend(arguments.into_iter().map(Into::into));
        self
    }

    /// Sets an environment variable.
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.program.env.push((name.into(), value.into()));
        self
    }

    /// Sets the folder to start in.
    pub fn cwd(mut self, folder: impl Into<OsString>) -> Self {
        self.program.cwd = Some(folder.into());
        self
    }

    /// Gives the program these bytes as its input, which is otherwise empty.
    pub fn stdin(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.stdin = Some(bytes.into());
        self
    }

    /// The script, if this came from [`Command::shell`] or [`Command::login`].
    pub(crate) fn script(&self) -> Option<&OsString> {
        match self.program.argv.as_slice() {
            [shell, flag, script] if [shell, flag] == SHELL => Some(script),
            _ => self.login_script.as_ref(),
        }
    }
}

/// The command as its author wrote it.
impl fmt::Display for Command {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.script() {
            Some(script) => script.display().fmt(formatter),
            None => self
                .program
                .argv
                .join(" ".as_ref())
                .display()
                .fmt(formatter),
        }
    }
}

/// Where a streamed command's input comes from and its output goes.
pub struct Streams<'a> {
    /// Read on a thread of its own. `None` is an empty input.
    pub stdin: Option<Box<dyn Read + Send>>,
    /// Written and flushed as output arrives.
    pub stdout: &'a mut dyn Write,
    /// Likewise.
    pub stderr: &'a mut dyn Write,
}

/// How a command ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Ending {
    /// Its status.
    pub exit: Exit,
    /// Whether something that it started lives on with its stdout or stderr open. What that
    /// writes from now on is thrown away.
    pub pipe_held: bool,
}

/// A finished command.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Output {
    /// How it ended.
    pub ending: Ending,
    /// What it printed.
    pub printed: Printed,
}

impl Output {
    /// The exit code, or 128 plus the signal that killed it.
    pub fn code(&self) -> i32 {
        self.ending.exit.code()
    }

    /// Standard output as text.
    pub fn stdout(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.printed.stdout)
    }

    /// Standard error as text.
    pub fn stderr(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.printed.stderr)
    }
}

/// What a command printed.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Printed {
    /// Standard output.
    pub stdout: Vec<u8>,
    /// Standard error.
    pub stderr: Vec<u8>,
}

/// Collects a stream, and fails rather than drop any of it.
pub(crate) struct Capture<'a>(pub &'a mut Vec<u8>);

impl Write for Capture<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > OUTPUT_LIMIT {
            let limit = OUTPUT_LIMIT >> 20;
            let advice = format!("it passed the limit of {limit} MiB; redirect it to a file");
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, advice));
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
