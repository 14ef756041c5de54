//! Turns the manifests of `-f` and `--base` into overlays on the caches.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, hash_map::Entry};

use anyhow::anyhow;
use futures::{StreamExt, stream};
use serde_json::Value;

use super::{
    Report,
    kinds::{Kinship, kinship},
};
use crate::{
    cli::manifests::Manifest,
    kube::{Key, Overlay, Review, Revision, Source},
    parse::check_name,
    problem::Problem,
    reconcile::Preview,
    runtime::App,
    text,
};

#[derive(Default)]
pub(in crate::cli) struct Input {
    pub manifests: Vec<Manifest>,
    pub base: Vec<Manifest>,
    /// Why some files of the base are missing from it.
    pub unread: Vec<String>,
    pub namespace: Option<String>,
}

impl Input {
    fn copies_in_base(&self, manifest: &Manifest) -> usize {
        self.base.iter().filter(|old| old.object == manifest.object).count()
    }
}

#[derive(Default)]
pub(super) struct Change {
    has_unread_base: bool,
    overlays: Vec<Overlay>,
    /// What no watch covers.
    unwatched: HashMap<(String, Key), Value>,
    /// The kind and key of each object that is applied, unless the base and the cluster have it so already.
    edited: Vec<(String, Key)>,
    /// The titles of those, and of the removed ones.
    pub subjects: HashSet<String>,
    removed: HashSet<String>,
    /// By title.
    made_up_uids: HashMap<String, String>,
    /// The manifests that have a fault, and others that there is something to say about.
    remarks: Vec<Preview>,
    notes: Vec<String>,
}

/// A manifest of a kind that the controller reads.
struct Placed<'a> {
    source: &'a dyn Source,
    manifest: &'a Manifest,
}

/// By kind and key.
type Objects<'a> = BTreeMap<(String, Key), Placed<'a>>;

impl Change {
    pub async fn stage(app: &App, input: &Input) -> Self {
        let mut change = Self::default();
        let objects = change.place(app, input, &input.manifests, true).await;
        // What is wrong with the base is not this change's fault.
        let base = Self::default().place(app, input, &input.base, false).await;
        let unread = input.unread.clone();
        if !unread.is_empty() {
            change.has_unread_base = true;
            change.remarks.push(Preview { warnings: unread, ..remark("Base", &Key::new(None, "manifests")) });
        }
        change.apply(app, &objects, &base).await;

        // A manifest with a fault is still there.
        let faulty: HashSet<String> = change.remarks.iter().map(Preview::title).collect();
        for ((kind, key), Placed { source, manifest }) in &base {
            let is_kept =
                objects.contains_key(&(kind.clone(), key.clone())) || faulty.contains(&format!("{kind} {key}"));
            // The objects of a namespace take their deletion policy from it.
            if is_kept || kind == "Namespace" {
                continue;
            }
            change.remove(*source, key);
            // The plan of a managed object says so itself.
            if let Some(problem) =
                manifest.protection().filter(|_| !source.is_managed() && app.reviewer(kind).is_some())
            {
                change.remarks.push(Preview::of(kind, key).failed(problem));
            }
        }
        let (before, after) = (namespaces(&input.base), namespaces(&input.manifests));
        let gone: Vec<&&str> = before.difference(&after).collect();
        for source in app.sources.iter().filter(|_| !gone.is_empty()) {
            let is_inside = |key: &Key| key.namespace.as_deref().is_some_and(|its| gone.contains(&&its));
            source.keys().into_iter().filter(is_inside).for_each(|key| change.remove(&**source, &key));
        }
        change
    }

