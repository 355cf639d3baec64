//! The connection to QEMU, and the latest frame that came over it.

use std::io::{self, BufReader, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};
use rigline_vision::{Frame, Rect};
use rigline_wait::Deadline;

use crate::{DisplayError, Host, rfb};

/// However short a deadline, QEMU gets this long to answer, so that a call can look once.
const LEAST_PATIENCE: Duration = Duration::from_secs(2);

/// When QEMU hangs up, its owner gets this long to say why or to replace it.
const HANG_UP_GRACE: Duration = Duration::from_millis(250);

/// QEMU looks at a still screen ever less often, down to once in three seconds, but returns to
/// every 30 ms on any input. So a pending wait keeps releasing a key that does not exist, which
/// QEMU does not pass on to the guest.
const NUDGE_INTERVAL: Duration = Duration::from_millis(20);

pub(crate) struct Link {
    host: Box<dyn Host>,
    /// Held while the host is asked for a connection, so that it is asked once.
    connecting: Mutex<()>,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    connection: Option<Connection>,
    /// Counts resets, so that what belongs to an earlier QEMU is ignored.
    epoch: u64,
    ended: Option<String>,
    /// It outlives its connection, for failure reports.
    frame: Option<Frame>,
    /// Counts frames that differed from the one before.
    version: u64,
    /// Counts all frames.
    updates: u64,
}

struct Connection {
    socket: Arc<UnixStream>,
    has_frame: bool,
    nudged: Instant,
    broken: Option<(Instant, io::Error)>,
}

/// Follows the screen from one change to the next.
pub(crate) struct Follower<'a> {
    link: &'a Arc<Link>,
    version: u64,
    pub frame: Frame,
}

impl Link {
    pub fn new(host: Box<dyn Host>) -> Self {
        Self {
            host,
            connecting: Mutex::default(),
            state: Mutex::default(),
            changed: Condvar::new(),
        }
    }

    /// Starts from the screen as it is after this call began.
    pub fn follow(self: &Arc<Self>, deadline: &Deadline) -> Result<Follower<'_>, DisplayError> {
        let deadline = patient(deadline);
        let mut asked: Option<(u64, u64)> = None;
        self.wait(&deadline, |state, socket| {
            if asked.is_none_or(|(epoch, _)| epoch != state.epoch) {
                asked = Some((state.epoch, state.updates));
                // A failure here is also the reading thread's, which reports it.
                let _ = { socket }.write_all(&rfb::request(false, Rect::new(0, 0, 1, 1)));
            }
            let frame = state
                .frame
                .clone()
                .filter(|_| asked != Some((state.epoch, state.updates)))?;
            Some(Follower {
                link: self,
                version: state.version,
                frame,
            })
        })
    }

    pub fn fresh_frame(self: &Arc<Self>, deadline: &Deadline) -> Result<Frame, DisplayError> {
        Ok(self.follow(deadline)?.frame)
    }

    pub fn last_frame(&self) -> Option<Frame> {
        self.state.lock().frame.clone()
    }

    /// A number that grows with each change on screen.
    pub fn version(&self) -> u64 {
        self.state.lock().version
    }

    /// Waits until the screen has changed since `version`.
    pub fn wait_for_change(
        self: &Arc<Self>,
        version: u64,
        deadline: &Deadline,
    ) -> Result<(), DisplayError> {
        self.wait(deadline, |state, _| {
            (state.version != version).then_some(())
        })
    }

    /// Sends input in one piece, which nothing comes between.
    pub fn send(self: &Arc<Self>, bytes: &[u8], deadline: &Deadline) -> Result<(), DisplayError> {
        let sent = self.wait(&patient(deadline), |_, mut socket| {
            Some(socket.write_all(bytes))
        })?;
        sent.map_err(|error| self.explain(error, deadline))
    }

    pub fn monitor(&self, command_line: &str, deadline: &Deadline) -> Result<String, DisplayError> {
        self.check_not_ended()?;
        self.host
            .monitor(command_line, &patient(deadline))
            .map_err(|error| self.explain(error, deadline))
    }

    /// Drops the connection, and fails all calls from now on if there is a reason.
    pub fn reset(&self, ended: Option<String>) {
        let mut state = self.state.lock();
        state.disconnect();
        state.ended = ended;
        self.changed.notify_all();
    }

    /// Makes pending waits look again at what they wait for besides frames.
    pub fn wake(&self) {
        let _state = self.state.lock();
        self.changed.notify_all();
    }

    /// Blocks until the connection has a frame and `ready` gives a value.
    fn wait<T>(
        self: &Arc<Self>,
        deadline: &Deadline,
        mut ready: impl FnMut(&State, &UnixStream) -> Option<T>,
    ) -> Result<T, DisplayError> {
        let mut state = self.state.lock();
        loop {
            if let Some(reason) = &state.ended {
                return Err(DisplayError::Ended(reason.clone()));
            }
            match &mut state.connection {
                None => {
                    MutexGuard::unlocked(&mut state, || self.connect(deadline))?;
                    continue;
                }
                Some(Connection {
                    broken: Some((since, error)),
                    ..
                }) => {
                    if since.elapsed() >= HANG_UP_GRACE {
                        return Err(DisplayError::Connection(io::Error::new(
                            error.kind(),
                            error.to_string(),
                        )));
                    }
                }
                Some(connection) if connection.has_frame => {
                    let socket = connection.nudge();
                    if let Some(value) = ready(&state, &socket) {
                        return Ok(value);
                    }
                }
                Some(_) => {}
            }
            self.changed.wait_for(&mut state, deadline.slice()?);
        }
    }

    fn connect(self: &Arc<Self>, deadline: &Deadline) -> Result<(), DisplayError> {
        let _connecting = self.connecting.lock();
        let epoch = match &*self.state.lock() {
            State {
                connection: None,
                epoch,
                ..
            } => *epoch,
            _ => return Ok(()),
        };
        let socket = self.host.connect(deadline).and_then(|socket| {
            socket.set_write_timeout(Some(LEAST_PATIENCE))?;
            Ok(Arc::new(socket))
        });
        let mut state = self.state.lock();
        if state.epoch != epoch {
            return Ok(());
        }
        let socket = socket
            .map_err(|error| MutexGuard::unlocked(&mut state, || self.explain(error, deadline)))?;
        state.connection = Some(Connection {
            socket: Arc::clone(&socket),
            has_frame: false,
            nudged: Instant::now(),
            broken: None,
        });
        let link = Arc::clone(self);
        thread::spawn(move || link.receive(&socket, epoch));
        Ok(())
    }

    fn receive(&self, socket: &UnixStream, epoch: u64) {
        let change = |change: &mut dyn FnMut(&mut State)| {
            let mut state = self.state.lock();
            if state.epoch == epoch {
                change(&mut state);
                self.changed.notify_all();
            }
        };
        let follow = || -> io::Result<std::convert::Infallible> {
            let mut client =
                rfb::Client::handshake(BufReader::with_capacity(1 << 16, socket), socket)?;
            loop {
                let update = client.next_update()?;
                change(&mut |state| state.publish(&update));
            }
        };
        let Err(error) = follow();
        let mut broken = Some(match error.kind() {
            io::ErrorKind::UnexpectedEof => {
                (Instant::now(), io::Error::new(error.kind(), "QEMU hung up"))
            }
            _ => (Instant::now(), error),
        });
        change(&mut |state| {
            state
                .connection
                .iter_mut()
                .for_each(|connection| connection.broken = broken.take())
        });
    }

    /// Prefers the reason why the machine ended, or the cancellation, to its symptom.
    fn explain(&self, error: io::Error, deadline: &Deadline) -> DisplayError {
        let grace = deadline.cancel().deadline(HANG_UP_GRACE);
        match grace.wait_for(&self.changed, &mut self.state.lock(), |state| {
            state.ended.clone()
        }) {
            Ok(reason) => DisplayError::Ended(reason),
            Err(stop) if deadline.cancel().is_cancelled() => stop.into(),
            Err(_) => DisplayError::Connection(error),
        }
    }

    fn check_not_ended(&self) -> Result<(), DisplayError> {
        self.state
            .lock()
            .ended
            .clone()
            .map_or(Ok(()), |reason| Err(DisplayError::Ended(reason)))
    }
}

