//! Takes requests apart and puts replies together.

use fuse_backend_rs::abi::fuse_abi::{Opcode, OutHeader};
use rustix::io::Errno;
use vm_memory::ByteValued;

const MAX_NAME: usize = 255;

pub(crate) type Reply = Result<Vec<u8>, Errno>;

/// What is left of a request.
#[derive(Clone, Copy)]
pub(crate) struct Body<'a>(&'a [u8]);

/// One step of a path, which leads neither up nor across.
#[derive(Clone, Copy)]
pub(crate) struct Name<'a>(&'a [u8]);

impl<'a> Name<'a> {
    pub fn bytes(self) -> &'a [u8] {
        self.0
    }
}

impl<'a> Body<'a> {
    pub fn new(request: &'a [u8]) -> Self {
        Self(request)
    }

    pub fn take<T: ByteValued + Default>(&mut self) -> Result<T, Errno> {
        let mut value = T::default();
        let bytes = self.0.split_off(..size_of::<T>()).ok_or(Errno::INVAL)?;
        value.as_mut_slice().copy_from_slice(bytes);
        Ok(value)
    }

    pub fn name(&mut self) -> Result<Name<'a>, Errno> {
        match self.text()? {
            b"" | b"." | b".." => Err(Errno::INVAL),
            name if name.contains(&b'/') => Err(Errno::INVAL),
            name if name.len() > MAX_NAME => Err(Errno::NAMETOOLONG),
            name => Ok(Name(name)),
        }
    }

    pub fn text(&mut self) -> Result<&'a [u8], Errno> {
        let length = self
            .0
            .iter()
            .position(|&byte| byte == 0)
            .ok_or(Errno::INVAL)?;
        let text = &self.0[..length];
        self.0 = &self.0[length + 1..];
        Ok(text)
    }

    pub fn rest(self) -> &'a [u8] {
        self.0
    }
}

/// The kind of a request, if it is one that is served. The kernel stops sending the others, or does
/// their work itself. `Opcode::from` is unsound for numbers that the protocol skips.
pub(crate) fn opcode(number: u32) -> Option<Opcode> {
    use Opcode::*;
    [
        Lookup,
        Getattr,
        Read,
        Write,
        Open,
        Release,
        Access,
        BatchForget,
        Create,
        Destroy,
        Fallocate,
        Forget,
        Fsync,
        Fsyncdir,
        Init,
        Interrupt,
        Link,
        Mkdir,
        Mknod,
        Opendir,
        Readdir,
        Readlink,
        Releasedir,
        Rename,
        Rename2,
        Rmdir,
        Setattr,
        Statfs,
        Symlink,
        Unlink,
    ]
    .into_iter()
    .find(|&kind| kind as u32 == number)
}

pub(crate) fn reply(value: impl ByteValued) -> Reply {
    Ok(value.as_slice().into())
}

pub(crate) fn frame(unique: u64, outcome: Reply) -> Vec<u8> {
    let error = outcome
        .as_ref()
        .err()
        .map_or(0, |errno| -errno.raw_os_error());
    let body = outcome.unwrap_or_default();
    let len = (size_of::<OutHeader>() + body.len()) as u32;
    [OutHeader { len, error, unique }.as_slice(), &body].concat()
}
