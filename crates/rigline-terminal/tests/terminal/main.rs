//! Real programs on real terminals. No test waits by sleeping or by knowing a prompt.

mod echo;
mod failures;
mod pitfalls;
mod ports;
mod programs;
mod readiness;

use std::process::Command;
use std::time::Duration;

use rigline_terminal::{Error, Pattern, Size, Terminal, View};
use rigline_wait::Deadline;

/// For what must happen, however busy the machine is.
fn soon() -> Deadline {
    Deadline::after(Duration::from_secs(120))
}

/// For what must not happen.
fn briefly() -> Deadline {
    Deadline::after(Duration::from_millis(300))
}

fn sized(size: Size, words: &[&str]) -> Terminal {
    let mut command = Command::new(words[0]);
    command.args(&words[1..]).env_clear();
    command.env("PATH", std::env::var_os("PATH").unwrap());
    command.envs([
        ("HOME", "/nonexistent"),
        ("LANG", "C.UTF-8"),
        ("SHELL", "/bin/sh"),
    ]);
    Terminal::spawn(command, size).unwrap_or_else(|error| panic!("{words:?}: {error}"))
}

fn run(words: &[&str]) -> Terminal {
    sized(Size::default(), words)
}

fn sh(script: &str) -> Terminal {
    run(&["dash", "-c", script])
}

fn python(script: &str) -> Terminal {
    let imports = "import ctypes, os, select, signal, socket, sys, termios, threading, time, tty";
    run(&["python3", "-uc", &format!("{imports}\n{script}")])
}

trait Steps {
    /// Waits for a text, and returns the output through it.
    fn sees(&self, text: &str) -> String;
    /// All output until the program next waits for input or ends.
    fn rest(&self) -> String;
    /// Types a line, and returns the output that it brings, without the next prompt.
    fn answer(&self, line: &str) -> String;
}

impl Steps for Terminal {
    #[track_caller]
    fn sees(&self, text: &str) -> String {
        self.expect(View::Text, &Pattern::literal(text), &soon())
            .unwrap()
    }

    #[track_caller]
    fn rest(&self) -> String {
        match self.wait_for_input(&soon()) {
            Ok(_) | Err(Error::Ended { .. }) => self.read(View::Text),
            Err(error) => panic!("{error:?}"),
        }
    }

    #[track_caller]
    fn answer(&self, line: &str) -> String {
        self.rest();
        self.send_line(line, &soon()).unwrap();
        self.rest()
            .rsplit_once('\n')
            .map_or("", |(lines, _)| lines)
            .trim()
            .into()
    }
}
