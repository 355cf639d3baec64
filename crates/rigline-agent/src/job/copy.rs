//! Files and folders, to and from the host.

use std::ffi::OsStr;
use std::time::Duration;

use rigline_protocol::{Account, CHUNK, Failure, Stream, ToAgent, ToHost};

use super::{Flow, Job, Reply, Watch};
use crate::account::with_file_rights;
use crate::tree::{Sender, TreeReader, TreeWriter};

/// Items or chunks of a download in one turn.
const STEPS_PER_TURN: usize = 2;

pub(super) struct Upload(TreeWriter, Option<Account>);

impl Upload {
    pub fn start(destination: &OsStr, name: &OsStr, account: Option<Account>) -> Self {
        Self(
            TreeWriter::new(destination.as_ref(), name, Sender::Trusted),
            account,
        )
    }
}

impl Job for Upload {
    fn advance(&mut self, reply: &mut Reply<'_>) -> Result<Flow, Failure> {
        Ok(Flow::finished_if(reply.is_over()))
    }

    fn message(&mut self, message: ToAgent, reply: &mut Reply<'_>) -> Result<Flow, Failure> {
        if let ToAgent::Item(item) = message
            && let Some(left_out) = with_file_rights(self.1.as_ref(), || self.0.item(item))?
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

pub(super) struct Download(TreeReader, Option<Account>);

impl Download {
    pub fn start(source: &OsStr, account: Option<Account>) -> Self {
        Self(TreeReader::new(source.as_ref()), account)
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
            let send = |file: &mut _| reply.forward(Stream::Main, file, CHUNK);
            let item = with_file_rights(self.1.as_ref(), || self.0.step(send))?;
            if let Some(item) = item {
                reply.send(&ToHost::Item(item));
            }
        }
        Ok(Flow::finished_if(reply.is_over()))
    }
}
