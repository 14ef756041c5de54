//! Where each object is served: as which role, in which region and through which endpoint.
//!
//! `route` decides. This file keeps the watches that it decides from.

mod route;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use hawser_core::{
    App, Cache, Key, Presence, Problem, Trigger,
    aws::{AccountId, Region},
    conditions::{Condition, Truth},
    controls::Annotations,
};
use k8s_openapi::api::core::v1::{ConfigMap, Namespace};
use kube::ResourceExt;
pub use route::Rules;
use route::{ACCOUNT_MAP, Directory, SelectorInput, TEAM_MAP};

use crate::{
    ack,
    api::{IAMRoleSelector, Reporting},
    cloud::{Access, AccountRegion, Ram},
};

pub struct Accounts {
    pub ram: Arc<Ram>,
    pub rules: Rules,
    namespaces: Cache<Namespace>,
    maps: Cache<ConfigMap>,
    selectors: Cache<IAMRoleSelector>,
}

/// What is settled about an object's account and region already.
#[derive(Default)]
pub struct RecordedLocation {
    pub account: Option<AccountId>,
    pub region: Option<Region>,
}

impl Accounts {
    /// Watches only what the rules have a use for, so that nothing else needs to be granted.
    pub fn watch(app: &mut App, ram: Ram, rules: Rules) -> Arc<Self> {
        let maps = [(ACCOUNT_MAP, rules.uses_maps), (TEAM_MAP, rules.uses_maps && rules.gates.team_maps)];
        let maps =
            maps.iter().filter(|(_, is_used)| *is_used).map(|(name, _)| Key::new(Some(&rules.map_namespace), name));
        let maps = app.watch_named(maps);
        let selectors =
            if rules.gates.role_selectors { app.watch_related(Presence::Optional, None) } else { app.unwatched() };
        Arc::new(Self { ram: Arc::new(ram), rules, namespaces: app.namespaces(), maps, selectors })
    }

    pub fn enqueue_on_change(&self, trigger: &Trigger) {
        trigger.watch_all(&self.maps, |one, other| one.data == other.data);
        trigger.watch_all(&self.selectors, |one, other| one.spec == other.spec);
    }

    pub fn scope<K: Reporting>(
        &self,
        object: &K,
        namespace: &Annotations,
        location: RecordedLocation,
    ) -> Result<AccountRegion, Problem> {
        let unheeded = Annotations::new();
        let namespace = if self.rules.heeds(&object.namespace().unwrap_or_default()) { namespace } else { &unheeded };
        let region = match location.region {
            Some(region) => region,
            None => ack::asked_region(object.annotations(), namespace)?
                .or_else(|| self.ram.aws.default_region().cloned())
                .ok_or_else(ack::no_region)?,
        };
        // A user can edit the record, so only the status may lead to a role.
        let earlier = object.reported_account().filter(|reported| location.account.as_ref() == Some(reported));
        let access = match self.selected(object)? {
            Some((_, access)) => access,
            None => self.rules.mapped(namespace, earlier.as_ref(), &self.directory())?,
        };
        Ok(AccountRegion { region, access, endpoint: self.rules.endpoint_for(namespace)? })
    }

    /// Where an object that is yet to be created in `namespace` would be served.
    pub fn scope_of_new<K: Reporting>(&self, mut blank: K, namespace: &str) -> Result<AccountRegion, Problem> {
        blank.meta_mut().namespace = Some(namespace.to_owned());
        let annotations =
            self.namespaces.get(&Key::new(None, namespace)).map(|namespace| namespace.annotations().clone());
        self.scope(&blank, &annotations.unwrap_or_default(), RecordedLocation::default())
    }

    /// By fault, the namespaces whose annotations lead to no role.
    pub fn unmapped_namespaces(&self) -> BTreeMap<String, Vec<String>> {
        let (directory, mut unmapped) = (self.directory(), BTreeMap::<_, Vec<_>>::new());
        let faults = self.namespaces.select(|key, namespace| {
            let fault = self.rules.mapped(namespace.annotations(), None, &directory).err();
            Some((fault.filter(|_| self.rules.heeds(&key.name))?.message, key.to_string()))
        });
        for (fault, namespace) in faults {
            unmapped.entry(fault).or_default().push(namespace);
        }
        unmapped
    }

    /// Every role that a map or a selector names.
    pub fn roles(&self) -> BTreeSet<String> {
        let Directory { accounts, teams, .. } = self.directory();
        let selected = self.selectors.select(|_, selector| Some(selector.decoded()?.spec.arn.clone()));
        accounts.into_values().chain(teams.into_values()).chain(selected).collect()
    }

    fn directory(&self) -> Directory<'_> {
        let entries = |name| {
            let map = self.maps.get(&Key::new(Some(&self.rules.map_namespace), name));
            map.and_then(|map| map.decoded()?.data.clone()).unwrap_or_default()
        };
        Directory { accounts: entries(ACCOUNT_MAP), teams: entries(TEAM_MAP), own: self.ram.aws.known_account() }
    }

    /// `ACK.IAMRoleSelected`, where a selector matches.
    pub fn role_selected<K: Reporting>(&self, object: &K) -> Option<Condition> {
        let condition = |(name, access): (String, Access)| {
            let message = format!("IAMRoleSelector {name} gives the role {}", access.role()?);
            Some(Condition::new(ack::ROLE_SELECTED, Truth::True, "Selected", &message))
        };
        self.selected(object).ok().flatten().and_then(condition)
    }

    fn selected<K: Reporting>(&self, object: &K) -> Result<Option<(String, Access)>, Problem> {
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
