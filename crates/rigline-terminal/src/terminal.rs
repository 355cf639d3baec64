//! The terminal's handle: opening, looking, saving and closing.

use std::fmt;
use std::sync::Arc;

use rigline_report::{Evidence, Journal, Live, Tape};
use rigline_vt::{SavedVt, Vt};

use crate::shared::Shared;
use crate::{Command, End, Inlet, Port, ScreenText, Size, View};

/// The value of `TERM` that describes what a [`Terminal`] emulates.
pub const TERM: &str = "xterm-256color";

/// A terminal with a program on it. Any thread may use it, and dropping it closes it.
///
/// Output is collected, and queries are answered, whether or not anybody is waiting.
pub struct Terminal {
    pub(crate) shared: Arc<Shared>,
}

/// What a [`Terminal`] had shown and how far it had been read, at one moment.
#[derive(Clone)]
pub struct Saved {
    vt: SavedVt,
    end: Option<End>,
}

impl Terminal {
    /// A terminal on the port that `connect` makes. The port reports to the [`Inlet`], and may do
    /// so before `connect` returns.
    pub fn open<P: Port + 'static, E>(
        size: Size,
        connect: impl FnOnce(Inlet) -> Result<P, E>,
    ) -> Result<Self, E> {
        let terminal = Self {
            shared: Arc::new(Shared::new(size)),
        };
        terminal.reconnect(connect)?;
        Ok(terminal)
    }

    /// What the screen shows now.
    pub fn screen(&self) -> ScreenText {
        self.shared.state.lock().vt.screen()
    }

    /// The screen as a PNG file.
    pub fn png(&self) -> Vec<u8> {
        self.shared.state.lock().vt.png()
    }

    /// Starts to copy all output to a new tape, for a journal.
    pub fn record(&self) -> Live<Tape> {
        let mut state = self.shared.state.lock();
        let tape = Arc::clone(state.tape.insert(Arc::default()));
        state.rewind_tape();
        Live(tape)
    }

    /// The screen as a PNG file, which `journal` is given too.
    pub fn capture(&self, journal: &Journal) -> Arc<[u8]> {
        let mut state = self.shared.state.lock();
        let (png, screen) = (Arc::<[u8]>::from(state.vt.png()), state.vt.screen());
        drop(state);
        journal.evidence(|| Evidence::Capture {
            png: Arc::clone(&png),
            text: screen.unwrapped().to_owned(),
        });
        png
    }

    /// A copy of what has not been read from a view.
    pub fn unread(&self, view: View) -> String {
        self.shared.state.lock().vt.stream(view).unread().into()
    }

    /// The last lines of the text view, read or not. Nothing is consumed.
    pub fn last_lines(&self, count: usize) -> String {
        self.shared
            .state
            .lock()
            .vt
            .stream(View::Text)
            .last_lines(count)
            .into()
    }

    /// Why the terminal has ended, if it has.
    pub fn ended(&self) -> Option<End> {
        self.shared.state.lock().end.clone()
    }

    /// Changes the size for the screen and for the program. It fails once the terminal has ended.
    pub fn resize(&self, size: Size) -> Result<(), crate::Error> {
        self.shared.change(|state| match state.end.clone() {
            Some(end) => Err(state.ended(end, "a new size", "")),
            None => {
                state.vt.resize(size);
                state.record(&[]);
                state.outbox.push(Command::Resize(size));
                Ok(())
            }
        })
    }

    /// Hands all output to `sink` from now on, beginning with the unread raw output, and leaves
    /// queries for the real terminal behind `sink` to answer. Pass keys on with
    /// [`Terminal::send`]. The program is held up while `sink` blocks.
    pub fn pass_through(&self, mut sink: impl FnMut(&[u8]) + Send + 'static) {
        let mut slot = self.shared.pass_through.lock();
        sink(self.unread(View::Raw).as_bytes());
        *slot = Some(Box::new(sink));
    }

    /// Ends the terminal from outside, as when its guest has died. Every pending wait fails at
    /// once with [`End::Lost`], and so do later ones that the output so far does not satisfy.
    pub fn end(&self, reason: impl Into<String>) {
        let connection = self.shared.state.lock().connection;
        self.shared.lose(connection, reason.into());
    }

    /// Ends the program and the terminal for good. Closing twice is harmless.
    pub fn close(&self) {
        let port = self.shared.upset(|state| {
            state.finish(End::Closed);
            state.disconnect(End::Closed)
        });
        if let Some(port) = port {
            port.close();
        }
    }

    /// Copies the screen and both streams, to go with a snapshot of the machine.
    pub fn save(&self) -> Saved {
        let mut state = self.shared.state.lock();
        Saved {
            vt: state.vt.save(),
            end: state.end.clone(),
        }
    }

    /// Goes back to what was saved, and drops the port without closing it. Follow it with
    /// [`Terminal::reconnect`], unless the program had [`ended`](Terminal::ended) by then.
    pub fn restore(&self, saved: &Saved) {
        self.shared.upset(|state| {
            let old_port = state.disconnect(End::Lost("the machine was restored".into()));
            if state.end != Some(End::Closed) {
                state.vt = Vt::from(&saved.vt);
                state.rewind_tape();
                state.end = saved.end.clone();
            }
            old_port
        });
    }

    /// Goes on with a new port, after a restore or a reboot, even if the terminal had ended. The
    /// old port is dropped without being closed, and its inlet is ignored from now on. Pending
    /// waits fail. A terminal that was closed stays closed, and closes the new port.
    pub fn reconnect<P: Port + 'static, E>(
        &self,
        connect: impl FnOnce(Inlet) -> Result<P, E>,
    ) -> Result<(), E> {
        const REASON: &str = "the connection was replaced";
        let mut connection = 0;
        self.shared.upset(|state| {
            let old_port = state.disconnect(End::Lost(REASON.into()));
            state.end.take_if(|end| *end != End::Closed);
            connection = state.connection;
            old_port
        });
        let port =
            connect(Inlet::new(&self.shared, connection)).inspect_err(|_| self.end(REASON))?;
        let is_closed = self.shared.change(|state| {
            state.port = Some(Arc::new(port));
            state.end == Some(End::Closed)
        });
        if is_closed {
            self.close();
        }
        Ok(())
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.close();
    }
}

impl fmt::Debug for Terminal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Terminal")
            .field("ended", &self.ended())
            .finish_non_exhaustive()
    }
}
