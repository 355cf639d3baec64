//! The smallest host: runs a script with the standard modules, or checks it with `--check`.

use std::error::Error;
use std::process::ExitCode;

use rigline_wscript::{Host, Returned};

fn main() -> ExitCode {
    run(&std::env::args().skip(1).collect::<Vec<_>>()).unwrap_or_else(|error| {
        eprintln!("{error}");
        ExitCode::FAILURE
    })
}

fn run(args: &[String]) -> Result<ExitCode, Box<dyn Error>> {
    let code = match args {
        [flag, script] if flag == "--check" => {
            let diagnostics = Host::new().check(script);
            eprint!("{diagnostics}");
            diagnostics.has_errors().into()
        }
        [script, args @ ..] => {
            let program = Host::new().compile(script)?;
            eprint!("{}", program.warnings());
            match program.run().args(args).call("main", Vec::new())? {
                Returned::Err(error) => return Err(error.into()),
                returned => returned.exit_code(),
            }
        }
        [] => return Err("usage: wscript [--check] SCRIPT [ARG…]".into()),
    };
    Ok(code.into())
}
