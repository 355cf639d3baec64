//! `rigline shell`: the user's terminal, joined to one in a guest.

use std::io::{self, IsTerminal, Read, Write};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use clap::Args;
use rigline::terminal::{Size, Terminal, When};
use rigline::{Capability, Command, Deadline, Engine};
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcgetwinsize, tcsetattr};
use signal_hook::consts::SIGWINCH;
use signal_hook::iterator::Signals;

use super::exec::{Guest, stream};
use super::{Failure, interrupt};

#[derive(Args)]
pub struct Shell {
    #[command(flatten)]
    guest: Guest,
}

impl Shell {
    pub fn run(self) -> Result<u8, Failure> {
        let cancel = interrupt::on_signals();
        let machine = self.guest.boot(&cancel)?;
        let shell = Command::login_shell();
        if !io::stdin().is_terminal() {
            return stream(&machine, &shell, &cancel, Duration::MAX);
        }
        let terminal = match machine.has(Capability::Terminal) {
            true => machine.spawn(&shell, size(), &cancel.deadline(Engine::BOOT_TIMEOUT)),
            false => machine.console(),
        };
        let terminal = terminal.map_err(Failure::Machine)?;

        let raw_mode = RawMode::enter().map_err(Failure::other)?;
        terminal.pass_through(|bytes| {
            let _ = io::stdout()
                .write_all(bytes)
                .and_then(|()| io::stdout().flush());
        });
        let (for_keys, for_sizes) = (Arc::clone(&terminal), Arc::clone(&terminal));
        thread::spawn(move || pass_keys(&for_keys));
        thread::spawn(move || pass_sizes(&for_sizes));
        let exit = terminal.wait_for_exit(&cancel.deadline(Duration::MAX));
        drop(raw_mode);
        Ok(exit.map_err(Failure::other)?.code() as u8)
    }
}

fn pass_keys(terminal: &Terminal) {
    let mut keys = [0; 4096];
    while let Ok(count @ 1..) = io::stdin().read(&mut keys) {
        let _ = terminal.send_when(When::Now, &keys[..count], &Deadline::after(Duration::MAX));
    }
}

fn pass_sizes(terminal: &Terminal) -> io::Result<()> {
    for _ in Signals::new([SIGWINCH])?.forever() {
        let _ = terminal.resize(size());
    }
    Ok(())
}

fn size() -> Size {
    let window = tcgetwinsize(io::stdin()).ok();
    let known = window.filter(|window| window.ws_col > 1 && window.ws_row > 1);
    known.map_or_else(Size::default, |window| Size {
        cols: window.ws_col,
        rows: window.ws_row,
    })
}

/// Hands every key to the guest, Ctrl-C included, until it is dropped.
struct RawMode(Termios);

impl RawMode {
    fn enter() -> io::Result<Self> {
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
