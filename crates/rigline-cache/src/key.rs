use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// Hex digits of the hash in an entry's name.
const HASH_DIGITS: usize = 24;

/// Hex digits that tell one family from another.
const FAMILY_DIGITS: usize = 12;

/// Everything that shapes an entry. Equal keys name the same entry.
#[derive(Debug, Clone)]
pub struct Key {
    kind: String,
    description: String,
    hasher: blake3::Hasher,
}

impl Key {
    /// A key for an entry of this kind. The description is for listings, and is not hashed.
    pub fn new(kind: &str, description: impl Into<String>) -> Self {
        Self {
            kind: kind.to_owned(),
            description: description.into(),
            hasher: blake3::Hasher::new(),
        }
    }

    /// A key in the family of this one, to add to.
    pub fn member(&self, description: impl Into<String>) -> Self {
        Self {
            kind: self.member_kind(),
            description: description.into(),
            hasher: self.hasher.clone(),
        }
    }

    /// What the entry holds.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// Adds an input.
    pub fn add(&mut self, input: impl AsRef<[u8]>) -> &mut Self {
        let input = input.as_ref();
        self.hasher.update(&input.len().to_le_bytes()).update(input);
        self
    }

    /// Adds a file without reading it. No write leaves a file's change time as it was.
    pub fn add_file(&mut self, path: &Path) -> io::Result<&mut Self> {
        let path = path.canonicalize()?;
        let file = path.metadata()?;
        let (modified, changed) = (file.modified()?, (file.ctime(), file.ctime_nsec()));
        Ok(self.add(format!("{path:?} {} {modified:?} {changed:?}", file.len())))
    }

    pub(crate) fn member_kind(&self) -> String {
        format!(
            "{}-{}",
            self.kind,
            &self.hasher.finalize().to_hex()[..FAMILY_DIGITS]
        )
    }

    /// The entry's kind and hash.
    pub fn name(&self) -> String {
        let hash = self.hasher.finalize().to_hex();
        format!("{}-{}", self.kind, &hash[..HASH_DIGITS])
    }

    /// Whether a folder could have been named by [`Key::name`], and so is ours to remove.
    pub(crate) fn is_name(name: &str) -> bool {
        name.rsplit_once('-').is_some_and(|(_, hash)| {
            hash.len() == HASH_DIGITS && hash.bytes().all(|digit| digit.is_ascii_hexdigit())
        })
    }
}
