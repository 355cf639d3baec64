//! Copies files and folders through an agent, in constant memory.

use std::path::Path;

use rigline_agent::tree::{Sender, TreeReader, TreeWriter};
use rigline_protocol::{Item, LeftOut, ProtocolError, ToAgent, ToHost};
use rigline_wait::Deadline;

use crate::ErrorKind;
use crate::link::{Link, Received};

pub(crate) fn upload(
    link: &Link,
    source: &Path,
    destination: &Path,
    deadline: &Deadline,
) -> Result<LeftOut, ErrorKind> {
    let channel = link.open(&ToAgent::Upload {
        destination: destination.into(),
        name: source.file_name().unwrap_or_default().into(),
    })?;
    let mut reader = TreeReader::new(source);
    while channel.wait_for_room(deadline)? {
        if let Some(item) = reader.step(|file| channel.send_from(file))? {
            let is_last = item == Item::End;
            channel.send(&ToAgent::Item(item))?;
            if is_last {
                break;
            }
        }
    }
    match channel.message(deadline)? {
        ToHost::Copied(left_out) => Ok(left_out),
        _ => Err(ProtocolError::OutOfTurn.into()),
    }
}

pub(crate) fn download(
    link: &Link,
    source: &Path,
    destination: &Path,
    sender: Sender,
    deadline: &Deadline,
) -> Result<LeftOut, ErrorKind> {
    let channel = link.open(&ToAgent::Download(source.into()))?;
    let name = source.file_name().unwrap_or_default();
    let mut writer = TreeWriter::new(destination, name, sender);
    loop {
        deadline.slice()?;
        match channel.receive(deadline)? {
            Received::Data(_, bytes) => writer.data(&bytes)?,
            Received::Message(ToHost::Item(item)) => {
                if let Some(left_out) = writer.item(item)? {
                    return Ok(left_out);
                }
            }
            Received::Message(_) => return Err(ProtocolError::OutOfTurn.into()),
        }
    }
}
