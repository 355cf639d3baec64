//! Sets one machine up, then tries three destructive commands at once, each on its own fork.
//!
//! Run it with `cargo run --example fork`.

use std::thread;

use rigline::{Command, Deadline, Engine, Error, Machine, Spec};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let deadline = Deadline::after(Engine::BOOT_TIMEOUT);
    let original = Engine::from_env()?.boot(&Spec::named("original"), &deadline)?;
    let set_up = Command::shell("mkdir /data && cd /data && touch a b c");
    assert_eq!(original.exec(&set_up, &deadline)?.code(), 0);

    thread::scope(|scope| {
        let trials = ["a", "b", "c"].map(|file| scope.spawn(|| remove(&original, file, &deadline)));
        (trials.into_iter()).try_for_each(|trial| trial.join().expect("a trial does not panic"))
    })?;
    Ok(list(&original, &deadline)?)
}

fn remove(original: &Machine, file: &str, deadline: &Deadline) -> Result<(), Error> {
    let fork = original.fork(&format!("without-{file}"), deadline)?;
    fork.exec(&Command::new("rm").arg(file).cwd("/data"), deadline)?;
    list(&fork, deadline)
}

fn list(machine: &Machine, deadline: &Deadline) -> Result<(), Error> {
    let files = machine.exec(&Command::shell("cd /data && echo *"), deadline)?;
    print!("{} has {}", machine.name(), files.stdout());
    Ok(())
}
