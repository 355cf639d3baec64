//! Chooses the steps to keep: the first, those around the first failure, and the latest.

use std::collections::VecDeque;
use std::mem;

use crate::step::{Exhibit, State, Step};

const FIRST: Limit = Limit::new(100, 8);
const BEFORE_FAILURE: Limit = Limit::new(500, 16);
const AROUND_FAILURE: Limit = Limit::new(600, 24);
const LATEST: Limit = Limit::new(20_000, 48);

/// How many terminals and displays are followed through steps that are left out.
const MOST_FOLLOWED: usize = 16;

#[derive(Default)]
pub(crate) struct History {
    first: Stretch,
    around_failure: Stretch,
    latest: Stretch,
    /// How many steps there have been.
    pub count: u64,
    /// The number of the first step that failed.
    pub failure: Option<u64>,
}

/// Steps that follow one another.
#[derive(Default)]
pub(crate) struct Stretch {
    /// What terminals and displays were given in the steps left out just before these.
    pub lead_in: Vec<Exhibit>,
    /// Each with its weight.
    steps: VecDeque<(Step, usize)>,
    weight: usize,
}

struct Limit {
    steps: usize,
    bytes: usize,
}

impl History {
    /// Adds a step, and gives it the next number.
    pub fn push(&mut self, mut step: Step) {
        self.count += 1;
        step.number = self.count;
        if step.state == State::Failed {
            self.failure.get_or_insert(step.number);
        }
        let weight = step.weight();
        self.latest.push(step, weight);
        while let Some((oldest, weight)) = self.latest.shed(&LATEST) {
            self.retire(oldest, weight);
        }
    }

    /// Takes the last step back, if `is_wanted` says so.
    pub fn pop_if(&mut self, is_wanted: impl FnOnce(&Step) -> bool) -> Option<Step> {
        let (step, weight) = (self.latest.steps).pop_back_if(|(step, _)| is_wanted(step))?;
        self.latest.weight -= weight;
        self.count -= 1;
        self.failure.take_if(|failure| *failure == step.number);
        Some(step)
    }

    pub fn stretches(&self) -> [&Stretch; 3] {
        [&self.first, &self.around_failure, &self.latest]
    }

    fn retire(&mut self, step: Step, weight: usize) {
        let around = &mut self.around_failure;
        let failure = self.failure.unwrap_or(0);
        if step.number == self.first.next_number() && self.first.has_room(weight, &FIRST) {
            self.first.push(step, weight);
        } else if step.number <= failure {
            if around.steps.is_empty() {
                around.lead_in = mem::take(&mut self.latest.lead_in);
            }
            around.push(step, weight);
            while let Some((oldest, _)) = around.shed(&BEFORE_FAILURE) {
                around.leave_out(oldest);
            }
        } else if step.number == around.next_number().max(failure + 1)
            && self.latest.lead_in.is_empty()
            && self.failure.is_some()
            && around.has_room(weight, &AROUND_FAILURE)
        {
            around.push(step, weight);
        } else {
            self.latest.leave_out(step);
        }
    }
}

impl Stretch {
    pub fn steps(&self) -> impl DoubleEndedIterator<Item = &Step> {
        self.steps.iter().map(|(step, _)| step)
    }

    fn push(&mut self, step: Step, weight: usize) {
        self.weight += weight;
        self.steps.push_back((step, weight));
    }

    fn next_number(&self) -> u64 {
        self.steps().next_back().map_or(0, |last| last.number) + 1
    }

    fn has_room(&self, weight: usize, limit: &Limit) -> bool {
        self.steps.len() < limit.steps && self.weight + weight <= limit.bytes
    }

    /// Gives up the oldest step if there are too many. The newest always stays.
    fn shed(&mut self, limit: &Limit) -> Option<(Step, usize)> {
        let count = self.steps.len();
        let is_over = count > limit.steps || (self.weight > limit.bytes && count > 1);
        let (step, weight) = self.steps.pop_front_if(|_| is_over)?;
        self.weight -= weight;
        Some((step, weight))
    }

    /// Keeps of a step only what later screens are drawn on top of.
    fn leave_out(&mut self, step: Step) {
        use Exhibit::{Output, Screen};
        for exhibit in step.exhibits {
            let earlier = self.lead_in.iter().position(|kept| match (kept, &exhibit) {
                (Output(one, _), Output(other, _)) => one.id == other.id,
                (Screen(one, ..), Screen(other, ..)) => one == other,
                _ => false,
            });
            let joined = match (earlier.map(|at| self.lead_in.remove(at)), exhibit) {
                (Some(Output(name, mut reel)), Output(_, next)) => {
                    reel.append(next);
                    Output(name, reel)
                }
                (_, Screen(machine, still, _)) => Screen(machine, still, None),
                (_, output @ Output(..)) => output,
                _ => continue,
            };
            if self.lead_in.len() == MOST_FOLLOWED {
                self.lead_in.remove(0);
            }
            self.lead_in.push(joined);
        }
    }
}

impl Limit {
    const fn new(steps: usize, mebibytes: usize) -> Self {
        let bytes = mebibytes << 20;
        Self { steps, bytes }
    }
}
