//! CPU, memory and pod slots.

use std::{collections::BTreeMap, fmt};

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// As a request, a limit or an allocatable amount is written.
pub type Quantities = BTreeMap<String, Value>;

/// Millicores, bytes and pods.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Amount([u64; 3]);

impl Amount {
    pub const UNLIMITED: Self = Self([u64::MAX; 3]);
    pub const ONE_POD: Self = Self([0, 0, 1]);

    /// What is not given is taken from `self`.
    pub fn with(self, given: &Quantities) -> Self {
        let read = |key: &str, per_unit: u128| {
            let value = given.get(key)?;
            let nanos = nanos(&value.as_str().map_or_else(|| value.to_string(), str::to_owned))?;
            Some(nanos.div_ceil(1_000_000_000 / per_unit).try_into().unwrap_or(u64::MAX))
        };
        let [cpu, memory, pods] = self.0;
        Self([read("cpu", 1000).unwrap_or(cpu), read("memory", 1).unwrap_or(memory), read("pods", 1).unwrap_or(pods)])
    }

    fn zip(self, other: Self, combine: impl Fn(u64, u64) -> u64) -> Self {
        let mut parts = self.0;
        parts.iter_mut().zip(other.0).for_each(|(part, other)| *part = combine(*part, other));
        Self(parts)
    }

    pub fn plus(self, other: Self) -> Self {
        self.zip(other, u64::saturating_add)
    }

    pub fn minus(self, other: Self) -> Self {
        self.zip(other, u64::saturating_sub)
    }

    pub fn at_least(self, other: Self) -> Self {
        self.zip(other, u64::max)
    }

    pub fn times(self, count: u64) -> Self {
        Self(self.0.map(|part| part.saturating_mul(count)))
    }

    /// How many times `request` fits.
    pub fn holds(self, request: Self) -> u64 {
        self.zip(request, |room, needed| room.checked_div(needed).unwrap_or(u64::MAX)).0.into_iter().min().unwrap_or(0)
    }

    /// Of its CPU or its memory, whichever is the smaller share.
    pub fn percent_of(self, whole: Self) -> u64 {
        let [cpu, memory, _] =
            self.zip(whole, |part, whole| part.saturating_mul(100).checked_div(whole).unwrap_or(100)).0;
        cpu.min(memory)
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [cpu, memory, _] = self.0;
        write!(f, "{cpu}m CPU and {}Mi memory", memory.div_ceil(1 << 20))
    }
}

/// A Kubernetes quantity, in billionths.
fn nanos(quantity: &str) -> Option<u128> {
    let (number, suffix) = quantity.split_at(quantity.find(char::is_alphabetic).unwrap_or(quantity.len()));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let nanos: u128 = format!("{whole}{fraction:0<9.9}").parse().ok()?;
    let power =
        |units: &[&str]| units.iter().position(|unit| *unit == suffix).and_then(|power| u32::try_from(power).ok());
    if let Some(power) = power(&["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]) {
        return nanos.checked_mul(1024_u128.pow(power));
    }
    let factor = match power(&["n", "u", "m", "", "k", "M", "G", "T", "P", "E"]) {
        Some(power) => 1000_u128.pow(power),
        None => 10_u128
            .checked_pow(suffix.strip_prefix(['e', 'E'])?.parse::<i32>().ok()?.checked_add(9)?.try_into().ok()?)?,
    };
    Some(nanos.checked_mul(factor)? / 1_000_000_000)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_form_of_a_quantity() {
        for (cpu, memory, expected) in [
            (json!("250m"), json!("1.5Gi"), [250, 3 << 29, 0]),
            (json!(2), json!("129e6"), [2000, 129_000_000, 0]),
            (json!("100u"), json!("1M"), [1, 1_000_000, 0]),
            (json!("-1"), json!("99999Ei"), [0, u64::MAX, 0]),
        ] {
            assert_eq!(Amount::default().with(&[("cpu".into(), cpu), ("memory".into(), memory)].into()).0, expected);
        }
    }
}