impl Follower<'_> {
    /// Moves to the newest frame once there is one.
    pub fn advance(&mut self, deadline: &Deadline) -> Result<(), DisplayError> {
        self.advance_unless(deadline, || false).map(drop)
    }

    /// The same, but it returns `false` if `other_news` is true first. That is asked on each
    /// [`Link::wake`], and some tens of times a second.
    pub fn advance_unless(
        &mut self,
        deadline: &Deadline,
        other_news: impl Fn() -> bool,
    ) -> Result<bool, DisplayError> {
        // A screen that never rests must not keep a wait alive.
        deadline.slice()?;
        self.link.wait(deadline, |state, _| match &state.frame {
            Some(frame) if state.version != self.version => {
                (self.version, self.frame) = (state.version, frame.clone());
                Some(true)
            }
            _ => other_news().then_some(false),
        })
    }
}

impl State {
    fn publish(&mut self, update: &rfb::Update) {
        self.frame = Some(update.frame.clone());
        self.version += u64::from(update.changed);
        self.updates += 1;
        if let Some(connection) = &mut self.connection {
            connection.has_frame = true;
        }
    }

    fn disconnect(&mut self) {
        self.epoch += 1;
        if let Some(connection) = self.connection.take() {
            // This ends the reading thread. It fails only if the socket is closed already.
            let _ = connection.socket.shutdown(Shutdown::Both);
        }
    }
}

impl Connection {
    /// Keeps QEMU attentive, and gives the socket.
    fn nudge(&mut self) -> Arc<UnixStream> {
        if self.nudged.elapsed() >= NUDGE_INTERVAL {
            self.nudged = Instant::now();
            // A QEMU that is not reading needs no nudge, and must not block the wait.
            let flags = rustix::net::SendFlags::DONTWAIT | rustix::net::SendFlags::NOSIGNAL;
            let _ = rustix::net::send(&*self.socket, &rfb::key(0, false), flags);
        }
        Arc::clone(&self.socket)
    }
}

fn patient(deadline: &Deadline) -> Deadline {
    match deadline.remaining() {
        left if left < LEAST_PATIENCE => deadline.cancel().deadline(LEAST_PATIENCE),
        _ => deadline.clone(),
    }
}
