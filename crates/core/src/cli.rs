//! The command line, the same for every controller.

mod controller;
mod doctor;
mod export;
pub mod files;
mod manifests;
mod plan;
mod release;
mod run;
mod style;

use std::{
    ffi::OsString,
    io::{ErrorKind, Write},
    process::ExitCode,
};

use anyhow::Context;
use clap::{Arg, Args, FromArgMatches, Subcommand};
pub use controller::{Controller, Kind, UpstreamController};
pub use plan::print_plan;

use crate::{
    resource::spelling,
    runtime::{App, Settings, logging},
    text,
};

#[derive(Debug, Subcommand)]
enum Command {
    /// Run the controller (the default)
    Run,
    /// Print the cloud writes that are due, and make none
    ///
    /// Exits with 0 if there are none, 2 if there are some, 3 if --fail-on stops them, and 1 on an error.
    Plan(plan::PlanArgs),
    /// Print manifests that adopt what exists in the cloud
    Export(export::ExportArgs),
    /// Check the access to the cluster and the cloud, and name each fix
    ///
    /// Writes nothing. Exits with 1 if it finds a fault.
    Doctor,
    /// For uninstalling: remove the finalizers and marks, and leave the cloud as it is
    ///
    /// Stop the controller first. With --dry-run it only prints what it would do.
    Release,
    /// Print the CRDs as YAML
    Crds,
    /// Print a script that completes the commands and flags in a shell
    Completion {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
    /// The controller's own, under the name that it gives
    #[command(skip)]
    Server,
    /// One of [`Controller::commands`]
    #[command(skip)]
    Own,
}

/// The whole of a controller's `main`.
pub fn main<C: Controller>() -> ExitCode {
    let parser = parser::<C>();
    let arguments = without_blank_values(&parser, std::env::args_os());
    let matches = match parser.clone().try_get_matches_from(&arguments) {
        Ok(matches) => matches,
        // Not clap's own exit: its 2 would read as "there are changes".
        Err(error) => {
            if error.use_stderr() {
                plan::print_failure(
                    C::NAME,
                    &arguments,
                    error.to_string().split("\n\n").next().unwrap_or_default().trim_start_matches("error: "),
                );
            }
            return ExitCode::from(u8::from(error.print().is_err() || error.use_stderr()));
        }
    };
    check_variables(&parser).and_then(|()| execute::<C>(&matches)).unwrap_or_else(|error| {
        let message = text::message(&text::causes(error.as_ref()));
        plan::print_failure(C::NAME, &arguments, &message);
        eprintln!("{}: {message}", C::NAME);
        ExitCode::FAILURE
    })
}

fn parser<C: Controller>() -> clap::Command {
    let flags =
        C::adapt(C::Flags::augment_args(Settings::augment_args(clap::Command::new(C::NAME)))).mut_args(with_variable);
    let server = C::SERVER.map(|(name, about)| clap::Command::new(name).about(about));
    let has_crds = C::kinds().iter().any(|kind| kind.crd.is_some());
    let commands = Command::augment_subcommands(flags)
        .mut_subcommand("crds", |crds| crds.hide(!has_crds))
        .mut_subcommand("export", |export| export.hide(!C::EXPORTS));
    commands.subcommands(server).subcommands(C::commands()).version(C::VERSION).about(C::ABOUT).long_about(None)
}

/// Lets a flag stand on either side of the command, or in a variable: `--dry-run` is `HAWSER_DRY_RUN`.
fn with_variable(flag: Arg) -> Arg {
    let variable = variable_of(&flag);
    // Charts set a variable to the empty string when its value is not given.
    let is_blank = std::env::var(&variable).is_ok_and(|value| text::trim(&value).is_empty());
    let flag = flag.global(true).ignore_case(true).hide_env_values(true);
    if is_blank { flag } else { flag.env(variable) }
}

fn variable_of(flag: &Arg) -> String {
    format!("HAWSER_{}", flag.get_long().unwrap_or_default().replace('-', "_").to_uppercase())
}

/// Refuses a variable that is likely to be a flag's, as clap refuses a misspelt flag. Others may be a Service's.
fn check_variables(parser: &clap::Command) -> anyhow::Result<()> {
    let known: Vec<String> = parser.get_arguments().map(variable_of).collect();
    for given in
        std::env::vars_os().filter_map(|(name, _)| name.into_string().ok()).filter(|name| !known.contains(name))
    {
        let (prefix, name) = given.split_once('_').unwrap_or_default();
        let is_meant = |known: &&String| spelling::is_near(name, known.trim_start_matches("HAWSER_"));
        if let Some(meant) = known.iter().find(is_meant).filter(|_| spelling::is_near(prefix, "HAWSER")) {
            anyhow::bail!("the variable {given} has no effect, and may be meant as {meant}; correct or unset it");
        }
    }
    Ok(())
}

/// Charts pass an empty string for a value that is not set. Where a flag has no use for one, it is left out.
fn without_blank_values(parser: &clap::Command, arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
    use clap::error::ErrorKind::{InvalidValue, ValueValidation};
    let refuses_blank = |flag: &str| {
        let parse = || parser.clone().try_get_matches_from([parser.get_name(), &format!("{flag}=")]);
        flag.starts_with("--")
            && !flag.contains('=')
            && parse().is_err_and(|error| matches!(error.kind(), InvalidValue | ValueValidation))
    };
    let (mut arguments, mut kept) = (arguments.peekable(), Vec::new());
    while let Some(argument) = arguments.next() {
        let flag = argument.to_str().unwrap_or_default();
        let is_blank = flag.strip_suffix('=').is_some_and(refuses_blank)
            || arguments.next_if(|value| value.is_empty() && refuses_blank(flag)).is_some();
        if !is_blank {
            kept.push(argument);
        }
    }
    kept
}

fn execute<C: Controller>(matches: &clap::ArgMatches) -> anyhow::Result<ExitCode> {
    let command = match matches.subcommand_name() {
        None => Command::Run,
        Some(name) if C::SERVER.is_some_and(|(server, _)| server == name) => Command::Server,
        Some(name) if C::commands().iter().any(|own| own.get_name() == name) => Command::Own,
        Some(_) => Command::from_arg_matches(matches)?,
    };
    let (mut settings, flags) = (Settings::from_arg_matches(matches)?, C::Flags::from_arg_matches(matches)?);
    settings.is_plan = matches!(command, Command::Plan(_));
    settings.reconcile.validate()?;
    C::validate(&flags, &settings)?;

    match command {
        Command::Crds => {
            for crd in C::kinds().into_iter().filter_map(|kind| kind.crd) {
                print(&format!("---\n{}", serde_saphyr::to_string(&crd)?))?;
            }
            Ok(ExitCode::SUCCESS)
        }
        Command::Completion { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut parser::<C>(), C::NAME, &mut script);
            print(&String::from_utf8(script)?).map(|()| ExitCode::SUCCESS)
        }
        Command::Plan(args) => {
            let input = args.read()?;
            block_on(async { plan::plan(&start::<C>(settings, flags).await?, input, &args).await })
        }
        Command::Export(args) => {
            anyhow::ensure!(C::EXPORTS, "it has nothing to export, since its objects are not made from the cloud's");
            block_on(async { export::export(&start::<C>(settings, flags).await?, args).await })
        }
        Command::Doctor => block_on(async { doctor::doctor(&start::<C>(settings, flags).await?, C::UPSTREAM).await }),
        Command::Release => block_on(async {
            let mut app = App::connect(C::NAME, settings).await?;
            let more = C::wire_release(flags, &mut app).await?;
            let removals = C::kinds().into_iter().chain(more).map(|kind| (kind.watch)(&mut app)).collect();
            release::release(&app, removals).await
        }),
        Command::Own => block_on(async { C::run_command(flags, &settings, matches).await.map(|()| ExitCode::SUCCESS) }),
        Command::Run => {
            logging::start(C::NAME, &settings);
            block_on(run::run(start::<C>(settings, flags), C::VERSION))
        }
        Command::Server => {
            logging::start(C::NAME, &settings);
            let start = async {
                let mut app = App::connect(C::NAME, settings).await?;
                C::wire_server(flags, &mut app).await.map(|()| app)
            };
            block_on(run::run(start, C::VERSION))
        }
    }
}

async fn start<C: Controller>(settings: Settings, flags: C::Flags) -> anyhow::Result<App> {
    let mut app = App::connect(C::NAME, settings).await?;
    C::wire(flags, &mut app).await?;
    Ok(app)
}

fn block_on(command: impl Future<Output = anyhow::Result<ExitCode>>) -> anyhow::Result<ExitCode> {
    // With two providers linked in, rustls panics unless one was chosen. An error says that one was.
    drop(rustls::crypto::aws_lc_rs::default_provider().install_default());
    // One thread is enough for work that is all waiting, and it keeps the process small.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().context("cannot start")?;
    let result = runtime.block_on(command);
    runtime.shutdown_background();
    result
}

/// Writes to standard output, with colours only on a terminal. A reader such as `head` may leave early.
pub fn print(text: &str) -> anyhow::Result<()> {
    match anstream::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error).context("cannot write the output"),
        _ => Ok(()),
    }
}
