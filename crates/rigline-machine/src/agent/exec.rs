//! Runs a program through an agent.

use std::io::{self, Read};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use rigline_protocol::{CHUNK, Program, ProtocolError, Stream, ToAgent, ToHost};
use rigline_wait::Deadline;

use crate::link::{Channel, Link, Received};
use crate::{Ending, ErrorKind, Streams};

/// How long a killed program's last output is waited for.
const KILL_PATIENCE: Duration = Duration::from_secs(5);

/// Runs `program` to its end. If that fails, the program and all that it started are killed.
pub(super) fn run(
    link: &Link,
    program: &Program,
    mut streams: Streams<'_>,
    deadline: &Deadline,
) -> Result<Ending, ErrorKind> {
    let channel = Arc::new(link.open(&ToAgent::Exec(Program {
        has_input: streams.stdin.is_some(),
        ..program.clone()
    }))?);
    if let Some(input) = streams.stdin.take() {
        // Never joined: it may be stuck reading our own stdin long after the program has ended.
        let channel = Arc::clone(&channel);
        thread::spawn(move || feed(&channel, input));
    }
    let ending = relay(&channel, &mut streams, deadline);
    if let Err(ErrorKind::Stopped(_) | ErrorKind::Output(_)) = ending {
        channel.send(&ToAgent::Kill)?;
        let patience = Deadline::after(KILL_PATIENCE);
        while let Err(ErrorKind::Output(_)) = relay(&channel, &mut streams, &patience) {}
    }
    channel.close();
    ending
}

fn relay(
    channel: &Channel,
    streams: &mut Streams<'_>,
    deadline: &Deadline,
) -> Result<Ending, ErrorKind> {
    loop {
        let (sink, bytes) = match channel.receive(deadline)? {
            Received::Data(Stream::Main, bytes) => (&mut *streams.stdout, bytes),
            Received::Data(Stream::Errors, bytes) => (&mut *streams.stderr, bytes),
            Received::Message(ToHost::Exited { exit, pipe_held }) => {
                return Ok(Ending { exit, pipe_held });
            }
            Received::Message(_) => return Err(ProtocolError::OutOfTurn.into()),
        };
        let written = sink.write_all(&bytes).and_then(|()| sink.flush());
        written.map_err(ErrorKind::Output)?;
        // Output that never stops would never let the wait above look at the clock.
        deadline.slice()?;
    }
}

fn feed(channel: &Channel, mut input: Box<dyn Read + Send>) -> Result<(), ErrorKind> {
    let until_closed = Deadline::after(Duration::MAX);
    let mut buffer = vec![0; CHUNK];
    while channel.wait_for_room(&until_closed)? {
        match input.read(&mut buffer) {
            Ok(count @ 1..) => drop(channel.send_from(&mut &buffer[..count])),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Ok(0) | Err(_) => return channel.send(&ToAgent::EndInput),
        }
    }
    Ok(())
}
