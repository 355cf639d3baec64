//! `Segment`: the rules and routes of one network.

use std::fmt::Display;
use std::sync::Arc;

use rigline_lab::Lab;
use rigline_lab::network::{NetworkError, RuleId, Segment};
use rigline_wscript::{Call, Handle, Host, IntoScript};

use super::context::{Answer, Context, from_lab, plain};

pub(super) struct SegmentHandle {
    pub cx: Arc<Context>,
    pub lab: Lab,
    pub name: String,
}

impl Handle for SegmentHandle {
    const NAME: &'static str = "Segment";
}

type Changed<T> = Result<T, NetworkError>;

pub(super) fn register(host: &mut Host) {
    host.handle::<SegmentHandle>(
        "One network of a lab. A method that adds a rule gives the rule's id.",
    );
    host.method(
        "name",
        [],
        "Its name in the lab.",
        |_: &mut Call, handle: &SegmentHandle| handle.name.clone(),
    );
    with_two(
        host,
        "dns_set",
        ["name", "ip"],
        "Makes a name resolve to an address.",
        |segment, name, ip| segment.dns_set(name, ip),
    );
    with_one(
        host,
        "dns_sinkhole",
        "pattern",
        "Makes names such as `ads.test` or `*.test` not exist.",
        |segment, pattern| segment.dns_sinkhole(pattern),
    );
    by_id(
        host,
        "dns_clear",
        "Removes a DNS rule, and says whether it was there.",
        |segment, id| segment.dns_clear(id),
    );
    with_one(
        host,
        "block",
        "cidr",
        "Refuses what its guests send to an address or a range.",
        |segment, cidr| segment.block(cidr),
    );
    host.method(
        "block_port",
        ["cidr", "proto", "port"],
        "The same for one port of `tcp` or `udp`, or for `icmp`.",
        |call: &mut Call, handle: &SegmentHandle, cidr: String, proto: String, port: i64| {
            handle.change(
                call,
                "block_port",
                format_args!("{cidr} {proto} {port}"),
                |segment| segment.block_port(&cidr, &proto, port),
            )
        },
    );
    with_two(
        host,
        "redirect",
        ["from", "to"],
        "Takes what its guests send to one `ip[:port]` to another.",
        |segment, from, to| segment.redirect(from, to),
    );
    host.method(
        "forward",
        ["host_port", "vm", "guest_port"],
        "Leads a TCP port of 127.0.0.1 on the host to a port of a machine.",
        |call: &mut Call, handle: &SegmentHandle, host_port: i64, vm: String, guest_port: i64| {
            handle.change(
                call,
                "forward",
                format_args!("{host_port} to {vm}:{guest_port}"),
                |segment| segment.forward(host_port, &vm, guest_port),
            )
        },
    );
    by_id(
        host,
        "unblock",
        "Removes a block, a redirect or a forward, and says whether it was there.",
        |segment, id| segment.unblock(id),
    );
    host.method(
        "rules",
        [],
        "Its rules as a JSON list, oldest first.",
        |call: &mut Call, handle: &SegmentHandle| {
            handle.change(call, "rules", "", |segment| Ok(segment.rules()))
        },
    );
    with_one(
        host,
        "route_to",
        "other",
        "Routes between it and another segment, both ways.",
        |segment, other| segment.route_to(other),
    );
    with_one(
        host,
        "unroute_to",
        "other",
        "Ends such a route.",
        |segment, other| segment.unroute_to(other),
    );
}

fn with_one<T: IntoScript + 'static>(
    host: &mut Host,
    name: &'static str,
    param: &str,
    doc: &str,
    act: fn(&Segment, &str) -> Changed<T>,
) {
    host.method(
        name,
        [param],
        doc,
        move |call: &mut Call, handle: &SegmentHandle, text: String| {
            handle.change(call, name, &text, |segment| act(segment, &text))
        },
    );
}

fn with_two(
    host: &mut Host,
    name: &'static str,
    params: [&str; 2],
    doc: &str,
    act: fn(&Segment, &str, &str) -> Changed<RuleId>,
) {
    host.method(
        name,
        params,
        doc,
        move |call: &mut Call, handle: &SegmentHandle, from: String, to: String| {
            handle.change(call, name, format_args!("{from} to {to}"), |segment| {
                act(segment, &from, &to)
            })
        },
    );
}

fn by_id(host: &mut Host, name: &'static str, doc: &str, act: fn(&Segment, RuleId) -> bool) {
    host.method(
        name,
        ["id"],
        doc,
        move |call: &mut Call, handle: &SegmentHandle, id: i64| {
            handle.change(call, name, id, |segment| Ok(act(segment, id)))
        },
    );
}

impl SegmentHandle {
    fn change<T>(
        &self,
        call: &Call,
        action: &'static str,
        detail: impl Display,
        work: impl FnOnce(&Segment) -> Changed<T>,
    ) -> Answer<T> {
        self.cx.record(call, (&self.name, action, detail), || {
            work(&self.lab.segment(&self.name).map_err(from_lab)?).map_err(plain)
        })
    }
}
