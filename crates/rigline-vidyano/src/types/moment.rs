//! Dates and times in their service strings.

use std::cmp::Ordering;

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};

use super::{Culture, picture};

const TICKS_PER_SECOND: i64 = 10_000_000;
const TICKS_PER_DAY: i64 = 86_400 * TICKS_PER_SECOND;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Moment {
    Local(DateTime),
    /// With the minutes that it is ahead of UTC.
    Offset(DateTime, i32),
    /// A time of day or a span, in ticks of 100 ns.
    Time(i64),
}

impl Moment {
    /// `dd-MM-yyyy`; what follows a space is ignored.
    pub fn date(text: &str) -> Option<Self> {
        Self::date_time(text.split(' ').next()?)
    }

    /// `dd-MM-yyyy[ HH:mm:ss[.f]]`
    pub fn date_time(text: &str) -> Option<Self> {
        civil(text).map(Self::Local)
    }

    /// `dd-MM-yyyy HH:mm:ss[.f] +hh:mm`
    pub fn with_offset(text: &str) -> Option<Self> {
        let (local, offset) = text
            .rsplit_once(' ')
            .filter(|(local, _)| local.contains(' '))?;
        let [hours, minutes] = numbers(offset.strip_prefix(['+', '-'])?, ':', [2, 2])?;
        let sign = if offset.starts_with('-') { -1 } else { 1 };
        let minutes = (hours <= 14 && minutes < 60).then_some(sign * (hours * 60 + minutes))?;
        Some(Self::Offset(civil(local)?, minutes))
    }

    /// `H:mm[:ss]` or `d:hh:mm:ss.f`
    pub fn time(text: &str) -> Option<Self> {
        let (whole, fraction) = with_fraction(text)?;
        let parts = whole.split(':').map(|part| digits(part).map(i64::from));
        let (days, hours, minutes, seconds) = match parts.collect::<Option<Vec<_>>>()?[..] {
            [hours, minutes] if whole == text => (0, hours, minutes, 0),
            [hours, minutes, seconds] => (0, hours, minutes, seconds),
            [days, hours, minutes, seconds] => (days, hours, minutes, seconds),
            _ => return None,
        };
        let seconds = (hours < 24 && minutes < 60 && seconds < 60)
            .then_some(((days * 24 + hours) * 60 + minutes) * 60 + seconds)?;
        let ticks = seconds.checked_mul(TICKS_PER_SECOND)?;
        ticks.checked_add(fraction.into()).map(Self::Time)
    }

    pub fn today() -> Self {
        Self::Local(ZonedDateTime::now().date().at(0, 0, 0, 0))
    }

    pub fn now() -> Self {
        Self::Local(ZonedDateTime::now().datetime())
    }

    pub fn now_with_offset() -> Self {
        let now = ZonedDateTime::now();
        Self::Offset(now.datetime(), now.offset().seconds() / 60)
    }

    /// In UTC, which takes no look at the host's time zone.
    pub fn a_year_from_now() -> Self {
        let now = TimeZone::UTC.to_datetime(Timestamp::now());
        Self::Offset(now.saturating_add(jiff::Span::new().years(1)), 0)
    }

    pub fn service(self) -> String {
        match self {
            Self::Local(_) => self.formatted("dd-MM-yyyy HH:mm:ss.FFFFFFF", Culture::named("")),
            Self::Offset(..) => {
                self.formatted("dd-MM-yyyy HH:mm:ss.FFFFFFF zzz", Culture::named(""))
            }
            Self::Time(ticks) => {
                let clock = self.formatted("HH:mm:ss.fffffff", Culture::named(""));
                format!("{}:{clock}", ticks / TICKS_PER_DAY)
            }
        }
    }

    pub fn iso(self) -> String {
        let format = match self {
            Self::Local(_) => "yyyy-MM-ddTHH:mm:ss.FFFFFFF",
            Self::Offset(..) => "yyyy-MM-ddTHH:mm:ss.FFFFFFFzzz",
            Self::Time(_) => "",
        };
        self.formatted(format, Culture::named(""))
    }

    /// With a .NET format; with none, as .NET prints it by default.
    pub fn formatted(self, format: &str, culture: &Culture) -> String {
        let pattern = match (format, self) {
            ("", Self::Time(ticks)) => {
                let days = (ticks >= TICKS_PER_DAY).then(|| format!("{}.", ticks / TICKS_PER_DAY));
                let fraction = (ticks % TICKS_PER_SECOND > 0).then_some(".fffffff");
                format!(
                    "{}HH:mm:ss{}",
                    days.unwrap_or_default(),
                    fraction.unwrap_or_default()
                )
            }
            ("", Self::Offset(..)) => format!("{} {} zzz", culture.short_date, culture.long_time),
            ("" | "G", _) => format!("{} {}", culture.short_date, culture.long_time),
            ("g", _) => format!("{} {}", culture.short_date, culture.short_time),
            ("f", _) => format!("{} {}", culture.long_date, culture.short_time),
            ("d", _) => culture.short_date.into(),
            ("D", _) => culture.long_date.into(),
            ("t", _) => culture.short_time.into(),
            ("T", _) => culture.long_time.into(),
            (custom, _) => custom.into(),
        };
        let (local, offset) = match self {
            Self::Local(local) => (local, 0),
            Self::Offset(local, offset) => (local, offset),
            Self::Time(ticks) => {
                let clock =
                    std::time::Duration::from_nanos((ticks % TICKS_PER_DAY * 100).unsigned_abs());
                (DateTime::default().saturating_add(clock), 0)
            }
        };
        picture::date(local, offset, &pattern, culture)
    }

    /// How this relates to `text`, if that is a moment of the same kind.
    pub fn compare(self, text: &str) -> Option<Ordering> {
        Some(match self {
            Self::Local(own) => own.cmp(&civil(text)?),
            Self::Offset(own, own_offset)
                if let Self::Offset(other, offset) = Self::with_offset(text)? =>
            {
                let offsets = i128::from(own_offset - offset) * 60_000_000_000;
                own.duration_since(other).as_nanos().cmp(&offsets)
            }
            Self::Time(own) if let Self::Time(other) = Self::time(text)? => own.cmp(&other),
            _ => return None,
        })
    }
}

fn civil(text: &str) -> Option<DateTime> {
    let (date, time) = text.split_once(' ').unwrap_or((text, "00:00:00"));
    let (time, ticks) = with_fraction(time)?;
    let [day, month, year] = numbers(date, '-', [2, 2, 4])?;
    let [hour, minute, second] = numbers(time, ':', [2, 2, 2])?.map(|it| it as i8);
    DateTime::new(
        year as i16,
        month as i8,
        day as i8,
        hour,
        minute,
        second,
        ticks * 100,
    )
    .ok()
}

/// What stands before a fraction of up to seven digits, and that fraction in ticks.
fn with_fraction(text: &str) -> Option<(&str, i32)> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, "0"));
    let missing = 7_usize.checked_sub(fraction.len())?;
    Some((whole, digits(fraction)? * 10_i32.pow(missing as u32)))
}

fn numbers<const N: usize>(text: &str, separator: char, widths: [usize; N]) -> Option<[i32; N]> {
    let parts = text.split(separator).enumerate();
    let parts =
        parts.map(|(at, part)| digits(part).filter(|_| widths.get(at) == Some(&part.len())));
    parts.collect::<Option<Vec<_>>>()?.try_into().ok()
}

fn digits(text: &str) -> Option<i32> {
    text.parse()
        .ok()
        .filter(|_| text.bytes().all(|it| it.is_ascii_digit()))
}