    async fn place<'a>(&mut self, app: &'a App, input: &Input, manifests: &'a [Manifest], tells: bool) -> Objects<'a> {
        let (mut objects, mut kinds, mut defaulted) = (Objects::new(), HashMap::new(), Vec::new());
        let default = input.namespace.as_deref().unwrap_or(app.default_namespace());
        for manifest in manifests {
            let (type_ @ (api_version, kind), own) =
                ((manifest.field("/apiVersion"), manifest.field("/kind")), manifest.field("/metadata/namespace"));
            if let Entry::Vacant(unknown) = kinds.entry(type_) {
                unknown.insert(kinship(app, api_version, kind).await);
            }
            let key = Key::new(Some(if own.is_empty() { default } else { own }), manifest.field("/metadata/name"));
            let source = match kinds.get(&type_) {
                Some(Kinship::Read(source)) => *source,
                Some(Kinship::Misspelt(fault)) => {
                    self.refuse(kind, &key, manifest, fault, input.copies_in_base(manifest) > 0);
                    continue;
                }
                _ => {
                    self.unwatched.insert((kind.to_owned(), key), manifest.object.clone());
                    continue;
                }
            };
            let key = Key { namespace: key.namespace.filter(|_| source.is_namespaced()), ..key };
            if let Err(fault) = check_key(&key, input.namespace.as_deref().filter(|_| tells)) {
                self.refuse(kind, &key, manifest, &fault, input.copies_in_base(manifest) > 0);
            } else if !source.covers(&key, &manifest.entries("labels")) {
                let skipped =
                    format!("{kind} {key} is not planned, since --watch-namespace or --watch-selectors leaves it out");
                self.notes.extend(source.is_managed().then_some(skipped));
                self.unwatched.insert((kind.to_owned(), key), manifest.object.clone());
            } else if let Some(first) = objects.insert((kind.to_owned(), key.clone()), Placed { source, manifest }) {
                self.note_duplicate(input, &key, first.manifest, manifest);
            } else if own.is_empty() && key.namespace.is_some() {
                defaulted.push(format!("{kind} {}", key.name));
            }
        }
        if !defaulted.is_empty() && input.namespace.is_none() && app.connection.is_in_pod {
            let defaulted = text::some_of(defaulted, ", ");
            self.notes.push(format!("planned in the namespace {default}, unless -n names another: {defaulted}"));
        }
        let foreign = kinds.iter().filter(|(_, kinship)| matches!(kinship, Kinship::Foreign));
        let foreign: BTreeSet<String> =
            foreign.map(|((version, kind), _)| format!("{} in {}", text::quote(kind), text::quote(version))).collect();
        if tells && !foreign.is_empty() {
            eprintln!("skipped the kinds that {} does not read: {}", app.connection.name, text::join(foreign, ", "));
        }
        objects
    }

    async fn apply(&mut self, app: &App, objects: &Objects<'_>, base: &Objects<'_>) {
        let staged = objects.iter().map(|(id @ (kind, key), Placed { source, manifest })| async move {
            let base = base.get(id).map(|placed| &placed.manifest.object);
            let revision = Revision { manifest: &manifest.object, base, reviewer: app.reviewer(kind) };
            (id, *manifest, base == Some(&manifest.object), source.overlay(key, revision).await)
        });
        let staged = stream::iter(staged).buffered(app.engine.flags.concurrency.into());
        let mut unvalidated: BTreeMap<&str, Vec<String>> = BTreeMap::new();
        for (id @ (kind, key), manifest, is_as_in_base, overlay) in staged.collect::<Vec<_>>().await {
            match overlay {
                Err(error) => self.refuse(kind, key, manifest, &format!("{error:#}"), is_as_in_base),
                Ok(overlay) => {
                    if !(is_as_in_base && overlay.is_unchanged) {
                        self.subjects.insert(format!("{kind} {key}"));
                        self.edited.push(id.clone());
                    }
                    if let Some(cause) = overlay.unvalidated.filter(|_| !overlay.is_unchanged) {
                        unvalidated.entry(cause).or_default().push(format!("{kind} {key}"));
                    }
                    self.made_up_uids.extend(overlay.made_up_uid.clone().map(|uid| (format!("{kind} {key}"), uid)));
                    self.overlays.push(overlay);
                }
            }
        }
        for (cause, titles) in unvalidated {
            self.notes.push(format!(
                "the API server's validation was skipped, since {cause}: {}",
                text::some_of(titles, ", ")
            ));
        }
    }

    fn remove(&mut self, source: &dyn Source, key: &Key) {
        let title = format!("{} {key}", source.resource().kind);
        if let Some(overlay) = source.overlay_deletion(key) {
            self.overlays.push(overlay);
            self.subjects.insert(title.clone());
            self.removed.insert(title);
        }
    }

