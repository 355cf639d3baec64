//! What ends a command early: signals, and `--timeout`.

use std::thread;
use std::time::Duration;

use rigline::Cancel;
use rigline::report::Journal;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

/// A switch that Ctrl-C, `kill` and a closed terminal flip.
pub fn on_signals() -> Cancel {
    let cancel = Cancel::default();
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        signal_hook::flag::register(signal, cancel.flag()).expect("these signals can be caught");
    }
    cancel
}

/// Flips `cancel` once `limit` has passed, unless that is zero.
pub fn after(limit: Duration, cancel: &Cancel, journal: &Journal) {
    if limit.is_zero() {
        return;
    }
    let (cancel, journal) = (cancel.clone(), journal.clone());
    thread::spawn(move || {
        thread::sleep(limit);
        journal.notice(format_args!("timed out after {limit:?} (--timeout)"));
        cancel.cancel();
    });
}

/// Reads a time such as `90`, `1.5s`, `10m` or `2h`. A bare number is seconds.
pub fn parse_limit(text: &str) -> Result<Duration, humantime::DurationError> {
    let unit = if text.ends_with(char::is_alphabetic) {
        ""
    } else {
        "s"
    };
    humantime::parse_duration(&[text, unit].concat())
}
