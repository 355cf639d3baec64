//! Requests and replies: a line of JSON each, on a channel that has no notion of a connection.

use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use rigline_wait::{Deadline, Stop};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::error::{Error, excerpt};

/// Fits a command's two outputs of 16 MiB, in base 64.
const MAX_REPLY: usize = 48 << 20;

/// Never valid in JSON. It resets the agent's parser, and precedes its answer to a sync.
const SENTINEL: u8 = 0xff;

/// An agent that is starting may lose a request, so a sync is repeated, ever more patiently.
const FIRST_PATIENCE: Duration = Duration::from_millis(500);
const MOST_PATIENCE: Duration = Duration::from_secs(4);

pub(crate) struct Link {
    stream: BufReader<UnixStream>,
    /// Whether every request so far has had its reply read.
    is_in_step: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Reply<T> {
    Return(T),
    Error { class: String, desc: String },
}

impl Link {
    pub fn new(stream: UnixStream) -> Self {
        Self {
            stream: BufReader::with_capacity(64 << 10, stream),
            is_in_step: false,
        }
    }

    pub fn call<T: DeserializeOwned>(
        &mut self,
        command: &'static str,
        arguments: Value,
        deadline: &Deadline,
    ) -> Result<T, Error> {
        self.request(command, arguments, deadline)?;
        self.reply(command, deadline)
    }

    pub fn request(
        &mut self,
        command: &str,
        arguments: Value,
        deadline: &Deadline,
    ) -> Result<(), Error> {
        if !self.is_in_step {
            self.sync(deadline)?;
        }
        self.is_in_step = false;
        self.send(&encode(command, arguments), deadline)
    }

    pub fn reply<T: DeserializeOwned>(
        &mut self,
        command: &'static str,
        deadline: &Deadline,
    ) -> Result<T, Error> {
        let reply = serde_json::from_slice(&self.line(deadline)?).map_err(Error::malformed)?;
        self.is_in_step = true;
        match reply {
            Reply::Return(value) => Ok(value),
            Reply::Error { class, desc } if class == "CommandNotFound" => Err(Error::Disabled {
                command,
                reason: excerpt(&desc),
            }),
            Reply::Error { desc, .. } => Err(Error::Refused {
                command,
                reason: excerpt(&desc),
            }),
        }
    }

    pub fn sync(&mut self, deadline: &Deadline) -> Result<(), Error> {
        self.is_in_step = false;
        let mut patience = FIRST_PATIENCE;
        loop {
            deadline.slice()?;
            match self.sync_once(
                &deadline
                    .cancel()
                    .deadline(patience.min(deadline.remaining())),
            ) {
                Err(Error::Stopped(Stop::TimedOut(_))) => {
                    patience = MOST_PATIENCE.min(patience * 2)
                }
                done => return done,
            }
        }
    }

    fn sync_once(&mut self, deadline: &Deadline) -> Result<(), Error> {
        let id = unique_number();
        self.send(&[SENTINEL], deadline)?;
        self.send(
            &encode("guest-sync-delimited", json!({ "id": id })),
            deadline,
        )?;
        while !self.is_in_step {
            let line = self.line(deadline)?;
            let last = line
                .rsplit(|&byte| byte == SENTINEL)
                .next()
                .unwrap_or_default();
            self.is_in_step = matches!(serde_json::from_slice::<Reply<u64>>(last), Ok(Reply::Return(echo)) if echo == id);
        }
        Ok(())
    }

    fn send(&mut self, mut bytes: &[u8], deadline: &Deadline) -> Result<(), Error> {
        let stream = self.stream.get_mut();
        while !bytes.is_empty() {
            stream
                .set_write_timeout(Some(deadline.slice()?))
                .map_err(Error::Disconnected)?;
            bytes = &bytes[unless_idle(stream.write(bytes))?.unwrap_or(0)..];
        }
        Ok(())
    }

    fn line(&mut self, deadline: &Deadline) -> Result<Vec<u8>, Error> {
        let mut line = Vec::new();
        while line.last() != Some(&b'\n') {
            if line.len() > MAX_REPLY {
                return Err(Error::malformed("it has no end"));
            }
            self.stream
                .get_ref()
                .set_read_timeout(Some(deadline.slice()?))
                .map_err(Error::Disconnected)?;
            let Some(mut arrived) = unless_idle(self.stream.fill_buf())? else {
                continue;
            };
            match arrived
                .read_until(b'\n', &mut line)
                .map_err(Error::Disconnected)?
            {
                0 => return Err(Error::Disconnected(io::ErrorKind::UnexpectedEof.into())),
                count => self.stream.consume(count),
            }
        }
        Ok(line)
    }
}

/// A random number that any JSON parser keeps exactly.
pub(crate) fn unique_number() -> u64 {
    RandomState::new().hash_one(()) >> 12
}

fn encode(command: &str, arguments: Value) -> Vec<u8> {
    format!("{{\"execute\":\"{command}\",\"arguments\":{arguments}}}\n").into()
}

fn unless_idle<T>(result: io::Result<T>) -> Result<Option<T>, Error> {
    use io::ErrorKind::{Interrupted, WouldBlock};
    match result {
        Err(error) if matches!(error.kind(), WouldBlock | Interrupted) => Ok(None),
        result => result.map(Some).map_err(Error::Disconnected),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(32))]
        #[test]
        fn a_sync_skips_whatever_came_before(stale: Vec<u8>) {
            let (ours, mut agent) = UnixStream::pair()?;
            agent.write_all(&[b"\xff{\"return\": 1}\n", &stale[..]].concat())?;
            let answering = std::thread::spawn(move || {
                let request = BufReader::new(&agent).split(b'\n').next().unwrap().unwrap();
                let request: Value = serde_json::from_slice(&request[1..]).unwrap();
                agent.write_all(&[SENTINEL]).unwrap();
                write!(agent, "{{\"return\": {}}}\n{{\"return\": 7}}\n", request["arguments"]["id"]).unwrap();
                agent
            });
            let reply = Link::new(ours).call::<u8>("any", json!({}), &Deadline::after(Duration::from_secs(60)));
            drop(answering.join());
            prop_assert_eq!(reply.unwrap(), 7);
        }
    }
}
