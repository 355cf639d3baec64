//! Faults on the way between two machines.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::{Config, NetworkError};

const LONGEST_DELAY: Duration = Duration::from_secs(3600);
const DELAYED_BYTES: usize = 4 * 1024 * 1024;
/// Counted for each delayed frame, so that tiny frames are bounded too.
const FRAME_OVERHEAD: usize = 64;

/// What happens to frames between two machines, in each direction. The default is nothing.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Link {
    /// None arrives.
    pub cut: bool,
    /// Each arrives this much later.
    pub delay: Duration,
    /// This share is dropped, from 0 to 1.
    pub loss: f64,
}

/// One direction of each faulty link, by sending and receiving port.
#[derive(Default)]
pub(crate) struct Lanes(BTreeMap<(usize, usize), Lane>);

struct Lane {
    link: Link,
    /// Each lane has its own, so that other traffic does not change which frames are lost.
    random: fastrand::Rng,
    delayed: VecDeque<(Instant, Vec<u8>)>,
    bytes: usize,
}

impl Link {
    pub(crate) fn check(&self) -> Result<(), NetworkError> {
        if !(0.0..=1.0).contains(&self.loss) {
            Err(NetworkError::BadLoss(self.loss))
        } else if self.delay > LONGEST_DELAY {
            Err(NetworkError::DelayTooLong)
        } else {
            Ok(())
        }
    }
}

impl Config {
    pub(crate) fn link(&self, one: &str, other: &str) -> Link {
        let found = self.links.iter().find(|(e, _)| *e == ends(one, other));
        found.map(|(_, link)| *link).unwrap_or_default()
    }

    pub(crate) fn set_link(
        &mut self,
        one: &str,
        other: &str,
        link: Link,
    ) -> Result<(), NetworkError> {
        link.check()?;
        let ends = ends(one, other);
        if let Some(stranger) = ends.iter().find(|end| self.ports_of(end).next().is_none()) {
            return Err(NetworkError::NoMachine(stranger.to_string()));
        }
        if one == other {
            return Err(NetworkError::LinkToSelf(one.into()));
        }
        self.links.retain(|(known, _)| *known != ends);
        if link != Link::default() {
            self.links.push((ends.map(String::from), link));
        }
        Ok(())
    }
}

fn ends<'a>(one: &'a str, other: &'a str) -> [&'a str; 2] {
    [one.min(other), one.max(other)]
}

impl Lanes {
    /// Brings the lanes in line with the links. Frames under way still arrive, unless they are cut.
    pub fn follow(&mut self, config: &Config) {
        for ([one, other], _) in &config.links {
            for a in config.ports_of(one) {
                for b in config.ports_of(other) {
                    self.0.entry((a, b)).or_insert_with(Lane::new);
                    self.0.entry((b, a)).or_insert_with(Lane::new);
                }
            }
        }
        for (&(from, to), lane) in &mut self.0 {
            let link = config.link(&config.ports[from].machine, &config.ports[to].machine);
            if link.loss != lane.link.loss {
                let lane_seed = fastrand::Rng::with_seed((from as u64) << 32 | to as u64).u64(..);
                lane.random.seed(config.seed ^ lane_seed);
            }
            if link.cut {
                lane.clear();
            } else if link.delay < lane.link.delay {
                let latest = Instant::now() + link.delay;
                (lane.delayed.iter_mut()).for_each(|(due, _)| *due = latest.min(*due));
            }
            lane.link = link;
        }
    }

    /// Whether a frame goes on at once. Otherwise it has been dropped or kept for later.
    pub fn admit(&mut self, from: usize, to: usize, frame: &[u8]) -> bool {
        let Some(lane) = self.0.get_mut(&(from, to)) else {
            return true;
        };
        if lane.link.cut || lane.random.f64() < lane.link.loss {
            return false;
        }
        if lane.link.delay.is_zero() && lane.delayed.is_empty() {
            return true;
        }
        if lane.bytes < DELAYED_BYTES {
            lane.bytes += frame.len() + FRAME_OVERHEAD;
            let due = Instant::now() + lane.link.delay;
            lane.delayed.push_back((due, frame.to_vec()));
        }
        false
    }

    pub fn release(&mut self, now: Instant, mut deliver: impl FnMut(usize, usize, &[u8])) {
        for (&(from, to), lane) in &mut self.0 {
            while let Some((_, frame)) = lane.delayed.pop_front_if(|(due, _)| *due <= now) {
                lane.bytes -= frame.len() + FRAME_OVERHEAD;
                deliver(from, to, &frame);
            }
        }
    }

    pub fn due(&self) -> Option<Instant> {
        let fronts = self.0.values().filter_map(|lane| lane.delayed.front());
        fronts.map(|(due, _)| *due).min()
    }

    pub fn drop_frames_for(&mut self, port: usize) {
        let lanes = self.0.iter_mut().filter(|((_, to), _)| *to == port);
        lanes.for_each(|(_, lane)| lane.clear());
    }
}

impl Lane {
    fn new() -> Self {
        Self {
            link: Link::default(),
            random: fastrand::Rng::with_seed(0),
            delayed: VecDeque::new(),
            bytes: 0,
        }
    }

    fn clear(&mut self) {
        self.delayed.clear();
        self.bytes = 0;
    }
}
