//! The log, on standard error.

use std::io::IsTerminal;

use tracing::Level;
use tracing_subscriber::{filter::Targets, fmt, layer::SubscriberExt, util::SubscriberInitExt};

use super::{
    Settings,
    settings::{Format, LogLevel},
};

pub(crate) fn start(controller: &str, settings: &Settings) {
    let level = match settings.log_level {
        LogLevel::Debug => Level::DEBUG,
        LogLevel::Info => Level::INFO,
        LogLevel::Warn => Level::WARN,
        LogLevel::Error => Level::ERROR,
    };
    // Libraries stay silent. Their errors come back to us and are logged once, with the object;
    // their debug lines can hold credentials.
    let ours = Targets::new().with_target("hawser_core", level).with_target(controller.replace('-', "_"), level);
    let registry = tracing_subscriber::registry().with(ours);
    let lines = fmt::layer().with_writer(std::io::stderr).with_target(false);
    match settings.log_format() {
        Format::Text => registry.with(lines.with_ansi(std::io::stderr().is_terminal())).init(),
        Format::Json => registry.with(lines.json().flatten_event(true)).init(),
    }
}
