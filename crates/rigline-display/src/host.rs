//! What a display needs from the QEMU that runs its machine.

use std::io;
use std::os::unix::net::UnixStream;

use rigline_wait::Deadline;

/// What QEMU needs for a [`Display`](crate::Display), on a `pc` or `q35` machine started with
/// `-nodefaults`. The machine's own PS/2 keyboard is used, so add no other. All of it migrates.
pub const QEMU_ARGUMENTS: [&str; 8] = [
    "-vnc",
    // The display paces keys itself, and means each key exactly as it sends it.
    "none,key-delay-ms=0,lock-key-sync=off",
    "-device",
    "VGA",
    "-device",
    "qemu-xhci,id=tablet-bus",
    "-device",
    "usb-tablet,bus=tablet-bus.0",
];

/// The QEMU behind a display. After a restore, both calls must reach the new one.
pub trait Host: Send + Sync {
    /// A new connection to QEMU's VNC server: one end of a socket pair, whose other end went to
    /// QMP's `getfd` and then `add_client` with the protocol `vnc`.
    fn connect(&self, deadline: &Deadline) -> io::Result<UnixStream>;

    /// What QMP's `human-monitor-command` returns for this line. The display only looks at the
    /// guest's keyboard buffers with it, to type no faster than the guest reads.
    fn monitor(&self, command_line: &str, deadline: &Deadline) -> io::Result<String>;
}
