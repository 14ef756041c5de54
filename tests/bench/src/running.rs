//! A running controller, and what Linux says that it costs.

use std::{
    fs,
    process::Command,
    thread::sleep,
    time::{Duration, Instant},
};

use anyhow::Context;
use harness::{Process, Scratch, wait};
use rustix::process::Signal;

pub struct Running {
    process: Process,
    pub started: Instant,
    _scratch: Scratch,
}

impl Running {
    pub fn start(command: &mut Command) -> anyhow::Result<Self> {
        let (scratch, started) = (Scratch::new()?, Instant::now());
        Ok(Self { process: Process::spawn(command, &scratch, "controller")?, started, _scratch: scratch })
    }

    /// Fails, with the end of the log, if the process has ended.
    pub fn check(&mut self) -> anyhow::Result<()> {
        self.process.check_running()
    }

    /// In MiB, the pages of the binary included.
    pub fn resident(&mut self) -> anyhow::Result<f64> {
        self.memory("VmRSS:")
    }

    pub fn peak(&mut self) -> anyhow::Result<f64> {
        self.memory("VmHWM:")
    }

    fn memory(&mut self, field: &str) -> anyhow::Result<f64> {
        self.check()?;
        let status = fs::read_to_string(format!("/proc/{}/status", self.process.id()))?;
        let kibibytes = status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().next());
        Ok(kibibytes.with_context(|| format!("/proc has no {field}"))?.parse::<f64>()? / 1024.0)
    }

    /// From the scheduler, since the usual ticks of 10 ms are too coarse for an idle process.
    pub fn cpu(&mut self) -> anyhow::Result<Duration> {
        self.check()?;
        let threads = fs::read_dir(format!("/proc/{}/task", self.process.id()))?.flatten();
        let accounts = threads.filter_map(|thread| fs::read_to_string(thread.path().join("schedstat")).ok());
        let nanoseconds = accounts.filter_map(|account| account.split(' ').next()?.parse::<u64>().ok());
        Ok(Duration::from_nanos(nanoseconds.reduce(u64::saturating_add).context("/proc has no schedstat")?))
    }

    /// For a command. Returns the last peak that was seen, and what it printed.
    pub fn until_ended(mut self) -> (f64, String) {
        let mut peak = 0.0;
        while let Ok(latest) = self.peak() {
            peak = latest;
            sleep(Duration::from_millis(5));
        }
        (peak, self.process.log())
    }

    pub fn until_aged(&self, age: Duration) {
        sleep(age.saturating_sub(self.started.elapsed()));
    }

    /// Lets it release its Lease.
    pub fn stop(mut self) -> anyhow::Result<()> {
        self.process.signal(Signal::TERM)?;
        wait::until("the controller to exit", || self.process.exit_status()).map(drop)
    }
}
