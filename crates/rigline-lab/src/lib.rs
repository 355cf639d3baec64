//! Several machines on their own network, from a lab file.
//!
//! A [`Lab`] is a handle on running machines, and a [`Member`] one of them. Scripts reach this
//! crate through a [`ScriptRunner`], so it knows no language.

mod error;
mod events;
mod lab;
mod member;
mod scripts;

pub use error::Error;
pub use events::Event;
pub use lab::Lab;
pub use member::{Kind, Login, Member};
pub use rigline_labfile::Entry;
pub use rigline_network as network;
pub use scripts::{Call, Host, ScriptRunner};
