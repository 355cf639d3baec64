//! Repeated measurements of one thing.

use std::time::Instant;

use anyhow::Result;

pub const MIB: u64 = 1 << 20;

/// Samples of one figure. A group samples its series in turn, so that drift affects all alike.
#[derive(Debug, Clone)]
pub struct Series {
    pub unit: Unit,
    samples: Vec<f64>,
    failure: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Unit {
    Seconds,
    Bytes,
    BytesPerSecond,
    /// A share of one processor core.
    Cores,
    LinesPerSecond,
    /// Of mistakes.
    Count,
}

impl Series {
    pub fn new(unit: Unit) -> Self {
        Self {
            unit,
            samples: Vec::new(),
            failure: None,
        }
    }

    /// As many empty series as the caller takes.
    pub fn several<const N: usize>(unit: Unit) -> [Self; N] {
        std::array::from_fn(|_| Self::new(unit))
    }

    /// A figure that was measured once.
    pub fn of(unit: Unit, value: f64) -> Self {
        let mut series = Self::new(unit);
        series.add(value);
        series
    }

    pub fn add(&mut self, value: f64) {
        self.samples.push(value);
    }

    /// Measures once more. One failure voids the series, and nothing is measured after it.
    pub fn sample(&mut self, measure: impl FnOnce() -> Result<f64>) {
        if self.failure.is_none() {
            let outcome = measure().map(|value| self.add(value));
            self.check(outcome);
        }
    }

    /// Voids the series if what it measured turned out wrong.
    pub fn check(&mut self, outcome: Result<()>) {
        if let Err(error) = outcome {
            self.failure = Some(format!("{error:#}"));
        }
    }

    /// The same series with each sample converted.
    pub fn map(&self, unit: Unit, convert: impl Fn(f64) -> f64) -> Self {
        Self {
            unit,
            samples: self.samples.iter().copied().map(convert).collect(),
            failure: self.failure.clone(),
        }
    }

    /// The median, or why there is none.
    pub fn median(&self) -> Result<f64, &str> {
        if let Some(failure) = &self.failure {
            return Err(failure);
        }
        let mut sorted = self.samples.clone();
        sorted.sort_by(f64::total_cmp);
        let upper = sorted.get(sorted.len() / 2).ok_or("there is no sample")?;
        Ok(upper.midpoint(sorted[(sorted.len() - 1) / 2]))
    }
}

impl Unit {
    /// How many times better `ours` is than `theirs`.
    pub fn advantage(self, ours: f64, theirs: f64) -> f64 {
        match self {
            _ if ours == theirs => 1.0,
            Self::BytesPerSecond | Self::LinesPerSecond => ours / theirs,
            Self::Seconds | Self::Bytes | Self::Cores | Self::Count => theirs / ours,
        }
    }

    pub fn show(self, value: f64) -> String {
        let (scaled, name) = match self {
            Self::Seconds if value.abs() < 1e-3 => (value * 1e6, " µs"),
            Self::Seconds if value.abs() < 1.0 => (value * 1e3, " ms"),
            Self::Seconds => (value, " s"),
            Self::Bytes => (value / 1e6, " MB"),
            Self::BytesPerSecond => (value / MIB as f64, " MiB/s"),
            Self::Cores => (value * 100.0, "% of a core"),
            Self::LinesPerSecond => (value / 1e3, "k lines/s"),
            Self::Count => return value.to_string(),
        };
        three_digits(scaled) + name
    }
}

/// Rounds to about three significant digits.
fn three_digits(value: f64) -> String {
    let decimals = match value.abs() {
        100.0.. => 0,
        10.0.. => 1,
        _ => 2,
    };
    format!("{value:.decimals$}")
}

/// The seconds that `work` takes, without those that dropping its result takes.
pub fn time<T, E: Into<anyhow::Error>>(work: impl FnOnce() -> Result<T, E>) -> Result<f64> {
    let start = Instant::now();
    let _kept = work().map_err(Into::into)?;
    Ok(start.elapsed().as_secs_f64())
}

/// The mean seconds of `count` calls, each of which gets its number.
pub fn time_each(count: u32, work: impl FnMut(u32) -> Result<()>) -> Result<f64> {
    Ok(time(|| (0..count).try_for_each(work))? / f64::from(count))
}
