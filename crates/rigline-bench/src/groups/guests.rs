//! How soon a real system, set up once, runs a test's first command.

use std::fs;
use std::path::Path;

use anyhow::Result;

use super::Group;
use crate::bench::{deadline, exec};
use crate::series::{Series, Unit, time};
use crate::table::Target::Ratio;
use crate::{Bench, Table, process};

pub const GROUP: Group = Group {
    name: "guests",
    needs: &["fixture debian.tar", "fixture debs"],
    run,
};

const INSTALL: &str = "dpkg -i /debs/nginx*.deb && systemctl start nginx";

fn run(bench: &Bench, table: &mut Table) -> Result<()> {
    let [root, debs] = ["debian.tar", "debs"].map(|name| bench.store.join("fixtures").join(name));
    // Outside the scratch folder, its base is found again by the next run.
    let setup = bench.store.join("nginx.rig");
    let steps = format!(
        "TIMEOUT 10m\nUPLOAD '{}' TO '/debs'\nEXEC '{INSTALL}'\n",
        debs.display()
    );
    fs::write(&setup, steps)?;

    let debian = format!("rootfs='{}'", root.display());
    let with_nginx = format!("{debian} setup='{}'", setup.display());
    let first_command = |keys: &str, command: &str| {
        let text = format!("BOOT {keys}\nEXEC '{command}'\n");
        process::seconds(&mut bench.script("first.rig", &text)?)
    };
    let [small, large] = ["256M", "4G"].map(|size| format!("{debian} memory={size}"));
    let guests = [&with_nginx, "", &small, &large];
    for keys in guests {
        first_command(keys, "true")?;
    }
    first_command(&with_nginx, "systemctl is-active nginx")?;

    let mut times = Series::several::<4>(Unit::Seconds);
    let mut cold = Series::new(Unit::Seconds);
    for round in 0..11 {
        for (keys, times) in guests.iter().zip(&mut times) {
            times.sample(|| first_command(keys, "true"));
        }
        if round == 5 {
            cold.sample(|| cold_boot_and_setup(bench, &root, &debs));
        }
    }
    let [nginx, default, small, large] = times;
    let what = "First command in Debian with nginx";
    let row = table.row(what, &nginx).target(Ratio(30.0));
    row.against("cold boot and set-up", &cold);
    let row = table.row(what, &nginx).target(Ratio(0.5));
    row.against("the default guest", &default);
    let row = table.row("First command in Debian with 4 GiB", &large);
    row.against("with 256 MiB", &small).target(Ratio(1.0 / 1.2));
    Ok(())
}

/// Switching a machine off and on leaves out the making of its disk and the saving of a base.
fn cold_boot_and_setup(bench: &Bench, root: &Path, debs: &Path) -> Result<f64> {
    let machine = bench.boot(&[("rootfs", &root.to_string_lossy())])?;
    machine.shutdown(&deadline())?;
    time(|| {
        machine.start()?;
        machine.upload(debs, Path::new("/debs"), &deadline())?;
        exec(&machine, INSTALL)
    })
}
