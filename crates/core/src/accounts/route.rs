//! Chooses an object's role. What was asked for and can't be given is an error: with the controller's own credentials, the
//! resource would be made in the wrong account.

use std::collections::BTreeMap;

use super::{RoleGates, selector::IAMRoleSelectorSpec};
use crate::{
    aws::{AccountId, Caller, Role},
    problem::Problem,
    resource::controls::Annotations,
    text::{self, given},
};

pub const ACCOUNT_MAP: &str = "ack-role-account-map";
pub const TEAM_MAP: &str = "ack-role-team-map";
const ACCOUNT: &str = "services.k8s.aws/owner-account-id";
const TEAM: &str = "services.k8s.aws/team-id";

type Entries = BTreeMap<String, String>;

/// What the administrator has turned on.
#[derive(Clone, Debug, Default)]
pub struct RoleRules {
    pub gates: RoleGates,
    pub uses_maps: bool,
    pub map_namespace: String,
    /// As ACK calls it, for the keys of the maps that are for one service.
    pub service: &'static str,
}

/// The role maps, and the controller's own account once that is known.
pub struct Directory<'a> {
    pub accounts: Entries,
    pub teams: Entries,
    pub own: Option<&'a AccountId>,
}

impl RoleRules {
    /// Whether this namespace's annotations count, by ACK's rule.
    pub fn heeds(&self, namespace: &str) -> bool {
        (self.uses_maps || self.gates.role_selectors)
            && !["kube-system", "kube-public", "kube-node-lease"].contains(&namespace)
    }

    /// `earlier` is the account that the object's resource is known to be in.
    pub(super) fn mapped(
        &self,
        namespace: &Annotations,
        earlier: Option<&AccountId>,
        directory: &Directory<'_>,
    ) -> Result<Caller, Problem> {
        if !self.uses_maps {
            return Ok(Caller::Own);
        }
        match (given(namespace.get(TEAM)), given(namespace.get(ACCOUNT))) {
            (Some(team), _) if self.gates.team_maps => self.look_up(TEAM_MAP, &directory.teams, team).map(Caller::Role),
            (_, Some(account)) => {
                let account = AccountId::parse(account).map_err(|fault| Problem::invalid(path(ACCOUNT), fault))?;
                self.role_in(&account, directory).map(Caller::Role)
            }
            (Some(_), None) => Err(Problem::not_allowed(&path(TEAM), "--feature-gates=TeamLevelCARM=true")),
            (None, None) => {
                // Without an entry, the session refuses to serve the object from another account.
                let role = earlier
                    .filter(|earlier| directory.own != Some(earlier))
                    .and_then(|earlier| self.role_in(earlier, directory).ok());
                Ok(role.map_or(Caller::Own, if directory.own.is_some() { Caller::Role } else { Caller::Either }))
            }
        }
    }

    fn role_in(&self, account: &AccountId, directory: &Directory<'_>) -> Result<Role, Problem> {
        let role = self.look_up(ACCOUNT_MAP, &directory.accounts, account.as_str())?;
        if role.account != *account {
            return Err(self.unmapped(
                ACCOUNT_MAP,
                &format!("gives {account} the role {role}, which is in another account; correct it"),
            ));
        }
        Ok(role)
    }

    fn look_up(&self, map: &str, entries: &Entries, id: &str) -> Result<Role, Problem> {
        let for_service = entries.get(&format!("{}.{id}", self.service)).filter(|_| self.gates.service_keys);
        let key = text::quote(id);
        let missing =
            || self.unmapped(map, &format!("has no role for {key}; add that key, with the role's ARN as its value"));
        Role::parse(for_service.or(entries.get(id)).ok_or_else(missing)?)
            .map_err(|fault| self.unmapped(map, &format!("at {key}: {fault}")))
    }

    fn unmapped(&self, map: &str, fault: &str) -> Problem {
        Problem::blocked("RoleNotMapped", format!("the ConfigMap {}/{map} {fault}", self.map_namespace))
    }
}

fn path(key: &str) -> String {
    format!("the namespace's annotation {key}")
}

/// An object, as a selector sees it.
pub struct SelectorInput<'a> {
    /// Its group, version and kind.
    pub type_: [String; 3],
    pub labels: &'a Entries,
    pub namespace: &'a str,
    pub namespace_labels: &'a Entries,
}

/// The name and role of the one selector that matches. One that can't be read comes without a spec.
pub fn selected(
    selectors: &[(String, Option<IAMRoleSelectorSpec>)],
    input: &SelectorInput<'_>,
) -> Result<Option<(String, Caller)>, Problem> {
    let faulty = |name, fault: &str| Problem::blocked("RoleNotMapped", format!("IAMRoleSelector {name}: {fault}"));
    let matching: Vec<_> =
        selectors.iter().filter(|(_, spec)| spec.as_ref().is_none_or(|spec| input.matches(spec))).collect();
    match matching.as_slice() {
        [] => Ok(None),
        [(name, None)] => Err(faulty(name, "it can't be read, so it may be meant for this object; correct it")),
        [(name, Some(spec))] => {
            let role = Role::parse(&spec.arn).map_err(|fault| faulty(name, &format!("spec.arn: {fault}")))?;
            Ok(Some((name.clone(), Caller::Role(role))))
        }
        several => {
            let names = text::some_of(several.iter().map(|(name, _)| name), " and ");
            let message = format!("the IAMRoleSelectors {names} all match; narrow them until one does");
            Err(Problem::blocked("AmbiguousRole", message))
        }
    }
}

impl SelectorInput<'_> {
    fn matches(&self, spec: &IAMRoleSelectorSpec) -> bool {
        let has_all =
            |labels: &Entries, wanted: &Entries| wanted.iter().all(|(key, value)| labels.get(key) == Some(value));
        let is = |wanted: &String, actual: &str| text::trim(wanted).eq_ignore_ascii_case(actual);
        let is_of_type = |wanted: [&String; 3]| {
            wanted.iter().zip(&self.type_).all(|(wanted, actual)| wanted.is_empty() || is(wanted, actual))
        };
        let (names, types) = (&spec.namespace_selector.names, &spec.resource_type_selector);
        (names.is_empty() || names.iter().any(|name| is(name, self.namespace)))
            && (types.is_empty() || types.iter().any(|one| is_of_type([&one.group, &one.version, &one.kind])))
            && has_all(self.namespace_labels, &spec.namespace_selector.label_selector.match_labels)
            && has_all(self.labels, &spec.resource_label_selector.match_labels)
    }
}

#[cfg(test)]
mod tests;
