//! The port over a plain byte stream, where there is no kernel to ask.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::thread::Builder;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};
use rigline_pty::{RequestId, cut_between_characters};

use crate::last_line::LastLine;
use crate::{Certainty, Command, Event, Inlet, Port, When};

/// The silence that stands for waiting when the output stops in mid-line, as a prompt does.
const QUIET_AFTER_PROMPT: Duration = Duration::from_millis(100);
/// The same at the start of a line, or when the last input has had no reply.
const QUIET_AFTER_LINE: Duration = Duration::from_secs(1);
/// The longest that input is held back, however much is printed.
const LONGEST_HOLD: Duration = Duration::from_secs(5);
/// Input is written in pieces this small, so that a withdrawal soon takes effect.
const PIECE: usize = 256;

/// A [`Port`] over a byte stream, such as a serial console. The stream is always drained.
///
/// The program is assumed to wait for input once it has been quiet, and typed lines are assumed
/// to be echoed. A resize changes only the screen.
pub struct StreamPort {
    line: Arc<Line>,
    hang_up: Box<dyn Fn() + Send + Sync>,
}

struct Line {
    inlet: Inlet,
    queue: Mutex<Queue>,
    changed: Condvar,
}

struct Queue {
    due: VecDeque<Input>,
    waiting: VecDeque<Input>,
    quiet_at: Instant,
    last_line: LastLine,
    /// Whether the output has stopped in mid-line.
    is_mid_line: bool,
    /// A line was typed at a prompt, and no prompt has come since.
    owes_prompt: bool,
    is_closed: bool,
}

impl Queue {
    fn is_at_prompt(&self) -> bool {
        self.is_mid_line && Instant::now() >= self.quiet_at
    }

    /// Silence will do for typing, but not for saying that a command has printed all that it will.
    fn holds_back(&self, input: &Input) -> bool {
        input.is_question && self.owes_prompt && !self.is_mid_line
    }
}

struct Input {
    id: RequestId,
    /// It types nothing, and only asks whether the program waits.
    is_question: bool,
    bytes: VecDeque<u8>,
    since: Instant,
}

impl StreamPort {
    /// A port over a socket. Closing or dropping the port shuts the socket down.
    pub fn unix(inlet: Inlet, socket: UnixStream) -> io::Result<Self> {
        let (reader, writer) = (socket.try_clone()?, socket.try_clone()?);
        Self::new(inlet, reader, writer, move || {
            drop(socket.shutdown(Shutdown::Both))
        })
    }

    /// A port over two blocking halves. `hang_up` must make calls on both return. The terminal
    /// ends as lost when `reader` does.
    pub fn new(
        inlet: Inlet,
        reader: impl Read + Send + 'static,
        writer: impl Write + Send + 'static,
        hang_up: impl Fn() + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let queue = Queue {
            due: VecDeque::new(),
            waiting: VecDeque::new(),
            quiet_at: Instant::now() + QUIET_AFTER_LINE,
            last_line: LastLine::default(),
            is_mid_line: false,
            owes_prompt: false,
            is_closed: false,
        };
        let line = Arc::new(Line {
            inlet,
            queue: Mutex::new(queue),
            changed: Condvar::new(),
        });
        let (for_reader, for_writer) = (Arc::clone(&line), Arc::clone(&line));
        let port = Self {
            line,
            hang_up: Box::new(hang_up),
        };
        Builder::new()
            .name("stream reader".into())
            .spawn(move || for_reader.read(reader))?;
        Builder::new()
            .name("stream writer".into())
            .spawn(move || for_writer.write(writer))?;
        Ok(port)
    }
}

