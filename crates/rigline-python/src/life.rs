//! SmolVM's states and transitions, in terms of the engine's.
//!
//! A stopped VM keeps its files. The default guest has them in its memory, so stopping it ends its
//! processes and saves the rest.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use rigline::{Cancel, Capability, Command, Deadline, Engine, Machine, Spec, State};

use crate::failure::{Attempt, Class, Failure};
use crate::ports::Ports;

/// The snapshot that holds a stopped default guest.
const SUSPENDED: &str = "suspended";

/// Asks every process but the agent's own to end, and then sends `$1` until none is left. One on a
/// terminal is hung up on, since a shell there ignores `TERM`.
const END_PROCESSES: &str = r#"
others() {
    for p in /proc/[0-9]*; do
        [ -e $p/exe ] && [ ! $p/exe -ef /proc/1/exe ] && [ $p != /proc/$$ ] && pids="$pids ${p#/proc/}"
    done
    [ "$pids" ]
}
last=$1 pids=
others
for pid in $pids; do
    read -r stat </proc/$pid/stat && set -- ${stat##*) } && kill -TERM $pid && [ $5 != 0 ] && kill -HUP $pid
done
while pids= && others; do kill -$last $pids; sleep 0.01; done"#;

/// One VM, from its description to its deletion. Dropping it kills the machine.
pub struct Life {
    origin: Arc<Origin>,
    pub id: String,
    pub ports: Arc<Ports>,
    phase: Mutex<Phase>,
    /// Held through a transition.
    turn: Mutex<()>,
}

struct Origin {
    engine: Engine,
    spec: Spec,
}

#[derive(Clone)]
enum Phase {
    Created,
    Failed,
    /// It has been started, though the guest may have stopped since.
    Running(Machine),
    Paused(Machine),
    Suspended(Machine),
    Deleted,
}

/// A snapshot, which outlasts its VM.
pub struct Saved {
    origin: Arc<Origin>,
    machine: Machine,
    name: String,
    has_memory: bool,
}

impl Life {
    pub fn new(id: String, engine: Engine, spec: Spec) -> Self {
        Self::in_phase(id, Arc::new(Origin { engine, spec }), Phase::Created)
    }

    /// The VM that `saved` came from, which has been deleted. It is stopped.
    pub fn revived(saved: &Saved) -> Self {
        let (id, machine) = (saved.machine.name().to_owned(), saved.machine.clone());
        Self::in_phase(id, Arc::clone(&saved.origin), Phase::Running(machine))
    }

    fn in_phase(id: String, origin: Arc<Origin>, phase: Phase) -> Self {
        Self {
            origin,
            id,
            ports: Arc::default(),
            phase: Mutex::new(phase),
            turn: Mutex::default(),
        }
    }

    pub fn status(&self) -> &'static str {
        match self.phase() {
            Phase::Created => "created",
            Phase::Failed => "error",
            Phase::Running(it) | Phase::Paused(it) if it.state() == State::Stopped => {
                match it.death() {
                    Some(death) if death.is_crash => "error",
                    _ => "stopped",
                }
            }
            Phase::Running(_) => "running",
            Phase::Paused(_) => "paused",
            Phase::Suspended(_) | Phase::Deleted => "stopped",
        }
    }

    pub fn is_source_of(&self, saved: &Saved) -> bool {
        self.machine().is_some_and(|it| it.is(&saved.machine))
    }

    /// The machine in whatever state, once it has been started.
    pub fn machine(&self) -> Option<Machine> {
        match self.phase() {
            Phase::Running(it) | Phase::Paused(it) | Phase::Suspended(it) => Some(it),
            Phase::Created | Phase::Failed | Phase::Deleted => None,
        }
    }

    /// The machine to work in. If it has died, its calls say how.
    pub fn running(&self) -> Attempt<Machine> {
        match self.phase() {
            Phase::Running(it) if it.state() != State::Stopped || it.death().is_some() => Ok(it),
            _ => Err(self.not_running()),
        }
    }

    pub fn start(&self, deadline: &Deadline) -> Attempt {
        let _turn = self.take_turn(deadline)?;
        let machine = match self.phase() {
            Phase::Created | Phase::Failed => {
                let booted = self.origin.engine.boot(&self.origin.spec, deadline);
                booted.inspect_err(|_| self.enter(Phase::Failed))?
            }
            Phase::Paused(it) if it.state() != State::Stopped => {
                it.unpause(deadline).map(|()| it)?
            }
            Phase::Suspended(it) => {
                it.restore(SUSPENDED, deadline)?;
                it.delete_snapshot(SUSPENDED).map(|()| it)?
            }
            Phase::Running(it) | Phase::Paused(it) => {
                self.enter(Phase::Running(it.clone()));
                it.start()?;
                it.wait_ready(deadline).map(|()| it)?
            }
            Phase::Deleted => return Err(Failure::new(Class::NotFound, "it has been deleted")),
        };
        self.enter(Phase::Running(machine));
        Ok(())
    }

    /// The guest has `patience` to end its processes.
    pub fn stop(&self, patience: Duration, cancel: &Cancel) -> Attempt {
        let deadline = &cancel.deadline(Engine::BOOT_TIMEOUT);
        let _turn = self.take_turn(deadline)?;
        self.ports.close_all();
        let Ok(machine) = self.awake(deadline) else {
            return Ok(());
        };
        if lives_in_memory(&machine) {
            end_processes(&machine, patience, deadline)?;
            machine.snapshot(SUSPENDED, deadline)?;
            machine.kill()?;
            self.enter(Phase::Suspended(machine));
            return Ok(());
        }
        sync(&machine, cancel);
        if machine.shutdown(&cancel.deadline(patience)).is_err() {
            machine.power_off()?;
        }
        Ok(())
    }

    pub fn delete(&self, cancel: &Cancel) -> Attempt {
        let _turn = self.take_turn(&cancel.deadline(Duration::MAX))?;
        self.end();
        Ok(())
    }

    pub fn pause(&self, deadline: &Deadline) -> Attempt {
        self.while_awake(Some(true), deadline, |_| Ok(()))
    }

    pub fn resume(&self, deadline: &Deadline) -> Attempt {
        self.while_awake(Some(false), deadline, |_| Ok(()))
    }

    pub fn snapshot(&self, has_memory: bool, pause: bool, deadline: &Deadline) -> Attempt<Saved> {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        self.while_awake(Some(pause), deadline, |machine| {
            if !has_memory {
                sync(machine, deadline.cancel());
            }
            let name = format!("saved-{}", COUNT.fetch_add(1, Ordering::Relaxed));
            machine.snapshot(&name, deadline)?;
            Ok(Saved {
                origin: Arc::clone(&self.origin),
                machine: machine.clone(),
                name,
                has_memory,
            })
        })
    }

    /// This must be the [source](Life::is_source_of) of `saved`.
    pub fn restore(&self, saved: &Saved, deadline: &Deadline) -> Attempt {
        let (_turn, machine) = (self.take_turn(deadline)?, &saved.machine);
        // Half way, the guest is in neither state, so an interrupt waits.
        let deadline = &Deadline::after(deadline.limit());
        if !self.is_source_of(saved) {
            return Err(Failure::new(
                Class::General,
                "that is another VM's snapshot",
            ));
        }
        self.enter(Phase::Running(machine.clone()));
        machine.restore(&saved.name, deadline)?;
        match saved.has_memory {
            true => {}
            false if lives_in_memory(machine) => end_processes(machine, Duration::ZERO, deadline)?,
            false => {
                machine.power_off().and_then(|()| machine.start())?;
                machine.wait_ready(deadline)?;
            }
        }
        Ok(())
    }

    pub fn fork(&self, id: String, deadline: &Deadline) -> Attempt<Self> {
        let copy = self.while_awake(None, deadline, |it| Ok(it.fork(&id, deadline)?))?;
        let origin = Arc::clone(&self.origin);
        Ok(Self::in_phase(id, origin, Phase::Running(copy)))
    }

    /// The guest must answer for `work`. Afterwards it is paused or not, by default as it was.
    fn while_awake<T>(
        &self,
        pause: Option<bool>,
        deadline: &Deadline,
        work: impl FnOnce(&Machine) -> Attempt<T>,
    ) -> Attempt<T> {
        let _turn = self.take_turn(deadline)?;
        let pause = pause.unwrap_or(matches!(self.phase(), Phase::Paused(_)));
        let machine = self.awake(deadline)?;
        let value = work(&machine)?;
        if pause {
            machine.pause(deadline)?;
            self.enter(Phase::Paused(machine));
        }
        Ok(value)
    }

    fn awake(&self, deadline: &Deadline) -> Attempt<Machine> {
        if let Phase::Paused(machine) = self.phase() {
            self.enter(Phase::Running(machine.clone()));
            machine.unpause(deadline)?;
        }
        let machine = self.running()?;
        Ok(machine.wait_ready(deadline).map(|()| machine)?)
    }

    /// Snapshots, terminals and connections may hold the machine too.
    fn end(&self) {
        self.ports.close_all();
        if let Some(machine) = self.machine() {
            let _ = machine.kill();
        }
        self.enter(Phase::Deleted);
    }

    fn take_turn(&self, deadline: &Deadline) -> Attempt<MutexGuard<'_, ()>> {
        loop {
            if let Some(turn) = self.turn.try_lock_for(deadline.slice()?) {
                return Ok(turn);
            }
        }
    }

    fn phase(&self) -> Phase {
        self.phase.lock().clone()
    }

    fn enter(&self, next: Phase) {
        // The old phase may end a machine, which is too slow to do under the lock.
        let _old = std::mem::replace(&mut *self.phase.lock(), next);
    }

    fn not_running(&self) -> Failure {
        let (state, fix) = match self.phase() {
            Phase::Deleted => ("deleted", "make a new one"),
            Phase::Paused(_) => ("paused", "call resume()"),
            _ => (self.status(), "call start(), or use it in a `with` block"),
        };
        let message = format!("VM '{}' is not running ({state}); {fix}", self.id);
        Failure::new(Class::General, message)
    }
}

impl Drop for Life {
    fn drop(&mut self) {
        self.end();
    }
}

impl Drop for Saved {
    fn drop(&mut self) {
        let _ = self.machine.delete_snapshot(&self.name);
    }
}

fn lives_in_memory(machine: &Machine) -> bool {
    !machine.has_disks() && machine.has(Capability::Terminal)
}

fn end_processes(machine: &Machine, patience: Duration, deadline: &Deadline) -> Attempt {
    let sending = |signal| Command::shell(END_PROCESSES).args(["sh", signal]);
    let patiently = deadline.cancel().deadline(patience);
    if machine.exec(&sending("0"), &patiently).is_err() {
        machine.exec(&sending("KILL"), deadline)?;
    }
    Ok(())
}

/// A guest may have no agent, or no such program.
fn sync(machine: &Machine, cancel: &Cancel) {
    let _ = machine.exec(
        &Command::new("sync"),
        &cancel.deadline(Engine::SHUTDOWN_TIMEOUT),
    );
}
