//! Keeps a file for each `Note`. A folder stands in for a cloud API.
//!
//! `docs/writing-a-controller.md` goes through this crate.

mod api;
mod reconcile;

use std::{path::PathBuf, process::ExitCode};

use hawser_core::{App, Controller, Kind, Options, Presence};

use crate::reconcile::NoteReconciler;

struct ExampleController;

#[derive(clap::Args)]
struct Flags {
    /// Where the files are kept
    #[arg(long, default_value = ".")]
    folder: PathBuf,
}

impl Controller for ExampleController {
    type Flags = Flags;

    const NAME: &str = env!("CARGO_PKG_NAME");
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    const ABOUT: &str = env!("CARGO_PKG_DESCRIPTION");

    fn kinds() -> Vec<Kind> {
        vec![Kind::with_crd::<NoteReconciler>()]
    }

    async fn wire(flags: Flags, app: &mut App) -> anyhow::Result<()> {
        let notes = app.watch(Presence::Required);
        app.manage(NoteReconciler { folder: flags.folder }, &notes, Options::default());
        Ok(())
    }
}

fn main() -> ExitCode {
    hawser_core::main::<ExampleController>()
}
