//! The network's thread. It never blocks on a socket, and gives each one a bounded turn.

use std::io;
use std::os::fd::OwnedFd;
use std::time::Instant;

use mio::event::Event;
use mio::{Events, Interest, Poll, Registry, Token};
use parking_lot::Mutex;

use crate::pace::Pace;
use crate::relay::Relays;
use crate::router::Router;
use crate::switch::Switch;
use crate::wire::{Frames, Wire};
use crate::{Config, NetworkError, Rule, RuleId};

pub(crate) struct Engine {
    pub switch: Switch,
    pub relays: Relays,
    pub stopping: bool,
    router: Router,
    pace: Pace,
}

/// Who an event of the poller is for.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Waiter {
    Owner,
    Port(usize),
    Relay(usize),
}

pub(crate) fn run(mut poll: Poll, engine: &Mutex<Engine>) {
    let mut events = Events::with_capacity(256);
    let mut frames = Frames::default();
    let mut due: Option<Instant> = None;
    loop {
        let timeout = due.map(|due| due.saturating_duration_since(Instant::now()));
        if let Err(error) = poll.poll(&mut events, timeout) {
            assert_eq!(error.kind(), io::ErrorKind::Interrupted, "{error}");
        }
        let mut engine = engine.lock();
        if engine.stopping {
            return;
        }
        events.iter().for_each(|event| engine.note(event));
        due = engine.turn(&mut frames);
        let pause = engine
            .pace
            .pause()
            .filter(|_| due.is_none_or(|due| due > Instant::now()));
        drop(engine);
        if let Some(pause) = pause {
            std::thread::sleep(pause);
        }
    }
}

impl Engine {
    pub fn new(config: Config, registry: Registry) -> Result<Self, NetworkError> {
        let mut relays = Relays::new(registry);
        for placed in &config.rules {
            relays.listen(&config, placed)?;
        }
        Ok(Self {
            switch: Switch::new(config),
            relays,
            stopping: false,
            router: Router::default(),
            pace: Pace::new(),
        })
    }

    pub fn plug(&mut self, port: usize) -> io::Result<OwnedFd> {
        let (mut wire, far_end) = Wire::pair()?;
        let (token, both) = (
            Waiter::Port(port).token(),
            Interest::READABLE | Interest::WRITABLE,
        );
        (self.relays.registry).register(&mut wire.socket, token, both)?;
        self.unplug(port);
        self.switch.wires[port] = Some(wire);
        Ok(far_end)
    }

    pub fn add_rule(&mut self, segment: &str, rule: Rule) -> Result<RuleId, NetworkError> {
        let config = &mut self.switch.config;
        let position = config.segment_named(segment)?;
        if matches!(&rule, Rule::Forward(forward) if forward.host.port() != 0)
            && let Some(same) = (config.rules.iter())
                .find(|placed| placed.segment == position && placed.rule == rule)
        {
            return Ok(same.id);
        }
        let id = config.add_rule(segment, rule)?;
        let placed = config.rules.last().expect("the rule was just added");
        let listening = self.relays.listen(config, placed);
        listening.inspect_err(|_| self.remove_rule(id))?;
        Ok(id)
    }

    pub fn remove_rule(&mut self, id: RuleId) {
        self.switch.config.rules.retain(|placed| placed.id != id);
        self.relays.stop_listening(id);
        self.router.forget_stale_redirections(&self.switch.config);
    }

    fn unplug(&mut self, port: usize) {
        self.switch.unplug(port);
        self.relays.close_port(port);
    }

    fn note(&mut self, event: &Event) {
        match Waiter::of(event.token()) {
            Waiter::Owner => {}
            Waiter::Port(port) => {
                if let Some(wire) = &mut self.switch.wires[port] {
                    wire.note(event);
                }
            }
            Waiter::Relay(id) => self.relays.note(id),
        }
    }

    /// Does a round of work, and says when there will be more without a new event.
    fn turn(&mut self, frames: &mut Frames) -> Option<Instant> {
        let now = Instant::now();
        for port in 0..self.switch.wires.len() {
            let Some(wire) = &mut self.switch.wires[port] else {
                continue;
            };
            let result = wire.receive(frames);
            for frame in frames.iter() {
                self.pace.count(frame);
                (self.router).take(&mut self.switch, &mut self.relays, port, frame);
            }
            if result.is_err() {
                self.unplug(port);
            }
        }
        self.relays.work(&mut self.switch);
        self.switch.release_delayed(now);
        let wires = || self.switch.wires.iter().flatten();
        let unread = wires().any(Wire::may_have_more).then_some(now);
        self.switch.wires.iter_mut().flatten().for_each(Wire::flush);
        let due = [
            unread,
            self.switch.lanes.due(),
            self.relays.due(&self.switch),
        ];
        due.into_iter().flatten().min()
    }
}

impl Waiter {
    pub fn token(self) -> Token {
        Token(match self {
            Self::Owner => usize::MAX,
            Self::Port(port) => port * 2,
            Self::Relay(id) => id * 2 + 1,
        })
    }

    fn of(Token(token): Token) -> Self {
        match token {
            usize::MAX => Self::Owner,
            _ if token.is_multiple_of(2) => Self::Port(token / 2),
            _ => Self::Relay(token / 2),
        }
    }
}
