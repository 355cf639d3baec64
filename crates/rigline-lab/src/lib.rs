//! Several machines on their own network, from a lab file.
//!
//! A [`Lab`] is a handle on machines, and a [`Member`] one of them. There are two ways to run one:
//!
//! - [`Lab::fork`] gives a throwaway copy of the provisioned lab, which is built once in the cache.
//! - [`Lab::hold`] gives the lab whose disks are in its [`Workspace`], to bring [up](Lab::up).
//!
//! Scripts reach this crate through a [`ScriptRunner`], so it knows no language. The [`Store`]
//! builds and keeps templates.

mod blueprint;
mod error;
mod events;
mod lab;
mod member;
mod pack;
mod scripts;
mod template;
mod validate;
mod workspace;

pub use blueprint::{declared, refuse_unsupported};
pub use error::Error;
pub use events::Event;
pub use lab::{Lab, Prepared};
pub use member::{Kind, Login, Member};
pub use rigline_labfile as file;
pub use rigline_labfile::Entry;
pub use rigline_network as network;
pub use scripts::{Call, DescribeSetup, Host, ScriptRunner};
pub use template::{Store, Stored};
pub use validate::{find, read, validate};
pub use workspace::Workspace;
