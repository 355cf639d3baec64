//! Lets a guest finish what it is doing before it is saved. Each fork would otherwise do that again,
//! beside its first command.

use std::fs;
use std::time::Duration;

use rigline_wait::{Cancel, Stop};

use super::Vm;

const WINDOW: Duration = Duration::from_millis(300);
const MOST_WINDOWS: usize = 10;

/// Of the kernel's hundred a second.
const IDLE_TICKS: u64 = 1;

impl Vm {
    /// The default guest has nothing to finish, and one with no agent may be counting down.
    pub(super) fn settle(&self, cancel: &Cancel) -> Result<(), Stop> {
        if self.plan.spec.is_default_guest() || !self.has_agent() {
            return Ok(());
        }
        for _ in 0..MOST_WINDOWS {
            let before = self.ticks();
            cancel.sleep(WINDOW)?;
            if self.ticks().saturating_sub(before) <= IDLE_TICKS {
                break;
            }
        }
        Ok(())
    }

    /// The processor time that QEMU has used.
    fn ticks(&self) -> u64 {
        let read = |pid| fs::read_to_string(format!("/proc/{pid}/stat")).ok();
        let stat = self.qemu_pid().and_then(read).unwrap_or_default();
        let fields = stat.rsplit_once(") ").unwrap_or_default().1.split(' ');
        fields.skip(11).take(2).flat_map(str::parse::<u64>).sum()
    }
}
