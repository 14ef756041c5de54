//! Reads that trail writes by `readLagMs`.

use std::collections::VecDeque;

use crate::{settings::Settings, world::Millis};

#[derive(Default)]
pub struct Lagging<S> {
    current: S,
    /// The state before each recent write, with the time of that write.
    history: VecDeque<(Millis, S)>,
}

impl<S: Clone> Lagging<S> {
    pub fn read(&mut self, settings: &Settings, now: Millis) -> &S {
        self.catch_up(settings, now);
        self.history.front().map_or(&self.current, |(_, past)| past)
    }

    pub fn write(&mut self, settings: &Settings, now: Millis) -> &mut S {
        self.catch_up(settings, now);
        if settings.aws.read_lag_ms > 0 {
            self.history.push_back((now, self.current.clone()));
        }
        &mut self.current
    }

    pub fn latest(&self) -> &S {
        &self.current
    }

    fn catch_up(&mut self, settings: &Settings, now: Millis) {
        self.history.retain(|(written, _)| written + Millis::from(settings.aws.read_lag_ms) > now);
    }
}
