//! Reading and copying streams of bytes.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;

use rigline_wait::Deadline;

use crate::Error;

const CHUNK: usize = 64 << 10;

/// The plain bytes of a stream that may be compressed with gzip, xz or zstd. The content decides.
pub fn decompress<'a>(mut stream: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
    let head = read_up_to(&mut stream, 6)?;
    let compression = Compression::of(&head);
    let whole = BufReader::with_capacity(CHUNK, Cursor::new(head).chain(stream));
    Ok(match compression {
        None => Box::new(whole),
        Some(Compression::Gzip) => Box::new(flate2::bufread::MultiGzDecoder::new(whole)),
        Some(Compression::Xz) => Box::new(liblzma::bufread::XzDecoder::new_multi_decoder(whole)),
        Some(Compression::Zstd) => Box::new(zstd::Decoder::with_buffer(whole)?),
    })
}

#[derive(Clone, Copy)]
pub(crate) enum Compression {
    Gzip,
    Xz,
    Zstd,
}

impl Compression {
    pub fn of(head: &[u8]) -> Option<Self> {
        match head {
            [0x1f, 0x8b, 8, ..] => Some(Self::Gzip),
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Self::Xz),
            // The second form is a frame to skip, with which pzstd begins.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            _ => None,
        }
    }

    pub fn program(self) -> &'static str {
        match self {
            Self::Gzip => "gzip",
            Self::Xz => "xz",
            Self::Zstd => "zstd",
        }
    }
}

/// Opens a file that the user named. A pipe in its place would block an ordinary open for ever.
pub(crate) fn open(path: &Path) -> Result<File, Error> {
    let flags = rustix::fs::OFlags::NONBLOCK.bits().cast_signed();
    File::options()
        .read(true)
        .custom_flags(flags)
        .open(path)
        .map_err(Error::reading(path))
}

pub(crate) fn read_up_to(stream: impl Read, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    stream.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Reads to the end, which is where checksums are compared.
pub(crate) fn drain(mut stream: impl Read, deadline: &Deadline) -> io::Result<()> {
    while io::copy(&mut stream.by_ref().take(CHUNK as u64), &mut io::sink())? > 0 {
        deadline.slice().map_err(io::Error::other)?;
    }
    Ok(())
}

/// Copies a stream to a new file, leaving holes for runs of zeros.
pub(crate) fn copy_sparse(
    mut stream: impl Read,
    path: &Path,
    unreadable: impl Fn(io::Error) -> Error,
    deadline: &Deadline,
) -> Result<(), Error> {
    static ZEROS: [u8; CHUNK] = [0; CHUNK];
    let file = File::create_new(path).map_err(Error::writing(path))?;
    let (mut chunk, mut length) = (Vec::with_capacity(CHUNK), 0);
    loop {
        deadline.slice()?;
        chunk.clear();
        stream
            .by_ref()
            .take(CHUNK as u64)
            .read_to_end(&mut chunk)
            .map_err(&unreadable)?;
        let end = length + chunk.len() as u64;
        if chunk == ZEROS {
            file.set_len(end)
        } else {
            file.write_all_at(&chunk, length)
        }
        .map_err(Error::writing(path))?;
        if chunk.len() < CHUNK {
            return Ok(());
        }
        length = end;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(16))]
        #[test]
        fn joined_streams_come_back_whole_and_cut_ones_fail(plain in "[a-z]{0,300}") {
            let plain = plain.as_bytes();
            let gzip = flate2::read::GzEncoder::new(plain, flate2::Compression::fast());
            let packed = [
                read_up_to(gzip, u64::MAX)?,
                liblzma::encode_all(plain, 0)?,
                zstd::encode_all(plain, 1)?,
            ];
            let unpack = |bytes: &[u8]| read_up_to(decompress(bytes)?, u64::MAX);
            prop_assert_eq!(unpack(plain)?, plain);
            for packed in packed {
                prop_assert_eq!(unpack(&packed.repeat(2))?, plain.repeat(2));
                prop_assert!(unpack(&packed[..packed.len() - 1]).is_err());
            }
        }
    }
}
