//! Labs: forks of them, labs that stay up, what they store, and templates.

#[cfg(feature = "slow-tests")]
mod debian;
mod forks;
mod held;
mod stored;
mod templates;

use std::ops::Deref;

use rustix::process::{Signal, kill_process};

use crate::harness::{Finished, Sandbox, wait_until};

/// A sandbox with a template store of its own, whose lab does not outlive a failed test.
struct Site(Sandbox);

impl Site {
    /// Its lab file has these blocks.
    fn new(blocks: &str) -> Self {
        let sandbox = Sandbox::new();
        let data = sandbox.path("data");
        let site = Self(sandbox.env("XDG_DATA_HOME", data));
        site.declare(blocks);
        site
    }

    fn declare(&self, blocks: &str) {
        self.write("rigline.wcl", format!("import <vmlab.wcl>\n{blocks}"));
    }

    /// Writes a script whose `main` has this body.
    fn script(&self, name: &str, body: &str) {
        self.write(
            name,
            format!("use vmlab\nfn main(lab: Lab) {{\n{body};\n}}\n"),
        );
    }

    /// Runs `rigline` with these words, and requires that it succeeds.
    #[track_caller]
    fn ok(&self, words: &str) -> Finished {
        let finished = self.sh(&format!("rigline {words}"));
        finished.exits(0);
        finished
    }

    #[track_caller]
    fn fails(&self, words: &str, code: i32, text: &str) {
        self.sh(&format!("rigline {words}")).exits(code).shows(text);
    }

    /// What a shell command prints in a machine, trimmed.
    #[track_caller]
    fn on(&self, machine: &str, script: &str) -> String {
        let finished = self.rigline(&["exec", machine, "--", "sh", "-c", script]);
        finished.exits(0).stdout.trim().to_owned()
    }

    fn wait_for_log(&self, text: &str) {
        wait_until(text, || self.ok("logs -n 1000").stdout.contains(text));
    }

    fn kill_holder(&self) {
        for pid in self.processes_with("rigline hold") {
            let _ = kill_process(pid, Signal::KILL);
        }
    }
}

impl Deref for Site {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.0
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        self.kill_holder();
    }
}
