//! rigline's agent for TempleOS, the keys that install it, and the host's side of it.
//!
//! Every byte of the agent has to be typed, so it knows only text and a few control bytes, over
//! [`rigline_protocol::serial`]. On the host, a [`Proxy`] makes an ordinary agent of it.

mod markup;
mod proxy;
mod script;
mod statement;

pub use proxy::Proxy;
pub use script::{agent_source, install_script};
pub use statement::{Unfit, statement};

/// The host's control bytes. Any other byte is part of the next command.
mod order {
    /// Runs the command. Its output and then its verdict follow.
    pub const RUN: u8 = 1;
    /// Ends the command that is running, which then fails, and forgets a partial one.
    pub const KILL: u8 = 2;
    pub const PING: u8 = 3;
    pub const REBOOT: u8 = 4;
    pub const POWER_OFF: u8 = 5;
}

/// The agent's control bytes. Any other byte is output.
mod report {
    pub const PASSED: u8 = 1;
    pub const FAILED: u8 = 2;
    pub const PONG: u8 = 3;
}
