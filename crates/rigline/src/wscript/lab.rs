//! `Lab`: finding machines and segments, and spoiling the links between machines.

use std::fmt::Display;
use std::sync::Arc;

use rigline_lab::network::{Network, NetworkError};
use rigline_lab::{Error, Lab, Member};
use rigline_report::{Diagnostic, Outcome};
use rigline_wscript::{Call, Handle, Host};

use super::context::{Answer, BOOT_FAILED, Context, from_lab, milliseconds, plain};
use super::machine::Guest;
use super::segment::SegmentHandle;
use crate::{Cancel, Engine, Setting, describe};

/// A script's handle on its lab.
pub(super) struct LabHandle {
    cx: Arc<Context>,
    lab: Lab,
}

impl Handle for LabHandle {
    const NAME: &'static str = "Lab";
}

pub(super) fn register(host: &mut Host) {
    host.handle::<LabHandle>(
        "The machines and networks of a lab file. With no lab file, each name that a script asks
        for is a default guest with that hostname.",
    );
    host.method(
        "name",
        [],
        "The lab's name.",
        |_: &mut Call, handle: &LabHandle| handle.lab.name().to_owned(),
    );
    host.method(
        "log",
        ["msg"],
        "Prints a line.",
        |call: &mut Call, _: &LabHandle, msg: String| call.print(&(msg + "\n")),
    );
    machines(host);
    networks(host);
}

fn machines(host: &mut Host) {
    let mut one = |method, doc, find: fn(&Lab, &str) -> Result<Member, Error>| {
        host.method(
            method,
            ["name"],
            doc,
            move |call: &mut Call, handle: &LabHandle, name: String| {
                let found = handle.cx.answer(call, || {
                    if let Some(own) = handle.cx.setting_up.as_ref().filter(|it| it.name() == name)
                    {
                        return Ok(own.clone());
                    }
                    find(&handle.lab, &name).map_err(|error| handle.not_found(error))
                });
                found.map(|member| handle.guest(member))
            },
        );
    };
    one("machine", "A VM or a container.", Lab::machine);
    one("vm", "A VM.", Lab::vm);
    one("container", "A container.", Lab::container);
    let mut all = |method, doc, list: fn(&Lab) -> Vec<Member>| {
        host.method(method, [], doc, move |_: &mut Call, handle: &LabHandle| {
            Vec::from_iter(
                list(&handle.lab)
                    .into_iter()
                    .map(|member| handle.guest(member)),
            )
        });
    };
    all("machines", "Every machine, sorted by name.", Lab::machines);
    all("vms", "The VMs, sorted by name.", Lab::vms);
    all(
        "containers",
        "The containers, sorted by name.",
        Lab::containers,
    );
    host.method(
        "this_vm",
        [],
        "The machine whose provision, `first_boot` or set-up the script is.",
        |_: &mut Call, handle: &LabHandle| {
            let member = (handle.cx.setting_up.clone()).map_or_else(|| handle.lab.this_vm(), Ok);
            let member = member.map_err(|error| error.to_string());
            member.map(|member| handle.guest(member))
        },
    );
    host.method(
        "boot",
        ["name", "keys"],
        "Boots a new machine from the keys of `BOOT`, each written `key=value`, and waits until it
        is ready. Not in vmlab.",
        |call: &mut Call, handle: &LabHandle, name: String, keys: Vec<String>| {
            handle.boot(call, name, &keys)
        },
    );
}

