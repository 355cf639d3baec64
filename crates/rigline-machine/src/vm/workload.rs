//! A container's own process, whose output goes to the console.

use std::sync::{Arc, Weak};
use std::thread;
use std::time::Duration;

use rigline_image::Process;
use rigline_protocol::{Account, ToAgent, ToHost};
use rigline_wait::Deadline;

use super::{Run, Vm};
use crate::account::Surroundings;
use crate::agent::Agent;
use crate::link::{Channel, Received};
use crate::{Capability, Command, Container, ErrorKind};

impl Vm {
    /// What commands start with: in a container, the image's user, environment and folder.
    pub(super) fn look_up_surroundings(
        &self,
        agent: &Agent,
        deadline: &Deadline,
    ) -> Result<Surroundings, ErrorKind> {
        let Some((container, process)) = self.container() else {
            return Ok(Surroundings::default());
        };
        let (user, env) = (&process.user, process.env.iter().chain(&container.env));
        let image = Surroundings {
            account: Some(Account {
                uid: user.uid,
                gid: user.gid,
                groups: user.groups.clone(),
            }),
            env: env
                .map(|(name, value)| (name.into(), value.into()))
                .collect(),
            cwd: Some(
                container
                    .workdir
                    .as_ref()
                    .unwrap_or(&process.workdir)
                    .into(),
            ),
        };
        match &container.user {
            Some(user) => image.of_user(agent, user, deadline),
            None => Ok(image),
        }
    }

    pub(super) fn start_workload(
        self: &Arc<Self>,
        run: &Run,
        agent: &Agent,
        deadline: &Deadline,
    ) -> Result<(), ErrorKind> {
        let Some((container, process)) = self.container().filter(|(it, _)| !it.is_idle) else {
            return Ok(());
        };
        let usual_command = container.entrypoint.is_none().then_some(&process.cmd);
        let entrypoint = container.entrypoint.as_ref().unwrap_or(&process.entrypoint);
        let words = entrypoint.iter().chain(
            container
                .command
                .as_ref()
                .or(usual_command)
                .into_iter()
                .flatten(),
        );
        let command = self.surroundings().around(&Command::default().args(words));
        if !command.program.argv.is_empty() {
            let channel = agent
                .link(Capability::Exec)?
                .open(&ToAgent::Exec(command.program))?;
            // Requests are served in order, so a failure to start comes before this answer.
            agent.ping(deadline)?;
            if let Some(failure) = channel.failure() {
                return Err(failure.into());
            }
            self.follow_workload(run, channel);
        }
        Ok(())
    }

    pub(super) fn follow_workload(self: &Arc<Self>, run: &Run, channel: Channel) {
        let (vm, channel) = (Arc::downgrade(self), Arc::new(channel));
        *run.workload.lock() = Arc::downgrade(&channel);
        thread::spawn(move || relay(&vm, &channel));
    }

    fn container(&self) -> Option<(&Container, &Process)> {
        self.plan
            .spec
            .container
            .as_ref()
            .zip(self.plan.media.process.as_ref())
    }
}

fn relay(vm: &Weak<Vm>, channel: &Channel) -> Option<()> {
    let show = |text: &[u8]| {
        let lines: Vec<_> = text.split(|byte| *byte == b'\n').collect();
        vm.upgrade()
            .map(|vm| vm.console.show(&lines.join(&b"\r\n"[..])))
    };
    let (ending, code) = loop {
        match channel.receive(&Deadline::after(Duration::MAX)) {
            Ok(Received::Data(_, bytes)) => show(&bytes)?,
            Ok(Received::Message(ToHost::Exited { exit, .. })) => {
                break (exit.to_string(), exit.code());
            }
            Err(ErrorKind::Agent(failure)) => break (format!("failed: {failure}"), 127),
            _ => return None,
        }
    };
    show(format!("rigline: the container's process {ending}\n").as_bytes())?;
    vm.upgrade().map(|vm| *vm.workload_exit.lock() = Some(code))
}
