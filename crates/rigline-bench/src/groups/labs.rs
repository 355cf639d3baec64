//! How much sooner a fork of a provisioned lab is of use than the lab brought up cold.

use std::fs;

use anyhow::Result;

use super::{Group, network};
use crate::series::{Series, Unit};
use crate::table::Target::Ratio;
use crate::{Bench, Table, process};

pub const GROUP: Group = Group {
    name: "labs",
    needs: &[],
    run: |bench, table| {
        first_ping(bench, table)?;
        (network::GROUP.run)(bench, table)
    },
};

const LAB: &str = r#"import <vmlab.wcl>
lab "three" {
  segment "wire" { subnet = "10.7.0.0/24" }
  vm "db"     { template = "default"  nic { segment = "wire" }  provision "serve.ws" { } }
  vm "web"    { template = "default"  nic { segment = "wire" }  provision "serve.ws" { }  depends_on = ["db"] }
  vm "client" { template = "default"  nic { segment = "wire" }  depends_on = ["web"] }
}"#;

const SERVE: &str = r#"use vmlab
fn main(lab: Lab) {
    assert(lab.this_vm().unwrap().exec("httpd", ["-h", "/etc"]).unwrap().exit_code == 0)
}"#;

fn first_ping(bench: &Bench, table: &mut Table) -> Result<()> {
    let folder = bench.path("lab");
    fs::create_dir(&folder)?;
    fs::write(folder.join("rigline.wcl"), LAB)?;
    fs::write(folder.join("serve.ws"), SERVE)?;
    fs::write(
        folder.join("ping.rig"),
        "BOOT machine=client\nEXEC 'ping -c 1 db'\n",
    )?;
    let seconds = |words: &str, cache: Option<usize>| {
        let mut command = bench.rigline(&Vec::from_iter(words.split(' ')));
        if let Some(number) = cache {
            command.env("RIGLINE_CACHE", bench.path(format!("lab-cache-{number}")));
            command.env("RIGLINE_KERNEL", &bench.kernel);
        }
        process::seconds(command.current_dir(&folder))
    };
    let up_to_ping = |cache| {
        let ping = |up: f64| Ok(up + seconds("exec client -- ping -c 1 db", cache)?);
        let took = seconds("up", cache).and_then(ping);
        seconds("destroy", cache).and(took)
    };
    seconds("run ping.rig", None)?;
    let [mut fork, mut cold, mut warm] = Series::several(Unit::Seconds);
    for round in 0..3 {
        cold.sample(|| up_to_ping(Some(round)));
        warm.sample(|| up_to_ping(Some(round)));
        (0..3).for_each(|_| fork.sample(|| seconds("run ping.rig", None)));
    }
    let what = "A fork of a three-machine lab, to the first ping";
    table
        .row(what, &fork)
        .against("`up`, empty cache", &cold)
        .target(Ratio(10.0));
    table
        .row(what, &fork)
        .against("`up`, which forks a cached base", &warm);
    Ok(())
}
