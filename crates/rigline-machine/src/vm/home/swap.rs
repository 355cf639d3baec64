//! Replaces files and folders so that a crash leaves either the old one or the new one, whole.
//!
//! `NAME~new` is not finished, or is on its way out. `NAME~old` counts until `NAME` is there again.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

const NEW: &str = "~new";
const OLD: &str = "~old";

/// Has `fill` write a new folder, and gives it the place of `target`.
pub fn replace_folder<E: From<io::Error>>(
    target: &Path,
    fill: impl FnOnce(&Path) -> Result<(), E>,
) -> Result<(), E> {
    let (draft, old) = (suffixed(target, NEW), suffixed(target, OLD));
    remove(&draft).and_then(|()| fs::create_dir(&draft))?;
    let synced = fill(&draft).and_then(|()| {
        let mut written = WalkDir::new(&draft).into_iter();
        Ok(written.try_for_each(|entry| File::open(entry?.path())?.sync_all())?)
    });
    synced.inspect_err(|_| drop(remove(&draft)))?;
    if target.exists() {
        remove(&old).and_then(|()| fs::rename(target, &old))?;
    }
    fs::rename(&draft, target)?;
    Ok(sync_parent(target).and_then(|()| remove(&old))?)
}

pub fn replace_file(target: &Path, fill: impl FnOnce(&File) -> io::Result<()>) -> io::Result<()> {
    let draft = suffixed(target, NEW);
    let file = File::create(&draft)?;
    fill(&file).and_then(|()| file.sync_all())?;
    fs::rename(&draft, target).and_then(|()| sync_parent(target))
}

/// The folder loses its name first, so that half of it is never taken for all.
pub fn remove_folder(target: &Path) -> io::Result<()> {
    let doomed = suffixed(target, NEW);
    remove(&doomed).and_then(|()| fs::rename(target, &doomed))?;
    sync_parent(target).and_then(|()| remove(&doomed))
}

/// Settles every replacement in `folder` that was cut short.
pub fn recover(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let (path, name) = (entry.path(), entry.file_name());
        let name = name.to_string_lossy();
        match name.strip_suffix(OLD).map(|name| folder.join(name)) {
            Some(target) if !target.exists() => fs::rename(path, target)?,
            Some(_) => remove(&path)?,
            None if name.ends_with(NEW) => remove(&path)?,
            None => {}
        }
    }
    Ok(())
}

fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}

fn sync_parent(path: &Path) -> io::Result<()> {
    File::open(path.parent().unwrap_or(path))?.sync_all()
}

fn suffixed(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crash_at_any_step_leaves_one_whole_folder() {
        let crashes = [
            (&[("a", "old"), ("a~new", "half")][..], "old"),
            (&[("a~old", "old"), ("a~new", "new")], "old"),
            (&[("a~old", "old"), ("a", "new")], "new"),
        ];
        for (left, survivor) in crashes {
            let folder = tempfile::tempdir().unwrap();
            for (name, content) in left {
                fs::create_dir(folder.path().join(name)).unwrap();
                fs::write(folder.path().join(name).join("file"), content).unwrap();
            }
            recover(folder.path()).unwrap();
            assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
            let content = fs::read_to_string(folder.path().join("a/file")).unwrap();
            assert_eq!(content, survivor);
        }
    }

    #[test]
    fn a_failed_replacement_changes_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let target = folder.path().join("a");
        replace_folder(&target, |draft| fs::write(draft.join("file"), "first")).unwrap();
        replace_folder(&target, |draft| fs::write(draft.join("no/such"), "")).unwrap_err();
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
        assert_eq!(fs::read(target.join("file")).unwrap(), b"first");
    }
}
