//! Copies files and folders through an agent, in constant memory.

use rigline_agent::tree::{Sender, TreeReader, TreeWriter};
use rigline_protocol::{Item, LeftOut, ProtocolError, ToAgent, ToHost};
use rigline_wait::Deadline;

use super::Copy;
use crate::ErrorKind;
use crate::link::{Link, Received};

pub(super) fn upload(
    link: &Link,
    copy: &Copy<'_>,
    deadline: &Deadline,
) -> Result<LeftOut, ErrorKind> {
    let channel = link.open(&ToAgent::Upload {
        destination: copy.destination.into(),
        name: copy.source.file_name().unwrap_or_default().into(),
        account: copy.account.cloned(),
    })?;
    let mut reader = TreeReader::new(copy.source);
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

pub(super) fn download(
    link: &Link,
    copy: &Copy<'_>,
    deadline: &Deadline,
) -> Result<LeftOut, ErrorKind> {
    let channel = link.open(&ToAgent::Download(
        copy.source.into(),
        copy.account.cloned(),
    ))?;
    let name = copy.source.file_name().unwrap_or_default();
    let mut writer = TreeWriter::new(copy.destination, name, Sender::Untrusted);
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
