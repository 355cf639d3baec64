//! The files that `SET … = FILE` uploads.

use std::fs;
use std::path::{Component, Path};

use base64::prelude::{BASE64_STANDARD, Engine};
use rigline_report::Diagnostic;

const LARGEST_FILE: u64 = 32 << 20;

pub(super) struct Upload {
    pub name: String,
    pub base64: String,
}

impl Upload {
    /// Reads a file that is below `root`, both by its name and once links are followed.
    pub fn read(root: &Path, name: &str) -> Result<Self, Diagnostic> {
        let refused = |why: &dyn std::fmt::Display| {
            Diagnostic::new("resolve-file", format!("Cannot upload '{name}': {why}.")).hint(
                format!(
                    "The path starts at {}, and stays there; --file-root moves that.",
                    root.display()
                ),
            )
        };
        let (path, outside) = (Path::new(name), || refused(&"it is outside the root"));
        let depth = path
            .components()
            .try_fold(0_usize, |depth, part| match part {
                Component::Normal(_) => Some(depth + 1),
                Component::CurDir => Some(depth),
                Component::ParentDir => depth.checked_sub(1),
                Component::RootDir | Component::Prefix(_) => None,
            });
        depth.ok_or_else(outside)?;
        let real = |path: &Path| path.canonicalize().map_err(|error| refused(&error));
        let file = real(&root.join(path))?;
        if !file.starts_with(real(root)?) {
            return Err(outside());
        }
        let facts = file.metadata().map_err(|error| refused(&error))?;
        if !facts.is_file() || facts.len() > LARGEST_FILE {
            return Err(refused(&format_args!(
                "it is no regular file of at most {} MiB",
                LARGEST_FILE >> 20
            )));
        }
        Ok(Self {
            name: path
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into(),
            base64: BASE64_STANDARD.encode(fs::read(file).map_err(|error| refused(&error))?),
        })
    }
}