fn networks(host: &mut Host) {
    host.method(
        "segment",
        ["name"],
        "One of its networks.",
        |_: &mut Call, handle: &LabHandle, name: String| {
            handle
                .lab
                .segment(&name)
                .map_err(|error| error.to_string())?;
            Answer::Ok(SegmentHandle {
                cx: Arc::clone(&handle.cx),
                lab: handle.lab.clone(),
                name,
            })
        },
    );
    let mut switch = |method, doc, act: fn(&Network, &str, &str) -> Result<(), NetworkError>| {
        host.method(
            method,
            ["one", "other"],
            doc,
            move |call: &mut Call, handle: &LabHandle, one: String, other: String| {
                handle.link(call, (&one, method, &other), |network| {
                    act(network, &one, &other)
                })
            },
        );
    };
    switch(
        "cut",
        "Drops all traffic between two machines, given by name. Not in vmlab.",
        Network::cut,
    );
    switch(
        "heal",
        "Ends the cut, delay and loss between two machines. Not in vmlab.",
        Network::heal,
    );
    host.method(
        "delay",
        ["one", "other", "ms"],
        "Holds each frame between two machines for this long, in each direction. Not in vmlab.",
        |call: &mut Call, handle: &LabHandle, one: String, other: String, ms: i64| {
            handle.link(
                call,
                (&one, "delay", format_args!("{other} by {ms} ms")),
                |network| network.delay(&one, &other, milliseconds(ms)),
            )
        },
    );
    host.method(
        "lose",
        ["one", "other", "share"],
        "Drops a share, from 0 to 1, of the frames between two machines. Not in vmlab.",
        |call: &mut Call, handle: &LabHandle, one: String, other: String, share: f64| {
            handle.link(
                call,
                (&one, "lose", format_args!("{share} with {other}")),
                |network| network.lose(&one, &other, share),
            )
        },
    );
}

impl LabHandle {
    pub fn new(cx: &Arc<Context>, lab: &Lab) -> Self {
        Self {
            cx: Arc::clone(cx),
            lab: lab.clone(),
        }
    }

    fn guest(&self, member: Member) -> Guest {
        Guest::new(&self.cx, &self.lab, member)
    }

    /// A default guest boots when it is first asked for, and no script expects that to fail.
    fn not_found(&self, error: Error) -> Diagnostic {
        let problem = boot_failed(&self.cx.cancel, error);
        if problem.kind == BOOT_FAILED {
            self.cx.breakdowns.lock().push(problem.clone());
        }
        problem
    }

    fn boot(&self, call: &Call, name: String, keys: &[String]) -> Answer<Guest> {
        let cx = &self.cx;
        cx.answer(call, || {
            if cx.setting_up.is_some() {
                return Err(plain(
                    "a set-up prepares one machine, so it cannot use lab.boot()",
                ));
            }
            if self
                .lab
                .machines()
                .iter()
                .any(|member| member.name() == name)
            {
                return Err(plain(format_args!("there is already a machine \"{name}\"")));
            }
            let setting = |text: &String| {
                let (key, value) = text
                    .split_once('=')
                    .ok_or_else(|| plain(format_args!("`{text}` is not key=value")))?;
                Ok(Setting {
                    key: key.to_owned(),
                    value: value.to_owned(),
                    folder: cx.folder().to_owned(),
                })
            };
            let settings = keys
                .iter()
                .map(setting)
                .collect::<Result<Vec<_>, Diagnostic>>()?;
            let mut spec = describe(&settings, &cx.environment.inputs, &cx.engine)?;
            spec.name = Some(name);
            cx.forbid_caching();
            let booted = cx
                .engine
                .boot(&spec, &cx.cancel.deadline(Engine::BOOT_TIMEOUT));
            let machine = booted.map_err(|error| boot_failed(&cx.cancel, error.into()))?;
            Ok(self.guest(self.lab.adopt(machine)))
        })
    }

    fn link(
        &self,
        call: &Call,
        action: (&str, &'static str, impl Display),
        change: impl FnOnce(&Network) -> Result<(), NetworkError>,
    ) -> Answer {
        self.cx
            .record(call, action, || change(self.lab.network()).map_err(plain))
    }
}

/// Marks an error that means that a machine could not be booted.
fn boot_failed(cancel: &Cancel, error: Error) -> Diagnostic {
    let is_boot = error.outcome() == Outcome::Connection && !cancel.is_cancelled();
    let problem = from_lab(error);
    let kind = if is_boot { BOOT_FAILED } else { problem.kind };
    Diagnostic { kind, ..problem }
}
