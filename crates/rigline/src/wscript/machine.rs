//! `Machine`: its name, power, snapshots and logins.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use parking_lot::Mutex;
use rigline_lab::{Error, Lab, Member};
use rigline_wscript::{Call, Handle, Host};

use super::context::{Answer, Attempt, Context, at_least_zero, from_lab};
use super::records::Login;
use crate::steps::crash_report;
use crate::{Cancel, Engine, Machine, State};

/// The seconds that an agent gets to answer a ping.
const PING_LIMIT: i64 = 2;

/// A script's handle on a machine.
#[derive(Clone)]
pub(super) struct Guest {
    pub cx: Arc<Context>,
    pub lab: Lab,
    pub member: Member,
    /// Where this handle last put the mouse.
    pub pointer: Arc<Mutex<(i64, i64)>>,
    /// Shared by all handles on a fork.
    fork: Option<Arc<Fork>>,
}

/// A fork, which ends with its last handle.
struct Fork(Member, Arc<Context>);

impl Drop for Fork {
    fn drop(&mut self) {
        note_crash(&self.0, &self.1);
        let _ = self.0.stop_force();
    }
}

impl Handle for Guest {
    const NAME: &'static str = "Machine";
}

pub(super) fn register(host: &mut Host) {
    host.handle::<Guest>(
        "A VM or a container. A call that needs something the machine lacks gives an `Err`.",
    );
    host.alias("Vm", Guest::NAME);
    identity(host);
    power(host);
    readiness(host);
    snapshots(host);
}

fn identity(host: &mut Host) {
    host.method(
        "name",
        [],
        "Its name in the lab.",
        |_: &mut Call, guest: &Guest| guest.name().to_owned(),
    );
    host.method(
        "kind",
        [],
        "`vm` or `container`.",
        |_: &mut Call, guest: &Guest| guest.member.kind().to_string(),
    );
    host.method(
        "ip",
        [],
        "The IPv4 address of its first network card that has one.",
        |call: &mut Call, guest: &Guest| guest.address(call, None),
    );
    host.method(
        "ip_nic",
        ["index"],
        "The IPv4 address of one card. They count from 0, in the order of the `nic` blocks.",
        |call: &mut Call, guest: &Guest, index: i64| {
            guest.address(call, Some(at_least_zero(index) as usize))
        },
    );
    host.method(
        "logins",
        [],
        "The accounts that the lab file declares for it.",
        |_: &mut Call, guest: &Guest| {
            Vec::from_iter(guest.member.logins().into_iter().map(Login::from))
        },
    );
    host.method(
        "as_login",
        ["selector"],
        "A handle whose commands, copies and terminals are those of a login, given by its label or
        user name. `root` and `SYSTEM` mean the agent's own identity, which other handles have.",
        |call: &mut Call, guest: &Guest, selector: String| {
            let member = guest.ask(call, |member| member.as_login(&selector, &guest.cx.soon()));
            member.map(|member| guest.with(member))
        },
    );
    host.method(
        "as_account",
        ["user", "password"],
        "The same for any account of the guest. The agent does not check the password.",
        |call: &mut Call, guest: &Guest, user: String, password: String| {
            guest.cx.journal().mask(&password);
            let member = guest.ask(call, |member| member.as_account(&user, &guest.cx.soon()));
            member.map(|member| guest.with(member))
        },
    );
}

fn power(host: &mut Host) {
    host.method(
        "state",
        [],
        "`stopped`, `starting`, `running` or `stopping`.",
        |_: &mut Call, guest: &Guest| guest.member.state().to_string(),
    );
    let mut switch = |name, doc, act: fn(&Member, &Cancel) -> Result<(), Error>| {
        host.method(name, [], doc, move |call: &mut Call, guest: &Guest| {
            guest.ask(call, |member| act(member, &guest.cx.cancel))
        });
    };
    switch(
        "start",
        "Switches it on if it is stopped. It is not ready yet when this returns.",
        Member::start,
    );
    switch(
        "stop",
        "Shuts it down through its agent, else by the power button, else by force.",
        Member::stop,
    );
    switch("stop_force", "Pulls the plug.", |member, _| {
        member.stop_force()
    });
    switch(
        "poweroff",
        "Switches it off without asking the guest, keeping what it wrote.",
        |member, _| member.power_off(),
    );
    switch("restart", "`stop`, then `start`.", Member::restart);
    host.method(
        "wait_shutdown",
        ["timeout_secs"],
        "Waits until it has stopped, for whatever reason.",
        |call: &mut Call, guest: &Guest, seconds: i64| {
            guest.ask(call, |member| {
                member.wait_shutdown(&guest.cx.within(seconds))
            })
        },
    );
}

