//! The wire format between rigline and its agent.
//!
//! ```text
//! frame = channel: u32 | length: u32 | kind: u8 | payload        (little-endian)
//! ```
//!
//! The host opens a channel by sending a request under a new number, and the channel is over when
//! the agent sends a [final](ToHost::is_final) message or the host sends [`ToAgent::Close`].
//!
//! Each direction of each channel has a [`Window`] of its own, which the receiver reopens as it
//! uses what it was sent. So both ends can always read the link, in bounded memory, and a slow
//! reader holds up only its own channel.
#![warn(clippy::cast_possible_truncation, clippy::cast_sign_loss)]

mod frame;
mod message;
pub mod serial;
mod window;

pub use frame::{ChannelId, Frame, Inbox, Outbox, Payload, ProtocolError, Stream};
pub use message::{
    Account, Counters, DiskUsage, Failure, Identity, Interface, Item, LeftOut, Power, Program,
    ToAgent, ToHost,
};
pub use window::{Receipts, Window};

/// The name of the agent's virtio-serial port.
pub const AGENT_PORT: &str = "rigline.agent";

/// The largest payload. It bounds a command line with its environment.
pub const MAX_PAYLOAD: usize = 1024 * 1024;

/// The size in which data is sent.
pub const CHUNK: usize = 128 * 1024;
