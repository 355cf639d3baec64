//! A stand-in for QEMU: an RFB server whose screen the test draws, and a keyboard with buffers.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use rigline_display::{Display, Frame, Host, Reader};
use rigline_wait::Deadline;

#[derive(Clone)]
pub struct Peer(Arc<(Mutex<Guest>, Condvar)>);

#[derive(Default)]
pub struct Guest {
    pub connections: usize,
    pub nudges: usize,
    /// Scan codes, and whether they went down.
    pub keys: Vec<(u8, bool)>,
    /// Places and buttons.
    pub pointer: Vec<(u16, u16, u8)>,
    /// What the monitor answers next to a command that starts so.
    pub replies: VecDeque<(&'static str, &'static str)>,
    pub is_deaf: bool,
    pub socket: Option<UnixStream>,
    frame: Option<Frame>,
}

/// Long enough for any machine, since nothing that passes waits for it.
pub fn ample() -> Deadline {
    Deadline::after(Duration::from_secs(120))
}

impl Peer {
    pub fn showing(frame: Frame, reader: Reader) -> (Self, Display) {
        let guest = Guest {
            frame: Some(frame),
            ..Guest::default()
        };
        let peer = Self(Arc::new((Mutex::new(guest), Condvar::new())));
        (peer.clone(), Display::with_reader(peer, reader))
    }

    pub fn show(&self, frame: Frame) {
        self.with(|guest| {
            guest.frame = Some(frame);
            guest.send_frame();
        });
    }

    pub fn with<T>(&self, change: impl FnOnce(&mut Guest) -> T) -> T {
        let value = change(&mut self.0.0.lock());
        self.0.1.notify_all();
        value
    }

    pub fn until(&self, holds: impl Fn(&Guest) -> bool) {
        ample()
            .wait_for(&self.0.1, &mut self.0.0.lock(), |guest| {
                holds(guest).then_some(())
            })
            .unwrap();
    }

    /// Runs `wait`, and does `event` once the wait is pending.
    pub fn during<T: Send>(&self, wait: impl FnOnce() -> T + Send, event: impl FnOnce()) -> T {
        let nudges = self.with(|guest| guest.nudges);
        thread::scope(|scope| {
            let waiting = scope.spawn(wait);
            self.until(|guest| guest.nudges > nudges + 2);
            event();
            waiting.join().unwrap()
        })
    }

    fn serve(&self, mut socket: UnixStream) -> io::Result<()> {
        socket.write_all(
            &[
                b"RFB 003.008\n".as_slice(),
                &[1, 1, 0, 0, 0, 0, 0, 1, 0, 1],
                &[0; 20],
            ]
            .concat(),
        )?;
        let writer = socket.try_clone()?;
        self.with(|guest| guest.socket = Some(writer));
        let mut take = |length: usize| {
            let mut bytes = vec![0; length];
            socket.read_exact(&mut bytes).map(|()| bytes)
        };
        take(14)?;
        loop {
            let kind = take(1)?[0];
            let body = take(match kind {
                0 => 19,
                2 => 15,
                3 => 9,
                5 => 5,
                _ => 11,
            })?;
            let number = |at: usize| u16::from_be_bytes([body[at], body[at + 1]]);
            self.with(|guest| match kind {
                3 if body[0] == 0 => guest.send_frame(),
                5 => guest.pointer.push((number(1), number(3), body[0])),
                255 if body[10] == 0 => guest.nudges += 1,
                255 => guest.keys.push((body[10], body[2] == 1)),
                _ => {}
            });
        }
    }
}

impl Guest {
    fn send_frame(&mut self) {
        let (Some(frame), Some(socket)) = (&self.frame, &mut self.socket) else {
            return;
        };
        let size = [0, 0, frame.width() as u16, frame.height() as u16].map(u16::to_be_bytes);
        let mut bytes = [
            &[0, 0, 0, 2],
            size.as_flattened(),
            &(-223_i32).to_be_bytes(),
            size.as_flattened(),
            &[0; 4],
        ]
        .concat();
        bytes.extend(
            (0..frame.height())
                .flat_map(|y| frame.row(y))
                .flat_map(|pixel| pixel.to_le_bytes()),
        );
        // The display may have hung up.
        let _ = socket.write_all(&bytes);
    }
}

impl Host for Peer {
    fn connect(&self, _: &Deadline) -> io::Result<UnixStream> {
        let (ours, theirs) = UnixStream::pair()?;
        let peer = self.clone();
        self.with(|guest| (guest.socket, guest.connections) = (None, guest.connections + 1));
        thread::spawn(move || peer.serve(ours));
        Ok(theirs)
    }

    fn monitor(&self, command_line: &str, _: &Deadline) -> io::Result<String> {
        Ok(self.with(|guest| {
            match guest
                .replies
                .pop_front_if(|(start, _)| command_line.starts_with(*start))
            {
                Some((_, reply)) => reply.into(),
                None if guest.is_deaf => "portb[0x0064] = 0x1d\r\n".into(),
                None => String::new(),
            }
        }))
    }
}
