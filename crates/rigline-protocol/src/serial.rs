//! A byte stream in each direction, over a line that loses, repeats and garbles bytes.
//!
//! ```text
//! packet = 7e | kind: u8 | number: u32 | body | crc32 | 7e        (little-endian)
//! ```
//!
//! Between the two marks, `7d` and `7e` are sent as `7d` and the byte with bit 5 flipped. So a
//! receiver finds its place at the next mark, and drops what fails its checksum.
//!
//! The [`Host`] asks and the [`Guest`] answers, one exchange at a time. The guest's whole rule is:
//! take the request that is numbered one past my own, and repeat my reply to the one that has my
//! number. No other request has any effect, however often it comes, so no byte is delivered twice.
//! When a reply is late, the host asks for the guest's number, and only after that answer repeats the
//! request. The same question starts a connection, also to a guest that was saved half way.
//!
//! | From | Kind | Number | Body |
//! |---|---|---|---|
//! | host | `s` | a nonce | none |
//! | guest | `S` | that nonce | its number, and its [`Dialect`] |
//! | host | `d` | the exchange's | bytes for the guest |
//! | guest | `D` | the same | bytes for the host |
//! | guest | `C` | 0 | none: a call to be asked |

mod guest;
mod host;
mod packet;
#[cfg(test)]
mod tests;

pub use guest::{CALL_INTERVAL, Guest};
pub use host::{Host, Restarted};

/// The most bytes that one exchange carries each way.
pub const MAX_BODY: usize = 512;

/// The word on a Linux guest's command line that names the agent's serial device.
pub const KERNEL_PARAMETER: &str = "rigline.serial=";

/// What the streams carry.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum Dialect {
    /// This crate's frames.
    Frames = b'F',
    /// The text and control bytes of the agent for TempleOS.
    HolyC = b'H',
}
