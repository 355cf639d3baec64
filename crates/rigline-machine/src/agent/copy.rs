//! Copies files and folders through an agent, in constant memory.

use std::ffi::OsStr;

use rigline_agent::tree::{Sender, TreeReader, TreeWriter};
use rigline_protocol::{Item, LeftOut, ProtocolError, ToAgent, ToHost};
use rigline_wait::Deadline;

use super::Copy;
use crate::link::{Link, Received};
use crate::{ErrorKind, Failure};

pub(super) fn upload(
    link: &Link,
    copy: &Copy<'_>,
    name: &OsStr,
    deadline: &Deadline,
) -> Result<LeftOut, ErrorKind> {
    let channel = link.open(&ToAgent::Upload {
        destination: copy.destination.into(),
        name: name.into(),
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
    file_limit: Option<u64>,
    deadline: &Deadline,
) -> Result<LeftOut, ErrorKind> {
    let channel = link.open(&ToAgent::Download(
        copy.source.into(),
        copy.account.cloned(),
    ))?;
    let name = copy.source.file_name().unwrap_or_default();
    let mut writer = TreeWriter::new(copy.destination, name, Sender::Untrusted);
    let refuse = |reason| {
        let path = copy.source.display().to_string();
        Err(Failure::Read { path, reason }.into())
    };
    let mut size = 0;
    loop {
        deadline.slice()?;
        match channel.receive(deadline)? {
            Received::Data(_, bytes) => {
                size += bytes.len() as u64;
                if let Some(limit) = file_limit.filter(|limit| size > *limit) {
                    return refuse(format!("it exceeds the limit of {limit} bytes"));
                }
                writer.data(&bytes)?;
            }
            Received::Message(ToHost::Item(Item::Folder { .. } | Item::Special { .. }))
                if file_limit.is_some() =>
            {
                return refuse("it is not a regular file".to_owned());
            }
            Received::Message(ToHost::Item(item)) => {
                if let Some(left_out) = writer.item(item)? {
                    return Ok(left_out);
                }
            }
            Received::Message(_) => return Err(ProtocolError::OutOfTurn.into()),
        }
    }
}
