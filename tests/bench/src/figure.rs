//! Figures, their verdicts, and the table. Pure.

use std::{fmt::Display, time::Duration};

use serde::Serialize;

/// Ten times the work may cost ten times as much, and a fifth more for the noise of two runs.
const MOST_GROWTH: f64 = 12.0;

#[derive(Debug, Serialize)]
pub struct Figure {
    name: String,
    #[serde(rename = "figure")]
    measured: String,
    target: String,
    met: bool,
}

#[derive(Clone, Copy)]
pub enum Unit {
    Count,
    Mebibytes,
    Seconds,
    Percent,
    Times,
}

impl Unit {
    /// With three digits, or all that come before the point.
    pub fn show(self, value: f64) -> String {
        let decimals = usize::from(value < 100.0) + usize::from(value < 10.0) + usize::from(value < 1.0);
        let digits = format!("{value:.decimals$}");
        let digits = if decimals > 0 { digits.trim_end_matches('0').trim_end_matches('.') } else { &digits };
        match self {
            Self::Seconds if value < 1.0 => format!("{} ms", Self::Count.show(value * 1000.0)),
            Self::Seconds => format!("{digits} s"),
            Self::Count => digits.to_owned(),
            Self::Mebibytes => format!("{digits} MiB"),
            Self::Percent => format!("{digits}%"),
            Self::Times => format!("{digits}×"),
        }
    }
}

impl Figure {
    pub fn at_most(name: impl Display, value: f64, limit: f64, unit: Unit) -> Self {
        let target = if limit == 0.0 { "none".to_owned() } else { format!("at most {}", unit.show(limit)) };
        Self { name: name.to_string(), measured: unit.show(value), target, met: value <= limit }
    }

    pub fn at_least(name: impl Display, value: f64, limit: f64, unit: Unit) -> Self {
        let target = format!("at least {}", unit.show(limit));
        Self { name: name.to_string(), measured: unit.show(value), target, met: value >= limit }
    }

    pub fn count(name: impl Display, count: usize, limit: usize) -> Self {
        Self::at_most(name, real(count), real(limit), Unit::Count)
    }

    pub fn against_baseline(name: impl Display, time: Duration, baseline: Duration, limit: f64) -> Self {
        Self::at_most(name, time.div_duration_f64(baseline), limit, Unit::Times).noting(format_args!(
            "{} against {}",
            show(time),
            show(baseline)
        ))
    }

    /// From a tenth of the work to the whole.
    pub fn growth(name: impl Display, [tenth, whole]: [f64; 2], unit: Unit) -> Self {
        Self::at_most(name, whole / tenth, MOST_GROWTH, Unit::Times).noting(format_args!(
            "from {} to {}",
            unit.show(tenth),
            unit.show(whole)
        ))
    }

    pub fn unfinished(name: String, cause: &anyhow::Error) -> Self {
        let cause = format!("{cause:#}").lines().next().unwrap_or_default().replace('|', "/");
        Self { name, measured: format!("not measured: {cause}"), target: "finishes".to_owned(), met: false }
    }

    pub fn noting(mut self, note: impl Display) -> Self {
        self.measured = match self.measured.strip_suffix(')') {
            Some(noted) => format!("{noted}; {note})"),
            None => format!("{} ({note})", self.measured),
        };
        self
    }
}

pub fn show(time: Duration) -> String {
    Unit::Seconds.show(time.as_secs_f64())
}

pub fn real(count: usize) -> f64 {
    u32::try_from(count).map_or(f64::INFINITY, f64::from)
}

/// By nearest rank.
pub fn percentile(samples: &[Duration], percent: usize) -> Duration {
    let mut sorted = samples.to_vec();
    sorted.sort_unstable();
    sorted.get((sorted.len() * percent).div_ceil(100).saturating_sub(1)).copied().unwrap_or_default()
}

/// As Markdown that also reads well in a terminal.
pub fn table(figures: &[Figure]) -> String {
    let rows = figures.iter().map(|Figure { name, measured, target, met }| {
        [name.as_str(), measured, target, if *met { "met" } else { "MISSED" }]
    });
    let mut rows: Vec<[&str; 4]> = [["Work", "Figure", "Target", "Verdict"]].into_iter().chain(rows).collect();
    let widest = |column| rows.iter().filter_map(|row| row.get(column)).map(|cell: &&str| cell.chars().count()).max();
    let widths: [usize; 4] = std::array::from_fn(|column| widest(column).unwrap_or(0));
    let rules = widths.map(|width| "-".repeat(width));
    rows.insert(1, rules.each_ref().map(String::as_str));
    let line = |row: [&str; 4]| {
        let cells: Vec<_> = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")).collect();
        format!("| {} |\n", cells.join(" | "))
    };
    rows.into_iter().map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_judges_each_figure_before_it_is_rounded() {
        let (time, baseline) = (Duration::from_millis(1201), Duration::from_millis(800));
        let figures = [
            Figure::against_baseline("time", time, baseline, 1.5).noting("7 calls"),
            Figure::count("writes", 0, 0),
            Figure::at_least("use", 90.0, 90.0, Unit::Percent),
            Figure::growth("peak", [0.0, 0.0], Unit::Mebibytes),
        ];
        let expected = "\
            | Work   | Figure                               | Target       | Verdict |\n\
            | ------ | ------------------------------------ | ------------ | ------- |\n\
            | time   | 1.5× (1.2 s against 800 ms; 7 calls) | at most 1.5× | MISSED  |\n\
            | writes | 0                                    | none         | met     |\n\
            | use    | 90%                                  | at least 90% | met     |\n\
            | peak   | NaN× (from 0 MiB to 0 MiB)           | at most 12×  | MISSED  |\n";
        assert_eq!(table(&figures), expected);
    }

    #[test]
    fn the_p99_of_two_hundred_samples_is_the_third_slowest() {
        let samples: Vec<_> = (1..=200).rev().map(Duration::from_secs).collect();
        assert_eq!([50, 99, 100].map(|percent| percentile(&samples, percent).as_secs()), [100, 198, 200]);
    }
}
