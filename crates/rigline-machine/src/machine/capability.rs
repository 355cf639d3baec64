//! What a machine can do, and the way to each ability.

use std::fmt;
use std::sync::Arc;

use rigline_wait::Deadline;

use super::{Backend, Machine};
use crate::ErrorKind;
use crate::agent::Agent;
use crate::vm::Vm;

/// Something that not every machine can do.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Capability {
    /// Run commands.
    Exec,
    /// Copy files.
    Files,
    /// Start programs on terminals.
    Terminal,
    /// Report its load.
    Stats,
    /// Act as another of its users.
    Accounts,
    /// Mount the host's folders.
    Shares,
    /// Show a serial console.
    Console,
    /// Show a screen, and take keys and clicks.
    Display,
    /// Be reached over a network.
    Network,
    /// Be saved, restored and forked.
    Snapshots,
    /// Be switched off and on.
    Power,
}

impl Capability {
    /// Every capability.
    pub const ALL: [Self; 11] = [
        Self::Exec,
        Self::Files,
        Self::Terminal,
        Self::Stats,
        Self::Accounts,
        Self::Shares,
        Self::Console,
        Self::Display,
        Self::Network,
        Self::Snapshots,
        Self::Power,
    ];

    pub(crate) fn missing(self, reason: &'static str) -> ErrorKind {
        ErrorKind::Missing {
            capability: self,
            reason,
        }
    }
}

impl fmt::Display for Capability {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl Machine {
    /// Whether calls that need `capability` can work.
    pub fn has(&self, capability: Capability) -> bool {
        use Capability::*;
        let Backend::Vm(vm) = &*self.backend else {
            return matches!(capability, Exec | Files | Terminal | Stats);
        };
        let agent_can = |can: &dyn Fn(Agent) -> bool| vm.agent().map_or(vm.has_agent(), can);
        match capability {
            Exec => vm.has_agent() || vm.may_gain_agent(),
            Files => agent_can(&|agent| !agent.is_templeos()),
            Terminal | Stats | Accounts | Shares => {
                agent_can(&|agent| agent.link(capability).is_ok())
            }
            Display => vm.display.is_some(),
            Network => !self.addresses().is_empty(),
            Console | Snapshots | Power => true,
        }
    }

    /// The agent, once the machine is ready.
    pub(super) fn agent(
        &self,
        capability: Capability,
        deadline: &Deadline,
    ) -> Result<Agent, ErrorKind> {
        match &*self.backend {
            Backend::Local(local) => Ok(local.agent()),
            Backend::Vm(vm) if self.has(Capability::Exec) => vm.wait_for_agent(deadline),
            Backend::Vm(_) => Err(capability.missing("it has no agent")),
        }
    }

    pub(super) fn vm(&self, capability: Capability) -> Result<&Arc<Vm>, ErrorKind> {
        match &*self.backend {
            Backend::Vm(vm) => Ok(vm),
            Backend::Local(_) => Err(capability.missing("it is the host, not a virtual machine")),
        }
    }
}
