//! A listener's protocol and ports.

use std::fmt;

use derive_more::Display;
use hawser_core::text;
use serde::Serialize;

use crate::api::{PortRange, Protocol};

/// The most that one listener takes.
pub const MAX_RANGES: usize = 10;

/// What a listener listens on. The ranges are sorted, so that equal sets of them are equal.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Display)]
#[display("{protocol} {}", text::join(ranges, ","))]
pub struct Ports {
    pub protocol: Protocol,
    pub ranges: Vec<PortRange>,
}

impl Ports {
    pub fn new(protocol: Protocol, ranges: impl IntoIterator<Item = PortRange>) -> Self {
        let mut ranges = Vec::from_iter(ranges);
        ranges.sort_unstable();
        Self { protocol, ranges }
    }

    /// With each run of consecutive ports as one range.
    pub fn merged(protocol: Protocol, ports: impl IntoIterator<Item = u16>) -> Self {
        let mut ports = Vec::from_iter(ports);
        ports.sort_unstable();
        let runs = ports.chunk_by(|port, next| next - port <= 1);
        Self::new(protocol, runs.filter_map(|run| Some(PortRange { from_port: *run.first()?, to_port: *run.last()? })))
    }

    pub fn ranges(&self) -> &[PortRange] {
        &self.ranges
    }

    pub fn contains(&self, port: u16) -> bool {
        self.ranges.iter().any(|range| (range.from_port..=range.to_port).contains(&port))
    }

    pub fn has(&self, protocol: Protocol, port: u16) -> bool {
        self.protocol == protocol && self.contains(port)
    }

    pub fn count(&self) -> u32 {
        self.ranges.iter().map(|range| u32::from(range.to_port.saturating_sub(range.from_port)) + 1).sum()
    }

    /// Those of these ports whose numbers `other` has too, whatever its protocol.
    pub fn shared_with(&self, other: &Self) -> Self {
        let pairs = self.ranges.iter().flat_map(|one| other.ranges.iter().map(move |other| (one, other)));
        Self::new(self.protocol, pairs.filter_map(|(one, other)| one.overlap(*other)))
    }

    /// Whether AWS would refuse to have both at once.
    pub fn clashes_with(&self, other: &Self) -> bool {
        self.protocol == other.protocol && !self.shared_with(other).ranges.is_empty()
    }
}

impl PortRange {
    pub fn overlap(self, other: Self) -> Option<Self> {
        let (from_port, to_port) = (self.from_port.max(other.from_port), self.to_port.min(other.to_port));
        (from_port <= to_port).then_some(Self { from_port, to_port })
    }
}

impl fmt::Display for PortRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { from_port, to_port } = self;
        if from_port == to_port { write!(f, "{from_port}") } else { write!(f, "{from_port}-{to_port}") }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ports_are_sorted_deduplicated_and_merged() {
        let ports = Ports::merged(Protocol::Tcp, [443, 81, 65535, 80, 82, 80, 65534]);
        assert_eq!((ports.to_string().as_str(), ports.count()), ("TCP 80-82,443,65534-65535", 6));
    }

    #[test]
    fn only_ports_of_one_protocol_clash() {
        let (tcp, udp) = (Ports::merged(Protocol::Tcp, [53, 54]), Ports::merged(Protocol::Udp, [54, 55]));
        assert_eq!(tcp.shared_with(&udp).to_string(), "TCP 54");
        assert!(!tcp.clashes_with(&udp) && tcp.clashes_with(&Ports::merged(Protocol::Tcp, [54])));
    }
}
