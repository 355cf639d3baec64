//! Makes archives, and looks into images with e2fsprogs.
#![allow(dead_code, reason = "each test program uses a part")]

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use rigline_wait::Deadline;
use tar::{Builder, EntryType, Header};
use tempfile::TempDir;

pub fn ample() -> Deadline {
    Deadline::after(Duration::from_secs(120))
}

pub fn folder() -> TempDir {
    tempfile::Builder::new().prefix("a, é").tempdir().unwrap()
}

/// Runs a shell script in `folder`, which must succeed.
pub fn sh(folder: impl AsRef<Path>, script: &str) -> String {
    let script = format!("PATH=$PATH:/usr/sbin:/sbin\n{script}");
    let output = Command::new("sh")
        .args(["-ec", &script])
        .current_dir(folder)
        .output()
        .unwrap();
    assert!(output.status.success(), "{script}: {output:?}");
    String::from_utf8_lossy(&output.stdout).into()
}

/// Asks `debugfs` about the file `image` in `folder`, with runs of spaces made single.
pub fn look(folder: &TempDir, request: &str) -> String {
    let answer = sh(folder, &format!("debugfs -R '{request}' image 2>/dev/null"));
    answer.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// An entry's type, its path, and its bytes or target.
pub type Entry<'a> = (EntryType, &'a str, &'a str);

/// Every entry is set-user-id, has a large owner and a late time, and carries an attribute.
pub fn tar(entries: &[Entry<'_>]) -> Vec<u8> {
    let mut builder = Builder::new(Vec::new());
    for &(kind, path, text) in entries {
        let bytes = if kind.is_file() { text.as_bytes() } else { b"" };
        let records = [
            ("path", path),
            ("linkpath", text),
            ("SCHILY.xattr.user.a\"b", "x\ny"),
        ];
        builder
            .append_pax_extensions(records.map(|(key, value)| (key, value.as_bytes())))
            .unwrap();
        let mut header = Header::new_ustar();
        header.set_entry_type(kind);
        header.set_mode(0o4750);
        header.set_uid(100_000);
        header.set_gid(42);
        header.set_mtime(0x1_0000_0005);
        header.set_size(bytes.len() as u64);
        header
            .set_device_major(4)
            .and(header.set_device_minor(64))
            .unwrap();
        header.set_cksum();
        builder.append(&header, bytes).unwrap();
    }
    builder.into_inner().unwrap()
}
