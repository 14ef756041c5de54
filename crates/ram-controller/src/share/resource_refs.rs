//! `spec.resourceRefs`: shares the resources of other controllers' objects.
//!
//! This file finds the objects, `reading` takes an ARN from one, and `resolve` decides what is shared.

mod kind;
mod reading;
mod resolve;

use std::collections::BTreeMap;

use hawser_core::{App, Cache, FieldErrors, Key, Problem, Stored, Trigger, text};
pub use kind::ReadableKind;
use kube::{
    ResourceExt,
    core::{Selector, SelectorExt},
};
use reading::{Reading, Referent};
pub use resolve::{Evidence, Remembered, Resolved, resolve};
use serde::Serialize;
use serde_json::{Value, json};

use crate::api::{ResourceRef, ResourceShare};

/// Each is in the record, which must fit in an annotation.
const MAX_OBJECTS: usize = 500;

#[derive(Clone)]
pub struct ResourceRefs(Vec<(ReadableKind, Cache<Referent>)>);

/// What the cluster says about a share's references.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Refs {
    /// By [`ReadableKind::object`].
    objects: BTreeMap<String, Reading>,
    /// Why some objects may be missing from those.
    unlisted: Vec<String>,
    /// The kinds that could not be listed, as the start of their objects' names.
    unknown: Vec<String>,
    /// Those of the selectors that match nothing, by their paths.
    unmatched: Vec<String>,
}

impl ResourceRefs {
    pub fn watch(app: &mut App, kinds: &[ReadableKind]) -> Self {
        Self(kinds.iter().map(|kind| (kind.clone(), app.watch_kind(kind.resource.clone()))).collect())
    }

    pub fn report_to(&self, trigger: &Trigger, shares: &Cache<ResourceShare>) {
        let key = |namespace: Option<String>, name: &str| format!("{}/{name}", namespace.unwrap_or_default());
        // A selector is under the empty name.
        let by_name = shares.index(move |share| {
            share
                .spec
                .resource_refs
                .iter()
                .map(|one| key(share.namespace(), &name_in(one).unwrap_or_default()))
                .collect::<Vec<_>>()
        });
        for (_, cache) in &self.0 {
            let by_name = by_name.clone();
            trigger.watch(cache, move |changed| {
                [changed.name_any().as_str(), ""]
                    .iter()
                    .flat_map(|name| by_name.keys(&key(changed.namespace(), name)))
                    .collect()
            });
        }
    }

    /// None for a share that has no references.
    pub fn read(&self, share: &ResourceShare, remembered: Option<&Remembered>) -> Result<Option<Refs>, Problem> {
        let (mut refs, mut errors, namespace) =
            (Refs::default(), FieldErrors::default(), share.namespace().unwrap_or_default());
        for (index, spec) in share.spec.resource_refs.iter().enumerate() {
            let path = format!("spec.resourceRefs[{index}]");
            let Some((kind, cache)) = self.0.iter().find(|(kind, _)| kind.is_named_by(spec)) else {
                let named = text::quote(&format!("{}/{}", text::trim(&spec.api_version), text::trim(&spec.kind)));
                return Err(Problem::not_allowed(
                    &format!("{path}: the kind {named}"),
                    "it among its --resource-ref-kinds",
                ));
            };
            let Some(keys) = errors.check(&path, keys(spec, cache, &namespace)) else { continue };
            let unlisted = cache
                .check_listed()
                .err()
                .map(|problem| problem.message)
                .or(cache.is_missing().then(|| format!("{kind} is not installed")));
            if let Some(cause) = unlisted {
                refs.unlisted.push(format!("{path}: {cause}"));
                refs.unknown.push(kind.object(""));
                continue;
            }
            refs.unmatched.extend(keys.is_empty().then_some(path));
            for key in keys {
                let (object, stored) = (kind.object(&key.name), cache.get(&key));
                let reading = Reading::of(kind, stored.as_deref(), remembered.and_then(|known| known.get(&object)));
                refs.objects.insert(object, reading);
            }
        }
        if refs.objects.len() > MAX_OBJECTS {
            let fault = format!(
                "spec.resourceRefs: they stand for {} objects, and may for {MAX_OBJECTS}; split the share",
                refs.objects.len()
            );
            refs.unlisted.push(fault);
            refs.objects.retain(|object, _| remembered.is_some_and(|known| known.contains_key(object)));
        }
        errors.into_result().map(|()| Some(refs).filter(|_| !share.spec.resource_refs.is_empty()))
    }

    /// For `export`: a reference to the object that has this resource. A route's annotation is no proof of that.
    pub fn reference_to(&self, namespace: &str, arn: &str) -> Option<Value> {
        self.0.iter().find_map(|(kind, cache)| {
            let has_it = |key: &Key| {
                let reading = Reading::of(kind, cache.get(key).as_deref(), None);
                matches!(reading, Reading::Arn { arn: its, route: None, is_ready: true } if its == arn)
            };
            let key = cache.keys_in(namespace, "").into_iter().find(has_it)?;
            Some(json!({ "apiVersion": kind.resource.api_version, "kind": kind.resource.kind, "name": &*key.name }))
        })
    }
}

/// No object has a capital in its name, so any letter case will do.
fn name_in(spec: &ResourceRef) -> Option<String> {
    text::given(spec.name.as_ref()).map(str::to_lowercase)
}

fn keys(spec: &ResourceRef, cache: &Cache<Referent>, namespace: &str) -> Result<Vec<Key>, String> {
    match (name_in(spec), &spec.selector) {
        (Some(name), None) => hawser_core::check_name(&name).map(|()| vec![Key::new(Some(namespace), &name)]),
        (None, Some(selector)) => {
            let selector = Selector::try_from(selector.clone()).map_err(|fault| format!("selector: {fault}"))?;
            if selector.selects_all() {
                return Err("an empty selector would share every such object; give a label".to_owned());
            }
            let matches = |object: std::sync::Arc<Stored<Referent>>| selector.matches(object.labels());
            Ok(cache.keys_in(namespace, "").into_iter().filter(|key| cache.get(key).is_some_and(matches)).collect())
        }
        _ => Err("give exactly one of name and selector".to_owned()),
    }
}
