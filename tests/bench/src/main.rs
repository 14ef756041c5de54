//! Measures the controllers on the local stack. `docs/performance.md` has the method.
//!
//! It sees a controller only from outside, through `/proc`, the API server and the simulator's call
//! log, so any other program can be measured in the same way.

mod calls;
mod figure;
mod load;
mod objects;
mod running;
mod test_run;
mod work;

use std::{fs::File, path::Path, process::ExitCode};

use anyhow::{Context, ensure};
use bench::Options;
use clap::Parser;
use figure::Figure;

fn main() -> ExitCode {
    match run(&Options::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("bench: {error:#}");
            ExitCode::FAILURE
        }
    }
}

/// A missed target is a result. Only work that could not be finished is an error.
fn run(options: &Options) -> anyhow::Result<()> {
    let agenda = options.agenda()?;
    let create = |path: &Path| File::create(path).with_context(|| format!("--json: cannot write {}", path.display()));
    let json = options.json.as_deref().map(create).transpose()?;

    let (mut figures, mut is_complete) = (Vec::new(), true);
    for (work, controllers) in agenda {
        if let Err(error) = work::measure(work, &controllers, options, &mut figures) {
            load::progress(format_args!("{work:?} failed: {error:#}"));
            figures.push(Figure::unfinished(format!("{work:?}"), &error));
            is_complete = false;
        }
    }
    print!("\n{}", figure::table(&figures));
    json.map(|file| serde_json::to_writer_pretty(file, &figures)).transpose()?;
    ensure!(is_complete, "some of the work could not be finished");
    Ok(())
}
