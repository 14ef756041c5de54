//! Waiting for conditions.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    thread::sleep,
    time::{Duration, Instant},
};

use anyhow::ensure;

/// Generous, because it only decides how soon a failure is reported.
const PATIENCE: Duration = Duration::from_secs(90);
const PAUSE: Duration = Duration::from_millis(50);

static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

#[derive(Debug)]
pub struct GaveUp(String);

impl std::fmt::Display for GaveUp {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "gave up waiting for {}", self.0)
    }
}

impl std::error::Error for GaveUp {}

/// Makes every wait fail, so that the caller unwinds and cleans up.
pub fn interrupt() {
    IS_INTERRUPTED.store(true, Ordering::Relaxed);
}

pub fn is_interrupted() -> bool {
    IS_INTERRUPTED.load(Ordering::Relaxed)
}

/// Polls `probe` until it gives a value. An error from it ends the wait.
pub fn until<T>(what: &str, probe: impl FnMut() -> anyhow::Result<Option<T>>) -> anyhow::Result<T> {
    until_every(PAUSE, what, probe)
}

/// The same, for a probe that costs more.
pub fn until_every<T>(
    pause: Duration,
    what: &str,
    mut probe: impl FnMut() -> anyhow::Result<Option<T>>,
) -> anyhow::Result<T> {
    let start = Instant::now();
    loop {
        ensure!(!is_interrupted(), "interrupted");
        if let Some(value) = probe()? {
            return Ok(value);
        }
        if start.elapsed() > PATIENCE {
            return Err(GaveUp(what.to_owned()).into());
        }
        sleep(pause);
    }
}

pub fn until_interrupted() {
    while !is_interrupted() {
        sleep(PAUSE);
    }
}
