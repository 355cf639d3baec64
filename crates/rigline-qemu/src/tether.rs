//! Starts children that the kernel kills when this process ends, however it ends.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::mpsc::{Sender, channel};
use std::thread;

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, getpid, getppid, set_parent_process_death_signal};

type Order = (Command, Sender<io::Result<Child>>);

/// The kernel ties a parent-death signal to the thread that forked, so one thread that never ends
/// does all the forking, and a machine outlives the thread that asked for it.
fn spawner(process: Pid) -> Sender<Order> {
    // A fork of this process, as Python's `multiprocessing` makes, inherits no thread.
    static SPAWNER: Mutex<Option<(Pid, Sender<Order>)>> = Mutex::new(None);
    let mut spawner = SPAWNER.lock();
    std::mem::forget(spawner.take_if(|(owner, _)| *owner != process));
    let (_, orders) = spawner.get_or_insert_with(|| {
        let (orders, queue) = channel::<Order>();
        thread::spawn(move || {
            for (mut command, reply) in queue {
                let child = command.spawn();
                // The command holds our copies of the child's descriptors.
                drop(command);
                let _ = reply.send(child);
            }
        });
        (process, orders)
    });
    orders.clone()
}

/// Starts `command` in a process group of its own, so that Ctrl-C leaves it running for clean-up.
pub fn spawn(mut command: Command) -> io::Result<Child> {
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
    (spawner(parent).send((command, reply))).map_err(io::Error::other)?;
    child.recv().map_err(io::Error::other)?
}
