//! `rigline cache`.

use std::time::Duration;

use bytesize::ByteSize;
use clap::{Args, Subcommand};
use rigline::report::Format;

use super::{Failure, say};

#[derive(Args)]
pub struct Cache {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Subcommand)]
enum Action {
    /// List the entries, most recently used first (the default)
    List,
    /// Remove the entries that are not in use
    Prune {
        /// Stop once the rest fit in this size, such as 2GiB
        #[arg(long, value_name = "SIZE", default_value = "0")]
        keep: ByteSize,
    },
}

impl Cache {
    pub fn run(self) -> Result<u8, Failure> {
        let engine = super::engine(Format::Console, false)?;
        let cache = engine.cache();
        if let Some(Action::Prune { keep }) = self.action {
            for entry in cache.shrink_to(keep.as_u64()).map_err(Failure::other)? {
                say(format_args!(
                    "removed {} ({})",
                    entry.name,
                    ByteSize(entry.size)
                ));
            }
        }
        let entries = cache.list();
        for entry in &entries {
            let idle = entry.last_used.elapsed().unwrap_or_default();
            say(format_args!(
                "{:<32} {:>10}  used {} ago  {}",
                entry.name,
                ByteSize(entry.size).to_string(),
                roughly(idle),
                entry.description,
            ));
        }
        say(format_args!(
            "{} of {} in {}",
            ByteSize(entries.iter().map(|entry| entry.size).sum()),
            ByteSize(cache.capacity()),
            cache.root().display(),
        ));
        Ok(0)
    }
}

/// The largest unit of a time, such as `3h`.
fn roughly(time: Duration) -> String {
    let exact = humantime::format_duration(Duration::from_secs(time.as_secs())).to_string();
    exact.split(' ').next().unwrap_or_default().to_owned()
}
