//! Where each object is served: as which role, in which region and through which endpoint.

use std::sync::Arc;

use hawser_core::{
    App, Problem, Trigger,
    accounts::{RoleRules, Roles},
    aws::{AccountId, Caller, Region},
    conditions::{Condition, Truth},
    controls::Annotations,
    text::given,
};
use kube::ResourceExt;

use crate::{
    ack::{self, gates::Gates},
    api::Reporting,
    cloud::{AccountRegion, Ram, parse_endpoint},
};

const ENDPOINT: &str = "services.k8s.aws/endpoint-url";

pub struct Accounts {
    pub ram: Arc<Ram>,
    pub rules: Rules,
    pub roles: Roles,
}

/// What the administrator has turned on.
pub struct Rules {
    pub gates: Gates,
    pub roles: RoleRules,
    pub endpoint: Option<String>,
    pub allows_namespace_endpoints: bool,
    pub allows_http: bool,
}

/// What is settled about an object's account and region already.
#[derive(Default)]
pub struct RecordedLocation {
    pub account: Option<AccountId>,
    pub region: Option<Region>,
}

impl Accounts {
    pub fn watch(app: &mut App, ram: Ram, rules: Rules) -> Arc<Self> {
        Arc::new(Self { roles: Roles::watch(app, &ram.aws, rules.roles.clone()), ram: Arc::new(ram), rules })
    }

    pub fn enqueue_on_change(&self, trigger: &Trigger) {
        self.roles.enqueue_on_change(trigger);
    }

    pub fn scope<K: Reporting>(
        &self,
        object: &K,
        namespace: &Annotations,
        location: RecordedLocation,
    ) -> Result<AccountRegion, Problem> {
        let namespace = self.roles.heeded(object, namespace);
        let region = match location.region {
            Some(region) => region,
            None => ack::asked_region(object.annotations(), namespace)?
                .or_else(|| self.ram.aws.default_region().cloned())
                .ok_or_else(ack::no_region)?,
        };
        let earlier = object.reported_account().filter(|reported| location.account.as_ref() == Some(reported));
        let caller = self.roles.caller(object, namespace, earlier.as_ref())?;
        Ok(AccountRegion { region, caller, endpoint: self.endpoint_for(namespace)? })
    }

    /// Where an object that is yet to be created in `namespace` would be served.
    pub fn scope_of_new<K: Reporting>(&self, mut blank: K, namespace: &str) -> Result<AccountRegion, Problem> {
        blank.meta_mut().namespace = Some(namespace.to_owned());
        self.scope(&blank, &self.roles.annotations_of(namespace), RecordedLocation::default())
    }

    fn endpoint_for(&self, namespace: &Annotations) -> Result<Option<String>, Problem> {
        let Some(url) = given(namespace.get(ENDPOINT)) else { return Ok(self.rules.endpoint.clone()) };
        let path = format!("the namespace's annotation {ENDPOINT}");
        if !self.rules.allows_namespace_endpoints {
            return Err(Problem::not_allowed(&path, "--enable-namespace-endpoints"));
        }
        parse_endpoint(url, self.rules.allows_http).map(Some).map_err(|fault| Problem::invalid(path, fault))
    }

    /// `ACK.IAMRoleSelected`, where a selector matches.
    pub fn role_selected<K: Reporting>(&self, object: &K) -> Option<Condition> {
        let condition = |(name, caller): (String, Caller)| {
            let message = format!("IAMRoleSelector {name} gives the role {}", caller.role()?);
            Some(Condition::new(ack::ROLE_SELECTED, Truth::True, "Selected", &message))
        };
        self.roles.selected(object).ok().flatten().and_then(condition)
    }
}
