//! qemu-guest-agent, for guests that have only that. It serves one call at a time.

use std::io::Read;
use std::os::unix::net::UnixStream;
use std::sync::OnceLock;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use rigline_protocol::Identity;
use rigline_pty::Exit;
use rigline_qga::{Client, Error, Exec, Os, Program};
use rigline_wait::Deadline;

use crate::{Capability, Command, Death, Ending, ErrorKind, Streams};

/// When the socket closes, the run's watcher gets this long to say why.
const EXPLANATION_PATIENCE: Duration = Duration::from_secs(2);

pub(crate) struct QemuAgent {
    client: Mutex<Client>,
    death: OnceLock<Death>,
}

pub(super) fn lacks(capability: Capability) -> ErrorKind {
    capability.missing("the guest has only qemu-guest-agent, which runs commands and copies files")
}

impl QemuAgent {
    pub fn new(socket: UnixStream) -> Self {
        Self {
            client: Mutex::new(Client::new(socket)),
            death: OnceLock::new(),
        }
    }

    pub fn fail(&self, death: &Death) {
        let _ = self.death.set(death.clone());
    }

    /// Keeps other calls out, and so the line quiet.
    pub fn lock(&self, deadline: &Deadline) -> Result<MutexGuard<'_, Client>, ErrorKind> {
        loop {
            if let Some(client) = self.client.try_lock_for(deadline.slice()?) {
                return Ok(client);
            }
        }
    }

    pub fn ask<T>(
        &self,
        deadline: &Deadline,
        call: impl FnOnce(&mut Client) -> Result<T, Error>,
    ) -> Result<T, ErrorKind> {
        call(&mut *self.lock(deadline)?).map_err(|error| match error {
            Error::Stopped(stop) => stop.into(),
            Error::Copy(failure) => failure.into(),
            Error::Disconnected(_) => {
                let patience = Deadline::after(EXPLANATION_PATIENCE);
                while let (None, Ok(slice)) = (self.death.get(), patience.slice()) {
                    std::thread::sleep(slice);
                }
                self.death
                    .get()
                    .cloned()
                    .map_or(error.into(), ErrorKind::Died)
            }
            other => other.into(),
        })
    }

    /// Gives the guest its identity, as far as it can take one.
    pub fn assume(&self, identity: &Identity, deadline: &Deadline) -> Result<(), ErrorKind> {
        self.ask(deadline, |client| {
            client.sync(deadline)?;
            client.set_time(std::time::SystemTime::now(), deadline)?;
            if client.os(deadline)? == Os::Unix {
                client.reseed(&identity.seed, deadline)?;
                (identity.hostname.iter())
                    .try_for_each(|name| client.set_hostname(name, deadline))?;
            }
            Ok(())
        })
    }

    /// Input and output travel whole, so nothing is streamed.
    pub(super) fn run(
        &self,
        command: &Command,
        streams: Streams<'_>,
        deadline: &Deadline,
    ) -> Result<Ending, ErrorKind> {
        let text = |raw: &std::ffi::OsString| raw.to_string_lossy().into_owned();
        let program = &command.program;
        if program.account.is_some() {
            return Err(lacks(Capability::Accounts));
        }
        let mut exec = Exec::from(match command.script() {
            Some(script) => Program::Shell(text(script)),
            None => Program::Argv(program.argv.iter().map(text).collect()),
        });
        exec.env = (program
            .env
            .iter()
            .map(|(name, value)| (text(name), text(value))))
        .collect();
        exec.cwd = program.cwd.as_ref().map(text);
        if let Some(input) = streams.stdin {
            let mut input = input.take(crate::OUTPUT_LIMIT as u64);
            input
                .read_to_end(&mut exec.stdin)
                .map_err(ErrorKind::Output)?;
        }
        let output = self.ask(deadline, |client| client.exec(&exec, deadline))?;
        for (sink, bytes) in [
            (streams.stdout, output.stdout),
            (streams.stderr, output.stderr),
        ] {
            (sink.write_all(&bytes).and_then(|()| sink.flush())).map_err(ErrorKind::Output)?;
        }
        Ok(Ending {
            exit: Exit::Code(output.code),
            pipe_held: false,
        })
    }
}
