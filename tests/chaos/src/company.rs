//! Several theatres that share out a list of jobs.

use std::{
    sync::atomic::{AtomicUsize, Ordering},
    thread,
};

use anyhow::anyhow;
use harness::wait;
use parking_lot::Mutex;

use crate::{
    stage::{Pictures, Stage},
    story::Plot,
    theatre::Theatre,
};

/// How much of a failed case's story is printed.
const LAST_LINES: usize = 25;

pub struct Company {
    theatres: Vec<Mutex<Option<Theatre>>>,
}

impl Company {
    pub fn new(size: usize) -> Self {
        Self { theatres: (0..size).map(|_| Mutex::default()).collect() }
    }

    /// Does `work` for each job, as many at once as there are theatres. One opens when it is first needed.
    pub fn share<J: Sync>(&self, jobs: &[J], work: impl Fn(&Theatre, &J) + Sync) -> anyhow::Result<()> {
        // Several API servers that start at once on a busy machine can all miss their deadline.
        let (next, opening) = (AtomicUsize::new(0), Mutex::new(()));
        let serve = |theatre: &Mutex<Option<Theatre>>| {
            let mut theatre = theatre.lock();
            if theatre.is_none() {
                let _turn = opening.lock();
                if next.load(Ordering::Relaxed) < jobs.len() {
                    *theatre = Some(Theatre::open()?);
                }
            }
            while let Some((theatre, job)) =
                theatre.as_ref().and_then(|open| Some((open, jobs.get(next.fetch_add(1, Ordering::Relaxed))?)))
            {
                anyhow::ensure!(!wait::is_interrupted(), "interrupted");
                work(theatre, job);
            }
            Ok(())
        };
        thread::scope(|scope| {
            let threads: Vec<_> = self.theatres.iter().map(|theatre| scope.spawn(|| serve(theatre))).collect();
            threads
                .into_iter()
                .try_for_each(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })
    }
}

/// Runs `script` on a fresh stage. A failure comes with the last writes and log lines.
pub fn perform<T>(
    theatre: &Theatre,
    plot: &'static Plot,
    clean: Option<&Pictures>,
    script: impl FnOnce(&mut Stage<'_>) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let result = Stage::new(theatre, plot, clean).and_then(|mut stage| {
        script(&mut stage).map_err(|error| {
            let writes =
                stage.journal.since(0).iter().filter(|call| call.is_write()).map(ToString::to_string).collect();
            let lines = stage.replica.log().lines().filter_map(log_line).collect();
            anyhow!("{error:#}\nThe last writes: {}\n{}", last(writes).join(", "), last(lines).join("\n"))
        })
    });
    let cleared = theatre.clear(plot.controller);
    result.and_then(|value| cleared.map(|()| value))
}

fn last(mut lines: Vec<String>) -> Vec<String> {
    lines.dedup();
    lines.split_off(lines.len().saturating_sub(LAST_LINES))
}

fn log_line(line: &str) -> Option<String> {
    let Ok(entry) = serde_json::from_str::<serde_json::Value>(line) else { return Some(line.to_owned()) };
    let parts = ["/level", "/object", "/reason", "/message", "/cause"].map(|part| harness::json::text(&entry, part));
    let line = parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ");
    (!line.ends_with(" listed")).then(|| line.chars().take(300).collect())
}