    /// A fault that `was_merged` already is not this change's.
    fn refuse(&mut self, kind: &str, key: &Key, manifest: &Manifest, fault: &str, was_merged: bool) {
        let problem = Problem::terminal("InvalidManifest", format!("in {}: {fault}", manifest.file));
        self.remarks.push(if was_merged {
            Preview { notes: vec![format!("it is not planned, as before this change: {problem}")], ..remark(kind, key) }
        } else {
            Preview::of(kind, key).failed(problem)
        });
    }

    fn note_duplicate(&mut self, input: &Input, key: &Key, first: &Manifest, second: &Manifest) {
        let (kind, fault) = (second.field("/kind"), format!("it is given twice, also in {}; keep one", first.file));
        if first.object != second.object {
            self.refuse(kind, key, second, &fault, [first, second].iter().all(|one| input.copies_in_base(one) > 0));
        } else if input.copies_in_base(first) < 2 {
            let warning = text::message(&format!("in {}: {fault}", second.file));
            self.remarks.push(Preview { warnings: vec![warning], ..remark(kind, key) });
        }
    }

    pub fn is_empty(&self) -> bool {
        self.overlays.is_empty()
    }

    /// Has the caches show the cluster as it will be, or as it is.
    pub fn show(&self, app: &App, is_shown: bool) {
        self.overlays.iter().for_each(|overlay| (overlay.show)(is_shown));
        *app.connection.expected.lock() = if is_shown { self.unwatched.clone() } else { HashMap::new() };
    }

    /// What the reviewers say of the edited objects, and the keys of the objects that serve those.
    pub fn review(&self, app: &App) -> (Vec<Preview>, HashSet<Key>) {
        let (mut remarks, mut serving) = (Vec::new(), HashSet::new());
        for (kind, key) in &self.edited {
            match app.reviewer(kind).and_then(|reviewer| reviewer.review(key)) {
                Some(Review::ServedBy(server)) => drop(serving.insert(server)),
                Some(Review::Note(note)) => remarks.push(Preview { notes: vec![note], ..remark(kind, key) }),
                Some(Review::Warning(warning)) => {
                    remarks.push(Preview { warnings: vec![warning], ..remark(kind, key) });
                }
                None => {}
            }
        }
        (remarks, serving)
    }

    /// Adds what only the change knows of the object.
    pub fn annotate(&self, preview: &mut Preview) {
        preview.removed = self.removed.contains(&preview.title());
        let Some(uid) = self.made_up_uids.get(&preview.title()) else { return };
        let lines = preview.steps.iter_mut().flat_map(|step| step.details.iter_mut().chain([&mut step.description]));
        lines.chain([&mut preview.message]).for_each(|line| *line = line.replace(uid, "<uid>"));
    }

    /// The first manifest that could not be staged, for a report that has no place for it.
    pub fn failure(&self) -> Option<anyhow::Error> {
        self.remarks.iter().find(|remark| remark.error).map(|failed| anyhow!("{}: {}", failed.title(), failed.message))
    }

    pub fn into_report(self) -> Report {
        Report { objects: self.remarks, notes: self.notes, is_incomplete: self.has_unread_base, ..Report::default() }
    }
}

fn remark(kind: &str, key: &Key) -> Preview {
    Preview { reason: "NotPlanned", is_bystander: true, ..Preview::of(kind, key) }
}

/// As in kubectl, an object may not be in another namespace than `-n` names.
fn check_key(key: &Key, asked: Option<&str>) -> Result<(), String> {
    if key.name.is_empty() {
        return Err("metadata.name is missing; add one".to_owned());
    }
    check_name(&key.name).map_err(|fault| format!("metadata.name: {fault}"))?;
    let Some(namespace) = key.namespace.as_deref() else { return Ok(()) };
    check_name(namespace).map_err(|fault| format!("metadata.namespace: {fault}"))?;
    match asked.filter(|asked| *asked != namespace) {
        Some(asked) => {
            Err(format!("metadata.namespace: it is {namespace}, but -n says {asked}; leave one of them out"))
        }
        None => Ok(()),
    }
}

/// Deleting one deletes all that is in it, whether or not the controller watches Namespaces.
fn namespaces(manifests: &[Manifest]) -> BTreeSet<&str> {
    let namespaces =
        manifests.iter().filter(|one| (one.field("/apiVersion"), one.field("/kind")) == ("v1", "Namespace"));
    namespaces.map(|namespace| namespace.field("/metadata/name")).collect()
}
