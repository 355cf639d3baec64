//! A program on pipes.

use std::collections::VecDeque;
use std::io::{self, PipeReader, PipeWriter, Write};
use std::time::{Duration, Instant};

use rigline_protocol::{CHUNK, Failure, Program, Stream, ToAgent, ToHost};
use rigline_pty::Exit;
use rustix::event::PollFlags;
use rustix::io::{ioctl_fionbio, ioctl_fionread};
use rustix::process::Pid;

use super::{Flow, Job, Reply, Watch};
use crate::child::Child;

/// How long a background process gets to redirect its output before it is said to hold a pipe.
const REDIRECT_GRACE: Duration = Duration::from_millis(50);

/// The job outlives its channel while a background process holds a pipe, and throws away what
/// that process writes. Closing the pipe would kill it with `SIGPIPE`.
pub(super) struct Exec {
    child: Child,
    input: Option<Input>,
    outputs: Vec<Output>,
    /// When that grace is over, while it runs.
    grace_end: Option<Instant>,
}

struct Input {
    pipe: PipeWriter,
    /// Frames that are not yet written, and how much of the first one is.
    frames: VecDeque<Vec<u8>>,
    written: usize,
    is_ended: bool,
}

struct Output {
    stream: Stream,
    pipe: PipeReader,
    /// Once the program has ended: how much of what it left in the pipe is still to be sent.
    backlog: Option<usize>,
}

impl Exec {
    pub fn start(program: &Program) -> Result<Self, Failure> {
        let no_pipe = |error| Failure::system("open a pipe", error);
        let (stdout, their_stdout) = Output::open(Stream::Main).map_err(no_pipe)?;
        let (stderr, their_stderr) = Output::open(Stream::Errors).map_err(no_pipe)?;
        let input = program.has_input.then(Input::open).transpose();
        let (input, their_stdin) = input.map_err(no_pipe)?.unzip();
        Ok(Self {
            child: Child::on_pipes(program, their_stdin, their_stdout, their_stderr)?,
            input,
            outputs: vec![stdout, stderr],
            grace_end: None,
        })
    }
}

impl Job for Exec {
    fn watch<'a>(&'a self, has_room: bool, watch: &mut Watch<'a>) {
        if let Some(input) = self.input.as_ref().filter(|input| !input.frames.is_empty()) {
            watch.descriptor(&input.pipe, PollFlags::OUT);
        }
        if let Some(end) = self.grace_end.filter(|_| has_room) {
            watch.timer(end.saturating_duration_since(Instant::now()));
        }
        for output in self.outputs.iter().filter(|_| has_room) {
            watch.descriptor(&output.pipe, PollFlags::IN);
            if output.backlog.is_some_and(|left| left > 0) {
                watch.timer(Duration::ZERO);
            }
        }
    }

    fn advance(&mut self, reply: &mut Reply<'_>) -> Result<Flow, Failure> {
        self.input
            .take_if(|input| input.write(reply) == Flow::Finished);
        (self.outputs).retain_mut(|output| output.forward(reply) == Flow::Running);
        let Some(exit) = self.child.exit() else {
            return Ok(Flow::Running);
        };
        self.input = None;
        if !reply.is_over() && self.outputs.iter().all(|output| output.backlog == Some(0)) {
            let grace_end = *self
                .grace_end
                .get_or_insert_with(|| Instant::now() + REDIRECT_GRACE);
            let pipe_held = self.outputs.iter().any(Output::has_writer);
            let is_drained = self.outputs.is_empty();
            if is_drained || (pipe_held && Instant::now() >= grace_end) {
                reply.send(&ToHost::Exited { exit, pipe_held });
            }
        }
        self.grace_end.take_if(|_| reply.is_over());
        Ok(Flow::finished_if(self.outputs.is_empty()))
    }

    fn message(&mut self, message: ToAgent, _: &mut Reply<'_>) -> Result<Flow, Failure> {
        match (message, &mut self.input) {
            (ToAgent::Kill, _) => self.child.kill_tree(),
            (ToAgent::EndInput, Some(input)) => input.is_ended = true,
            _ => {}
        }
        Ok(Flow::Running)
    }

    fn data(&mut self, bytes: &[u8], reply: &mut Reply<'_>) -> Result<Flow, Failure> {
        match &mut self.input {
            Some(input) => input.frames.push_back(bytes.to_vec()),
            None => reply.acknowledge(bytes.len()),
        }
        Ok(Flow::Running)
    }

    fn child_exited(&mut self, pid: Pid, exit: Exit) -> bool {
        let is_ours = self.child.exited(pid, exit);
        for output in self.outputs.iter_mut().filter(|_| is_ours) {
            output.backlog = Some(ioctl_fionread(&output.pipe).unwrap_or(0) as usize);
        }
        is_ours
    }
}

impl Input {
    fn open() -> io::Result<(Self, PipeReader)> {
        let (theirs, pipe) = io::pipe()?;
        ioctl_fionbio(&pipe, true)?;
        let input = Self {
            pipe,
            frames: VecDeque::new(),
            written: 0,
            is_ended: false,
        };
        Ok((input, theirs))
    }

    fn write(&mut self, reply: &mut Reply<'_>) -> Flow {
        while let Some(frame) = self.frames.front() {
            match self.pipe.write(&frame[self.written..]) {
                Ok(count) => self.written += count,
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Flow::Running,
                // The program has closed its input, and the rest goes nowhere.
                Err(_) => self.written = frame.len(),
            }
            if self.written == frame.len() {
                reply.acknowledge(std::mem::take(&mut self.written));
                self.frames.pop_front();
            }
        }
        Flow::finished_if(self.is_ended || reply.is_over())
    }
}

impl Output {
    fn open(stream: Stream) -> io::Result<(Self, PipeWriter)> {
        let (pipe, theirs) = io::pipe()?;
        ioctl_fionbio(&pipe, true)?;
        let backlog = None;
        Ok((
            Self {
                stream,
                pipe,
                backlog,
            },
            theirs,
        ))
    }

    fn forward(&mut self, reply: &mut Reply<'_>) -> Flow {
        if !reply.has_room() {
            return Flow::Running;
        }
        match reply.forward(self.stream, &mut self.pipe, CHUNK) {
            Ok(count @ 1..) => self.backlog = self.backlog.map(|left| left.saturating_sub(count)),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                self.backlog = self.backlog.map(|_| 0);
            }
            Ok(0) | Err(_) => return Flow::Finished,
        }
        Flow::Running
    }

    fn has_writer(&self) -> bool {
        let mut watch = Watch::default();
        watch.begin(0);
        watch.descriptor(&self.pipe, PollFlags::IN);
        watch.timer(Duration::ZERO);
        (watch.poll()).is_ok_and(|woken| !woken.flags[0].contains(PollFlags::HUP))
    }
}
