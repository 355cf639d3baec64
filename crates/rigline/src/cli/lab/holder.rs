//! The process that holds a lab. It ends once no machine is on and no command is being served.
//! If it is killed, the kernel kills its machines and frees its lock.

use std::collections::HashMap;
use std::fs;
use std::io::{self, PipeWriter, Write};
use std::net::Shutdown;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{Sender, channel};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use clap::Parser;
use parking_lot::Mutex;
use rigline::lab::{self, Lab, Workspace};
use rigline::report::{Console, Event, Journal, Json, ScriptOutput, Sink, Status, Topic, inert};
use rigline::terminal::Size;
use rigline::{Cancel, Deadline, Engine, Scripts};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::Seat;
use super::logs::LabLog;
use super::wire::{self, Address, Outlet, Request};
use crate::cli::{Cli, Command, Failure, interrupt};

/// The exit code when another process holds the lab.
pub const BUSY: i32 = 75;

/// How long a new holder waits for the command that started it.
const FIRST_CLIENT_PATIENCE: Duration = Duration::from_secs(30);

/// How often it looks whether it is still needed.
const TICK: Timespec = Timespec {
    tv_sec: 0,
    tv_nsec: 100_000_000,
};

/// What each client's command is told of the lab's notices and progress.
#[derive(Clone, Default)]
struct Audience(Arc<Mutex<HashMap<thread::ThreadId, Journal>>>);

pub fn run(path: &Path) -> Result<u8, Failure> {
    detach();
    let (cancel, audience) = (interrupt::on_signals(), Audience::default());
    let journal = Journal::new(vec![Box::new(LabLog), Box::new(audience.clone())]);
    let engine = Engine::from_env().map_err(Failure::usage)?;
    let file = lab::read(path, &journal)?;
    let workspace = Workspace::of(&file);
    let lab = match Lab::hold(
        file,
        Scripts::new(engine.with_journal(journal)).host(),
        &cancel,
    ) {
        Err(lab::Error::Busy(_)) => return Ok(BUSY as u8),
        held => held?,
    };
    let address = Address::of(&workspace).map_err(Failure::other)?;
    if fs::remove_file(address.path()).is_ok() {
        lab.emit("lab.daemon_crashed", Json::Null);
    }
    let listener = UnixListener::bind(address.path()).map_err(Failure::other)?;
    accept(&listener, &address, &lab, &audience, &cancel);
    drop(listener);
    if cancel.is_cancelled() {
        // It was told to end, as when the host shuts down.
        let _ = lab.down(&[], false, &Cancel::default());
    }
    lab.close();
    let _ = fs::remove_file(address.path());
    Ok(0)
}

pub fn not_served() -> Failure {
    Failure::usage("the lab's process does not serve this command")
}

/// Lets go of the terminal, and of any pipe whose reader would wait for us.
fn detach() {
    let _ = rustix::process::setsid();
    // SAFETY: nothing in this process has opened a descriptor yet.
    unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, 0) };
}

fn accept(
    listener: &UnixListener,
    address: &Address,
    lab: &Lab,
    audience: &Audience,
    cancel: &Cancel,
) {
    let mut clients: Vec<JoinHandle<_>> = Vec::new();
    let mut expects_client_until = Instant::now() + FIRST_CLIENT_PATIENCE;
    // With its folder removed, as by `git clean`, no command could ever stop the lab.
    while !cancel.is_cancelled() && address.path().exists() {
        let has_caller = poll(&mut [PollFd::new(listener, PollFlags::IN)], Some(&TICK)) == Ok(1);
        clients.retain(|client| !client.is_finished());
        // A handler may start the last machine again.
        let has_no_handler = || {
            lab.wait_for_handlers(&Deadline::after(Duration::ZERO))
                .is_ok()
        };
        let is_idle = clients.is_empty() && !lab.is_running() && has_no_handler();
        if is_idle && !lab.is_running() && Instant::now() >= expects_client_until {
            // A caller tries again, and starts a holder that reads the lab file anew.
            return;
        }
        if has_caller && let Ok((socket, _)) = listener.accept() {
            let (lab, audience) = (lab.clone(), audience.clone());
            clients.push(thread::spawn(move || serve(&socket, lab, &audience)));
            expects_client_until = Instant::now();
        }
    }
}

