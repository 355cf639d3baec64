//! rigline as a user meets it: the real binary and library, on real QEMU guests.
//!
//! Start at [`harness`]. A check that a script can express belongs in `cases/`, as data.

#[macro_use]
mod harness;

mod apps;
mod cache;
mod cases;
#[cfg(feature = "slow-tests")]
mod debian;
mod documents;
mod exec;
mod files;
mod forks;
mod guests;
mod host;
mod labs;
mod power;
mod reports;
mod screens;
mod serial;
mod setups;
mod sharing;
mod shell;
mod signals;
mod snapshots;
mod suites;
mod terminals;
mod tools;
mod traces;
mod wscript;
