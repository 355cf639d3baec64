//! The time that `@today` and `@now` give.

use std::str::FromStr;
use std::time::Instant;

use jiff::ZonedDateTime;
use jiff::fmt::temporal::Pieces;
use jiff::tz::{Offset, TimeZone};

use super::InputError;

/// The time at which a script believes it starts. It keeps its offset, which is UTC by default.
#[derive(Debug, Clone)]
pub struct Now(ZonedDateTime);

impl FromStr for Now {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Self, InputError> {
        let pieces = Pieces::parse(text).map_err(|_| InputError::Now)?;
        let zone = TimeZone::fixed(pieces.to_numeric_offset().unwrap_or(Offset::UTC));
        let civil = pieces.date().to_datetime(pieces.time().unwrap_or_default());
        civil
            .to_zoned_datetime(zone)
            .map(Self)
            .map_err(|_| InputError::Now)
    }
}

pub(crate) struct Clock {
    start: Option<Now>,
    started: Instant,
}

impl Clock {
    pub(crate) fn starting_at(start: Option<Now>) -> Self {
        Self {
            start,
            started: Instant::now(),
        }
    }

    pub(crate) fn today(&self) -> String {
        self.read().date().to_string()
    }

    pub(crate) fn now(&self) -> String {
        self.read().strftime("%Y-%m-%dT%H:%M:%S.%7f%:z").to_string()
    }

    fn read(&self) -> ZonedDateTime {
        match &self.start {
            Some(Now(start)) => start.saturating_add(self.started.elapsed()),
            None => ZonedDateTime::now(),
        }
    }
}
