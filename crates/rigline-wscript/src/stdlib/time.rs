//! The `time` module.

use std::sync::LazyLock;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use super::INTERRUPT_CHECK;
use crate::host::{Abort, Call, Host};

pub(super) fn register(host: &mut Host) {
    let now = || unix_seconds(SystemTime::now());
    host.function(
        "time::now_unix",
        [],
        "Seconds since 1970.",
        move |_: &mut Call| now(),
    );
    host.function(
        "time::now_millis",
        [],
        "Milliseconds since 1970.",
        move |_: &mut Call| (now() * 1000.0) as i64,
    );
    host.function(
        "time::instant",
        [],
        "Seconds on a clock that never goes back.",
        |_: &mut Call| instant(),
    );
    host.function(
        "time::elapsed",
        ["start"],
        "Seconds since an `instant()`.",
        |_: &mut Call, start: f64| instant() - start,
    );
    host.function(
        "time::sleep",
        ["ms"],
        "Pauses, unless the time is negative.",
        sleep,
    );
    host.function(
        "time::format_iso",
        ["unix"],
        "A time in UTC, as in `2024-02-29T00:00:00Z`. The year must be within ±9999.",
        |_: &mut Call, unix: f64| {
            let since_epoch = jiff::SignedDuration::from_secs(unix.floor() as i64);
            let moment = jiff::civil::date(1970, 1, 1)
                .at(0, 0, 0, 0)
                .checked_add(since_epoch);
            moment
                .map(|moment| format!("{moment}Z"))
                .map_err(|_| Abort::Fault(format!("the time {unix} is out of range")))
        },
    );
}

pub(super) fn unix_seconds(time: SystemTime) -> f64 {
    time.duration_since(UNIX_EPOCH).map_or_else(
        |before| -before.duration().as_secs_f64(),
        |after| after.as_secs_f64(),
    )
}

fn instant() -> f64 {
    static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);
    ORIGIN.elapsed().as_secs_f64()
}

fn sleep(call: &mut Call<'_, '_>, ms: i64) -> Result<(), Abort> {
    let (start, length) = (Instant::now(), Duration::from_millis(ms.max(0) as u64));
    while let Some(left) = length
        .checked_sub(start.elapsed())
        .filter(|left| !left.is_zero())
    {
        call.check_interrupt()?;
        std::thread::sleep(left.min(INTERRUPT_CHECK));
    }
    Ok(())
}
