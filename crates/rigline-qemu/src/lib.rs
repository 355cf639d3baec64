//! QEMU as a value and as a supervised process.
//!
//! A [`Hardware`] and a [`Start`] compute a [`CommandLine`]; [`Qemu`] runs it. Every channel to QEMU
//! is an inherited descriptor, so there is no socket path to outgrow, guess or leave behind.

mod command;
mod error;
mod hardware;
mod migration;
mod monitor;
mod process;
mod tether;

pub use command::CommandLine;
pub use error::QemuError;
pub use hardware::{Accelerator, Bus, Card, Drive, Entry, Hardware, Layer, Memory, Start};
pub use migration::Ram;
pub use process::{Cause, Exit, Ports, Qemu};
pub use tether::spawn as spawn_tethered;
