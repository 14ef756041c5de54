//! The ConfigMap that an accepter keeps.

use hawser_core::{App, Cache, Child, ChildEdit, Index, Key, Object, Problem, Trigger, check_name, text};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::ResourceExt;
use serde::Serialize;

use super::{
    model::{Offer, Record, Step},
    resources,
};

const PATH: &str = "spec.configMapName";
const FIELD: &str = "data";

#[derive(Clone)]
pub struct ConfigMaps {
    cache: Cache<ConfigMap>,
    /// By their owners' UIDs.
    by_owner: Index<ConfigMap>,
    is_enabled: bool,
}

/// One object's.
#[derive(Serialize)]
pub struct Kept {
    wanted: Option<Result<Child, Problem>>,
    /// Under the names that it had before.
    former: Vec<Child>,
}

impl ConfigMaps {
    pub fn watch(app: &mut App, is_enabled: bool) -> Self {
        let cache: Cache<ConfigMap> = if is_enabled { app.watch_children() } else { app.unwatched() };
        let by_owner = cache.index(|map| map.owner_references().first().map(|owner| owner.uid.clone()));
        Self { cache, by_owner, is_enabled }
    }

    pub fn report_to(&self, trigger: &Trigger) {
        trigger.watch(&self.cache, |map| {
            map.owner_references().iter().map(|owner| Key::new(map.namespace().as_deref(), &owner.name)).collect()
        });
    }

    fn name<'a>(&self, given: Option<&'a String>) -> Option<Result<&'a str, Problem>> {
        let name = text::given(given)?;
        let allowed = if self.is_enabled { Ok(()) } else { Err(Problem::not_allowed(PATH, "--enable-config-maps")) };
        Some(allowed.and_then(|()| check_name(name).map_err(|fault| Problem::invalid(PATH, fault))).map(|()| name))
    }

    pub fn cached(&self, owner: &impl Object, name: Option<&String>) -> Kept {
        let former = self.by_owner.keys(&owner.uid().unwrap_or_default());
        let former = former.iter().filter(|key| {
            key.namespace.as_deref() == owner.namespace().as_deref() && Some(&*key.name) != text::given(name)
        });
        Kept {
            wanted: self.name(name).map(|name| self.cache.cached_child(owner, name?, FIELD)),
            former: former.filter_map(|key| self.cache.cached_child(owner, &key.name, FIELD).ok()).collect(),
        }
    }

    pub async fn read(&self, owner: &impl Object, name: Option<&String>) -> Kept {
        let kept = self.cached(owner, name);
        let Some(Ok(name)) = self.name(name) else { return kept };
        Kept { wanted: Some(self.cache.child(owner, name, FIELD).await), ..kept }
    }

    pub async fn write(&self, edit: &ChildEdit) -> Result<(), Problem> {
        self.cache.edit_child(edit).await
    }
}

impl Kept {
    /// While the share is not visible it stays as it is, since those who read it would break for what may be a moment.
    pub fn steps(&self, offer: &Offer, record: &mut Record) -> Result<Vec<Step>, Problem> {
        let update = match &self.wanted {
            Some(Err(problem)) => return Err(problem.clone()),
            Some(Ok(_)) if !offer.is_visible() => return Ok(Vec::new()),
            Some(Ok(child)) => {
                child.set(PATH, &resources::for_config_map(&offer.resources, child.content(), &mut record.named))?
            }
            None => None,
        };
        Ok(update.into_iter().chain(self.former.iter().filter_map(Child::delete)).map(Step::ConfigMap).collect())
    }
}
