//! The four methods that reconcile a Note.

use std::{fs, io, path::PathBuf};

use derive_more::Display;
use hawser_core::{
    Context, Effects, Goal, Managed, Plan, Problem, Ready, record::Identity, resource::ownership::Ownership,
};

use crate::api::{Note, NoteStatus};

pub struct NoteReconciler {
    pub folder: PathBuf,
}

/// One write, as data.
#[derive(Display)]
pub enum Step {
    #[display("write {text:?}")]
    Write { text: String },
    #[display("remove the file")]
    Remove,
}

impl hawser_core::Step for Step {
    fn operation(&self) -> &'static str {
        match self {
            Self::Write { .. } => "WriteFile",
            Self::Remove => "RemoveFile",
        }
    }

    fn is_destructive(&self) -> bool {
        matches!(self, Self::Remove)
    }
}

impl Managed for NoteReconciler {
    type Object = Note;
    type Record = ();
    /// The text.
    type Desired = String;
    /// The file's content, if there is a file.
    type Observed = Option<String>;
    type Step = Step;

    const FINALIZER: &str = "example.hawser.dev/file";

    async fn desired(&self, cx: &Context<'_, Self>) -> Result<String, Problem> {
        let text = cx.object.spec.text.trim();
        if text.contains('\n') {
            return Err(Problem::invalid("spec.text", "it has several lines; join them into one"));
        }
        Ok(text.to_owned())
    }

    async fn observe(&self, cx: &Context<'_, Self>, _: Goal<'_, String>) -> Result<Option<String>, Problem> {
        match fs::read_to_string(self.folder.join(file_name(&cx.identity))) {
            Ok(content) => Ok(Some(content)),
            // A folder that is missing says nothing of the file, just as a cloud that cannot be reached.
            Err(error) if error.kind() == io::ErrorKind::NotFound && self.folder.is_dir() => Ok(None),
            Err(error) => Err(failed(&error)),
        }
    }

    fn plan(cx: &Context<'_, Self>, goal: Goal<'_, String>, content: &Option<String>) -> Plan<Step> {
        let ownership = ownership(&cx.identity, content.as_deref());
        let Goal::Present(text) = goal else {
            return Plan::deletion((), ownership, |_, plan| plan.steps.push(Step::Remove));
        };
        let is_written = match ownership {
            Ownership::Ours(stored) => stored == text,
            Ownership::Absent => false,
            Ownership::NotOurs(problem) | Ownership::Unknown(problem) => return Plan::new((), Err(problem)),
        };
        Plan::new((), Ok(Ready::new("Written", "the file has the text")))
            .with_steps((!is_written).then(|| Step::Write { text: text.clone() }))
            .with_status(&NoteStatus { file: Some(file_name(&cx.identity)), ..NoteStatus::default() })
    }

    async fn apply(&self, cx: &Context<'_, Self>, step: &Step, _: &mut Effects<()>) -> Result<(), Problem> {
        let path = self.folder.join(file_name(&cx.identity));
        let result = match step {
            Step::Write { text } => fs::write(path, format!("{}{text}", header(&cx.identity))),
            Step::Remove => fs::remove_file(path),
        };
        result.map_err(|error| failed(&error))
    }
}

/// A namespace has no dot in its name, so no two Notes share a file.
fn file_name(identity: &Identity) -> String {
    format!("{}.{}.txt", identity.namespace, identity.name)
}

/// It does for a file what the ownership tags do for a cloud resource.
fn header(identity: &Identity) -> String {
    format!("owner: {}\n", identity.id)
}

/// The text of the file, if it is this Note's.
fn ownership<'a>(identity: &Identity, content: Option<&'a str>) -> Ownership<&'a str> {
    match content.map(|content| content.strip_prefix(&header(identity))) {
        None => Ownership::Absent,
        Some(Some(text)) => Ownership::Ours(text),
        Some(None) => {
            let message = format!("{} was not made for this Note; remove it, or rename the Note", file_name(identity));
            Ownership::NotOurs(Problem::terminal("NotOurs", message))
        }
    }
}

fn failed(error: &io::Error) -> Problem {
    Problem::retry("FileError", format!("{error}; check --folder"))
}
