//! `plan`: what the controller would do now, or after a change.

mod change;
mod kinds;
mod markdown;
mod render;
mod report;

use std::{
    collections::{HashMap, HashSet},
    ffi::OsString,
    path::PathBuf,
    process::ExitCode,
};

use anyhow::ensure;
use clap::ValueEnum;

use self::{
    change::{Change, Input},
    report::{Gate, Report},
};
use super::{manifests, print};
use crate::{
    kube::Key,
    parse::parse_name,
    reconcile::{Job, Preview},
    runtime::{App, Printout},
    text,
};

#[derive(Debug, clap::Args)]
pub(super) struct PlanArgs {
    /// Plan only what applying these files and folders would change; - is standard input
    #[arg(short, long = "filename", value_name = "PATH", num_args = 1..)]
    files: Vec<PathBuf>,
    /// The manifests as they were; what is gone from them is planned as a deletion
    #[arg(long, value_name = "PATH", num_args = 1.., requires = "files")]
    base: Vec<PathBuf>,
    /// Also read the folders within folders
    #[arg(short = 'R', long)]
    recursive: bool,
    /// The namespace of objects that name none; without -f, the only one to plan
    #[arg(short, long, value_name = "NAME", value_parser = parse_name)]
    namespace: Option<String>,
    /// Exit with 3 if the plan has one of these
    #[arg(long, value_name = "WHAT,…", value_delimiter = ',', ignore_case = true, value_parser = Gate::parser())]
    fail_on: Vec<Gate>,
    /// Form of the plan
    #[arg(short, long, value_name = "FORMAT", default_value = "text", ignore_case = true)]
    output: Output,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum Output {
    #[value(alias = "console")]
    Text,
    Json,
    /// A comment for a pull request
    Markdown,
}

impl PlanArgs {
    /// None without `-f`. It comes before anything is contacted, so that a bad file fails at once.
    pub fn read(&self) -> anyhow::Result<Option<Input>> {
        let from_stdin = self.files.iter().chain(&self.base).filter(|path| *path == "-").count();
        ensure!(from_stdin <= 1, "standard input can be read only once; give - only once");
        if self.files.is_empty() {
            return Ok(None);
        }
        let mut input = Input { namespace: self.namespace.clone(), ..Input::default() };
        for file in manifests::expand(&self.files, self.recursive)? {
            input.manifests.extend(manifests::read(&file)?);
        }
        for file in manifests::expand(&self.base, self.recursive)? {
            // The change that mends a broken file must be able to pass.
            match manifests::read(&file) {
                Ok(manifests) => input.base.extend(manifests),
                Err(error) => input.unread.push(format!("--base: {error:#}, so what is gone from it is not planned")),
            }
        }
        Ok(Some(input))
    }
}

pub(super) async fn plan(app: &App, input: Option<Input>, args: &PlanArgs) -> anyhow::Result<ExitCode> {
    app.load().await?;
    let change = match &input {
        Some(input) => Some(Change::stage(app, input).await),
        None => None,
    };
    let mut report = Report::default();
    if let Some(printer) = &app.printer {
        if let Some(change) = change {
            change.show(app, true);
            change.failure().map_or(Ok(()), Err)?;
        }
        let Printout { text, json, warnings } = printer().await?;
        print(&match args.output {
            Output::Text => text,
            Output::Json => format!("{json:#}\n"),
            Output::Markdown => markdown::block(&text),
        })?;
        return Ok(Report { warnings, ..report }.exit_code(&args.fail_on));
    }

    let mut objects = Vec::new();
    match change {
        Some(change) if !app.plans_everything => {
            objects = effects(app, &change).await;
            report = change.into_report();
        }
        change => {
            if let Some(change) = change {
                change.show(app, true);
                report = change.into_report();
            }
            let only = args.namespace.as_deref().filter(|_| input.is_none());
            let is_chosen = |key: &Key| only.zip(key.namespace.as_deref()).is_none_or(|(only, its)| only == its);
            for job in &app.jobs {
                objects.extend(job.preview_all(job.keys().into_iter().filter(is_chosen).collect()).await);
            }
        }
    }
    let report = report.with(objects);
    print_report(app.connection.name, &report, args.output)?;
    Ok(report.exit_code(&args.fail_on))
}

/// Prints what a plain `plan` would, for a command that goes on to act.
pub async fn print_plan(app: &App) -> anyhow::Result<()> {
    app.load().await?;
    let mut objects = Vec::new();
    for job in &app.jobs {
        objects.extend(job.preview_all(job.keys()).await);
    }
    print_report(app.connection.name, &Report::default().with(objects), Output::Text)
}

/// The plans of the objects that the change names or whose inputs it alters, without what was due anyway.
async fn effects(app: &App, change: &Change) -> Vec<Preview> {
    if change.is_empty() {
        return Vec::new();
    }
    let mut before = Vec::new();
    for job in &app.jobs {
        before.push(inputs(&**job).await);
    }
    change.show(app, true);
    let (mut objects, serving) = change.review(app);
    let mut planned = Vec::new();
    for (job, before) in app.jobs.iter().zip(&before) {
        let is_concerned = |(key, after): &(Key, String)| {
            change.subjects.contains(&format!("{} {key}", job.workers().kind))
                || serving.contains(key)
                || before.get(key) != Some(after)
        };
        let concerned = inputs(&**job).await.into_iter().filter(is_concerned).map(|(key, _)| key);
        planned.push(job.preview_all(concerned.collect()).await);
    }

    change.show(app, false);
    for ((job, before), mut previews) in app.jobs.iter().zip(&before).zip(planned) {
        let is_shared =
            |preview: &&Preview| !change.subjects.contains(&preview.title()) || !preview.dependents.is_empty();
        let shared: HashSet<Key> = previews.iter().filter(is_shared).map(Preview::key).collect();
        let standing = job.preview_all(shared.into_iter().filter(|key| before.contains_key(key)).collect()).await;
        let standing: HashMap<Key, Preview> = standing.into_iter().map(|preview| (preview.key(), preview)).collect();
        for preview in &mut previews {
            change.annotate(preview);
            standing.get(&preview.key()).inspect(|standing| preview.narrow(standing, &change.subjects));
        }
        objects.extend(previews);
    }
    objects
}

async fn inputs(job: &dyn Job) -> HashMap<Key, String> {
    let mut inputs = HashMap::new();
    for key in job.keys() {
        inputs.extend(job.inputs(&key).await.map(|digest| (key, digest)));
    }
    inputs
}

fn print_report(controller: &str, report: &Report, output: Output) -> anyhow::Result<()> {
    print(&match output {
        Output::Text => render::text(report),
        Output::Json => format!("{}\n", serde_json::to_string_pretty(report)?),
        Output::Markdown => markdown::comment(controller, report),
    })
}

/// Tells of a failure in the form that the arguments ask for. They may be the very thing that could not be parsed.
pub(super) fn print_failure(controller: &str, arguments: &[OsString], message: &str) {
    let line = text::join(arguments.iter().map(|argument| argument.display()), " ").replace('=', " ");
    let line = line.to_lowercase().replace(" --output ", " -o").replace(" -o ", " -o");
    let has = |word: &str| line.split(' ').any(|given| given == word);
    let asked = [("-ojson", Output::Json), ("-omarkdown", Output::Markdown)].into_iter().find(|(word, _)| has(word));
    if let Some((_, output)) = asked.filter(|_| has("plan")) {
        let report = Report { errors: 1, error: Some(text::message(message)), ..Report::default() };
        // The message is on standard error too.
        drop(print_report(controller, &report, output));
    }
}
