//! The Python package, against SmolVM and against the library below it.

use anyhow::Result;

use super::Group;
use crate::bench::exec;
use crate::peer::{Peer, SMOLVM_NEEDS};
use crate::series::{MIB, Series, Unit, time_each};
use crate::table::Target::{Adds, Ratio};
use crate::{Bench, Table, process};

pub const GROUP: Group = Group {
    name: "python",
    needs: &{
        let [a, b, c, d, e, f] = SMOLVM_NEEDS;
        [a, b, c, d, e, f, "wheel rigline"]
    },
    run,
};

const ROUNDS: usize = 5;

fn run(bench: &Bench, table: &mut Table) -> Result<()> {
    let mut python = bench.python("rigline_guest.py");
    python.env("RIGLINE_CACHE", &bench.engine.settings().cache);
    let (mut ours, mut smolvm) = (Peer::start(Ok(python)), bench.smolvm());

    let mut compare = |rows: &[(&str, [&str; 2], f64)]| {
        let mut samples = Vec::from_iter(rows.iter().map(|_| Series::several(Unit::Seconds)));
        for _ in 0..ROUNDS {
            for ((_, [our, their], _), [own, other]) in rows.iter().zip(&mut samples) {
                own.sample(|| ours.ask(our));
                other.sample(|| smolvm.ask(their));
            }
        }
        for ((what, _, least), [own, other]) in rows.iter().zip(&samples) {
            let row = table.row(*what, own).against("SmolVM", other);
            row.target(Ratio(*least));
        }
    };
    compare(&[
        (
            "`with VM() as vm: vm.run(\"true\")`",
            ["whole 5", "whole 1"],
            15.0,
        ),
        ("A further `run`", ["login 150", "login 15"], 8.0),
        ("The same with `shell=\"raw\"`", ["raw 150", "raw 15"], 8.0),
    ]);
    for mib in [1, 32] {
        let upload = format!("upload 1 {}", mib * MIB);
        compare(&[
            (&format!("`upload_file`, {mib} MiB"), [&upload; 2], 10.0),
            (
                &format!("`download_file`, {mib} MiB"),
                ["download 1"; 2],
                10.0,
            ),
        ]);
    }
    drop(smolvm);

    let local = bench.engine.local("local", &bench.path(""))?;
    let [mut wrapped, mut library, mut one, mut eight] = Series::several(Unit::Seconds);
    for _ in 0..8 * ROUNDS {
        wrapped.sample(|| ours.ask("local 50"));
        library.sample(|| time_each(50, |_| exec(&local, "true").map(drop)));
    }
    let row = table.row("`run` on the host", &wrapped);
    row.against("the Rust library", &library).target(Adds(1e-4));
    one.sample(|| ours.ask("one-thread 1"));
    eight.sample(|| ours.ask("eight-threads 1"));
    let row = table.row("Eight threads, each with a VM that sleeps for 2 s", &eight);
    row.against("one thread", &one).target(Adds(2.0));
    imports(bench, table);
    Ok(())
}

fn imports(bench: &Bench, table: &mut Table) {
    let seconds = |statement| {
        let mut python = bench.command(bench.store.join("venv/bin/python"));
        process::seconds(python.args(["-c", statement]))
    };
    let one_model = "import pydantic; pydantic.create_model('Model', field=(int, 0))";
    for [ours, theirs, name] in [
        ["import rigline", "import pydantic", "`import pydantic`"],
        [
            "from rigline import VM",
            one_model,
            "Pydantic with one model",
        ],
    ] {
        let [mut own, mut other] = Series::several(Unit::Seconds);
        for _ in 0..4 * ROUNDS {
            own.sample(|| seconds(ours));
            other.sample(|| seconds(theirs));
        }
        let row = table.row(format!("`{ours}`"), &own);
        row.against(name, &other).target(Adds(0.03));
    }
}
