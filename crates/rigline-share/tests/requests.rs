//! Plays the guest's kernel, honest and otherwise.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::Path;

use fuse_backend_rs::abi::fuse_abi::*;
use proptest::prelude::*;
use rigline_share::{Access, MAX_MESSAGE, Share, State};
use rustix::io::Errno;
use vm_memory::ByteValued;

const READ_WRITE: u32 = 2;

struct Guest(Share);

impl Guest {
    fn new(folder: &Path, access: Access) -> Self {
        Self(Share::open(folder, access, State::default()).unwrap())
    }

    fn send(&mut self, opcode: u32, nodeid: u64, body: &[u8]) -> Option<Vec<u8>> {
        let len = (size_of::<InHeader>() + body.len()) as u32;
        self.0.handle(
            &[
                InHeader {
                    len,
                    opcode,
                    nodeid,
                    ..InHeader::default()
                }
                .as_slice(),
                body,
            ]
            .concat(),
        )
    }

    fn ask(&mut self, kind: Opcode, node: u64, parts: &[&[u8]]) -> Result<Vec<u8>, Errno> {
        let reply = self.send(kind as u32, node, &parts.concat()).unwrap();
        match decode::<OutHeader>(&reply).error {
            0 => Ok(reply[size_of::<OutHeader>()..].into()),
            error => Err(Errno::from_raw_os_error(-error)),
        }
    }

    fn find(&mut self, folder: u64, name: &str) -> Result<u64, Errno> {
        Ok(
            decode::<EntryOut>(&self.ask(Opcode::Lookup, folder, &[name.as_bytes(), b"\0"])?)
                .nodeid,
        )
    }

    fn create(&mut self, name: &str, mode: u32) -> Result<u64, Errno> {
        let request = CreateIn {
            flags: READ_WRITE,
            mode,
            ..CreateIn::default()
        };
        let reply = self.ask(
            Opcode::Create,
            ROOT_ID,
            &[request.as_slice(), name.as_bytes(), b"\0"],
        )?;
        Ok(decode::<EntryOut>(&reply).nodeid)
    }

    fn write(&mut self, node: u64, bytes: &[u8]) -> Result<(), Errno> {
        let request = WriteIn {
            size: bytes.len() as u32,
            ..WriteIn::default()
        };
        self.ask(Opcode::Write, node, &[request.as_slice(), bytes])
            .map(drop)
    }

    fn read(&mut self, node: u64) -> Result<Vec<u8>, Errno> {
        self.ask(
            Opcode::Read,
            node,
            &[ReadIn {
                size: 99,
                ..ReadIn::default()
            }
            .as_slice()],
        )
    }
}

fn decode<T: ByteValued + Default>(bytes: &[u8]) -> T {
    let mut value = T::default();
    value
        .as_mut_slice()
        .copy_from_slice(&bytes[..size_of::<T>()]);
    value
}

#[test]
fn an_open_file_outlives_a_rename_and_a_snapshot() {
    let folder = tempfile::tempdir().unwrap();
    let mut guest = Guest::new(folder.path(), Access::Writable);
    let file = guest.create("a", 0o4444).unwrap();
    guest
        .ask(
            Opcode::Rename,
            ROOT_ID,
            &[&ROOT_ID.to_ne_bytes(), b"a\0b\0"],
        )
        .unwrap();
    let saved = serde_json::to_string(guest.0.state()).unwrap();
    let state = serde_json::from_str(&saved).unwrap();
    let mut fork = Guest(Share::open(folder.path(), Access::Writable, state).unwrap());
    fork.write(file, b"later").unwrap();
    assert_eq!(fs::read(folder.path().join("b")).unwrap(), b"later");
    assert_eq!(
        folder.path().join("b").metadata().unwrap().mode() & 0o7777,
        0o444
    );
    assert_eq!(fork.find(ROOT_ID, "b"), Ok(file));
}

#[test]
fn a_deleted_file_works_among_more_files_than_descriptors() {
    let folder = tempfile::tempdir().unwrap();
    let mut guest = Guest::new(folder.path(), Access::Writable);
    let files: Vec<_> = (0..300)
        .map(|n| guest.create(&n.to_string(), 0o644).unwrap())
        .collect();
    guest.ask(Opcode::Unlink, ROOT_ID, &[b"0\0"]).unwrap();
    for file in &files {
        guest.write(*file, &file.to_ne_bytes()).unwrap();
    }
    for file in files {
        assert_eq!(guest.read(file).unwrap(), file.to_ne_bytes());
    }
}

