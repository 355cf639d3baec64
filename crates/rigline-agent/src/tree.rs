//! A file or folder as a stream of items. The host and the agent each use both halves.

mod draft;
mod reader;
mod writer;

pub use reader::TreeReader;
pub use writer::{Sender, TreeWriter};
