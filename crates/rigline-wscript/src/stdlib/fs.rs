//! The `fs` module.

use std::ffi::OsStr;
use std::fs;
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::Fallible;
use crate::host::{Abort, Call, Host, IntoScript};
use crate::limits::{REPEAT_BYTES, STRING_BYTES};

pub(super) fn register(host: &mut Host) {
    on_path(
        host,
        "read_to_string",
        "A file's text, which must be UTF-8.",
        |path| String::from_utf8(read(path, STRING_BYTES)?).map_err(io::Error::other),
    );
    on_path(host, "read_bytes", "A file's bytes.", |path| {
        Ok(read(path, REPEAT_BYTES / 2)?
            .into_iter()
            .map(i64::from)
            .collect::<Vec<_>>())
    });
    on_path_and(
        host,
        "write",
        ["path", "text"],
        "Creates or replaces a file.",
        |path, text| fs::write(path, text),
    );
    on_path_and(
        host,
        "append",
        ["path", "text"],
        "Adds to a file, creating it if need be.",
        |path, text| {
            fs::File::options()
                .append(true)
                .create(true)
                .open(path)?
                .write_all(text.as_bytes())
        },
    );
    on_path_and(
        host,
        "copy",
        ["from", "to"],
        "Copies a file, but not onto itself.",
        copy,
    );
    on_path_and(
        host,
        "rename",
        ["from", "to"],
        "Moves a file or folder.",
        |from, to| fs::rename(from, to),
    );
    on_path(host, "create_dir", "Creates one folder.", |path| {
        fs::create_dir(path)
    });
    on_path(
        host,
        "create_dir_all",
        "Creates a folder and any missing parents.",
        |path| fs::create_dir_all(path),
    );
    on_path(host, "remove_file", "Deletes a file.", |path| {
        fs::remove_file(path)
    });
    on_path(host, "remove_dir", "Deletes an empty folder.", |path| {
        fs::remove_dir(path)
    });
    on_path(host, "size", "A file's size in bytes.", |path| {
        Ok(path.metadata()?.len() as i64)
    });
    on_path(
        host,
        "mtime_unix",
        "When it last changed, in seconds since 1970.",
        |path| Ok(super::time::unix_seconds(path.metadata()?.modified()?)),
    );
    on_path(host, "list_dir", "The names in a folder, sorted.", |path| {
        sorted(path.read_dir()?.map(|entry| Ok(text(entry?.file_name()))))
    });
    host.function(
        "fs::walk",
        ["path"],
        "Everything below a folder, as sorted paths that start with it.",
        walk,
    );
    about_path(host, "exists", "Whether anything is there.", Path::exists);
    about_path(host, "is_file", "Whether a file is there.", Path::is_file);
    about_path(host, "is_dir", "Whether a folder is there.", Path::is_dir);
    about_path(host, "parent", "The path without its last part.", |path| {
        path.parent().map(text)
    });
    about_path(host, "file_name", "The last part of the path.", |path| {
        path.file_name().map(text)
    });
    about_path(
        host,
        "ext",
        "What follows the last dot of the name.",
        |path| path.extension().map(text),
    );
    host.function(
        "fs::join",
        ["base", "path"],
        "`path` below `base`, unless it is absolute.",
        |_: &mut Call, base: String, path: String| text(Path::new(&base).join(path)),
    );
}

fn about_path<T: IntoScript + 'static>(
    host: &mut Host,
    name: &str,
    doc: &str,
    answer: impl Fn(&Path) -> T + Send + Sync + 'static,
) {
    host.function(
        &format!("fs::{name}"),
        ["path"],
        doc,
        move |_: &mut Call, path: String| answer(Path::new(&path)),
    );
}

fn on_path<T: IntoScript + 'static>(
    host: &mut Host,
    name: &str,
    doc: &str,
    act: fn(&Path) -> io::Result<T>,
) {
    about_path(host, name, doc, move |path| naming(path, act(path)));
}

fn on_path_and(
    host: &mut Host,
    name: &str,
    params: [&str; 2],
    doc: &str,
    act: fn(&Path, &str) -> io::Result<()>,
) {
    host.function(
        &format!("fs::{name}"),
        params,
        doc,
        move |_: &mut Call, path: String, other: String| {
            naming(path.as_ref(), act(path.as_ref(), &other))
        },
    );
}

fn naming<T>(path: &Path, result: io::Result<T>) -> Fallible<T> {
    result.map_err(|error| format!("{}: {error}", path.display()))
}

/// The target is emptied before the source is read, so they must not be one file.
fn copy(from: &Path, to: &str) -> io::Result<()> {
    let identity = |file: fs::Metadata| (file.dev(), file.ino());
    if Some(identity(from.metadata()?)) == fs::metadata(to).ok().map(identity) {
        return Err(io::Error::other(format!("{to} is the same file")));
    }
    fs::copy(from, to).map(drop)
}

/// Stops at `limit`, because a device can go on for ever.
fn read(path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    fs::File::open(path)?
        .take(limit as u64 + 1)
        .read_to_end(&mut bytes)?;
    if bytes.len() > limit {
        Err(io::ErrorKind::FileTooLarge.into())
    } else {
        Ok(bytes)
    }
}

fn walk(call: &mut Call<'_, '_>, root: String) -> Result<Fallible<Vec<String>>, Abort> {
    let entries = walkdir::WalkDir::new(&root)
        .min_depth(1)
        .into_iter()
        .take_while(|_| call.check_interrupt().is_ok());
    let found =
        fs::read_dir(&root).and_then(|_| sorted(entries.map(|entry| Ok(text(entry?.path())))));
    call.check_interrupt()
        .map(|()| naming(root.as_ref(), found))
}

fn sorted(names: impl Iterator<Item = io::Result<String>>) -> io::Result<Vec<String>> {
    let mut names = names.collect::<io::Result<Vec<_>>>()?;
    names.sort();
    Ok(names)
}

fn text(path: impl AsRef<OsStr>) -> String {
    path.as_ref().to_string_lossy().into_owned()
}
