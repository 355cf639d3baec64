//! The terminals that are open in a guest, so that they can be saved and rewound with it.

use std::convert::Infallible;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use rigline_protocol::{ChannelId, Program, ToAgent};
use rigline_terminal::{Saved, Size, Terminal};
use rigline_wait::Deadline;

use crate::ErrorKind;
use crate::agent::{AgentPort, started};
use crate::link::{Channel, Link};

#[derive(Default)]
pub(crate) struct Terminals(Mutex<Vec<Open>>);

#[derive(Clone)]
struct Open {
    terminal: Weak<Terminal>,
    channel: Weak<Channel>,
}

pub(super) struct SavedTerminal {
    terminal: Weak<Terminal>,
    views: Saved,
    /// `None` if its program had ended.
    channel: Option<ChannelId>,
}

impl Terminals {
    pub fn spawn(
        &self,
        link: &Link,
        program: &Program,
        size: Size,
        deadline: &Deadline,
    ) -> Result<Arc<Terminal>, ErrorKind> {
        let channel = Arc::new(link.open(&ToAgent::Spawn(program.clone(), size))?);
        started(&channel, deadline)?;
        let port = |inlet| Ok::<_, Infallible>(AgentPort::new(inlet, Arc::clone(&channel)));
        let Ok(terminal) = Terminal::open(size, port).map(Arc::new);
        self.add(&terminal, &channel);
        Ok(terminal)
    }

    pub fn hang_up(&self, terminal: &Arc<Terminal>) {
        let terminal = Arc::downgrade(terminal);
        let mut all = self.0.lock();
        let found = all.extract_if(.., |open| open.terminal.ptr_eq(&terminal));
        found
            .filter_map(|open| open.channel.upgrade())
            .for_each(|channel| channel.close());
    }

    /// The link must be quiet.
    pub(super) fn save(&self, deadline: &Deadline) -> Result<Vec<SavedTerminal>, ErrorKind> {
        let mut saved = Vec::new();
        for open in self.0.lock().clone() {
            let Some(terminal) = open.terminal.upgrade() else {
                continue;
            };
            let channel = match open
                .channel
                .upgrade()
                .filter(|_| terminal.ended().is_none())
            {
                Some(channel) if channel.wait_until_consumed(deadline)? => Some(channel.id()),
                Some(_) => terminal.wait_for_exit(deadline).ok().and(None),
                None => None,
            };
            saved.push(SavedTerminal {
                terminal: open.terminal,
                views: terminal.save(),
                channel,
            });
        }
        Ok(saved)
    }

    /// Rewinds the saved terminals that still exist, and returns the channels that they go on with.
    pub(super) fn restore(
        &self,
        link: &Link,
        saved: &[SavedTerminal],
    ) -> Result<Vec<ChannelId>, ErrorKind> {
        let mut kept = Vec::new();
        self.0.lock().clear();
        for saved in saved {
            let Some(terminal) = saved.terminal.upgrade() else {
                continue;
            };
            terminal.restore(&saved.views);
            if let Some(id) = saved.channel.filter(|_| terminal.ended().is_none()) {
                let channel = Arc::new(link.adopt(id)?);
                self.add(&terminal, &channel);
                terminal.reconnect(|inlet| Ok::<_, ErrorKind>(AgentPort::new(inlet, channel)))?;
                kept.push(id);
            }
        }
        Ok(kept)
    }

    fn add(&self, terminal: &Arc<Terminal>, channel: &Arc<Channel>) {
        let mut all = self.0.lock();
        all.retain(|open| open.terminal.strong_count() > 0);
        all.push(Open {
            terminal: Arc::downgrade(terminal),
            channel: Arc::downgrade(channel),
        });
    }
}
