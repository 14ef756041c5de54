//! Follows the simulator's call log.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use harness::{Cloud, wait};
use serde::Deserialize;
use serde_json::Value;

use crate::running::Running;

/// Longer than a first poll's pause, so a controller that makes no call for this long has finished.
const SILENCE: Duration = Duration::from_secs(4);

#[derive(Deserialize)]
pub struct Call {
    at: f64,
    pub service: String,
    pub operation: String,
    pub write: bool,
    pub status: u16,
    pub input: Value,
    /// Only STACKIT's calls have this.
    #[serde(default)]
    pub output: Value,
    /// Empty for the benchmark's own calls.
    agent: String,
}

impl Call {
    pub fn arrived(&self) -> SystemTime {
        UNIX_EPOCH + Duration::try_from_secs_f64(self.at).unwrap_or_default()
    }

    pub fn delay_after(&self, moment: SystemTime) -> Duration {
        self.arrived().duration_since(moment).unwrap_or_default()
    }

    pub fn is_controllers(&self) -> bool {
        !self.agent.is_empty()
    }
}

pub struct CallLog<'a> {
    cloud: &'a Cloud,
    read: usize,
}

impl<'a> CallLog<'a> {
    pub fn new(cloud: &'a Cloud) -> Self {
        Self { cloud, read: 0 }
    }

    /// Everybody's calls since the last look.
    pub fn all_news(&mut self) -> anyhow::Result<Vec<Call>> {
        let calls: Vec<Call> = serde_json::from_value(self.cloud.inspect(&format!("calls?skip={}", self.read))?)?;
        self.read += calls.len();
        Ok(calls)
    }

    /// The controller's calls since the last look.
    pub fn news(&mut self) -> anyhow::Result<Vec<Call>> {
        Ok(self.all_news()?.into_iter().filter(Call::is_controllers).collect())
    }

    /// The controller's calls from the last look until one `is_awaited`, and perhaps a few more.
    pub fn until(
        &mut self,
        what: &str,
        controller: &mut Running,
        is_awaited: impl Fn(&Call) -> bool,
    ) -> anyhow::Result<Vec<Call>> {
        let mut calls = Vec::new();
        wait::until(what, || {
            controller.check()?;
            let news = self.news()?;
            let has_come = news.iter().any(&is_awaited);
            calls.extend(news);
            Ok(has_come.then_some(()))
        })?;
        Ok(calls)
    }

    /// The controller's calls from the last look until it falls silent.
    pub fn until_silent(&mut self) -> anyhow::Result<Vec<Call>> {
        let (mut calls, began) = (Vec::new(), SystemTime::now());
        wait::until("the calls to end", || {
            calls.extend(self.news()?);
            let last = calls.last().map_or(began, Call::arrived);
            Ok(last.elapsed().is_ok_and(|silence| silence >= SILENCE).then_some(()))
        })?;
        Ok(calls)
    }

    /// From the controller's next call until it falls silent.
    pub fn next_burst(&mut self, controller: &mut Running) -> anyhow::Result<Vec<Call>> {
        let mut calls = self.until("a cloud call", controller, |_| true)?;
        calls.extend(self.until_silent()?);
        Ok(calls)
    }
}
