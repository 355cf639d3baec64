//! Single files, through the agent's own commands.

use std::ffi::OsStr;

use base64::prelude::{BASE64_STANDARD, Engine};
use rigline_wait::Deadline;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use crate::{Client, Error, grace};

/// The bytes that one request carries.
pub(crate) const CHUNK: usize = 512 << 10;

/// The agent's number for an open file.
#[derive(Clone, Copy, Deserialize)]
pub(crate) struct Handle(i64);

impl Client {
    pub(crate) fn write_file(
        &mut self,
        path: &str,
        bytes: &[u8],
        deadline: &Deadline,
    ) -> Result<(), Error> {
        self.with_file(path, "wb", deadline, |client, file| {
            client.write(file, bytes, deadline)
        })
    }

    /// Opens a file as `fopen` does, and closes it whatever `work` makes of it.
    pub(crate) fn with_file<T>(
        &mut self,
        path: &str,
        mode: &str,
        deadline: &Deadline,
        work: impl FnOnce(&mut Self, Handle) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let file: Handle = self.link.call(
            "guest-file-open",
            json!({ "path": path, "mode": mode }),
            deadline,
        )?;
        let done = work(self, file);
        let deadline = if done.is_ok() { deadline } else { &grace() };
        let closed =
            self.link
                .call::<IgnoredAny>("guest-file-close", json!({ "handle": file.0 }), deadline);
        done.and_then(|value| closed.map(|_| value))
    }

    pub(crate) fn write(
        &mut self,
        file: Handle,
        mut bytes: &[u8],
        deadline: &Deadline,
    ) -> Result<(), Error> {
        #[derive(Deserialize)]
        struct Written {
            count: usize,
        }
        while !bytes.is_empty() {
            let arguments = json!({ "handle": file.0, "buf-b64": BASE64_STANDARD.encode(bytes) });
            let written: Written = self.link.call("guest-file-write", arguments, deadline)?;
            bytes = bytes
                .get(written.count..)
                .ok_or(Error::malformed("it wrote more than it was given"))?;
        }
        Ok(())
    }

    /// Gives the rest of a file to `take`, a chunk at a time.
    pub(crate) fn read(
        &mut self,
        file: Handle,
        deadline: &Deadline,
        mut take: impl FnMut(&[u8]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        #[derive(Deserialize)]
        struct Chunk {
            #[serde(rename = "buf-b64", default)]
            encoded: String,
            eof: bool,
        }
        loop {
            let chunk: Chunk = self.link.call(
                "guest-file-read",
                json!({ "handle": file.0, "count": CHUNK }),
                deadline,
            )?;
            take(
                &BASE64_STANDARD
                    .decode(&chunk.encoded)
                    .map_err(Error::malformed)?,
            )?;
            if chunk.eof || chunk.encoded.is_empty() {
                return Ok(());
            }
        }
    }
}

/// The guest path of an item in a copy whose root is `root`.
pub(crate) fn below(root: &str, path: &OsStr) -> Result<String, Error> {
    Ok(match unicode(path)? {
        "" => root.into(),
        path => format!("{root}/{path}"),
    })
}

pub(crate) fn unicode(name: &OsStr) -> Result<&str, Error> {
    name.to_str().ok_or_else(|| Error::NotUnicode(name.into()))
}
