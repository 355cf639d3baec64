//! Which of a suite's tests run here.

use std::str::FromStr;

/// Name filters.
#[derive(Debug, Clone, Default)]
pub struct Selection {
    /// A name must contain one of these, if there are any.
    pub filters: Vec<String>,
    /// A name must contain none of these.
    pub skips: Vec<String>,
}

impl Selection {
    /// Whether the test of this name is wanted.
    pub fn matches(&self, name: &str) -> bool {
        let has = |part: &String| name.contains(part);
        (self.filters.is_empty() || self.filters.iter().any(has)) && !self.skips(name)
    }

    /// Whether this name is expressly left out.
    pub fn skips(&self, name: &str) -> bool {
        self.skips.iter().any(|part| name.contains(part))
    }
}

/// One of several parts of a suite, written `I/N` and counted from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shard {
    index: u64,
    count: u64,
}

/// A text that is not a [`Shard`].
#[derive(Debug, thiserror::Error)]
#[error("write I/N with I from 1 to N, such as 2/4")]
pub struct ShardError;

impl Shard {
    /// Only the name decides, so a test stays in its shard as others come and go.
    pub fn holds(self, name: &str) -> bool {
        let hash = blake3::hash(name.as_bytes());
        let start = hash.as_bytes().first_chunk().expect("a hash has 32 bytes");
        u64::from_le_bytes(*start) % self.count + 1 == self.index
    }
}

impl FromStr for Shard {
    type Err = ShardError;

    fn from_str(text: &str) -> Result<Self, ShardError> {
        let (index, count) = text.split_once('/').ok_or(ShardError)?;
        match (index.parse(), count.parse()) {
            (Ok(index), Ok(count)) if (1..=count).contains(&index) => Ok(Self { index, count }),
            _ => Err(ShardError),
        }
    }
}
