//! Virtual machines and the local host, behind one interface.
//!
//! An [`Engine`] boots a [`Spec`] into a [`Machine`], normally by forking a cached base. Use this
//! crate through `rigline`, whose documentation has examples.

mod accelerator;
mod account;
mod agent;
mod anchor;
mod command;
mod engine;
mod error;
mod guest;
mod link;
mod local;
mod machine;
mod settings;
mod setup;
mod spec;
mod vm;

pub use accelerator::Acceleration;
pub use agent::PROGRAM as AGENT_PROGRAM;
pub use anchor::Anchor;
pub use command::{Command, Ending, OUTPUT_LIMIT, Output, Printed, Streams};
pub use engine::Engine;
pub use error::{Death, Error, ErrorKind, HostError};
pub use guest::{Origin, Part};
pub use machine::{Capability, Machine, State, Stats, Tunnel};
pub use rigline_protocol::{DiskUsage, Failure};
pub use rigline_qemu::Accelerator;
pub use settings::Settings;
pub use setup::{Reads, Setup};
pub use spec::{Container, Devices, Firmware, Net, SettingError, Share, Spec, Writes};
pub use vm::{Spares, check_snapshot_name};
