use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rigline_wait::Deadline;
use walkdir::WalkDir;

use crate::Error;

/// A hex digest that changes when anything in a file or folder does. It reads metadata only.
///
/// It covers the change time, which no program can set back and which also moves with modes,
/// owners, link targets and extended attributes.
pub fn fingerprint(source: &Path, deadline: &Deadline) -> Result<String, Error> {
    let mut hasher = blake3::Hasher::new();
    walk(source, deadline, |path, facts| {
        hasher
            .update(path.as_os_str().as_encoded_bytes())
            .update(&[0]);
        let times = [
            facts.mtime(),
            facts.mtime_nsec(),
            facts.ctime(),
            facts.ctime_nsec(),
        ];
        let rest = [facts.ino(), facts.size(), facts.mode().into()];
        for number in times.map(i64::cast_unsigned).into_iter().chain(rest) {
            hasher.update(&number.to_le_bytes());
        }
        Ok(())
    })?;
    Ok(hasher.finalize().to_string())
}

/// Visits `source` and all in it, in a fixed order, with paths that start at `source`. Only
/// `source` itself may be a link that is followed.
pub(crate) fn walk(
    source: &Path,
    deadline: &Deadline,
    mut visit: impl FnMut(&Path, &Metadata) -> Result<(), Error>,
) -> Result<(), Error> {
    let source = source.canonicalize().map_err(Error::reading(source))?;
    let unreadable = |error: walkdir::Error| {
        let path = error.path().unwrap_or(&source).into();
        let cause = error
            .into_io_error()
            .unwrap_or(std::io::Error::other("it loops"));
        Error::Read { path, cause }
    };
    for entry in WalkDir::new(&source).sort_by_file_name() {
        deadline.slice()?;
        let entry = entry.map_err(unreadable)?;
        let path = entry.path().strip_prefix(&source).unwrap_or(entry.path());
        visit(path, &entry.metadata().map_err(unreadable)?)?;
    }
    Ok(())
}