fn readiness(host: &mut Host) {
    host.method(
        "is_ready",
        [],
        "Whether its agent has answered since it was started, and its `first_boot` has run.",
        |_: &mut Call, guest: &Guest| guest.member.is_ready(),
    );
    host.method(
        "wait_ready",
        ["timeout_secs"],
        "Waits until it is ready.",
        |call: &mut Call, guest: &Guest, seconds: i64| {
            guest.ask(call, |member| member.wait_ready(&guest.cx.within(seconds)))
        },
    );
    host.method(
        "agent_answering",
        [],
        "Whether its agent answers within two seconds.",
        |call: &mut Call, guest: &Guest| {
            let machine = guest.cx.answer(call, || guest.machine());
            machine.is_ok_and(|machine| machine.ping(&guest.cx.within(PING_LIMIT)))
        },
    );
    host.method(
        "is_healthy",
        [],
        "The result of its latest healthcheck. With no healthcheck, whether it is ready.",
        |_: &mut Call, guest: &Guest| guest.member.is_healthy(),
    );
}

fn snapshots(host: &mut Host) {
    let mut by_name = |method, doc, act: fn(&Member, &str, &Cancel) -> Result<(), Error>| {
        host.method(
            method,
            ["name"],
            doc,
            move |call: &mut Call, guest: &Guest, name: String| {
                guest.ask(call, |member| act(member, &name, &guest.cx.cancel))
            },
        );
    };
    by_name(
        "snapshot",
        "Saves its disks and, if it is running, its memory and terminals.",
        Member::snapshot,
    );
    by_name(
        "restore",
        "Goes back to a snapshot, and to the power state that it had then.",
        Member::restore,
    );
    by_name(
        "restore_discarding_workspace",
        "The same as `restore`, since rigline syncs no workspaces.",
        Member::restore,
    );
    by_name(
        "delete_snapshot",
        "Forgets a snapshot.",
        |member, name, _| member.delete_snapshot(name),
    );
    host.method(
        "snapshots",
        [],
        "The names of its snapshots, sorted.",
        |call: &mut Call, guest: &Guest| guest.ask(call, Member::snapshots),
    );
    host.method(
        "fork",
        [],
        "An independent copy of the running machine, with its files and processes and a name of its
        own. It ends when the script lets go of it. Not in vmlab.",
        |call: &mut Call, guest: &Guest| guest.fork(call),
    );
}

impl Guest {
    pub fn new(cx: &Arc<Context>, lab: &Lab, member: Member) -> Self {
        Self {
            cx: Arc::clone(cx),
            lab: lab.clone(),
            member,
            pointer: Arc::default(),
            fork: None,
        }
    }

    pub fn name(&self) -> &str {
        self.member.name()
    }

    pub fn machine(&self) -> Attempt<Machine> {
        self.member.machine().map_err(from_lab)
    }

    fn with(&self, member: Member) -> Self {
        Self {
            fork: self.fork.clone(),
            ..Self::new(&self.cx, &self.lab, member)
        }
    }

    fn ask<T>(&self, call: &Call, work: impl FnOnce(&Member) -> Result<T, Error>) -> Answer<T> {
        self.cx
            .answer(call, || work(&self.member).map_err(from_lab))
    }

    fn address(&self, call: &Call, nic: Option<usize>) -> Answer<String> {
        self.ask(call, |member| {
            let address = member.ip(nic, &self.cx.soon()).or_else(|error| {
                // A fork, or a machine from `lab.boot`, is on a network of its own.
                let is_apart = self.lab.network().nics(self.name()).is_empty();
                let own = member.machine()?.addresses().get(nic.unwrap_or(0)).copied();
                own.filter(|_| is_apart && member.is_ready()).ok_or(error)
            });
            Ok(address?.to_string())
        })
    }

    fn fork(&self, call: &Call) -> Answer<Self> {
        let taken = self.lab.machines();
        let name = loop {
            let number = self.cx.forks.fetch_add(1, Ordering::Relaxed) + 1;
            let name = format!("{}-{number}", self.name());
            if taken.iter().all(|member| member.name() != name) {
                break name;
            }
        };
        let deadline = self.cx.cancel.deadline(Engine::BOOT_TIMEOUT);
        let copy = self.through_agent(call, |machine| machine.fork(&name, &deadline))?;
        let copy = self.lab.visitor(copy);
        let fork = Some(Arc::new(Fork(copy.clone(), Arc::clone(&self.cx))));
        Ok(Self {
            fork,
            ..self.with(copy)
        })
    }
}

pub(super) fn note_crash(member: &Member, cx: &Context) {
    let stopped = (member.state() == State::Stopped).then(|| member.machine().ok());
    let death = stopped.flatten().and_then(|machine| machine.death());
    let crash = death.and_then(|death| crash_report(member.name(), &death));
    cx.breakdowns.lock().extend(crash);
}
