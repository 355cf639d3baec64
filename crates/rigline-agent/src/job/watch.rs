//! One call of `poll`, and whose descriptors and timers are in it.

use std::io;
use std::os::fd::AsFd;
use std::time::Duration;

use rigline_protocol::ChannelId;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;

#[derive(Default)]
pub(crate) struct Watch<'a> {
    descriptors: Vec<PollFd<'a>>,
    owners: Vec<Option<ChannelId>>,
    owner: Option<ChannelId>,
    timers: Vec<(ChannelId, Duration)>,
}

pub(crate) struct Woken {
    /// What happened to each descriptor, in the order in which they were added.
    pub flags: Vec<PollFlags>,
    /// The channels whose descriptor fired, or that have a timer, due or not.
    pub channels: Vec<ChannelId>,
}

impl<'a> Watch<'a> {
    /// What is added from now on belongs to this channel.
    pub fn begin(&mut self, owner: ChannelId) {
        self.owner = Some(owner);
    }

    pub fn descriptor(&mut self, descriptor: &'a impl AsFd, flags: PollFlags) {
        self.descriptors.push(PollFd::new(descriptor, flags));
        self.owners.push(self.owner);
    }

    pub fn timer(&mut self, after: Duration) {
        self.timers.extend(self.owner.map(|owner| (owner, after)));
    }

    pub fn poll(mut self) -> io::Result<Woken> {
        let soonest = self.timers.iter().map(|(_, after)| *after).min();
        let timeout = soonest.and_then(|after| after.try_into().ok());
        while let Err(error) = poll(&mut self.descriptors, timeout.as_ref()) {
            if error != Errno::INTR {
                return Err(error.into());
            }
        }
        let flags: Vec<_> = self.descriptors.iter().map(PollFd::revents).collect();
        let fired = (flags.iter().zip(self.owners))
            .filter_map(|(flags, owner)| owner.filter(|_| !flags.is_empty()));
        let timed = self.timers.into_iter().map(|(owner, _)| owner);
        let channels = fired.chain(timed).collect();
        Ok(Woken { flags, channels })
    }
}
