//! `--debug`: a shell in the machine in which a script has just failed.

use std::io::{self, IsTerminal, Write};
use std::sync::Once;

use rigline::{Cancel, Machine, State};

use super::{Failure, shell};

/// Returns when the shell ends. Only the first failure gets one.
pub fn open_shell(machines: &[Machine]) {
    static FIRST: Once = Once::new();
    FIRST.call_once(|| {
        let is_running = |machine: &&Machine| machine.state() != State::Stopped;
        let Some(machine) = choose(&Vec::from_iter(machines.iter().filter(is_running))) else {
            return tell("--debug: no machine is running, so there is no shell\n");
        };
        let name = machine.name();
        tell(&format!(
            "--debug: this is a shell in {name}; exit it to clean up\n"
        ));
        let _ = shell::attach(machine, &Cancel::default()).map_err(Failure::report);
    });
}

fn choose<'a>(machines: &[&'a Machine]) -> Option<&'a Machine> {
    let mut answer = String::new();
    if machines.len() > 1 && io::stdin().is_terminal() {
        let names = Vec::from_iter(machines.iter().map(|machine| machine.name()));
        tell(&format!(
            "--debug: which of {}? [{}] ",
            names.join(", "),
            names[0]
        ));
        let _ = io::stdin().read_line(&mut answer);
    }
    let named = machines.iter().find(|it| it.name() == answer.trim());
    named.or(machines.first()).copied()
}

fn tell(text: &str) {
    let _ = write!(io::stderr(), "rigline: {text}");
}