impl Port for StreamPort {
    fn send(&self, command: Command) -> io::Result<()> {
        let mut queue = self.line.queue.lock();
        match command {
            Command::Type { id, bytes, when } => {
                let list = if when == When::Now {
                    &mut queue.due
                } else {
                    &mut queue.waiting
                };
                list.push_back(Input {
                    id,
                    is_question: bytes.is_empty() && when == When::Waiting,
                    bytes: bytes.into(),
                    since: Instant::now(),
                });
            }
            Command::Withdraw { id } => {
                queue.due.retain(|input| input.id != id);
                queue.waiting.retain(|input| input.id != id);
            }
            Command::Resize(_) | Command::Answered => {}
        }
        self.line.changed.notify_one();
        Ok(())
    }

    fn close(&self) {
        self.line.queue.lock().is_closed = true;
        self.line.changed.notify_one();
        (self.hang_up)();
    }
}

impl Drop for StreamPort {
    fn drop(&mut self) {
        self.close();
    }
}

impl Line {
    fn read(&self, mut reader: impl Read) {
        let mut buffer = vec![0; 32 << 10];
        loop {
            let output = match reader.read(&mut buffer) {
                Ok(0) => return self.inlet.end("the other end hung up"),
                Ok(count) => &buffer[..count],
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                Err(error) => return self.inlet.end(error.to_string()),
            };
            let is_mid_line = self.queue.lock().last_line.extend(output);
            // The silence is timed from before the push too, which may be slow.
            self.expect_silence(QUIET_AFTER_LINE);
            self.inlet.push(Event::Output(output.to_vec()));
            if is_mid_line {
                self.expect_silence(QUIET_AFTER_PROMPT);
            }
        }
    }

    fn expect_silence(&self, time: Duration) {
        let mut queue = self.queue.lock();
        queue.owes_prompt &= !queue.is_at_prompt();
        queue.quiet_at = Instant::now() + time;
        queue.is_mid_line = time == QUIET_AFTER_PROMPT;
        if !queue.waiting.is_empty() {
            self.changed.notify_one();
        }
    }

    fn write(&self, mut writer: impl Write) {
        let mut queue = self.queue.lock();
        while !queue.is_closed {
            if let Some(input) = queue.due.front_mut() {
                let length = cut_between_characters(input.bytes.make_contiguous(), PIECE);
                let piece: Vec<u8> = input.bytes.drain(..length).collect();
                let done = queue.due.pop_front_if(|input| input.bytes.is_empty());
                // The answer to a query draws no reply, and the prompt before it still stands.
                if piece.contains(&b'\r') || piece.contains(&b'\n') {
                    queue.owes_prompt = std::mem::take(&mut queue.is_mid_line);
                    queue.last_line.clear();
                    queue.quiet_at = Instant::now() + QUIET_AFTER_LINE;
                } else if !piece.is_empty() {
                    queue.quiet_at = queue.quiet_at.max(Instant::now() + QUIET_AFTER_PROMPT);
                }
                MutexGuard::unlocked(&mut queue, || self.type_piece(&mut writer, piece, done));
            } else if let Some(input) = queue.waiting.front().filter(|it| !queue.holds_back(it)) {
                let (id, ready_at) = (input.id, queue.quiet_at.min(input.since + LONGEST_HOLD));
                if let Some(input) = queue.waiting.pop_front_if(|_| Instant::now() >= ready_at) {
                    queue.due.push_back(input);
                    let event = Event::Waiting {
                        id,
                        certainty: Certainty::Assumed,
                    };
                    MutexGuard::unlocked(&mut queue, || self.inlet.push(event));
                } else {
                    self.changed.wait_until(&mut queue, ready_at);
                }
            } else {
                self.changed.wait(&mut queue);
            }
        }
    }

    fn type_piece(&self, writer: &mut impl Write, piece: Vec<u8>, done: Option<Input>) {
        if !piece.is_empty() {
            // The echo can be back before the write returns.
            self.inlet.push(Event::Typed {
                bytes: piece.clone(),
                modes: None,
            });
        }
        // After a failed write the reader still has the last words to collect, and ends the terminal.
        let written = writer.write_all(&piece).and_then(|()| writer.flush());
        if let (Ok(()), Some(Input { id, .. })) = (written, done) {
            self.inlet.push(Event::Done { id });
        }
    }
}
