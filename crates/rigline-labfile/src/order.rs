//! In which order machines start and stop, and when their steps run.

use std::collections::HashMap;

use rigline_report::Diagnostic;

use crate::problems::unknown;
use crate::{Lab, Machine, Script};

/// Machines that start together, and the steps that run before the next wave starts.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Wave<'a> {
    /// In the file's order.
    pub machines: Vec<&'a Machine>,
    /// Those of the machines that must be ready before going on, because they have steps or
    /// others depend on them. The caller adds those with a `first_boot` still to run.
    pub awaited: Vec<&'a Machine>,
    /// To run one at a time, each once its machine is ready.
    pub steps: Vec<(&'a Machine, &'a Script)>,
}

/// Who depends on whom, by position in the lab.
pub(crate) struct Graph {
    dependencies: Vec<Vec<usize>>,
    dependents: Vec<Vec<usize>>,
}

impl Lab {
    /// How to start some machines and all that they depend on. No names means every machine.
    pub fn start_order(&self, names: &[&str]) -> Result<Vec<Wave<'_>>, Diagnostic> {
        let graph = Graph::new(&self.machines);
        let chosen = self.reach(names, &graph.dependencies)?;
        let mut waves = Vec::new();
        // Steps keep the file's order, so one waits for the machines of all the steps before it.
        let mut step_wave = 0;
        for (position, machine) in self.machines.iter().enumerate().filter(|(p, _)| chosen[*p]) {
            waves.resize_with(waves.len().max(machine.wave + 1), Wave::default);
            waves[machine.wave].machines.push(machine);
            let has_dependents = graph.dependents[position]
                .iter()
                .any(|&other| chosen[other]);
            if has_dependents || !machine.provisions.is_empty() {
                waves[machine.wave].awaited.push(machine);
            }
            for script in &machine.provisions {
                step_wave = step_wave.max(machine.wave);
                waves[step_wave].steps.push((machine, script));
            }
        }
        Ok(waves)
    }

    /// How to stop some machines and all that depend on them, in groups that can stop together.
    /// No names means every machine.
    pub fn stop_order(&self, names: &[&str]) -> Result<Vec<Vec<&Machine>>, Diagnostic> {
        let chosen = self.reach(names, &Graph::new(&self.machines).dependents)?;
        let machines = self
            .machines
            .iter()
            .zip(chosen)
            .filter(|(_, chosen)| *chosen);
        let mut machines = Vec::from_iter(machines.map(|(machine, _)| machine));
        machines.sort_by_key(|machine| std::cmp::Reverse(machine.wave));
        Ok(machines
            .chunk_by(|one, other| one.wave == other.wave)
            .map(Vec::from)
            .collect())
    }

    /// For each machine, whether the edges lead to it from one of the names.
    fn reach(&self, names: &[&str], edges: &[Vec<usize>]) -> Result<Vec<bool>, Diagnostic> {
        let known = || self.machines.iter().map(|machine| &machine.name);
        let position = |name: &&str| {
            (known().position(|known| known == name))
                .ok_or_else(|| unknown("machine", name, known()))
        };
        let mut pending = names.iter().map(position).collect::<Result<Vec<_>, _>>()?;
        let mut reached = vec![names.is_empty(); edges.len()];
        while let Some(machine) = pending.pop() {
            if !std::mem::replace(&mut reached[machine], true) {
                pending.extend(&edges[machine]);
            }
        }
        Ok(reached)
    }
}

impl Graph {
    /// Names that are not machines are left out.
    pub fn new(machines: &[Machine]) -> Self {
        let positions: HashMap<_, _> = machines.iter().map(|m| &m.name).zip(0..).collect();
        let resolve = |machine: &Machine| {
            Vec::from_iter(
                machine
                    .depends_on
                    .iter()
                    .filter_map(|n| positions.get(n).copied()),
            )
        };
        let dependencies: Vec<Vec<usize>> = machines.iter().map(resolve).collect();
        let mut dependents = vec![Vec::new(); machines.len()];
        for (machine, needed) in dependencies.iter().enumerate() {
            needed
                .iter()
                .for_each(|&other| dependents[other].push(machine));
        }
        Self {
            dependencies,
            dependents,
        }
    }

    /// Each machine's wave. One that is on a cycle, or depends on one, has none.
    pub fn waves(&self) -> Vec<Option<usize>> {
        let mut unmet = Vec::from_iter(self.dependencies.iter().map(Vec::len));
        let mut waves = vec![None; unmet.len()];
        let mut ready = Vec::from_iter((0..unmet.len()).filter(|&machine| unmet[machine] == 0));
        while let Some(machine) = ready.pop() {
            let latest = self.dependencies[machine]
                .iter()
                .filter_map(|&other| waves[other])
                .max();
            waves[machine] = Some(latest.map_or(0, |wave: usize| wave + 1));
            for &dependent in &self.dependents[machine] {
                unmet[dependent] -= 1;
                ready.extend((unmet[dependent] == 0).then_some(dependent));
            }
        }
        waves
    }

    /// Cycles among the machines that have no wave. No machine is in two of them.
    pub fn cycles(&self, waves: &[Option<usize>]) -> Vec<Vec<usize>> {
        let (mut seen, mut cycles) = (vec![false; waves.len()], Vec::new());
        for start in 0..waves.len() {
            let (mut path, mut next) = (Vec::new(), waves[start].is_none().then_some(start));
            while let Some(machine) = next.filter(|&machine| !seen[machine]) {
                seen[machine] = true;
                path.push(machine);
                next = (self.dependencies[machine].iter().copied()).find(|&m| waves[m].is_none());
            }
            if let Some(first) = path.iter().position(|&machine| Some(machine) == next) {
                cycles.push(path.split_off(first));
            }
        }
        cycles
    }
}
