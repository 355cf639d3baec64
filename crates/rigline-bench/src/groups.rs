//! The groups of measurements. Each is one file, named here.

mod apps;
mod copy;
mod exec;
mod fork;
mod guests;
mod labs;
mod network;
mod python;
mod screen;
mod suite;
mod terminal;
mod vision;
mod wscript;

use anyhow::{Context, Result};

use crate::{Bench, Table};

const ALL: &[Group] = &[
    fork::GROUP,
    exec::GROUP,
    python::GROUP,
    suite::GROUP,
    copy::GROUP,
    terminal::GROUP,
    wscript::GROUP,
    vision::GROUP,
    screen::GROUP,
    guests::GROUP,
    network::GROUP,
    labs::GROUP,
    apps::GROUP,
];

/// These take minutes, and run only when they are named.
const LONG: &[Group] = &[suite::LARGE_GROUP];

pub struct Group {
    pub name: &'static str,
    /// What `scripts/bench` provides first, each as `KIND NAME`. The kinds are listed there.
    pub needs: &'static [&'static str],
    pub run: fn(&Bench, &mut Table) -> Result<()>,
}

/// The named groups, or the usual ones if there is no name.
pub fn select(names: &[&str]) -> Result<Vec<&'static Group>> {
    if names.is_empty() {
        return Ok(ALL.iter().collect());
    }
    let known = Vec::from_iter(ALL.iter().chain(LONG).map(|group| group.name)).join(", ");
    let find = |name: &&str| {
        let group = ALL.iter().chain(LONG).find(|group| group.name == *name);
        group.with_context(|| format!("no group is called `{name}`; choose from {known}"))
    };
    names.iter().map(find).collect()
}
