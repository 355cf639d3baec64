//! The `process` module.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::{Fallible, INTERRUPT_CHECK};
use crate::host::{Abort, Call, Host};
use crate::limits::{STRING_BYTES, VARIABLE_BYTES, VARIABLES};

crate::record! {
    /// What `process::run` gives.
    struct Output {
        /// The exit code, or -1 if a signal ended the program.
        status: i64,
        /// Bytes that are not UTF-8 are replaced.
        stdout: String,
        /// The same for the error stream.
        stderr: String,
    }
}

pub(super) fn register(host: &mut Host) {
    host.record::<Output>();
    host.function(
        "process::run",
        ["program", "args"],
        "Runs a program without a shell and waits for it. A failing exit code is still `Ok`.",
        run,
    );
    host.function(
        "process::env",
        ["name"],
        "An environment variable.",
        |call: &mut Call, name: String| call.env(&name),
    );
    host.function(
        "process::set_env",
        ["name", "value"],
        "Sets a variable for this script and the programs that it runs.",
        set_env,
    );
    host.function("process::cwd", [], "The working folder.", |_: &mut Call| {
        std::env::current_dir()
            .map(|path| path.to_string_lossy().into_owned())
            .map_err(|error| error.to_string())
    });
    host.function(
        "process::args",
        [],
        "The arguments that the script was given.",
        |call: &mut Call| call.run.args.clone(),
    );
    host.function(
        "process::exit",
        ["code"],
        "Ends the script with an exit code.",
        |_: &mut Call, code: i64| Err::<(), _>(Abort::Exit(code)),
    );
}

fn set_env(call: &mut Call<'_, '_>, name: String, value: String) -> Result<(), Abort> {
    let environment = &mut call.run.environment;
    let why = if name.is_empty() || name.contains(['=', '\0']) || value.contains('\0') {
        "a name needs a character and no `=`, and neither part may hold NUL"
    } else if name.len() + value.len() > VARIABLE_BYTES {
        "it is too long"
    } else if environment.len() == VARIABLES && !environment.contains_key(&name) {
        "too many variables are set"
    } else {
        environment.insert(name, value);
        return Ok(());
    };
    Err(Abort::Fault(format!(
        "cannot set the variable `{name}`: {why}"
    )))
}

fn run(
    call: &mut Call<'_, '_>,
    program: String,
    args: Vec<String>,
) -> Result<Fallible<Output>, Abort> {
    let mut command = Command::new(&program);
    command
        .args(args)
        .envs(&call.run.environment)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = match (call.run.launcher)(command) {
        Ok(child) => child,
        Err(error) => return Ok(Err(format!("cannot start {program}: {error}"))),
    };
    finish(call, &mut child).map(Ok).inspect_err(|_| {
        // The run is ending already, and a child that has gone needs no killing.
        _ = child.kill();
        _ = child.wait();
    })
}

/// Collects both streams to their ends, and then the exit code.
fn finish(call: &Call<'_, '_>, child: &mut Child) -> Result<Output, Abort> {
    let lost = |error: io::Error| Abort::Fault(format!("cannot follow the child process: {error}"));
    let pipes = [
        child.stdout.take().map(OwnedFd::from),
        child.stderr.take().map(OwnedFd::from),
    ];
    let mut streams = pipes.map(|pipe| Stream {
        pipe: pipe.map(File::from),
        bytes: Vec::new(),
    });
    while streams.iter().any(|stream| stream.pipe.is_some()) {
        call.check_interrupt()?;
        read_ready(&mut streams).map_err(lost)?;
    }
    let mut pause = Duration::from_micros(50);
    let status = loop {
        call.check_interrupt()?;
        if let Some(status) = child.try_wait().map_err(lost)? {
            break status.code().map_or(-1, i64::from);
        }
        std::thread::sleep(pause);
        pause = INTERRUPT_CHECK.min(pause * 2);
    };
    let [stdout, stderr] =
        streams.map(|stream| String::from_utf8_lossy(&stream.bytes).into_owned());
    Ok(Output {
        status,
        stdout,
        stderr,
    })
}

struct Stream {
    /// Gone once it has ended.
    pipe: Option<File>,
    bytes: Vec<u8>,
}

/// Waits a moment for either stream, and reads what has come.
fn read_ready(streams: &mut [Stream; 2]) -> io::Result<()> {
    let mut watched: Vec<_> = streams
        .iter()
        .flat_map(|stream| &stream.pipe)
        .map(|pipe| PollFd::new(pipe, PollFlags::IN))
        .collect();
    let timeout = Timespec::try_from(INTERRUPT_CHECK).map_err(io::Error::other)?;
    rustix::io::retry_on_intr(|| poll(&mut watched, Some(&timeout)))?;
    let ready: Vec<bool> = watched
        .iter()
        .map(|pipe| !pipe.revents().is_empty())
        .collect();
    for (stream, ready) in streams
        .iter_mut()
        .filter(|stream| stream.pipe.is_some())
        .zip(ready)
    {
        let (Some(pipe), true, mut chunk) = (&mut stream.pipe, ready, [0; 64 << 10]) else {
            continue;
        };
        match pipe.read(&mut chunk)? {
            0 => stream.pipe = None,
            _ if stream.bytes.len() > STRING_BYTES => {
                return Err(io::Error::other("its output is too long for a string"));
            }
            count => stream.bytes.extend(&chunk[..count]),
        }
    }
    Ok(())
}
