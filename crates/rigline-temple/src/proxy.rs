//! Answers the host's frames on the agent's behalf, so that the host has one way to run a command.

#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::io::Read;

use rigline_protocol::{
    ChannelId, Failure, Frame, Inbox, Outbox, Payload, Power, ProtocolError, Stream, ToAgent,
    ToHost, Window,
};
use rigline_pty::Exit;

use crate::markup::Markup;
use crate::{order, report, statement};

const KILLED: Exit = Exit::Signal(9);

/// The host's side of the agent. Commands run one at a time, and wait their turn here.
pub struct Proxy {
    /// Frames for the host.
    pub replies: Outbox,
    /// Bytes for the agent.
    pub orders: Vec<u8>,
    requests: Inbox,
    /// Who waits for each pong to come. The first has nobody: it ends what an earlier host left.
    pings: VecDeque<Option<ChannelId>>,
    waiting: VecDeque<(ChannelId, Vec<u8>)>,
    running: Option<Running>,
}

struct Running {
    channel: ChannelId,
    window: Window,
    markup: Markup,
    is_killed: bool,
    is_abandoned: bool,
}

impl Default for Proxy {
    /// A guest that was saved in the middle of a command has nobody left who waits for it.
    fn default() -> Self {
        Self {
            replies: Outbox::default(),
            orders: vec![order::KILL, order::PING],
            requests: Inbox::default(),
            pings: [None].into(),
            waiting: VecDeque::new(),
            running: None,
        }
    }
}

impl Proxy {
    /// Whether the host is ready for more output.
    pub fn has_room(&self) -> bool {
        (self.running.as_ref()).is_none_or(|it| it.is_killed || it.window.is_open())
    }

    /// Takes bytes of the host's frames.
    pub fn hear_host(&mut self, mut bytes: &[u8]) -> Result<(), ProtocolError> {
        let mut requests = std::mem::take(&mut self.requests);
        while let Ok(1..) = requests.fill(|room| bytes.read(room)) {
            while let Some(frame) = requests.take()? {
                self.serve(frame);
            }
        }
        self.requests = requests;
        self.start_next();
        Ok(())
    }

    /// Takes bytes of the agent's stream.
    pub fn hear_agent(&mut self, bytes: &[u8]) {
        let mut text = Vec::new();
        for byte in bytes {
            match (*byte, &mut self.running) {
                (report::PONG, _) => {
                    if let Some(Some(channel)) = self.pings.pop_front() {
                        self.reply(channel, &ToHost::Done);
                    }
                }
                (_, None) => {}
                (report::PASSED | report::FAILED, Some(running)) => {
                    running.markup.finish(&mut text);
                    let exit = match *byte {
                        report::PASSED => Exit::Code(0),
                        _ if running.is_killed => KILLED,
                        _ => Exit::Code(1),
                    };
                    let channel = running.channel;
                    self.pass_on(&std::mem::take(&mut text));
                    self.running = None;
                    self.exited(channel, exit);
                }
                (_, Some(running)) => running.markup.push(*byte, &mut text),
            }
        }
        self.pass_on(&text);
        self.start_next();
    }

    fn serve(&mut self, frame: Frame<'_, ToAgent>) {
        let channel = frame.channel;
        let request = match frame.payload {
            Payload::Message(request) => request,
            Payload::Credit(credit) => {
                let running = self.running.as_mut().filter(|it| it.channel == channel);
                return running.into_iter().for_each(|it| it.window.refill(credit));
            }
            Payload::Data(..) => {
                let reason = "TempleOS is sent only the command's text";
                self.refuse(channel, "give a command input", reason);
                ToAgent::Close
            }
        };
        match request {
            // There is no identity to take on, and the guest's clock is its own affair.
            ToAgent::Ping | ToAgent::Pause | ToAgent::Resume { .. } | ToAgent::SetClock(_) => {
                self.pings.push_back(Some(channel));
                self.orders.push(order::PING);
            }
            ToAgent::Power(Power::Reboot) => self.orders.push(order::REBOOT),
            ToAgent::Power(Power::Off) => self.orders.push(order::POWER_OFF),
            ToAgent::Exec(program) => match statement(&program.argv) {
                Ok(text) => self.waiting.push_back((channel, text)),
                Err(unfit) => self.refuse(channel, "run the command as HolyC", unfit),
            },
            ToAgent::Kill | ToAgent::Close => {
                if let Some(running) = self.running.as_mut().filter(|it| it.channel == channel) {
                    running.is_abandoned |= request == ToAgent::Close;
                    if !std::mem::replace(&mut running.is_killed, true) {
                        self.orders.push(order::KILL);
                    }
                } else if let Some(place) = self.waiting.iter().position(|it| it.0 == channel) {
                    self.waiting.remove(place);
                    self.exited(channel, KILLED);
                }
            }
            ToAgent::Continue | ToAgent::EndInput => {}
            _ => self.refuse(
                channel,
                "do that",
                "the agent for TempleOS only runs commands",
            ),
        }
    }

    fn start_next(&mut self) {
        if self.running.is_none()
            && self.pings.front() != Some(&None)
            && let Some((channel, text)) = self.waiting.pop_front()
        {
            self.orders.extend(text.into_iter().chain([order::RUN]));
            self.running = Some(Running {
                channel,
                window: Window::default(),
                markup: Markup::default(),
                is_killed: false,
                is_abandoned: false,
            });
        }
    }

    fn pass_on(&mut self, mut text: &[u8]) {
        let Some(running) = self.running.as_mut().filter(|it| !it.is_abandoned) else {
            return;
        };
        while let Ok(length @ 1..) =
            (self.replies).data(running.channel, Stream::Main, text.len(), |to| {
                text.read(to)
            })
        {
            running.window.spend(length);
        }
    }

    fn exited(&mut self, channel: ChannelId, exit: Exit) {
        let pipe_held = false;
        self.reply(channel, &ToHost::Exited { exit, pipe_held });
    }

    fn refuse(&mut self, channel: ChannelId, action: &str, reason: impl ToString) {
        self.reply(channel, &ToHost::Failed(Failure::system(action, reason)));
    }

    fn reply(&mut self, channel: ChannelId, message: &ToHost) {
        let encoded = self.replies.message(channel, message);
        encoded.expect("these messages are short");
    }
}
