//! Maps namespaces to AWS accounts and roles, by ACK's conventions.
//!
//! `route` decides. This file keeps the watches that it decides from.

mod flags;
mod route;
mod selector;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

pub use flags::{RoleFlags, RoleGates};
use k8s_openapi::api::core::v1::{ConfigMap, Namespace};
use kube::ResourceExt;
pub use route::RoleRules;
use route::{ACCOUNT_MAP, Directory, SelectorInput, TEAM_MAP};
use selector::IAMRoleSelector;

use crate::{
    aws::{AccountId, Aws, Caller},
    check::Check,
    kube::{Cache, Key, Object, Presence},
    problem::Problem,
    reconcile::Trigger,
    resource::controls::Annotations,
    runtime::App,
    text,
};

pub struct Roles {
    aws: Arc<Aws>,
    rules: RoleRules,
    namespaces: Cache<Namespace>,
    maps: Cache<ConfigMap>,
    selectors: Cache<IAMRoleSelector>,
}

impl Roles {
    /// Watches only what the rules have a use for, so that nothing else needs to be granted.
    pub fn watch(app: &mut App, aws: &Arc<Aws>, rules: RoleRules) -> Self {
        let maps = [(ACCOUNT_MAP, rules.uses_maps), (TEAM_MAP, rules.uses_maps && rules.gates.team_maps)];
        let maps =
            maps.iter().filter(|(_, is_used)| *is_used).map(|(name, _)| Key::new(Some(&rules.map_namespace), name));
        let maps = app.watch_named(maps);
        let selectors =
            if rules.gates.role_selectors { app.watch_related(Presence::Optional, None) } else { app.unwatched() };
        Self { aws: Arc::clone(aws), rules, namespaces: app.namespaces(), maps, selectors }
    }

    pub fn enqueue_on_change(&self, trigger: &Trigger) {
        trigger.watch_all(&self.maps, |one, other| one.data == other.data);
        trigger.watch_all(&self.selectors, |one, other| one.spec == other.spec);
    }

    /// The annotations of the object's `namespace`, if they count.
    pub fn heeded<'a>(&self, object: &impl Object, namespace: &'a Annotations) -> &'a Annotations {
        static NONE: Annotations = Annotations::new();
        if self.rules.heeds(&object.namespace().unwrap_or_default()) { namespace } else { &NONE }
    }

    /// `earlier` is the account that the object's status places it in. A user can edit the record, so that may lead to no role.
    pub fn caller(
        &self,
        object: &impl Object,
        namespace: &Annotations,
        earlier: Option<&AccountId>,
    ) -> Result<Caller, Problem> {
        match self.selected(object)? {
            Some((_, caller)) => Ok(caller),
            None => self.rules.mapped(self.heeded(object, namespace), earlier, &self.directory()),
        }
    }

    /// For an object that is yet to be created there.
    pub fn annotations_of(&self, namespace: &str) -> Annotations {
        self.namespaces
            .get(&Key::new(None, namespace))
            .map(|namespace| namespace.annotations().clone())
            .unwrap_or_default()
    }

    /// A fault for each way in which namespaces' annotations lead to no role.
    pub fn check_namespaces(&self) -> Vec<Check> {
        let (directory, mut unmapped) = (self.directory(), BTreeMap::<_, Vec<_>>::new());
        let faults = self.namespaces.select(|key, namespace| {
            let fault = self.rules.mapped(namespace.annotations(), None, &directory).err();
            Some((fault.filter(|_| self.rules.heeds(&key.name))?.message, key.to_string()))
        });
        for (fault, namespace) in faults {
            unmapped.entry(fault).or_default().push(namespace);
        }
        let check =
            |(fault, namespaces)| Check::new(format!("namespace {}", text::some_of(namespaces, ", ")), Err(fault));
        unmapped.into_iter().map(check).collect()
    }

    /// Every role that a map or a selector names.
    pub fn all(&self) -> BTreeSet<String> {
        let Directory { accounts, teams, .. } = self.directory();
        let selected = self.selectors.select(|_, selector| Some(selector.decoded()?.spec.arn.clone()));
        accounts.into_values().chain(teams.into_values()).chain(selected).collect()
    }

    fn directory(&self) -> Directory<'_> {
        let entries = |name| {
            let map = self.maps.get(&Key::new(Some(&self.rules.map_namespace), name));
            map.and_then(|map| map.decoded()?.data.clone()).unwrap_or_default()
        };
        Directory { accounts: entries(ACCOUNT_MAP), teams: entries(TEAM_MAP), own: self.aws.known_account() }
    }

    /// The name of the `IAMRoleSelector` that matches, and whom it makes the controller.
    pub fn selected<K: Object>(&self, object: &K) -> Result<Option<(String, Caller)>, Problem> {
        if !self.rules.gates.role_selectors {
            return Ok(None);
        }
        let name = object.namespace().unwrap_or_default();
        let unseen = || Problem::waiting("NamespaceUnknown", format!("waiting for the labels of namespace {name}"));
        let namespace = self.namespaces.get(&Key::new(None, &name)).ok_or_else(unseen)?;
        let input = SelectorInput {
            type_: [&K::group(&()), &K::version(&()), &K::kind(&())].map(ToString::to_string),
            labels: object.labels(),
            namespace: &name,
            namespace_labels: namespace.labels(),
        };
        let selectors =
            self.selectors.select(|key, stored| Some((key.to_string(), stored.decoded().map(|one| one.spec.clone()))));
        route::selected(&selectors, &input)
    }
}
