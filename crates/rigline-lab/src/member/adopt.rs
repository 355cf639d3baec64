//! Members for machines that were started outside the lab, such as a script's forks.

use std::sync::Arc;

use rigline_machine::Machine;

use super::{Member, Slot};
use crate::Lab;
use crate::blueprint::Blueprint;

impl Member {
    /// Whether the lab was handed its machine, and so could not make another like it.
    pub(crate) fn is_adopted(&self) -> bool {
        self.slot.declared.is_none() && self.made().blueprint.spec.name.is_none()
    }
}

impl Lab {
    /// Makes a machine that is ready one of the lab's, under its own name. It ends with the lab.
    pub fn adopt(&self, machine: Machine) -> Member {
        let member = self.visitor(machine);
        let (name, slot) = (member.name().to_owned(), Arc::clone(&member.slot));
        self.shared.slots.lock().insert(name, slot);
        member
    }

    /// A handle on a machine that is ready, which the lab neither lists nor ends.
    pub fn visitor(&self, machine: Machine) -> Member {
        let member = Member::new(self, &Slot::new(machine.name(), None));
        member.install(machine, Arc::new(Blueprint::default()));
        member.switched_on(true);
        member
    }
}
