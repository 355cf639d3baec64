use rigline_protocol::Program;

use super::*;

/// A proxy whose agent has answered the opening ping.
fn ready() -> Proxy {
    let mut proxy = Proxy::default();
    proxy.orders.clear();
    proxy.hear_agent(b"\x03");
    proxy
}

fn exec(text: &str) -> ToAgent {
    ToAgent::Exec(Program {
        argv: vec![text.into()],
        ..Program::default()
    })
}

/// Makes a request, and gives all that the agent is then told.
fn ask(proxy: &mut Proxy, channel: ChannelId, request: &ToAgent) -> Vec<u8> {
    let mut frames = Outbox::default();
    frames.message(channel, request).unwrap();
    proxy.hear_host(frames.pending()).unwrap();
    std::mem::take(&mut proxy.orders)
}

/// Has the agent speak, and gives all that the host is then told.
fn hear(proxy: &mut Proxy, bytes: &[u8]) -> Vec<String> {
    proxy.hear_agent(bytes);
    let (mut inbox, mut heard) = (Inbox::default(), Vec::new());
    let flushed = (proxy.replies).flush(|mut frames| inbox.fill(|room| frames.read(room)));
    flushed.unwrap();
    while let Some(frame) = inbox.take::<ToHost>().unwrap() {
        let what = match frame.payload {
            Payload::Data(_, text) => String::from_utf8_lossy(text).into_owned(),
            Payload::Message(ToHost::Exited { exit, .. }) => format!("{exit:?}"),
            Payload::Message(ToHost::Failed(failure)) => failure.to_string(),
            other => format!("{other:?}"),
        };
        heard.push(format!("{} {what}", frame.channel));
    }
    heard
}

#[test]
fn commands_take_turns_and_a_ping_does_not_wait() {
    let proxy = &mut ready();
    assert_eq!(ask(proxy, 1, &exec("One")), b"One;\x01");
    assert_eq!(ask(proxy, 2, &exec("Two")), b"");
    assert_eq!(ask(proxy, 3, &ToAgent::Ping), b"\x03");
    assert_eq!(hear(proxy, b"\x03a$RE"), ["3 Message(Done)", "1 a"]);
    assert_eq!(hear(proxy, b"D$b$\x01"), ["1 b$", "1 Code(0)"]);
    assert_eq!(proxy.orders, b"Two;\x01");
    assert_eq!(hear(proxy, b"Except\x02"), ["2 Except", "2 Code(1)"]);
}

#[test]
fn a_command_that_is_killed_while_it_waits_never_runs() {
    let proxy = &mut ready();
    ask(proxy, 1, &exec("One"));
    ask(proxy, 2, &exec("Two"));
    assert_eq!(ask(proxy, 2, &ToAgent::Kill), b"");
    assert_eq!(ask(proxy, 1, &ToAgent::Kill), b"\x02");
    assert_eq!(ask(proxy, 1, &ToAgent::Close), b"");
    assert_eq!(hear(proxy, b"late\x02"), ["2 Signal(9)", "1 Signal(9)"]);
    assert_eq!(proxy.orders, b"");
}

#[test]
fn what_a_saved_guest_was_doing_is_not_taken_for_the_next_commands_result() {
    let proxy = &mut Proxy::default();
    assert_eq!(ask(proxy, 1, &exec("New")), b"\x02\x03");
    assert_eq!(hear(proxy, b"old\x01\x03"), [""; 0]);
    assert_eq!(proxy.orders, b"New;\x01");
    assert_eq!(hear(proxy, b"new\x02"), ["1 new", "1 Code(1)"]);
}

#[test]
fn output_waits_for_a_slow_reader() {
    let proxy = &mut ready();
    ask(proxy, 1, &exec("Flood"));
    proxy.hear_agent(&vec![b'x'; 2 << 20]);
    assert!(!proxy.has_room());
    let mut credit = Outbox::default();
    credit.credit(1, 1 << 20);
    proxy.hear_host(credit.pending()).unwrap();
    assert!(proxy.has_room());
}

#[test]
fn input_ends_its_command_with_a_refusal() {
    let proxy = &mut ready();
    ask(proxy, 1, &exec("One"));
    let mut input = Outbox::default();
    (input.data(1, rigline_protocol::Stream::Main, 4, |_| Ok(4))).unwrap();
    proxy.hear_host(input.pending()).unwrap();
    assert_eq!(proxy.orders, b"\x02");
    assert!(hear(proxy, b"")[0].starts_with("1 cannot give a command input"));
}

#[test]
fn power_is_an_order_and_the_rest_is_refused() {
    let proxy = &mut ready();
    assert_eq!(ask(proxy, 1, &ToAgent::Power(Power::Reboot)), b"\x04");
    assert_eq!(ask(proxy, 2, &ToAgent::Power(Power::Off)), b"\x05");
    assert_eq!(ask(proxy, 3, &ToAgent::Counters), b"");
    assert_eq!(
        hear(proxy, b""),
        ["3 cannot do that: the agent for TempleOS only runs commands"]
    );
}
