//! A command's output, piece by piece. A reader that falls behind holds the command up.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;
use pyo3::prelude::*;
use rigline::{Cancel, Command, Machine, Streams};

use crate::failure::{Attempt, Class, Failure};
use crate::guest::Handle;
use crate::owned::Owned;

const QUEUED_PIECES: usize = 16;

#[pyclass(frozen, module = "rigline._native")]
pub struct Stream(Owned<Arc<Running>>);

struct Running {
    handle: Handle,
    events: Mutex<Receiver<Attempt<Event>>>,
    killing: Cancel,
}

#[derive(IntoPyObject)]
enum Event {
    /// The name of the stream, and what came on it.
    Output(&'static str, Vec<u8>),
    ExitCode(i32),
}

impl Stream {
    pub fn start(handle: Handle, machine: Machine, command: Command, time: Duration) -> Self {
        let ((sender, events), killing) = (sync_channel(QUEUED_PIECES), Cancel::default());
        let deadline = killing.deadline(time);
        thread::spawn(move || {
            let streams = Streams {
                stdin: None,
                stdout: &mut Pieces("stdout", &sender),
                stderr: &mut Pieces("stderr", &sender),
            };
            let ending = machine.stream(&command, streams, &deadline);
            drop(machine);
            let ending = ending.map(|it| Event::ExitCode(it.exit.code()));
            let _ = sender.send(ending.map_err(Failure::from));
        });
        Self(Owned::new(Arc::new(Running {
            handle,
            events: Mutex::new(events),
            killing,
        })))
    }
}

#[pymethods]
impl Stream {
    fn next(&self, py: Python<'_>) -> PyResult<Event> {
        let running = Arc::clone(self.0.get()?);
        let reporter = &self.0.get()?.handle.reporter;
        reporter.call(py, "stream", move |cancel| running.next(cancel))
    }

    /// Kills the command unless it has ended, and waits for that.
    fn close(&self, py: Python<'_>) -> PyResult<()> {
        let running = Arc::clone(self.0.get()?);
        running.killing.cancel();
        crate::wait::wait(py, move |cancel| {
            while let Ok(Event::Output(..)) = running.next(cancel) {}
        })
    }
}

impl Running {
    fn next(&self, cancel: &Cancel) -> Attempt<Event> {
        let endless = cancel.deadline(Duration::MAX);
        loop {
            match self.events.lock().recv_timeout(endless.slice()?) {
                Ok(event) => return event,
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(Failure::new(Class::General, "the command has been stopped"));
                }
            }
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.killing.cancel();
    }
}

struct Pieces<'a>(&'static str, &'a SyncSender<Attempt<Event>>);

impl Write for Pieces<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let sent = self.1.send(Ok(Event::Output(self.0, bytes.to_vec())));
        sent.map(|()| bytes.len())
            .map_err(|_| io::ErrorKind::BrokenPipe.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
