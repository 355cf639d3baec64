//! An emulated guest's clock.

use std::time::{Duration, Instant};

/// An emulated guest reads the host's own time-stamp counter. On a busy host it would fail to time
/// it, and fall back to a clock that is far slower to read.
pub(super) fn emulated_append() -> String {
    format!("tsc=reliable tsc_early_khz={}", counter_khz())
}

fn counter_khz() -> u128 {
    // SAFETY: every x86-64 processor has this instruction.
    let counter = || unsafe { std::arch::x86_64::_rdtsc() };
    // Of several readings, the quickest was not interrupted.
    let reading = || {
        let readings = (0..8).map(|_| (counter(), Instant::now(), counter()));
        let quickest = readings.min_by_key(|(before, _, after)| after.wrapping_sub(*before));
        quickest.expect("there are readings")
    };
    let (first_count, first_time, _) = reading();
    std::thread::sleep(Duration::from_millis(10));
    let (last_count, last_time, _) = reading();
    u128::from(last_count.wrapping_sub(first_count)) * 1_000_000
        / (last_time - first_time).as_nanos()
}
