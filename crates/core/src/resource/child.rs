//! A Kubernetes object that a managed object keeps beside itself, such as a ConfigMap.

use kube::ResourceExt;
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::{
    kube::{Cache, Edit, Key, Object, merge_patch},
    problem::Problem,
};

/// It marks a child that has no owner reference, too.
pub(crate) const MANAGED_BY: &str = "app.kubernetes.io/managed-by";

/// What is under the child's name now.
#[derive(Clone, Debug, Serialize)]
pub struct Child {
    key: Key,
    /// The manifest without its content.
    blank: Value,
    /// Such as `data` or `spec`.
    field: &'static str,
    state: State,
}

#[derive(Clone, Debug, Serialize)]
enum State {
    Absent,
    Foreign,
    Ours { version: Option<String>, content: Value, owners: Value },
}

/// One write to a child.
#[derive(Clone, Debug, PartialEq, Eq, derive_more::Display)]
#[display("{} {kind} {key}", self.verb())]
pub struct ChildEdit {
    kind: String,
    key: Key,
    pub edit: Edit,
}

impl<K: Object> Cache<K> {
    /// The child of `owner` that has this name, and its content in `field`.
    pub async fn child(&self, owner: &impl Object, name: &str, field: &'static str) -> Result<Child, Problem> {
        let cached = self.cached_child(owner, name, field)?;
        if !matches!(cached.state, State::Absent) {
            return Ok(cached);
        }
        let live =
            self.read_whole(&cached.key).await.map_err(|error| error.into_problem("list the object that it keeps"))?;
        Ok(self.child_from(owner, name, field, live.and_then(|live| serde_json::from_value(live).ok()).as_ref()))
    }

    /// The same without a call. To this, an object that somebody else made is absent.
    pub fn cached_child(&self, owner: &impl Object, name: &str, field: &'static str) -> Result<Child, Problem> {
        let live = self.get(&Key::new(owner.namespace().as_deref(), name));
        self.check_listed().map(|()| self.child_from(owner, name, field, live.as_ref().and_then(|live| live.decoded())))
    }

    fn child_from(&self, owner: &impl Object, name: &str, field: &'static str, live: Option<&K>) -> Child {
        let (key, manager) = (Key::new(owner.namespace().as_deref(), name), self.controller_name());
        let owners = owner.controller_owner_ref(&()).into_iter().map(|mut owner| {
            // Setting it takes the right to update the owner's finalizers, where that is enforced.
            owner.block_owner_deletion = None;
            owner
        });
        let owners: Vec<_> = owners.collect();
        let state = live.map_or(State::Absent, |live| {
            // By name, since a restore changes the UID.
            let is_mine = |other| owners.iter().any(|own| (&own.kind, &own.name) == other);
            let is_ours = live.labels().get(MANAGED_BY).is_some_and(|label| label == manager)
                && live.owner_references().iter().all(|other| is_mine((&other.kind, &other.name)));
            let content = json!(live).get_mut(field).map_or_else(|| json!({}), Value::take);
            let ours =
                State::Ours { version: live.resource_version(), content, owners: json!(live.owner_references()) };
            if is_ours { ours } else { State::Foreign }
        });
        let metadata = json!({ "name": name, "labels": { MANAGED_BY: manager }, "ownerReferences": owners });
        let blank = json!({ "apiVersion": K::api_version(&()), "kind": K::kind(&()), "metadata": metadata });
        Child { key, blank, field, state }
    }

    pub async fn edit_child(&self, ChildEdit { kind, key, edit }: &ChildEdit) -> Result<(), Problem> {
        match self.edit(key, edit).await.map_err(|error| error.into_problem("write it")) {
            Ok(true) => Ok(()),
            Ok(false) => {
                // The watch would never tell of the end of one that it does not select.
                if self.get(key).is_some_and(|live| {
                    live.labels().get(MANAGED_BY).is_none_or(|label| label != self.controller_name())
                }) {
                    self.remove(key);
                }
                Err(Problem::waiting("Stale", format!("{kind} {key} changed during the reconcile")))
            }
            Err(problem) => Err(problem.reworded(format!("{kind} {key}: {problem}"))),
        }
    }
}

impl Child {
    /// None unless it exists and is ours.
    pub fn content(&self) -> Option<&Value> {
        if let State::Ours { content, .. } = &self.state { Some(content) } else { None }
    }

    /// The write that gives it this content, if one is due. `path` is the field that asks for it.
    pub fn set(&self, path: &str, wanted: &Value) -> Result<Option<ChildEdit>, Problem> {
        let edit = match &self.state {
            State::Foreign => {
                let message = format!(
                    "{path}: {} {} exists, and is not this object's; delete it, or choose another name",
                    self.kind(),
                    self.key
                );
                return Err(Problem::blocked("NameTaken", message));
            }
            State::Absent => {
                let mut manifest = self.blank.clone();
                json_patch::merge(&mut manifest, &json!({ self.field: wanted }));
                Edit::Create(manifest)
            }
            State::Ours { version, content, owners } => {
                let whole = |content: &Value, owners: Option<&Value>| {
                    let owners = owners.filter(|owners| owners.get(0).is_some());
                    [
                        (self.field.to_owned(), content.clone()),
                        ("metadata".to_owned(), json!({ "ownerReferences": owners })),
                    ]
                    .into_iter()
                    .collect()
                };
                let (live, wanted): (Map<String, Value>, _) =
                    (whole(content, Some(owners)), whole(wanted, self.blank.pointer("/metadata/ownerReferences")));
                if live == wanted {
                    return Ok(None);
                }
                Edit::Patch { version: version.clone(), merge_patch: merge_patch::between(&live, &wanted).into() }
            }
        };
        Ok(Some(self.write(edit)))
    }

    pub fn delete(&self) -> Option<ChildEdit> {
        let State::Ours { version, .. } = &self.state else { return None };
        Some(self.write(Edit::Delete { version: version.clone() }))
    }

    /// Leaves out the owner reference, so that only the controller deletes it. In a foreground deletion, the
    /// garbage collector would not wait for the owner's finalizer.
    #[must_use]
    pub fn without_owner(mut self) -> Self {
        json_patch::merge(&mut self.blank, &json!({ "metadata": { "ownerReferences": null } }));
        self
    }

    fn kind(&self) -> &str {
        self.blank.get("kind").and_then(Value::as_str).unwrap_or_default()
    }

    fn write(&self, edit: Edit) -> ChildEdit {
        ChildEdit { kind: self.kind().to_owned(), key: self.key.clone(), edit }
    }
}

impl ChildEdit {
    fn verb(&self) -> &'static str {
        match self.edit {
            Edit::Create(_) => "create",
            Edit::Patch { .. } => "update",
            Edit::Delete { .. } => "delete",
        }
    }
}
