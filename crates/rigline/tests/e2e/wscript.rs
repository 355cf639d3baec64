//! wscript through the binary. The scripts in `wscript/scripts` hold their own assertions.

mod api;
mod command;
mod setups;

use crate::harness::{Finished, Running, Sandbox};

impl Sandbox {
    /// Starts `rigline run` on this wscript.
    fn start_wscript(&self, script: &str, flags: &[&str]) -> Running {
        self.write("test.ws", script);
        self.start(&[&["run", "test.ws"], flags].concat())
    }

    #[track_caller]
    fn wscript(&self, script: &str, flags: &[&str]) -> Finished {
        self.start_wscript(script, flags).finish()
    }
}

/// A script in which `vm` is a default guest called `box`. The body starts on line 3.
fn with_guest(body: &str) -> String {
    format!("fn main(lab: Lab) {{\nlet vm = lab.vm(\"box\").unwrap()\n{body}\n}}\n")
}
