//! The agent's program. With no arguments it serves the guest that it runs in. `--local` serves the
//! host over standard input, and `--share PORT FOLDER OPTIONS` mounts a folder of the host's.

use std::process::ExitCode;

use rigline_agent::{Role, relay_share, serve};

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let served = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["--local"] => serve(Role::Local),
        ["--share", port, folder, options] => relay_share(port, folder.as_ref(), options),
        // As process 1 it is also given the words that the kernel did not understand.
        _ => serve(Role::Guest),
    };
    match served {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("rigline-agent: {error}");
            ExitCode::FAILURE
        }
    }
}
