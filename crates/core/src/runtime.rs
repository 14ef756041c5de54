//! The process: its flags, what it watches and reconciles, leader election, health and logs.

mod app;
pub(crate) mod endpoints;
pub(crate) mod lease;
pub(crate) mod logging;
pub(crate) mod settings;

pub use app::{App, Printout};
pub use lease::StepDown;
pub use settings::Settings;
