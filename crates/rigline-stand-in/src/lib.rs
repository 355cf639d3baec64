//! A small stand-in for a Vidyano server, for rigline's tests and benchmarks.
//!
//! [`Server`] is HTTP on a loopback port, well or badly behaved. [`Library`] is a made-up app with
//! books and writers. It answers as Vidyano's clients expect, and is no copy of a real server.

mod library;
mod server;

pub use library::Library;
pub use server::{Reply, Request, Server};
