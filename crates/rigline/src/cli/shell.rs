//! `rigline shell`: the user's terminal, joined to one in a guest.

use std::io::{self, IsTerminal, Read, Write};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};
use std::thread;
use std::time::Duration;

use clap::Args;
use rigline::terminal::{Size, Terminal, When};
use rigline::{Cancel, Capability, Command, Deadline, Engine, Machine, Streams};
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcgetwinsize, tcsetattr};
use signal_hook::consts::SIGWINCH;
use signal_hook::iterator::Signals;

use super::exec::{Guest, stream, with_own_streams};
use super::lab::{Seat, Site};
use super::{Failure, interrupt};

#[derive(Args)]
pub struct Shell {
    #[command(flatten)]
    guest: Guest,
}

impl Shell {
    pub fn run(self) -> Result<u8, Failure> {
        if self.guest.machine.is_some() {
            return Site::find()?.ask_running(true);
        }
        let cancel = interrupt::on_signals();
        let machine = self.guest.boot(&cancel)?;
        attach(&machine, &cancel)
    }

    /// The side of the process that holds the lab.
    pub fn serve(self, mut seat: Seat) -> Result<u8, Failure> {
        let (machine, cancel) = (self.guest.in_lab(&seat)?, seat.cancel.clone());
        let Some((size, sizes)) = seat.window.take() else {
            return piped(&machine, seat.streams(), &cancel);
        };
        let terminal = open(&machine, size, &cancel)?;
        let keys = seat.raw_keys().map_err(Failure::other)?;
        let result = join(&terminal, (keys, seat.stdout), sizes, &cancel);
        if machine.has(Capability::Terminal) {
            terminal.close();
        }
        result
    }
}

/// Joins this process's streams to a shell in `machine`, until that ends.
pub fn attach(machine: &Machine, cancel: &Cancel) -> Result<u8, Failure> {
    if !io::stdin().is_terminal() {
        return with_own_streams(|streams| piped(machine, streams, cancel));
    }
    let terminal = open(machine, size(), cancel)?;
    let _raw_mode = RawMode::enter().map_err(Failure::other)?;
    join(
        &terminal,
        (io::stdin(), io::stdout()),
        later_sizes(),
        cancel,
    )
}

fn piped(machine: &Machine, streams: Streams<'_>, cancel: &Cancel) -> Result<u8, Failure> {
    stream(
        machine,
        &Command::login_shell(),
        streams,
        &cancel.deadline(Duration::MAX),
    )
}

fn open(machine: &Machine, size: Size, cancel: &Cancel) -> Result<Arc<Terminal>, Failure> {
    let deadline = cancel.deadline(Engine::BOOT_TIMEOUT);
    // TempleOS has an agent that only runs commands, and nothing on its console.
    let is_refused = machine.has(Capability::Exec) && !machine.has(Capability::Files);
    let terminal = match machine.has(Capability::Terminal) || is_refused {
        true => machine.spawn(&Command::login_shell(), size, &deadline),
        false => machine.console(),
    };
    terminal.map_err(Failure::Machine)
}

fn join(
    terminal: &Arc<Terminal>,
    (keys, mut screen): (impl Read + Send + 'static, impl Write + Send + 'static),
    sizes: Receiver<Size>,
    cancel: &Cancel,
) -> Result<u8, Failure> {
    terminal.pass_through(move |bytes| drop(screen.write_all(bytes).and_then(|()| screen.flush())));
    let (for_keys, for_sizes) = (Arc::clone(terminal), Arc::clone(terminal));
    thread::spawn(move || pass_keys(keys, &for_keys));
    thread::spawn(move || sizes.iter().for_each(|size| drop(for_sizes.resize(size))));
    let exit = terminal.wait_for_exit(&cancel.deadline(Duration::MAX));
    Ok(exit.map_err(Failure::other)?.code() as u8)
}

fn pass_keys(mut input: impl Read, terminal: &Terminal) {
    let mut keys = [0; 4096];
    while let Ok(count @ 1..) = input.read(&mut keys) {
        let _ = terminal.send_when(When::Now, &keys[..count], &Deadline::after(Duration::MAX));
    }
}

/// The size of the user's terminal each time that it changes.
pub fn later_sizes() -> Receiver<Size> {
    let (resize, sizes) = channel();
    thread::spawn(move || {
        let mut signals = Signals::new([SIGWINCH]).ok()?;
        signals.forever().try_for_each(|_| resize.send(size()).ok())
    });
    sizes
}

pub fn size() -> Size {
    let window = tcgetwinsize(io::stdin()).ok();
    let known = window.filter(|window| window.ws_col > 1 && window.ws_row > 1);
    known.map_or_else(Size::default, |window| Size {
        cols: window.ws_col,
        rows: window.ws_row,
    })
}

/// Hands every key to the guest, Ctrl-C included, until it is dropped.
pub struct RawMode(Termios);

impl RawMode {
    pub fn enter() -> io::Result<Self> {
        let before = tcgetattr(io::stdin())?;
        let mut raw = before.clone();
        raw.make_raw();
        tcsetattr(io::stdin(), OptionalActions::Now, &raw)?;
        Ok(Self(before))
    }
}

impl Drop for RawMode {
    fn drop(&mut self) {
        let _ = tcsetattr(io::stdin(), OptionalActions::Now, &self.0);
    }
}
