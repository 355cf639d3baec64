//! Forks that are made before they are asked for.
//!
//! A machine that has been asked for twice is expected again. Its spare is forked from the same base
//! under the same name and then runs idle, so its clock is right whenever it is taken.

use std::collections::VecDeque;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Weak};
use std::thread;

use parking_lot::Mutex;
use rigline_cache::Entry;
use rigline_wait::{Cancel, Deadline};

use super::base::FORK_PATIENCE;
use super::{Cabling, Role, Vm};
use crate::machine::Backend;
use crate::{Container, Engine, ErrorKind, Net, Spec, State};

/// How many kinds of machine are remembered.
const HISTORY: usize = 32;

/// A stock of forks, for [`Engine::with_spares`]. They end when it is dropped.
#[derive(Debug, Default)]
pub struct Spares(Mutex<Stock>);

#[derive(Debug, Default)]
struct Stock {
    most: usize,
    asked: VecDeque<Kind>,
    /// The oldest first. Some are still being made.
    forks: VecDeque<(Kind, Receiver<Backend>)>,
}

/// A base's name, a machine's, and what a container's commands start with.
type Kind = (String, Option<String>, Option<Container>);

impl Spares {
    /// Sets how many may wait. It is none at first.
    pub fn allow(&self, most: usize) {
        self.0.lock().most = most;
    }

    /// Takes a spare of this kind if there is one, and orders the next.
    fn exchange(
        &self,
        kind: Kind,
        order: impl FnOnce() -> Receiver<Backend>,
    ) -> Option<Receiver<Backend>> {
        let mut stock = self.0.lock();
        let position = stock.forks.iter().position(|(its, _)| *its == kind);
        let taken = position.and_then(|position| stock.forks.remove(position));
        if !stock.asked.contains(&kind) {
            stock.asked.push_front(kind);
            stock.asked.truncate(HISTORY);
        } else if stock.most > 0 {
            if stock.forks.len() >= stock.most {
                stock.forks.pop_front();
            }
            stock.forks.push_back((kind, order()));
        }
        taken.map(|(_, fork)| fork)
    }
}

impl Vm {
    /// Starts a machine through the engine's spares, if it can have one. A spare must touch nothing
    /// before its run does, so it has no way out, no port or folder of the host's, and no process
    /// that a container would start.
    pub fn start_from_stock(
        engine: &Engine,
        spec: &Spec,
        deadline: &Deadline,
    ) -> Result<Option<Backend>, ErrorKind> {
        let can_wait = matches!(spec.net, Net::Off | Net::Closed)
            && spec.forwards.is_empty()
            && spec.shares.is_empty()
            && spec.container.as_ref().is_none_or(|it| it.is_idle)
            && spec.has_agent();
        let Some(spares) = Weak::upgrade(&engine.spares).filter(|_| can_wait) else {
            return Ok(None);
        };
        let vm = Self::describe(engine, spec, engine.acceleration(deadline)?, deadline)?;
        let Some(base) = vm.base(&spec.setups, deadline)? else {
            return Ok(None);
        };
        let order = || {
            let (done, fork) = mpsc::channel();
            let (vm, base) = (Arc::clone(&vm), Arc::clone(&base));
            thread::spawn(move || {
                let spare = vm.fork_like(&base, &Cancel::default());
                spare.map(|spare| drop(done.send(spare)))
            });
            fork
        };
        let kind = (base.name(), spec.name.clone(), spec.container.clone());
        if let Some(fork) = spares.exchange(kind, order) {
            let patiently = deadline.cancel().deadline(FORK_PATIENCE);
            loop {
                match fork.recv_timeout(patiently.slice()?) {
                    Ok(spare) if is_running(&spare) => return Ok(Some(spare)),
                    Err(RecvTimeoutError::Timeout) => {}
                    _ => break,
                }
            }
        }
        // If this fails too, the usual way finds out why, and mends the base.
        Ok(vm.fork_like(&base, deadline.cancel()))
    }

    fn fork_like(&self, base: &Arc<Entry>, cancel: &Cancel) -> Option<Backend> {
        let name = self.plan.spec.name.as_deref();
        let cabling = Cabling::of(&self.plan.spec).ok()?;
        let vm = Self::new(&self.engine, &self.plan, cabling, name, Role::Ordinary);
        let backend = Backend::Vm(Arc::clone(&vm));
        let forked = vm.fork_entry(base, &cancel.deadline(FORK_PATIENCE));
        forked.ok().map(|()| backend)
    }
}

fn is_running(spare: &Backend) -> bool {
    matches!(spare, Backend::Vm(vm) if vm.state() == State::Running)
}
