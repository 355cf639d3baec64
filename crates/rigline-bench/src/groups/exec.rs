//! What one more command costs in a guest that is running.

use anyhow::Result;

use super::Group;
use crate::bench::exec;
use crate::peer::SMOLVM_NEEDS;
use crate::probe::ProbedGuest;
use crate::series::{Series, Unit, time, time_each};
use crate::table::Target::{Adds, Ratio};
use crate::{Bench, Table};

pub const GROUP: Group = Group {
    name: "exec",
    needs: &SMOLVM_NEEDS,
    run,
};

const COMMANDS: u32 = 150;

fn run(bench: &Bench, table: &mut Table) -> Result<()> {
    let guest = ProbedGuest::boot(bench)?;
    let mut peer = bench.smolvm();
    let script = |count| format!("BOOT\nREPEAT {count}\nEXEC \"true\"\nEND\n");
    let shell_loop = format!("for i in $(seq {COMMANDS}); do /bin/sh -c true; done");
    let [mut steps, mut library, mut spawned, mut looped, mut smolvm] =
        Series::several(Unit::Seconds);
    for _ in 0..5 {
        // Its default would add a login shell, which `EXEC` does not start either.
        smolvm.sample(|| peer.ask("raw 15"));
        steps.sample(|| bench.time_per_round(2 * COMMANDS, script));
        spawned.sample(|| guest.run("spawn", COMMANDS));
        library.sample(|| time_each(COMMANDS, |_| exec(&guest.machine, "true").map(drop)));
        looped.sample(|| Ok(time(|| exec(&guest.machine, &shell_loop))? / f64::from(COMMANDS)));
    }
    for (what, ours) in [
        ("`EXEC \"true\"`", &steps),
        ("The library's `exec`", &library),
    ] {
        for (name, own) in [
            ("a shell loop", &looped),
            ("a `posix_spawn` loop", &spawned),
        ] {
            let row = table.row(what, ours);
            row.against(format!("{name} in the guest"), own);
            row.target(Adds(1e-3));
        }
        let row = table.row(what, ours).against("SmolVM's `run`", &smolvm);
        row.floor(&spawned).target(Ratio(8.0));
    }
    Ok(())
}
