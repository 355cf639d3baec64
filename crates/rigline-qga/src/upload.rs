//! Copies a file or folder into the guest.

use std::ffi::OsStr;
use std::io::Read;
use std::path::Path;

use rigline_agent::tree::TreeReader;
use rigline_protocol::{Item, LeftOut};
use rigline_wait::Deadline;

use crate::file::{CHUNK, below, unicode};
use crate::link::unique_number;
use crate::{Client, Error, Os, grace};

/// Windows takes command lines of 32,767 characters, and encoding nearly triples a script.
const MAX_SCRIPT: usize = 8000;

/// How many of the items that were passed over are named.
const EXAMPLES: usize = 5;

impl Client {
    /// Copies a host file or folder to `destination`, by the rules of
    /// [`rigline_agent::tree::TreeWriter`]. A file takes its name only once it is whole. Windows
    /// gets neither modes nor links.
    pub fn upload(
        &mut self,
        source: &Path,
        destination: &str,
        deadline: &Deadline,
    ) -> Result<LeftOut, Error> {
        let mut reader = TreeReader::new(source);
        let first = reader.step(|_| Ok(0))?.unwrap_or(Item::End);
        let mut upload = Upload {
            os: self.os(deadline)?,
            client: self,
            deadline,
            root: destination.into(),
            script: String::new(),
            drafts: Vec::new(),
            folder_modes: Vec::new(),
            left_out: LeftOut::default(),
        };
        upload.settle_root(
            source.file_name().unwrap_or_default(),
            matches!(first, Item::File { .. }),
        )?;
        let copied = upload.copy(first, &mut reader);
        if copied.is_err() {
            upload.discard_drafts();
        }
        copied.map(|()| upload.left_out)
    }
}

struct Upload<'a> {
    client: &'a mut Client,
    deadline: &'a Deadline,
    os: Os,
    root: String,
    /// Commands that can wait. Starting a program costs far more than writing a small file.
    script: String,
    /// The files that `script` renames, quoted.
    drafts: Vec<String>,
    /// Commands that come last, so that a read-only folder can be filled.
    folder_modes: Vec<String>,
    left_out: LeftOut,
}

impl Upload<'_> {
    fn settle_root(&mut self, name: &OsStr, is_file: bool) -> Result<(), Error> {
        let ends_in_slash =
            self.root.ends_with('/') || self.os == Os::Windows && self.root.ends_with('\\');
        if ends_in_slash {
            self.root += unicode(name)?;
        }
        let (root, inside) = (self.os.quote(&self.root), self.os.quote(&below("", name)?));
        let may_go_inside = u8::from(is_file && !ends_in_slash);
        let script = match self.os {
            Os::Unix => format!(
                r#"r={root}; if [ {may_go_inside} = 1 ] && [ -d "$r" ]; then r=$r{inside}; fi
                mkdir -p -- "$(dirname -- "$r")"; readlink -fn -- "$r""#
            ),
            Os::Windows => format!(
                "$r=[IO.Path]::GetFullPath({root}); if ({may_go_inside} -and [IO.Directory]::Exists($r)) {{ $r+={inside} }}
                $p=[IO.Path]::GetDirectoryName($r); if ($p) {{ $null=[IO.Directory]::CreateDirectory($p) }}
                $b=[Text.Encoding]::UTF8.GetBytes($r); [Console]::OpenStandardOutput().Write($b,0,$b.Length)"
            ),
        };
        let settled =
            self.client
                .run_script(&format!("write {}", self.root), &script, self.deadline)?;
        self.root = String::from_utf8(settled).map_err(Error::malformed)?;
        Ok(())
    }

    fn copy(&mut self, mut item: Item, reader: &mut TreeReader) -> Result<(), Error> {
        loop {
            match item {
                Item::File { path, mode } => {
                    item = self.file(&below(&self.root, &path)?, mode, reader)?;
                    continue;
                }
                Item::Folder { path, mode } => self.folder(&below(&self.root, &path)?, mode)?,
                Item::Link { path, target } if self.os == Os::Unix => {
                    let (target, place) = (
                        self.os.quote(unicode(&target)?),
                        self.os.quote(&below(&self.root, &path)?),
                    );
                    self.later(&format!("rm -f {place}; ln -s -- {target} {place}"))?;
                }
                Item::Link { path, .. } | Item::Special { path } => {
                    self.left_out.count += 1;
                    self.left_out.examples.push(path.display().to_string());
                    self.left_out.examples.truncate(EXAMPLES);
                }
                Item::End => break,
            }
            item = reader.step(|_| Ok(0))?.unwrap_or(Item::End);
        }
        while let Some(command) = self.folder_modes.pop() {
            self.later(&command)?;
        }
        self.flush().map(drop)
    }

    /// Returns the item after the file.
    fn file(&mut self, place: &str, mode: u32, reader: &mut TreeReader) -> Result<Item, Error> {
        let folder = place
            .rfind(|c| c == '/' || c == '\\' && self.os == Os::Windows)
            .map_or("", |at| &place[..=at]);
        let draft = format!("{folder}.rigline-{:x}", unique_number());
        let (from, to, deadline) = (self.os.quote(&draft), self.os.quote(place), self.deadline);
        self.drafts.push(from.clone());
        let next = self
            .client
            .with_file(&draft, "wb", deadline, |client, file| {
                loop {
                    let mut chunk = Vec::new();
                    match reader.step(|source| source.take(CHUNK as u64).read_to_end(&mut chunk))? {
                        Some(next) => return Ok(next),
                        None => client.write(file, &chunk, deadline)?,
                    }
                }
            })?;
        self.later(&match self.os {
            // A device or pipe is written to, not replaced, and a folder in the way is an error.
            Os::Unix => format!(
                "if [ -e {to} ] && [ ! -f {to} ]; then cat {from} >{to}; rm {from}; \
                 else chmod {mode:o} {from}; mv -f {from} {to}; fi"
            ),
            Os::Windows => format!("[IO.File]::Delete({to}); [IO.File]::Move({from},{to})"),
        })?;
        Ok(next)
    }

    fn folder(&mut self, place: &str, mode: u32) -> Result<(), Error> {
        let place = self.os.quote(place);
        self.script += &match self.os {
            Os::Unix => format!("if [ ! -d {place} ]; then mkdir {place}; echo new; fi"),
            Os::Windows => format!("$null=[IO.Directory]::CreateDirectory({place})"),
        };
        if self.flush()? == b"new\n" {
            self.folder_modes.push(format!("chmod {mode:o} {place}"));
        }
        Ok(())
    }

    fn later(&mut self, command: &str) -> Result<(), Error> {
        self.script.extend([command, "\n"]);
        if self.script.len() > MAX_SCRIPT {
            self.flush()?;
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<Vec<u8>, Error> {
        let script = std::mem::take(&mut self.script);
        let printed =
            self.client
                .run_script(&format!("write {}", self.root), &script, self.deadline)?;
        self.drafts.clear();
        Ok(printed)
    }

    /// The failure that led here matters more than one in tidying up.
    fn discard_drafts(&mut self) {
        let remove = |draft| match self.os {
            Os::Unix => format!("rm -f {draft}\n"),
            Os::Windows => format!("[IO.File]::Delete({draft})\n"),
        };
        let script: String = self.drafts.iter().map(remove).collect();
        let _ = self.client.run_script("tidy up", &script, &grace());
    }
}
