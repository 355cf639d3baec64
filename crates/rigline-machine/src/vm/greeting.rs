//! What happens between a guest's waking and its first step.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, SystemTime};

use rigline_protocol::{ChannelId, Identity, ToAgent};
use rigline_wait::{Deadline, Stop};

use super::{Phase, Run, Vm, shares};
use crate::agent::Agent;
use crate::{Capability, Command, ErrorKind, HostError};

/// The agent starts early, and a first step expects the guest's services to be up.
const WAIT_FOR_SYSTEMD: &str = r#"
while [ -d /run/systemd/system ]; do
    case $(systemctl is-system-running --wait 2>/dev/null) in
        initializing | starting | offline | "") sleep 0.2 ;;
        *) break ;;
    esac
done"#;

/// A unit that never finishes starting does not keep the machine from being used.
const SYSTEMD_PATIENCE: Duration = Duration::from_secs(240);

/// How long each of two possible agents is listened for in turn.
const TURN: Duration = Duration::from_millis(250);

const SHELL_PROMPT: &str = " # ";

impl Vm {
    /// Waits for a booting guest, however long that takes.
    pub(super) fn greet_booted(self: &Arc<Self>, run: &Arc<Run>) -> Result<(), ErrorKind> {
        let until_it_ends = Deadline::after(Duration::MAX);
        run.qemu.wait_started(&until_it_ends)?;
        run.shares.iter().for_each(|share| share.serve());
        if self.plan.spec.may_gain_agent() {
            self.listen_for_agent(run);
            return Ok(());
        }
        let Some(agent) = self.find_agent(run)? else {
            return self.wait_for_shell(run);
        };
        let _ = run.agent.set(agent);
        run.assume(Some(&self.hostname), Vec::new(), &until_it_ends)?;
        run.configured.lock().clear();
        self.prepare(run, &until_it_ends)
    }

    /// Takes an agent into use if one ever answers in this run, as when a script has typed it in.
    pub(super) fn listen_for_agent(self: &Arc<Self>, run: &Arc<Run>) {
        let (vm, run) = (Arc::clone(self), Arc::clone(run));
        thread::spawn(move || {
            if let Ok(Some(agent)) = vm.find_agent(&run) {
                let _phase = vm.phase.lock();
                let _ = run.agent.set(agent);
                vm.changed.notify_all();
            }
        });
    }

    /// The current run's agent, once the machine is ready and that has answered.
    pub fn wait_for_agent(&self, deadline: &Deadline) -> Result<Agent, ErrorKind> {
        loop {
            let run = self.wait_ready(deadline)?;
            let settled = |phase: &Phase| match run.agent.get() {
                None if phase.is_of(&run) => None,
                agent => Some(agent.cloned()),
            };
            let agent = self.wait_for_phase(deadline, settled);
            if let Some(agent) = agent.map_err(|stop| self.not_ready(stop))? {
                return Ok(agent);
            }
        }
    }

    /// Does what sets this machine apart from its base, unless that has been done.
    pub(super) fn prepare(
        self: &Arc<Self>,
        run: &Run,
        deadline: &Deadline,
    ) -> Result<(), ErrorKind> {
        let Some(agent) = run.agent.get().filter(|_| !self.role.is_blank()) else {
            return Ok(());
        };
        if let Some(cabling) = self.cabling.as_ref().filter(|_| self.plan.is_ours()) {
            let interfaces = cabling.interfaces();
            if std::mem::replace(&mut *run.configured.lock(), interfaces.clone()) != interfaces {
                (agent.link(Capability::Network)?)
                    .request(&ToAgent::Connect(interfaces), deadline)?;
            }
        }
        *self.surroundings.lock() = self.look_up_surroundings(agent, deadline)?;
        if !std::mem::replace(&mut *run.is_in_service.lock(), true) {
            shares::mount(agent, &self.plan.spec.shares, deadline)?;
            self.start_workload(run, agent, deadline)?;
        }
        Ok(())
    }

    /// The default guest with no agent is ready when its shell is: what is typed sooner is lost.
    fn wait_for_shell(&self, run: &Run) -> Result<(), ErrorKind> {
        if !self.plan.is_ours() || self.plan.media.root.is_some() {
            return Ok(());
        }
        // After a reboot, the last run's prompt must first scroll away.
        for wanted in [false, true] {
            while self.console.last_lines(3).contains(SHELL_PROMPT) != wanted {
                if let Ok(exit) = run.qemu.wait(&Deadline::after(TURN / 10)) {
                    return Err(rigline_qemu::QemuError::Ended(exit).into());
                }
            }
        }
        Ok(())
    }

    /// Ours is preferred, even if qemu-guest-agent is up sooner.
    fn find_agent(&self, run: &Run) -> Result<Option<Agent>, ErrorKind> {
        let Some(link) = &run.link else {
            return Ok(None);
        };
        let ping = link.open(&ToAgent::Ping)?;
        let answers = |answer: Result<(), ErrorKind>| match answer {
            Err(error) if !matches!(error.stop(), Some(Stop::TimedOut(_))) => Err(error),
            other => Ok(other.is_ok()),
        };
        let ours_answers = |limit| answers(ping.message(&Deadline::after(limit)).map(drop));
        let ours = Agent::Ours(Arc::clone(link));
        while !ours_answers(TURN)? {
            let Some(theirs) = run.qemu_agent.clone().map(Agent::Qemu) else {
                continue;
            };
            if answers(theirs.ping(&Deadline::after(TURN)))? {
                wait_for_systemd(&theirs)?;
                return Ok(Some(if ours_answers(4 * TURN)? {
                    ours
                } else {
                    theirs
                }));
            }
        }
        if (self.plan.media.root.is_some() || !self.plan.is_ours()) && !ours.is_templeos() {
            wait_for_systemd(&ours)?;
        }
        Ok(Some(ours))
    }
}

fn wait_for_systemd(agent: &Agent) -> Result<(), ErrorKind> {
    let wait = Command::new("sh").args(["-c", WAIT_FOR_SYSTEMD]);
    match agent.capture(&wait, &Deadline::after(SYSTEMD_PATIENCE)) {
        Err(error @ ErrorKind::Died(_)) => Err(error),
        // It may have no shell, or be Windows.
        _ => Ok(()),
    }
}

impl Run {
    pub(super) fn set_clock(&self, deadline: &Deadline) -> Result<(), ErrorKind> {
        match self.agent.get() {
            None => Ok(()),
            Some(Agent::Qemu(agent)) => {
                agent.ask(deadline, |it| it.set_time(SystemTime::now(), deadline))
            }
            Some(Agent::Ours(link)) => {
                (link.request(&ToAgent::SetClock(SystemTime::now()), deadline)).map(drop)
            }
        }
    }

    /// Gives the guest the time, fresh randomness and perhaps a name, and says which channels from
    /// before are still wanted.
    pub(super) fn assume(
        &self,
        hostname: Option<&str>,
        keep: Vec<ChannelId>,
        deadline: &Deadline,
    ) -> Result<(), ErrorKind> {
        let mut seed = [0; 32];
        let drawn = getrandom::fill(&mut seed).map_err(std::io::Error::other);
        drawn.map_err(HostError::system("draw random numbers"))?;
        let identity = Identity {
            hostname: hostname.map(str::to_owned),
            now: SystemTime::now(),
            seed,
        };
        match self.agent.get() {
            None => Ok(()),
            Some(Agent::Qemu(agent)) => agent.assume(&identity, deadline),
            Some(Agent::Ours(link)) => {
                (link.request(&ToAgent::Resume { identity, keep }, deadline)).map(drop)
            }
        }
    }
}