fn serve(socket: &UnixStream, lab: Lab, audience: &Audience) -> io::Result<()> {
    let request: Request = serde_json::from_slice(&wire::receive(socket)?.1)?;
    let command = Cli::try_parse_from(&request.arguments).map(|cli| cli.command);
    if !lab.is_running() && super::power::has_changed(&lab) {
        // This holder is about to end, and the client starts one that reads the file again.
        return Ok(());
    }
    let stdout = Outlet::new(socket, wire::STDOUT)?;
    let mut stderr = stdout.of_kind(wire::STDERR);
    stdout.send(wire::TAKEN, &[])?;

    let ((stdin, input), (resize, sizes)) = (io::pipe()?, channel());
    let cancel = Cancel::default();
    let (for_input, for_end, hung_up) = (socket.try_clone()?, socket.try_clone()?, cancel.clone());
    thread::spawn(move || take_input(&for_input, input, &resize));
    thread::spawn(move || {
        // Unlike a read, this sees the end behind input that the command has not taken.
        while poll(&mut [PollFd::new(&for_end, PollFlags::RDHUP)], None).is_err() {}
        hung_up.cancel();
    });

    let [out_is_terminal, err_is_terminal] = request.terminals;
    let printed: Box<dyn Sink> = match out_is_terminal {
        true => Box::new(ScriptOutput::new(Inert(stdout.clone()))),
        false => Box::new(ScriptOutput::new(stdout.clone())),
    };
    let status = Box::new(Status::new(stderr.clone(), err_is_terminal));
    let journal = (lab.journal()).branch(vec![
        status,
        Box::new(Console::new(stderr.clone())),
        printed,
    ]);
    if matches!(&command, Ok(Some(Command::Lab(it))) if it.changes_the_lab()) {
        audience
            .0
            .lock()
            .insert(thread::current().id(), journal.clone());
    }
    let seat = Seat {
        lab: lab.with_journal(journal.clone()),
        stdin: request.has_input.then(|| Box::new(stdin) as _),
        stdout: stdout.clone(),
        stderr: stderr.clone(),
        window: request
            .window
            .map(|(cols, rows)| (Size { cols, rows }, sizes)),
        folder: request.folder.into(),
        cancel,
    };
    let result = match command {
        Ok(Some(Command::Lab(command))) => command.serve(seat),
        Ok(Some(Command::Exec(exec))) => exec.serve(seat),
        Ok(Some(Command::Shell(shell))) => shell.serve(seat),
        Ok(_) => Err(not_served()),
        Err(error) => Err(Failure::Usage(format!(
            "the lab runs under another release: {error}"
        ))),
    };
    audience.0.lock().remove(&thread::current().id());
    journal.clear_progress();
    let code = result.unwrap_or_else(|failure| failure.report_to(&journal, &mut stderr));
    let sent = stdout.send(wire::EXIT, &[code]);
    socket.shutdown(Shutdown::Both).and(sent)
}

fn take_input(socket: &UnixStream, input: PipeWriter, resize: &Sender<Size>) -> io::Result<()> {
    let mut input = Some(input);
    loop {
        let (kind, payload) = wire::receive(socket)?;
        match (kind, payload.as_slice()) {
            (wire::INPUT, []) => input = None,
            (wire::INPUT, bytes) => drop(input.as_mut().map(|it| it.write_all(bytes))),
            (wire::SIZE, &[a, b, c, d]) => {
                let (cols, rows) = (u16::from_le_bytes([a, b]), u16::from_le_bytes([c, d]));
                let _ = resize.send(Size { cols, rows });
            }
            _ => {}
        }
    }
}

impl Sink for Audience {
    fn shows(&self, topic: Topic) -> bool {
        matches!(topic, Topic::Notices | Topic::Progress | Topic::Output)
    }

    fn write(&mut self, event: &Event) {
        (self.0.lock().values()).for_each(|journal| journal.emit(event.clone()));
    }
}

/// Scripts print what guests send, which must not drive the user's terminal.
struct Inert(Outlet);

impl Write for Inert {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let text = String::from_utf8_lossy(bytes).replace("\r\n", "\n");
        (self.0.write_all(inert(&text).as_bytes())).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
