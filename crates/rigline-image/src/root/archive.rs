//! Walks the entries of a tar stream.
//!
//! The `tar` crate decodes the headers. Its own walk is not used, because it splits PAX records at
//! line feeds, which file capabilities and file names can hold.

use std::collections::{BTreeMap, VecDeque};
use std::ffi::OsStr;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::str::FromStr;

use tar::{EntryType, GnuExtSparseHeader, GnuSparseHeader, Header};

use super::tree::Facts;
use crate::stream::read_up_to;

pub(crate) const BLOCK: u64 = 512;

/// Bounds the names, attributes and hole map of one entry.
const MAX_EXTENSION: u64 = 1 << 20;

type Records = BTreeMap<Vec<u8>, Vec<u8>>;

pub(crate) struct Entry {
    pub header: Header,
    pub path: PathBuf,
    pub target: PathBuf,
    /// How many bytes follow in the stream, before padding.
    pub stored: u64,
    records: Records,
    /// Where the stored bytes of an old-style sparse file go, as offsets and lengths.
    runs: Vec<(u64, u64)>,
}

impl Entry {
    /// Reads up to the next entry's bytes.
    pub fn next(stream: &mut dyn Read) -> io::Result<Option<Self>> {
        let mut records = Records::new();
        loop {
            let Some(header) = read_header(stream)? else {
                return Ok(None);
            };
            let key = match header.entry_type() {
                EntryType::GNULongName => "path",
                EntryType::GNULongLink => "linkpath",
                EntryType::XHeader | EntryType::XGlobalHeader => "",
                _ => return Self::new(header, records, stream).map(Some),
            };
            let size = header.entry_size()?;
            let held: usize = records
                .iter()
                .map(|(key, value)| key.len() + value.len())
                .sum();
            if size.saturating_add(held as u64) > MAX_EXTENSION {
                return Err(damaged("an extended header is too large"));
            }
            let mut bytes = vec![0; size.next_multiple_of(BLOCK) as usize];
            stream.read_exact(&mut bytes)?;
            bytes.truncate(size as usize);
            if !key.is_empty() {
                bytes.pop_if(|last| *last == 0);
                records.insert(key.into(), bytes);
            } else if header.entry_type() == EntryType::XHeader {
                records.extend(parse_records(&bytes).ok_or(damaged("a PAX header is damaged"))?);
            }
        }
    }

    fn new(header: Header, records: Records, stream: &mut dyn Read) -> io::Result<Self> {
        let path = |bytes: &[u8]| PathBuf::from(OsStr::from_bytes(bytes));
        let record = |key: &str| records.get(key.as_bytes()).map(|value| path(value));
        let mut entry = Self {
            path: (record("GNU.sparse.name").or(record("path")))
                .unwrap_or(path(&header.path_bytes())),
            target: record("linkpath")
                .unwrap_or(path(&header.link_name_bytes().unwrap_or_default())),
            stored: 0,
            runs: read_old_runs(&header, stream)?,
            header,
            records,
        };
        if !matches!(entry.header.entry_type().as_byte(), b'1'..=b'6') {
            entry.stored = entry
                .number("size")
                .map_or_else(|| entry.header.entry_size(), Ok)?;
        }
        Ok(entry)
    }

    pub fn padding(&self) -> u64 {
        self.stored.wrapping_neg() % BLOCK
    }

    pub fn facts(&self) -> io::Result<Facts> {
        // Some writers leave the fields that they have no value for blank.
        let id = |key, field: io::Result<u64>| {
            u32::try_from(self.number(key).or(field.ok()).unwrap_or(0))
                .map_err(|_| damaged("an owner's number is too large"))
        };
        let precise = self.number::<String>("mtime").and_then(|text| {
            let (seconds, fraction) = text.split_once('.').unwrap_or((&text, ""));
            Some((
                seconds.parse().ok()?,
                format!("{fraction:0<9.9}").parse().ok()?,
            ))
        });
        let attributes = self.records.iter().filter_map(|(key, value)| {
            Some((
                OsStr::from_bytes(key.strip_prefix(b"SCHILY.xattr.")?).into(),
                value.clone(),
            ))
        });
        Ok(Facts {
            mode: self.header.mode()?,
            uid: id("uid", self.header.uid())?,
            gid: id("gid", self.header.gid())?,
            modified: precise.unwrap_or((self.header.mtime().unwrap_or(0).cast_signed(), 0)),
            attributes: attributes.collect(),
        })
    }

    /// The file's bytes, with any holes filled in. It fails if `stored` ends early.
    pub fn bytes<R: Read>(&self, mut stored: R) -> io::Result<impl Read + use<R>> {
        let (runs, size) = if let Some(size) = self.number("GNU.sparse.realsize") {
            (read_runs(&mut stored)?, size)
        } else if self.records.contains_key(&b"GNU.sparse.size"[..]) {
            return Err(damaged(
                "it has sparse files in a format from before GNU tar 1.16",
            ));
        } else if let Some(gnu) = self
            .header
            .as_gnu()
            .filter(|_| self.header.entry_type().is_gnu_sparse())
        {
            (self.runs.clone(), gnu.real_size()?)
        } else {
            (vec![(0, self.stored)], self.stored)
        };
        Ok(Expanded {
            stored,
            runs: runs.into(),
            position: 0,
            size,
        })
    }

    fn number<T: FromStr>(&self, key: &str) -> Option<T> {
        parse(self.records.get(key.as_bytes())?)
    }
}

