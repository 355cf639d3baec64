//! Terminals on ports other than the local one.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::sync::mpsc::{Receiver, Sender, channel};

use rigline_terminal::{
    Certainty, Command, End, Error, Event, Inlet, Pattern, Port, Size, StreamPort, Terminal, View,
};

use crate::{Steps, run, soon};

/// Stands for the channel to a guest.
struct Wire(Sender<Command>);

impl Port for Wire {
    fn send(&self, command: Command) -> io::Result<()> {
        self.0.send(command).map_err(io::Error::other)
    }

    fn close(&self) {}
}

struct Guest {
    inlet: Inlet,
    commands: Receiver<Command>,
}

impl Guest {
    fn connect(slot: &mut Option<Self>) -> impl FnOnce(Inlet) -> io::Result<Wire> {
        |inlet| {
            let (sender, commands) = channel();
            *slot = Some(Self { inlet, commands });
            Ok(Wire(sender))
        }
    }

    fn with_terminal() -> (Self, Terminal) {
        let mut guest = None;
        let terminal = Terminal::open(Size::default(), Self::connect(&mut guest)).unwrap();
        (guest.unwrap(), terminal)
    }

    fn print(&self, text: &str) {
        self.inlet.push(Event::Output(text.into()));
    }
}

fn serial() -> (UnixStream, Terminal) {
    let (near, far) = UnixStream::pair().unwrap();
    (
        far,
        Terminal::open(Size::default(), |inlet| StreamPort::unix(inlet, near)).unwrap(),
    )
}

#[test]
fn a_restore_rewinds_the_views_and_ignores_the_old_port() {
    let (old, terminal) = Guest::with_terminal();
    old.print("one two");
    terminal.sees("one");
    let saved = terminal.save();
    old.print(" three");
    terminal.sees("three");
    terminal.end("the guest died");

    let mut new = None;
    terminal.restore(&saved);
    terminal.reconnect(Guest::connect(&mut new)).unwrap();
    old.print(" stale");
    old.inlet.end("stale");
    new.unwrap().print(" four");
    assert_eq!(terminal.sees("four"), " two four");
    assert_eq!(terminal.screen().text(), "one two four");
    assert_eq!(terminal.ended(), None);
}

#[test]
fn a_wait_does_not_outlive_a_restore() {
    let (guest, terminal) = Guest::with_terminal();
    let saved = terminal.save();
    std::thread::scope(|scope| {
        let sending = scope.spawn(|| terminal.send_line("late", &soon()));
        guest.commands.recv().unwrap();
        terminal.restore(&saved);
        let error = sending.join().unwrap().unwrap_err();
        assert!(
            error.to_string().contains("the machine was restored"),
            "{error}"
        );
    });
}

#[test]
fn answers_go_out_before_the_driver_is_released() {
    let (guest, _terminal) = Guest::with_terminal();
    guest.print("\x1b[5n");
    guest.inlet.push(Event::Asked);
    let commands: Vec<_> = guest.commands.try_iter().collect();
    assert!(
        matches!(&commands[..], [Command::Type { bytes, .. }, Command::Answered] if bytes == b"\x1b[0n")
    );
}

#[test]
fn pass_through_hands_on_every_byte_and_answers_nothing() {
    let (guest, terminal) = Guest::with_terminal();
    let (sender, passed) = channel();
    guest.print("early ");
    terminal.pass_through(move |bytes| sender.send(bytes.to_vec()).unwrap());
    guest.inlet.push(Event::Output(b"\xff\x1b[6n".into()));
    assert_eq!(
        passed.try_iter().flatten().collect::<Vec<_>>(),
        b"early \xff\x1b[6n"
    );
    assert_eq!(guest.commands.try_iter().count(), 0);
}

#[test]
fn a_port_that_fails_ends_the_terminal() {
    let (guest, terminal) = Guest::with_terminal();
    drop(guest);
    assert!(matches!(
        terminal.send("x", &soon()),
        Err(Error::Ended {
            end: End::Lost(_),
            ..
        })
    ));
}

#[test]
fn a_shell_on_a_serial_line_is_driven_without_its_echo() {
    let (mut far, console) = serial();
    let shell = run(&["busybox", "sh"]);
    let mut out = far.try_clone().unwrap();
    shell.pass_through(move |bytes| drop(out.write_all(bytes)));
    std::thread::spawn(move || {
        let mut buffer = [0; 256];
        while let Ok(count @ 1..) = far.read(&mut buffer) {
            shell.send(&buffer[..count], &soon()).unwrap();
        }
    });
    console.sees("commands.");
    assert_eq!(console.wait_for_input(&soon()), Ok(Certainty::Assumed));
    for n in 40..43 {
        console
            .send_line(&format!("echo $(({n} + 1)) # secret"), &soon())
            .unwrap();
        assert!(!console.sees(&format!("{}\n", n + 1)).contains("secret"));
    }
}

#[test]
fn a_kernel_message_after_the_prompt_does_not_hide_it() {
    let (mut far, console) = serial();
    far.write_all(b"# ").unwrap();
    console.sees("# ");
    console.send_line("true", &soon()).unwrap();
    far.write_all(b"true\r\n# [    1.835917] tsc: refined\r\n")
        .unwrap();
    let absent = console.expect_absent(View::Text, &Pattern::literal("oops"), &soon());
    assert_eq!(absent, Ok(()));
}

#[test]
fn a_serial_line_keeps_its_last_words() {
    let (mut far, console) = serial();
    far.write_all(&b"booting\r\n".repeat(100_000)).unwrap();
    far.write_all(b"Kernel panic\r\n").unwrap();
    drop(far);
    let result = console.expect(View::Text, &Pattern::literal("login:"), &soon());
    assert!(matches!(
        result,
        Err(Error::Ended {
            end: End::Lost(_),
            ..
        })
    ));
    assert_eq!(console.last_lines(2), "booting\nKernel panic");
    assert_eq!(console.unread(View::Text).lines().count(), 100_001);
}
