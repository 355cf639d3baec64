//! `Lab`: finding machines and segments, and spoiling the links between machines.

use std::fmt::Display;
use std::sync::Arc;

use rigline_lab::network::{Network, NetworkError};
use rigline_lab::{Error, Lab, Member};
use rigline_report::Diagnostic;
use rigline_wscript::{Call, Handle, Host};

use super::context::{Answer, BOOT_FAILED, Context, from_lab, milliseconds, plain};
use super::machine::Guest;
use super::segment::SegmentHandle;
use crate::ErrorKind;

/// A script's handle on its lab.
pub(super) struct LabHandle {
    pub cx: Arc<Context>,
    pub lab: Lab,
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
            let member = handle.lab.this_vm().map_err(|error| error.to_string());
            member.map(|member| handle.guest(member))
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
    fn guest(&self, member: Member) -> Guest {
        Guest::new(&self.cx, &self.lab, member)
    }

    /// A default guest boots when it is first asked for, and no script expects that to fail.
    fn not_found(&self, error: Error) -> Diagnostic {
        let is_boot = matches!(error, Error::Machine(_));
        let problem = if is_boot {
            boot_failed(error)
        } else {
            from_lab(error)
        };
        if problem.kind == BOOT_FAILED {
            self.cx.breakdowns.lock().push(problem.clone());
        }
        problem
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

fn boot_failed(error: Error) -> Diagnostic {
    let is_interrupt = |kind: &ErrorKind| kind.stop() == Some(crate::Stop::Cancelled);
    match &error {
        Error::Machine(cause) if !is_interrupt(&cause.kind) => Diagnostic {
            kind: BOOT_FAILED,
            ..from_lab(error)
        },
        _ => from_lab(error),
    }
}
