//! Starts children that the kernel kills when this process ends, however it ends.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::LazyLock;
use std::sync::mpsc::{Sender, channel};
use std::thread;

use rustix::process::{Signal, getpid, getppid, set_parent_process_death_signal};

type Order = (Command, Sender<io::Result<Child>>);

/// The kernel ties a parent-death signal to the thread that forked, so one thread that never ends
/// does all the forking, and a machine outlives the thread that asked for it.
static SPAWNER: LazyLock<Sender<Order>> = LazyLock::new(|| {
    let (orders, queue) = channel::<Order>();
    thread::spawn(move || {
        for (mut command, reply) in queue {
            let child = command.spawn();
            // The command holds our copies of the child's descriptors.
            drop(command);
            let _ = reply.send(child);
        }
    });
    orders
});

/// Starts `command` in a process group of its own, so that Ctrl-C leaves it running for clean-up.
pub(crate) fn spawn(mut command: Command) -> io::Result<Child> {
    let parent = getpid();
    let tie = move || {
        set_parent_process_death_signal(Some(Signal::KILL))?;
        if getppid() == Some(parent) {
            Ok(())
        } else {
            Err(io::ErrorKind::BrokenPipe.into())
        }
    };
    // SAFETY: `tie` makes two system calls, and neither allocates nor locks.
    unsafe { command.pre_exec(tie) }.process_group(0);

    let (reply, child) = channel();
    SPAWNER.send((command, reply)).map_err(io::Error::other)?;
    child.recv().map_err(io::Error::other)?
}
