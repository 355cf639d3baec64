//! Runs programs and copies files for rigline, in a guest or on the local host.
//!
//! The agent is one thread around one `poll`. In an emulated guest a second thread would cost more
//! than most requests do, and nothing here blocks for long. Only a serial port has a thread of its own.

mod account;
mod child;
mod counters;
mod guest;
mod job;
mod kill;
mod network;
mod overlay;
mod relay;
mod serial;
mod server;
mod signals;
pub mod tree;
mod tunnel;

pub use overlay::overlay;
pub use relay::relay_share;
pub use server::{Role, serve};
pub use tunnel::tunnel;
