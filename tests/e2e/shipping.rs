//! What is shipped around the binaries: charts, packages, monitoring, `doctor` and `release`.

mod charts;
mod doctor;
mod files;
mod helm;
mod network;
mod relays;
mod stack;
mod values;
