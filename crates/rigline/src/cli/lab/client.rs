//! Hands this process's command line to the lab's holder, and starts one if need be.

use std::env;
use std::fs::{self, File};
use std::io::{self, IsTerminal, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::Duration;

use rigline::terminal::Size;
use rigline::{Cancel, Deadline};

use super::wire::{self, Address, Outlet, Request};
use super::{Site, holder, logs};
use crate::cli::exec::{BROKEN_PIPE, has_input};
use crate::cli::shell::{self, RawMode};
use crate::cli::{Failure, interrupt};

/// Enough for an earlier holder to see its handlers out.
pub const HANDOVER_PATIENCE: Duration = Duration::from_secs(120);
pub const RETRY_INTERVAL: Duration = Duration::from_millis(5);

/// The command's exit code, or `None` if no process holds the lab.
pub fn ask(site: &Site, wants_input: bool) -> Result<Option<u8>, Failure> {
    let connect = || UnixStream::connect(Address::of(&site.workspace)?.path());
    match connect() {
        Ok(socket) => converse(&socket, wants_input),
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => Err(Failure::Other(
            format!("cannot use {}: {error}", site.workspace.path().display()),
        )),
        Err(_) => Ok(None),
    }
}

pub fn ask_or_start(site: &Site) -> Result<u8, Failure> {
    let (deadline, mut holder) = (Deadline::after(HANDOVER_PATIENCE), None::<Child>);
    loop {
        if let Some(code) = ask(site, false)? {
            return Ok(code);
        }
        let ended = holder.as_mut().map(|it| it.try_wait().ok().flatten());
        match ended.map(|status| status.map(|status| status.code())) {
            Some(None) => {}
            // Another has the lab, and either listens soon or is on its way out.
            None | Some(Some(Some(0 | holder::BUSY))) => holder = Some(start(site)?),
            Some(Some(_)) => {
                let log = fs::read_to_string(logs::lab_log(&site.workspace)).unwrap_or_default();
                let reason = logs::tail(&log, 5);
                return Err(Failure::Other(format!(
                    "the lab's process did not start:\n{reason}"
                )));
            }
        }
        let busy = |_| rigline::lab::Error::Busy(site.workspace.path().to_owned());
        thread::sleep(deadline.slice().map_err(busy)?.min(RETRY_INTERVAL));
    }
}

fn start(site: &Site) -> Result<Child, Failure> {
    rigline::lab::declared(&site.read()?)?;
    site.workspace.create()?;
    let spawn = || {
        let log = File::options()
            .create(true)
            .append(true)
            .open(logs::lab_log(&site.workspace))?;
        let mut holder = Command::new(env::current_exe()?);
        holder.arg("hold").arg(&site.path);
        holder
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(log)
            .spawn()
    };
    spawn().map_err(|error| Failure::Other(format!("cannot start the lab's process: {error}")))
}

fn converse(socket: &UnixStream, wants_input: bool) -> Result<Option<u8>, Failure> {
    let has_input = wants_input && has_input();
    let is_on_terminal = has_input && io::stdin().is_terminal();
    let request = Request {
        arguments: env::args_os().collect(),
        folder: env::current_dir().unwrap_or_default().into(),
        has_input,
        window: is_on_terminal
            .then(shell::size)
            .map(|Size { cols, rows }| (cols, rows)),
        terminals: [io::stdout().is_terminal(), io::stderr().is_terminal()],
    };
    let mut outlet = Outlet::new(socket, wire::INPUT).map_err(Failure::other)?;
    let sent = outlet.send(
        wire::REQUEST,
        &serde_json::to_vec(&request).map_err(Failure::other)?,
    );
    // A holder that is on its way out takes nothing more.
    if sent.and_then(|()| wire::receive(socket)).is_err() {
        return Ok(None);
    }
    hang_up_on(
        interrupt::on_signals(),
        socket.try_clone().map_err(Failure::other)?,
    );
    if is_on_terminal {
        let (outlet, sizes) = (outlet.clone(), shell::later_sizes());
        thread::spawn(move || {
            let encode = |it: Size| [it.cols.to_le_bytes(), it.rows.to_le_bytes()].concat();
            (sizes.iter()).try_for_each(|size| outlet.send(wire::SIZE, &encode(size)))
        });
    }
    if has_input {
        thread::spawn(move || {
            let _ = io::copy(&mut io::stdin(), &mut outlet);
            outlet.send(wire::INPUT, &[])
        });
    }
    relay(socket).map(Some)
}

fn relay(socket: &UnixStream) -> Result<u8, Failure> {
    let lost = |_| Failure::other("the lab's process has ended; `rigline up` starts it again");
    let mut _raw_mode = None;
    loop {
        match wire::receive(socket).map_err(lost)? {
            (wire::STDOUT, bytes) => {
                let written = io::stdout().write_all(&bytes);
                if written.and_then(|()| io::stdout().flush()).is_err() {
                    return Ok(BROKEN_PIPE);
                }
            }
            (wire::STDERR, bytes) => drop(io::stderr().write_all(&bytes)),
            (wire::RAW, _) => _raw_mode = RawMode::enter().ok(),
            (wire::EXIT, code) => return Ok(code.first().copied().unwrap_or(1)),
            _ => {}
        }
    }
}

/// The holder takes the end of our half as an interrupt, and still says how the command ended.
fn hang_up_on(cancel: Cancel, socket: UnixStream) {
    thread::spawn(move || {
        let _ = cancel.sleep(Duration::MAX);
        socket.shutdown(Shutdown::Write)
    });
}
