//! Files and folders, to and from the host.

use std::ffi::OsStr;
use std::time::Duration;

use rigline_protocol::{CHUNK, Failure, Item, Stream, ToAgent, ToHost};

use super::{Flow, Job, Reply, Watch};
use crate::tree::{Sender, TreeReader, TreeWriter};

/// Items or chunks of a download in one turn.
const STEPS_PER_TURN: usize = 2;

pub(super) struct Upload(TreeWriter);

impl Upload {
    pub fn start(destination: &OsStr, name: &OsStr) -> Self {
        Self(TreeWriter::new(destination.as_ref(), name, Sender::Trusted))
    }
}

impl Job for Upload {
    fn advance(&mut self, reply: &mut Reply<'_>) -> Result<Flow, Failure> {
        Ok(Flow::finished_if(reply.is_over()))
    }

    fn message(&mut self, message: ToAgent, reply: &mut Reply<'_>) -> Result<Flow, Failure> {
        if let ToAgent::Item(item) = message
            && let Some(left_out) = self.0.item(item)?
        {
            reply.send(&ToHost::Copied(left_out));
        }
        self.advance(reply)
    }

    fn data(&mut self, bytes: &[u8], reply: &mut Reply<'_>) -> Result<Flow, Failure> {
        self.0.data(bytes)?;
        reply.acknowledge(bytes.len());
        Ok(Flow::Running)
    }
}

pub(super) struct Download(TreeReader);

impl Download {
    pub fn start(source: &OsStr) -> Self {
        Self(TreeReader::new(source.as_ref()))
    }
}

impl Job for Download {
    fn watch<'a>(&'a self, has_room: bool, watch: &mut Watch<'a>) {
        if has_room {
            watch.timer(Duration::ZERO);
        }
    }

    fn advance(&mut self, reply: &mut Reply<'_>) -> Result<Flow, Failure> {
        for _ in 0..STEPS_PER_TURN {
            if reply.is_over() || !reply.has_room() {
                break;
            }
            let item: Option<Item> = self
                .0
                .step(|file| reply.forward(Stream::Main, file, CHUNK))?;
            if let Some(item) = item {
                reply.send(&ToHost::Item(item));
            }
        }
        Ok(Flow::finished_if(reply.is_over()))
    }
}
