//! A group's results, judged against their targets.

use std::fmt;

use crate::series::Series;

/// A figure this close to its floor has little left to gain.
const NEAR_FLOOR: f64 = 1.0 / 1.2;

const LONGEST_REASON: usize = 120;

#[derive(Default)]
pub struct Table {
    rows: Vec<Row>,
}

pub struct Row {
    what: String,
    ours: Series,
    other: Option<(String, Series)>,
    floor: Option<Series>,
    target: Option<Target>,
}

#[derive(Clone, Copy)]
pub enum Target {
    /// At least this many times as good as the other figure.
    Ratio(f64),
    /// At most this much above the other figure.
    Adds(f64),
    AtMost(f64),
    AtLeast(f64),
}

impl Table {
    pub fn row(&mut self, what: impl Into<String>, ours: &Series) -> &mut Row {
        self.rows.push_mut(Row {
            what: what.into(),
            ours: ours.clone(),
            other: None,
            floor: None,
            target: None,
        })
    }

    /// Whether one of rigline's own figures could not be measured.
    pub fn has_failure(&self) -> bool {
        self.rows.iter().any(|row| row.ours.median().is_err())
    }
}

impl Row {
    /// Names the figure that the ratio and the target refer to.
    pub fn against(&mut self, name: impl Into<String>, other: &Series) -> &mut Self {
        self.other = Some((name.into(), other.clone()));
        self
    }

    /// Gives the figure that no tool could beat. Another row must show it.
    pub fn floor(&mut self, floor: &Series) -> &mut Self {
        self.floor = Some(floor.clone());
        self
    }

    pub fn target(&mut self, target: Target) -> &mut Self {
        self.target = Some(target);
        self
    }

    fn cells(&self) -> [String; 6] {
        let unit = self.ours.unit;
        let show = |series: &Series, failure: &str| match series.median() {
            Ok(value) => unit.show(value),
            Err(reason) => format!("{failure}: {}", one_line(reason)),
        };
        let other = self.other.as_ref();
        let other = other.map(|(name, other)| format!("{name}: {}", show(other, "not run")));
        let ratio = match self.target {
            Some(Target::Adds(_)) => self.excess().map(|excess| {
                let sign = if excess < 0.0 { "" } else { "+" };
                format!("{sign}{}", unit.show(excess))
            }),
            _ => {
                (self.ratio().filter(|ratio| ratio.is_finite())).map(|ratio| format!("{ratio:.2}×"))
            }
        };
        let target = self.target.map(|target| match target {
            Target::Ratio(ratio) => format!("≥ {ratio:.2}×"),
            Target::Adds(most) => format!("≤ +{}", unit.show(most)),
            Target::AtLeast(least) => format!("≥ {}", unit.show(least)),
            Target::AtMost(most) => format!("≤ {}", unit.show(most)),
        });
        [
            self.what.clone(),
            show(&self.ours, "failed"),
            other.unwrap_or_default(),
            ratio.unwrap_or_default(),
            target.unwrap_or_default(),
            self.verdict().to_owned(),
        ]
    }

    fn verdict(&self) -> &'static str {
        let is_met = match self.target {
            None => return "",
            Some(Target::Ratio(least)) => self.ratio().map(|ratio| ratio >= least),
            Some(Target::Adds(most)) => self.excess().map(|excess| excess <= most),
            Some(Target::AtLeast(least)) => self.ours.median().ok().map(|ours| ours >= least),
            Some(Target::AtMost(most)) => self.ours.median().ok().map(|ours| ours <= most),
        };
        let to_floor = self.floor.as_ref().and_then(|floor| self.advantage(floor));
        match is_met {
            None => "not judged",
            Some(true) => "met",
            Some(false) if to_floor >= Some(NEAR_FLOOR) => "within 20% of the floor",
            Some(false) => "**missed**",
        }
    }

    fn ratio(&self) -> Option<f64> {
        self.advantage(&self.other.as_ref()?.1)
    }

    fn excess(&self) -> Option<f64> {
        Some(self.ours.median().ok()? - self.other.as_ref()?.1.median().ok()?)
    }

    fn advantage(&self, other: &Series) -> Option<f64> {
        let (ours, theirs) = (self.ours.median().ok()?, other.median().ok()?);
        Some(self.ours.unit.advantage(ours, theirs))
    }
}

impl fmt::Display for Table {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("| What | rigline | Peer or floor | Ratio | Target | Verdict |\n")?;
        out.write_str("|---|--:|---|--:|--:|---|\n")?;
        (self.rows.iter()).try_for_each(|row| writeln!(out, "| {} |", row.cells().join(" | ")))
    }
}

fn one_line(text: &str) -> String {
    let line = Vec::from_iter(text.split_whitespace()).join(" ");
    format!("{line:.LONGEST_REASON$}").replace('|', "\\|")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::series::Unit::{BytesPerSecond, Seconds};

    #[test]
    fn a_missed_target_is_excused_only_near_the_floor() {
        let seconds = |value| Series::of(Seconds, value);
        for (ours, verdict) in [
            (1.0, "met"),
            (1.15, "within 20% of the floor"),
            (1.25, "**missed**"),
        ] {
            let mut table = Table::default();
            let row = table.row("x", &seconds(ours)).floor(&seconds(1.0));
            row.against("peer", &seconds(2.0))
                .target(Target::Ratio(2.0));
            assert_eq!(row.verdict(), verdict);
        }
    }

    #[test]
    fn a_higher_rate_is_better() {
        let mut table = Table::default();
        let row = table.row("x", &Series::of(BytesPerSecond, 3.0));
        row.against("peer", &Series::of(BytesPerSecond, 2.0));
        assert_eq!(row.ratio(), Some(1.5));
    }

    #[test]
    fn a_peer_that_failed_once_gives_no_figure() {
        let mut peer = Series::of(Seconds, 2.0);
        peer.sample(|| anyhow::bail!("it\nbroke"));
        let mut table = Table::default();
        let row = table.row("x", &Series::of(Seconds, 1.0));
        row.against("peer", &peer).target(Target::Ratio(2.0));
        assert_eq!(
            row.cells()[2..],
            ["peer: not run: it broke", "", "≥ 2.00×", "not judged"]
        );
        assert!(!table.has_failure());
    }
}
