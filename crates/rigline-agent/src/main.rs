//! The agent's program. `--local` serves the host over standard input; otherwise it serves the
//! guest that it runs in.

use std::process::ExitCode;

use rigline_agent::Role;

fn main() -> ExitCode {
    let role = match std::env::args().nth(1).as_deref() {
        Some("--local") => Role::Local,
        _ => Role::Guest,
    };
    match rigline_agent::serve(role) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("rigline-agent: {error}");
            ExitCode::FAILURE
        }
    }
}
