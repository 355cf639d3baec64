//! Both ends together, over a line that misbehaves.

use std::collections::VecDeque;
use std::io::Read;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;

use super::*;

#[derive(Debug, Clone)]
enum Fault {
    None,
    /// Nothing moves, and the sender's timer runs out.
    Stall,
    Lose(Index, usize),
    Garble(Index, u8),
    /// Any stretch of what the line has ever carried comes again.
    Repeat(Index, Index),
    /// The receiver hears what it has itself sent.
    Echo,
}

fn faults() -> impl Strategy<Value = Vec<(Fault, Fault)>> {
    let fault = || {
        prop_oneof![
            4 => Just(Fault::None),
            1 => Just(Fault::Stall),
            2 => (any::<Index>(), 1..30_usize).prop_map(|(at, count)| Fault::Lose(at, count)),
            1 => any::<(Index, u8)>().prop_map(|(at, byte)| Fault::Garble(at, byte)),
            2 => any::<(Index, Index)>().prop_map(|(from, to)| Fault::Repeat(from, to)),
            1 => Just(Fault::Echo),
        ]
    };
    vec((fault(), fault()), 0..40)
}

/// One direction.
#[derive(Default)]
struct Wire(Vec<u8>);

impl Wire {
    fn carry(&mut self, sent: &mut Vec<u8>, fault: &Fault, other: &Self) -> Vec<u8> {
        if let Fault::Stall = fault {
            return Vec::new();
        }
        let mut bytes = std::mem::take(sent);
        self.0.extend(&bytes);
        let (length, history) = (bytes.len(), self.0.len() + 1);
        match fault {
            Fault::Lose(at, count) => {
                let at = at.index(length + 1);
                bytes.drain(at..length.min(at + count));
            }
            Fault::Garble(at, byte) if length > 0 => bytes[at.index(length)] = *byte,
            Fault::Repeat(from, to) => {
                let (from, to) = (from.index(history), to.index(history));
                bytes.extend(&self.0[from.min(to)..from.max(to)]);
            }
            Fault::Echo => bytes.extend(&other.0),
            _ => {}
        }
        bytes
    }
}

struct Pair {
    host: Host,
    guest: Guest,
    down: Wire,
    up: Wire,
    guest_unsent: VecDeque<u8>,
    host_got: Vec<u8>,
    guest_got: Vec<u8>,
}

impl Pair {
    fn new(number: u32) -> Self {
        Self {
            host: Host::new(7),
            guest: Guest::new(Dialect::Frames, number),
            down: Wire::default(),
            up: Wire::default(),
            guest_unsent: VecDeque::new(),
            host_got: Vec::new(),
            guest_got: Vec::new(),
        }
    }

    fn turn(&mut self, (down, up): &(Fault, Fault)) -> Result<(), Restarted> {
        if self.host.patience().is_some() {
            self.host.probe();
        }
        self.host.ask(true);
        let arrived = self.down.carry(&mut self.host.outgoing, down, &self.up);
        let exchange = |request: &[u8], room: &mut [u8]| {
            self.guest_got.extend(request);
            self.guest_unsent.read(room)
        };
        self.guest.receive(&arrived, exchange).unwrap();
        if !self.guest.is_greeted() || !self.guest_unsent.is_empty() {
            self.guest.call();
        }
        let arrived = self.up.carry(&mut self.guest.outgoing, up, &self.down);
        self.host_got.extend(self.host.receive(&arrived)?);
        Ok(())
    }

    fn suffer(&mut self, faults: &[(Fault, Fault)]) {
        faults.iter().for_each(|both| self.turn(both).unwrap());
    }

    fn settle(&mut self) -> Result<(), Restarted> {
        (0..20).try_for_each(|_| self.turn(&(Fault::None, Fault::None)))
    }
}

fn stream() -> impl Strategy<Value = Vec<u8>> {
    vec(any::<u8>(), 0..4 * MAX_BODY)
}

proptest! {
    #[test]
    fn every_byte_arrives_once_and_in_order(
        down in stream(), up in stream(), faults in faults(),
        number in prop_oneof![any::<u32>(), u32::MAX - 3..],
    ) {
        let mut pair = Pair::new(number);
        (pair.host.unsent, pair.guest_unsent) = (down.clone().into(), up.clone().into());
        pair.suffer(&faults);
        pair.settle().unwrap();
        prop_assert_eq!((pair.guest_got, pair.host_got), (down, up));
        prop_assert_eq!(pair.host.patience(), None);
    }

    #[test]
    fn a_new_host_takes_over_whatever_the_last_left_on_the_line(
        before in faults(), after in faults(), down in stream(),
    ) {
        let mut pair = Pair::new(0);
        for both in &before {
            // Empty exchanges go on while a guest is being saved.
            pair.guest.call();
            pair.turn(both).unwrap();
        }
        let left_over = std::mem::take(&mut pair.host.outgoing);
        (pair.host, pair.down) = (Host::new(1 << 20), Wire::default());
        (pair.host.outgoing, pair.host.unsent) = (left_over, down.clone().into());
        pair.host.probe();
        pair.suffer(&after);
        pair.settle().unwrap();
        prop_assert_eq!(pair.guest_got, down);
    }
}

#[test]
fn a_request_is_not_repeated_to_a_guest_that_has_started_afresh() {
    let mut pair = Pair::new(0);
    pair.settle().unwrap();
    pair.host.unsent.extend(b"once");
    pair.turn(&(Fault::None, Fault::Stall)).unwrap();
    pair.guest = Guest::new(Dialect::Frames, 1000);
    assert_eq!(pair.settle(), Err(Restarted));
    assert_eq!(pair.guest_got, b"once");
}

#[test]
fn the_host_is_silent_until_an_agent_calls_and_again_when_all_is_said() {
    let mut pair = Pair::new(0);
    pair.host.unsent.extend(b"hello");
    pair.host.receive(b"GNU GRUB ~~ version 2.06\r\n").unwrap();
    pair.host.ask(true);
    assert_eq!((pair.host.outgoing.len(), pair.host.patience()), (0, None));

    pair.settle().unwrap();
    assert_eq!(pair.host.dialect(), Some(Dialect::Frames));
    let carried = (pair.down.0.len(), pair.up.0.len());
    pair.settle().unwrap();
    assert_eq!((pair.down.0.len(), pair.up.0.len()), carried);
}