#[test]
fn a_file_replaced_on_the_host_is_a_new_node() {
    let folder = tempfile::tempdir().unwrap();
    let mut guest = Guest::new(folder.path(), Access::Writable);
    let old = guest.create("a", 0o644).unwrap();
    fs::write(folder.path().join("b"), "new").unwrap();
    fs::rename(folder.path().join("b"), folder.path().join("a")).unwrap();
    let new = guest.find(ROOT_ID, "a").unwrap();
    assert_eq!(
        [guest.read(old).unwrap(), guest.read(new).unwrap()],
        [&b""[..], b"new"]
    );
}

#[test]
fn links_lead_nowhere_even_when_swapped_in() {
    let (folder, outside) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    fs::write(outside.path().join("secret"), "x").unwrap();
    fs::create_dir(folder.path().join("sub")).unwrap();
    let mut guest = Guest::new(folder.path(), Access::Writable);
    let sub = guest.find(ROOT_ID, "sub").unwrap();
    fs::remove_dir(folder.path().join("sub")).unwrap();
    symlink(outside.path(), folder.path().join("sub")).unwrap();
    assert_eq!(guest.find(sub, "secret"), Err(Errno::STALE));
    let link = guest.find(ROOT_ID, "sub").unwrap();
    assert_eq!(guest.find(link, "secret"), Err(Errno::NOTDIR));
    assert_eq!(guest.find(ROOT_ID, "sub/secret"), Err(Errno::INVAL));
    assert_eq!(guest.find(ROOT_ID, ".."), Err(Errno::INVAL));
    let device = MknodIn {
        mode: 0o20666,
        rdev: 0x103,
        ..MknodIn::default()
    };
    assert_eq!(
        guest.ask(Opcode::Mknod, ROOT_ID, &[device.as_slice(), b"d\0"]),
        Err(Errno::PERM)
    );
}

/// Requests that are nearly well-formed, so that many get past the first checks.
fn any_request() -> impl Strategy<Value = (u32, u64, Vec<u8>)> {
    let word = prop::sample::select(vec![0, 0, 0, 1, 2, 3, 0x39, 0o106777, u32::MAX]);
    let names = "((a|file|out|\\.\\.|\\.\\./victim)\0){2}";
    (0..48u32, 1..5u64, prop::collection::vec(word, 22), names).prop_map(
        |(opcode, node, words, names)| {
            let count = match opcode {
                1 | 6 | 10 | 11 => 0,
                9 | 12 | 13 => 2,
                8 | 35 | 45 => 4,
                _ => 22,
            };
            let fixed = words[..count].iter().flat_map(|word| word.to_ne_bytes());
            (opcode, node, fixed.chain(names.bytes()).collect())
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(64))]
    #[test]
    fn no_request_reaches_out_or_changes_a_read_only_share(
        requests in prop::collection::vec(any_request(), 200),
        is_writable: bool,
    ) {
        let outer = tempfile::tempdir().unwrap();
        let (folder, victim) = (outer.path().join("share"), outer.path().join("victim"));
        fs::create_dir(&folder)?;
        fs::write(&victim, "safe")?;
        fs::write(folder.join("file"), "data")?;
        symlink(&victim, folder.join("out"))?;
        let changed = |path: &Path| path.metadata().map(|it| (it.ctime_nsec(), it.mtime(), it.mode(), it.len(), it.nlink())).ok();
        let mut watched = vec![victim, outer.path().into()];
        if !is_writable {
            watched.extend([folder.clone(), folder.join("file")]);
        }
        let before: Vec<_> = watched.iter().map(|path| changed(path)).collect();

        let mut guest = Guest::new(&folder, if is_writable { Access::Writable } else { Access::ReadOnly });
        prop_assert_eq!([guest.find(ROOT_ID, "out"), guest.find(ROOT_ID, "file")], [Ok(2), Ok(3)]);
        // Allocating would really take the space.
        for (opcode, node, body) in requests.into_iter().filter(|it| it.0 != Opcode::Fallocate as u32) {
            prop_assert!(guest.send(opcode, node, &body).is_none_or(|reply| reply.len() <= MAX_MESSAGE));
        }

        prop_assert_eq!(watched.iter().map(|path| changed(path)).collect::<Vec<_>>(), before);
        fs::set_permissions(&folder, PermissionsExt::from_mode(0o700))?;
        for entry in folder.read_dir()? {
            prop_assert_eq!(entry?.metadata()?.mode() & 0o6000, 0);
        }
    }
}
