//! What is shipped around the binaries: charts, packages, monitoring, `doctor` and `release`.

mod charts;
mod doctor;
mod files;
pub mod helm;
mod network;
mod relays;
pub mod stack;
mod values;
