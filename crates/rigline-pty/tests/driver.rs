//! The driver in a poll loop, as the guest agent runs it. What counts as waiting for input is
//! tested with real programs in `rigline-terminal`.

use std::process::Child;
use std::time::Duration;

use rigline_pty::{Certainty, Command, Driver, Event, Exit, Modes, Size, When, attach};
use rustix::event::{PollFd, poll};

fn start(script: &str) -> (Driver, Child) {
    let mut driver = Driver::open(Size::default()).unwrap();
    let mut command = std::process::Command::new("sh");
    let child = attach(command.args(["-c", script]), driver.slave_path())
        .unwrap()
        .spawn()
        .unwrap();
    driver.started(child.id());
    (driver, child)
}

/// The events up to the turn that yields `last`. The driver is woken only as it asks to be.
fn run_until(driver: &mut Driver, room: usize, last: &Event) -> Vec<Event> {
    let mut events = Vec::new();
    driver.advance(room, &mut events);
    while !events.contains(last) {
        let interest = driver.interest();
        let timer = interest
            .timer
            .unwrap_or(Duration::from_secs(120))
            .try_into()
            .unwrap();
        let ready = poll(&mut [PollFd::new(driver, interest.flags)], Some(&timer)).unwrap();
        assert!(
            ready > 0 || interest.timer.is_some(),
            "stuck after {events:?}"
        );
        driver.advance(room, &mut events);
    }
    events
}

fn type_line(driver: &mut Driver) {
    driver.command(Command::Type {
        id: 1,
        bytes: b"x\r".into(),
        when: When::Waiting,
    });
}

#[test]
fn events_come_in_the_order_of_the_stream() {
    let (mut driver, mut child) = start("printf '> '; read x");
    type_line(&mut driver);
    let output = |text: &str| Event::Output(text.into());
    assert_eq!(
        run_until(&mut driver, 1, &Event::Done { id: 1 }),
        [
            output(">"),
            output(" "),
            Event::Waiting {
                id: 1,
                certainty: Certainty::Known
            },
            Event::Typed {
                bytes: b"x\r".into(),
                modes: Some(Modes::COOKED)
            },
            Event::Done { id: 1 },
        ]
    );
    driver.exited(child.wait().unwrap().into());
    let exited = Event::Exited(Exit::Code(0));
    assert_eq!(
        run_until(&mut driver, 99, &exited),
        [output("x\r\n"), exited]
    );
    assert!(driver.is_finished());
}

#[test]
fn without_room_nothing_is_read_and_the_exit_waits() {
    let (mut driver, mut child) = start("printf bye; exit 3");
    driver.exited(child.wait().unwrap().into());
    let mut events = Vec::new();
    driver.advance(0, &mut events);
    let interest = driver.interest();
    assert!(events.is_empty() && interest.flags.is_empty() && interest.timer.is_none());
    let exited = Event::Exited(Exit::Code(3));
    assert_eq!(
        run_until(&mut driver, 99, &exited),
        [Event::Output(b"bye".into()), exited]
    );
}

#[test]
fn a_query_holds_a_line_until_it_is_answered() {
    let (mut driver, mut child) = start(r"printf '\033[6n'; read x");
    type_line(&mut driver);
    assert_eq!(
        run_until(&mut driver, 99, &Event::Asked).last(),
        Some(&Event::Asked)
    );
    driver.command(Command::Answered);
    run_until(&mut driver, 99, &Event::Done { id: 1 });
    assert!(child.wait().unwrap().success());
}
