//! Holds back the part of a change that would leave traffic with nowhere to go.

use std::collections::BTreeSet;

use hawser_core::{Next, Problem, text};

use super::groups::{BATCH, GroupPlanner};
use crate::{
    api::ALLOW_LOSS,
    model::{LiveEndpoint, LiveGroup, endpoint_key},
    step::{Member, Step},
};

pub enum Hold {
    /// Nothing in the spec can take the traffic over.
    Refused(Problem),
    /// It goes ahead once what takes over is healthy.
    Awaiting(Problem),
}

impl Hold {
    pub fn refused(path: &str, what: &str, fix: &str) -> Self {
        Self::Refused(Problem::blocked("TrafficHeld", format!("{path}: {what}; {fix}, or annotate {ALLOW_LOSS}=true")))
    }

    /// What has failed its health check may take a person to mend, so it is not polled for.
    pub fn awaiting(path: &str, what: &str, has_failed: bool) -> Self {
        let fix = if has_failed {
            format!(", which AWS reports it is not; mend it, or annotate {ALLOW_LOSS}=true")
        } else {
            String::new()
        };
        Self::Awaiting(Problem::new(
            if has_failed { Next::Blocked } else { Next::Waiting },
            "AwaitingHealth",
            format!("{path}: {what}{fix}"),
        ))
    }

    pub fn problem(&self) -> &Problem {
        let (Self::Refused(problem) | Self::Awaiting(problem)) = self;
        problem
    }
}

impl GroupPlanner<'_> {
    /// Lets the endpoints that carry the traffic keep their weights until others can take over. Notes those others in `awaited`.
    pub fn keep_serving(&mut self, live: &LiveGroup, awaited: &mut BTreeSet<String>) -> Option<Hold> {
        let (resolver, path) = (self.resolver, format!("{}.endpoints", self.wanted.path));
        let (withdrawn, keeps_strays) = (resolver.withdrawn(self.wanted), resolver.keeps_strays(self.wanted));
        let serving = live
            .weighted()
            .filter(|(id, _)| !resolver.is_gone(id) && (self.members.contains_key(*id) || !withdrawn.contains(*id)));
        let (mut losing, remaining): (Vec<_>, Vec<_>) =
            serving.partition(|(id, _)| self.members.get(*id).map_or(!keeps_strays, |member| member.weight == 0));
        let weighted: Vec<&Member> = self.members.values().filter(|member| member.weight > 0).collect();
        let names = |losing: &[(&String, &LiveEndpoint)]| {
            text::some_of(
                losing.iter().map(|(id, _)| {
                    self.members.get(*id).map_or_else(|| resolver.label(id), |member| member.label.clone())
                }),
                ", ",
            )
        };

        let hold = if weighted.is_empty() {
            let what =
                format!("no other endpoint is resolved and has a weight, so the traffic stays with {}", names(&losing));
            Hold::refused(&path, &what, "give one a weight")
        } else {
            losing.retain(|(_, endpoint)| !endpoint.is_unhealthy());
            let live_of = |member: &Member| live.endpoints.get(&member.id);
            let is_healthy = |member: &Member| live_of(member).is_some_and(LiveEndpoint::is_healthy);
            let has_healthy = weighted.iter().any(|member| is_healthy(member))
                || remaining.iter().any(|(_, endpoint)| endpoint.is_healthy());
            let key = |member: &Member| endpoint_key(self.listener, &member.id);
            // One that has been failing for a while replaces nothing, and must not keep another from being taken out.
            let is_new = |member: &Member| {
                live_of(member).is_none_or(|live| live.weight == 0 || !live.is_unhealthy())
                    || resolver.input.record.awaited.contains(&key(member))
            };
            let unready: Vec<&Member> =
                weighted.into_iter().filter(|member| !is_healthy(member) && (is_new(member) || !has_healthy)).collect();

            let size = self.members.len() + losing.iter().filter(|(id, _)| !self.members.contains_key(*id)).count();
            let lacks_room = size > BATCH && self.members.len().max(live.endpoints.len()) <= BATCH && has_healthy;
            if losing.is_empty() || unready.is_empty() || lacks_room {
                return None;
            }
            awaited.extend(unready.iter().map(|member| key(member)));
            let what = format!(
                "{} keeps its traffic until {} is healthy",
                names(&losing),
                text::some_of(unready.iter().map(|member| &member.label), " and ")
            );
            Hold::awaiting(
                &path,
                &what,
                unready.iter().any(|member| live_of(member).is_some_and(LiveEndpoint::is_unhealthy)),
            )
        };
        for (id, endpoint) in &losing {
            match self.members.get_mut(*id) {
                Some(member) => member.weight = endpoint.weight,
                None => drop(self.spared.insert((*id).clone())),
            }
        }
        (!losing.is_empty()).then_some(hold)
    }

    /// The steps that `self` will take once those of `held` have been sent, and its holds have ended.
    pub fn after(&self, held: &Self, live: &LiveGroup) -> Vec<Step> {
        let mut endpoints = live.endpoints.clone();
        endpoints.retain(|id, _| held.spared.contains(id));
        let sent = |member: &Member| LiveEndpoint {
            weight: member.weight,
            preserves_client_ip: Some(member.preserves_client_ip),
            health: None,
        };
        endpoints.extend(held.members.iter().map(|(id, member)| (id.clone(), sent(member))));
        let (overrides, health_check) =
            (self.wanted.overrides.iter().copied().collect(), self.wanted.health_check.clone());
        self.update(&LiveGroup {
            arn: live.arn.clone(),
            dial: held.dial.map_or(live.dial, f32::from),
            overrides,
            health_check,
            endpoints,
        })
        .0
    }
}
