//! Drives a pseudo-terminal and asks the kernel when its program waits for input.
//!
//! A [`Driver`] never blocks and owns no thread, so it fits the guest agent's poll loop as well as
//! a thread on the host. It takes [`Command`]s and yields [`Event`]s; both can cross a wire.
//!
//! ```
//! use rigline_pty::{Command, Driver, Event, Size, When};
//! use rustix::event::{PollFd, poll};
//!
//! let mut driver = Driver::open(Size::default())?;
//! let mut cat = rigline_pty::attach(&mut std::process::Command::new("cat"), driver.slave_path())?
//!     .spawn()?;
//! driver.started(cat.id());
//! driver.command(Command::Type { id: 1, bytes: b"hello\r".to_vec(), when: When::Waiting });
//!
//! let mut events = Vec::new();
//! while !events.contains(&Event::Done { id: 1 }) {
//!     let interest = driver.interest();
//!     let timer = interest.timer.map(|time| time.try_into().unwrap());
//!     poll(&mut [PollFd::new(&driver, interest.flags)], timer.as_ref())?;
//!     driver.advance(64 * 1024, &mut events);
//! }
//! drop(driver);
//! cat.wait()?;
//! # Ok::<(), std::io::Error>(())
//! ```

mod device;
mod driver;
mod job;
mod keyboard;
mod message;
mod pace;
mod queries;
mod readiness;

pub use device::attach;
pub use driver::{Driver, Interest};
pub use keyboard::cut_between_characters;
pub use message::{Certainty, Command, Event, Exit, Modes, Refusal, RequestId, Size, When};
