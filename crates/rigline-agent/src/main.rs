//! The agent's program. With no arguments it serves the guest that it runs in. `--local` serves the
//! host over standard input, `--share PORT FOLDER OPTIONS` mounts a folder of the host's,
//! `--overlay FOLDER` makes one writable, and `--tunnel ADDRESS…` carries one TCP connection.

use std::process::ExitCode;

use rigline_agent::{Role, overlay, relay_share, serve, tunnel};

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let served = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["--local"] => serve(Role::Local),
        ["--share", port, folder, options] => relay_share(port, folder.as_ref(), options),
        ["--overlay", folder] => overlay(folder.as_ref()),
        ["--tunnel", ref addresses @ ..] => tunnel(addresses),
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