struct Expanded<R> {
    stored: R,
    runs: VecDeque<(u64, u64)>,
    position: u64,
    size: u64,
}

impl<R: Read> Read for Expanded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let end_of = |run: &(u64, u64)| run.0.saturating_add(run.1);
        while self
            .runs
            .pop_front_if(|run| end_of(run) <= self.position)
            .is_some()
        {}
        let run = self.runs.front().copied().unwrap_or((self.size, 0));
        let is_hole = self.position < run.0;
        let end = if is_hole { run.0 } else { end_of(&run) }.min(self.size);
        let count = (end - self.position).min(buffer.len() as u64) as usize;
        if is_hole {
            buffer[..count].fill(0);
        } else {
            self.stored
                .read_exact(&mut buffer[..count])
                .map_err(name_early_end)?;
        }
        self.position += count as u64;
        Ok(count)
    }
}

fn read_header(stream: &mut dyn Read) -> io::Result<Option<Header>> {
    let mut header = Header::new_old();
    stream
        .read_exact(header.as_mut_bytes())
        .map_err(name_early_end)?;
    if header.as_bytes() == &[0; BLOCK as usize] {
        return Ok(None);
    }
    let mut summed = header.clone();
    summed.set_cksum();
    if header.cksum().ok() != summed.cksum().ok() {
        return Err(damaged("it has something other than a tar header"));
    }
    Ok(Some(header))
}

/// Each record is `LENGTH KEY=VALUE\n`, where the length counts all of it.
fn parse_records(mut bytes: &[u8]) -> Option<Records> {
    let mut records = Records::new();
    while bytes.first().is_some_and(|&first| first != 0) {
        let space = bytes.iter().position(|&byte| byte == b' ')?;
        let (record, rest) = bytes.split_at_checked(parse(&bytes[..space])?)?;
        let mut pair = record
            .get(space + 1..)?
            .strip_suffix(b"\n")?
            .splitn(2, |&byte| byte == b'=');
        records.insert(pair.next()?.into(), pair.next()?.into());
        bytes = rest;
    }
    Some(records)
}

fn read_old_runs(header: &Header, stream: &mut dyn Read) -> io::Result<Vec<(u64, u64)>> {
    let Some(gnu) = header
        .as_gnu()
        .filter(|_| header.entry_type().is_gnu_sparse())
    else {
        return Ok(Vec::new());
    };
    let decode = |runs: &[GnuSparseHeader]| -> io::Result<Vec<_>> {
        let used = runs.iter().filter(|run| !run.is_empty());
        used.map(|run| Ok((run.offset()?, run.length()?))).collect()
    };
    let (mut runs, mut goes_on) = (decode(&gnu.sparse)?, gnu.is_extended());
    let mut stream = stream.take(MAX_EXTENSION);
    while goes_on {
        let mut more = GnuExtSparseHeader::new();
        stream.read_exact(more.as_mut_bytes())?;
        runs.extend(decode(more.sparse())?);
        goes_on = more.is_extended();
    }
    Ok(runs)
}

/// A PAX sparse file starts with a count, then offsets and lengths, a line each, in whole blocks.
fn read_runs(stored: impl Read) -> io::Result<Vec<(u64, u64)>> {
    let bad_map = || damaged("a sparse file's map is damaged");
    let mut stored = stored.take(MAX_EXTENSION);
    let (mut numbers, mut digits) = (Vec::<u64>::new(), Vec::new());
    loop {
        let block = read_up_to(&mut stored, BLOCK)?;
        if block.is_empty() {
            return Err(bad_map());
        }
        for byte in block {
            if byte != b'\n' {
                digits.push(byte);
                continue;
            }
            numbers.push(parse(&std::mem::take(&mut digits)).ok_or_else(bad_map)?);
            if (numbers.len() as u64 - 1) / 2 == numbers[0] {
                return Ok(numbers[1..].chunks(2).map(|run| (run[0], run[1])).collect());
            }
        }
    }
}

fn parse<T: FromStr>(bytes: &[u8]) -> Option<T> {
    str::from_utf8(bytes).ok()?.parse().ok()
}

fn name_early_end(error: io::Error) -> io::Error {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => damaged("it is truncated"),
        _ => error,
    }
}

fn damaged(how: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, how)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn an_attribute_holds_any_bytes(value: Vec<u8>, name in "[a-z\n é]{1,200}") {
            let mut builder = tar::Builder::new(Vec::new());
            builder.append_pax_extensions([("SCHILY.xattr.user.a", &value[..])])?;
            let mut header = Header::new_gnu();
            header.set_mode(0o644);
            header.set_size(0);
            builder.append_data(&mut header, &name, io::empty())?;
            let entry = Entry::next(&mut &builder.into_inner()?[..])?.unwrap();
            prop_assert_eq!(entry.facts()?.attributes, [("user.a".into(), value)]);
            prop_assert_eq!(entry.path, PathBuf::from(name));
        }

        #[test]
        fn what_is_parsed_was_in_the_text(text in "([0-9]{0,2}[ \n][a=]{0,6}\n?){0,8}") {
            prop_assert!(parse_records(text.as_bytes()).is_none_or(|all| all.len() <= text.len() / 4));
            prop_assert!(read_runs(text.as_bytes()).map_or(true, |runs| runs.len() <= text.len() / 4));
        }
    }
}
