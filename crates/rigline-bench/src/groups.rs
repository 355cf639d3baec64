//! The groups of measurements. Each is one file, named here.

mod copy;
mod exec;
mod fork;
mod guests;
mod network;
mod screen;
mod terminal;
mod vision;
mod wscript;

use anyhow::{Context, Result};

use crate::{Bench, Table};

const ALL: &[Group] = &[
    fork::GROUP,
    exec::GROUP,
    copy::GROUP,
    terminal::GROUP,
    wscript::GROUP,
    vision::GROUP,
    screen::GROUP,
    guests::GROUP,
    network::GROUP,
];

pub struct Group {
    pub name: &'static str,
    /// What `scripts/bench` provides first, each as `KIND NAME`. The kinds are listed there.
    pub needs: &'static [&'static str],
    pub run: fn(&Bench, &mut Table) -> Result<()>,
}

/// The named groups, or all if there is no name.
pub fn select(names: &[&str]) -> Result<Vec<&'static Group>> {
    if names.is_empty() {
        return Ok(ALL.iter().collect());
    }
    let known = Vec::from_iter(ALL.iter().map(|group| group.name)).join(", ");
    let find = |name: &&str| {
        let group = ALL.iter().find(|group| group.name == *name);
        group.with_context(|| format!("no group is called `{name}`; choose from {known}"))
    };
    names.iter().map(find).collect()
}
