//! A machine's load.

use std::time::Duration;

use rigline_protocol::{DiskUsage, ProtocolError, ToAgent, ToHost};
use rigline_wait::Deadline;

use super::{Capability, Machine};
use crate::{Error, ErrorKind};

/// Ten clock ticks for each processor.
const SAMPLE_TIME: Duration = Duration::from_millis(100);

/// One sample of a machine's load.
#[derive(Debug, Clone, PartialEq)]
pub struct Stats {
    /// How busy all its processors were, from 0 to 100.
    pub cpu_percent: f64,
    /// Bytes of memory that are not available to new programs.
    pub memory_used: u64,
    /// Bytes of memory.
    pub memory_total: u64,
    /// Its mounted filesystems.
    pub disks: Vec<DiskUsage>,
}

impl Machine {
    /// Samples the machine for a tenth of a second.
    pub fn stats(&self, deadline: &Deadline) -> Result<Stats, Error> {
        self.record("stats", "", || {
            let agent = self.agent(Capability::Stats, deadline)?;
            let link = agent.link(Capability::Stats)?;
            let read = || match link.request(&ToAgent::Counters, deadline)? {
                ToHost::Counters(counters) => Ok(counters),
                _ => Err(ErrorKind::from(ProtocolError::OutOfTurn)),
            };
            let before = read()?;
            deadline.cancel().sleep(SAMPLE_TIME)?;
            let after = read()?;
            let busy = after.busy_ticks.saturating_sub(before.busy_ticks);
            let total = after.total_ticks.saturating_sub(before.total_ticks);
            Ok(Stats {
                cpu_percent: 100.0 * busy as f64 / total.max(busy).max(1) as f64,
                memory_used: after.memory_used,
                memory_total: after.memory_total,
                disks: after.disks,
            })
        })
    }
}
