//! The files on the host that guests boot from. Nothing here needs root or keeps a cache.
//!
//! | To | Use |
//! |---|---|
//! | Make a root disk of a folder or tarball | [`build_root`], keyed by [`fingerprint`] |
//! | Boot an ext4 filesystem as it is | [`inspect_root`] |
//! | Make a root disk of an OCI image | [`Container::resolve`], then [`Container::build`] |
//! | Check a user's disk, and write to it through an overlay | [`Disk::inspect`], [`write_overlay`] |
//! | Boot with UEFI | [`Ovmf::find`] |
//! | Get the agent into a stock image | [`seed`] |
//! | Read a file that may be compressed | [`decompress`] |

mod disk;
mod error;
mod fingerprint;
mod oci;
mod ovmf;
mod root;
pub mod seed;
mod stream;

pub use disk::{Disk, DiskFault, Format, Layer, write_overlay};
pub use error::Error;
pub use fingerprint::fingerprint;
pub use oci::{Container, ContainerFault, Process, User};
pub use ovmf::Ovmf;
pub use root::{Init, Root, build_root, inspect_root};
pub use stream::decompress;
