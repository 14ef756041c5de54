//! Brings one endpoint group to its settings and its endpoints.

use std::collections::{BTreeMap, BTreeSet};

use hawser_core::{Cause, Problem, text};

use super::Resolver;
use crate::{
    api::{HealthCheck, PortOverride},
    desired::{Endpoint, Group},
    fields,
    model::{LiveEndpoint, LiveGroup, LiveListener, State},
    ports::Ports,
    step::{GroupCall, GroupSettings, GroupStep, Member, Step},
};

/// The most endpoints that one call takes.
pub const BATCH: usize = 10;

#[derive(Clone)]
pub struct GroupPlanner<'a> {
    pub resolver: &'a Resolver<'a>,
    pub listener: &'a Ports,
    pub wanted: &'a Group,
    /// By id.
    pub members: BTreeMap<String, Member>,
    /// None leaves it as it is.
    pub dial: Option<u8>,
    /// Live endpoints that are no members, and stay for now.
    pub spared: BTreeSet<String>,
}

/// The endpoints that belong in the group. Where two share a load balancer, the last wins, and [`merged`] says so.
pub fn members(resolver: &Resolver<'_>, listener: &Ports, group: &Group) -> BTreeMap<String, Member> {
    let mut members = BTreeMap::new();
    for endpoint in &group.endpoints {
        let Some(id) = resolver.resolve(endpoint).id else { continue };
        let member = Member {
            id: id.clone(),
            weight: endpoint.weight.into(),
            preserves_client_ip: endpoint.preserves_client_ip,
            attachment: endpoint.attachment.as_ref().or(resolver.attachment(listener, &id)).cloned(),
            label: endpoint.label(),
            path: Some(endpoint.path.clone()),
        };
        members.insert(id, member);
    }
    members
}

/// The load balancers that may stay where they are without a grant, but would get the traffic of other ports here.
pub fn withheld(
    resolver: &Resolver<'_>,
    listener: &Ports,
    group: &Group,
    live: Option<&LiveGroup>,
) -> impl Iterator<Item = (String, Problem)> {
    group.endpoints.iter().filter_map(move |endpoint| {
        let (why, id) = (endpoint.withheld.as_ref()?, resolver.resolve(endpoint).id?);
        let alike =
            resolver.live.groups().filter(|(its, ..)| its.ports.clashes_with(listener)).map(|(.., group)| group);
        let problem = Problem::blocked("EndpointUnresolved", format!("{}: {why}", endpoint.path));
        alike
            .chain(live)
            .all(|group| !group.endpoints.contains_key(&id))
            .then(|| (id, problem.because(Cause::ReferenceNotReady)))
    })
}

/// Gives `members` what the group has in each field whose drift is ignored, since one call replaces the whole list.
pub fn keep_ignored(
    resolver: &Resolver<'_>,
    listener: &Ports,
    group: &Group,
    live: &LiveGroup,
    members: &mut BTreeMap<String, Member>,
) {
    let as_live = |(id, endpoint): (&String, &LiveEndpoint)| (id.clone(), kept(resolver, listener, id, endpoint));
    let mut live: BTreeMap<String, Member> = live.endpoints.iter().map(as_live).collect();
    if resolver.ignores(fields::ENDPOINTS) {
        // No annotation outlasts another namespace's grant, and a list that names a dead load balancer is refused.
        let resolutions = group.endpoints.iter().map(|endpoint| resolver.resolve(endpoint));
        let revoked: Vec<_> =
            resolutions.filter(|one| one.state == State::NotGranted).filter_map(|one| one.withdrawn).collect();
        live.retain(|id, _| !revoked.contains(id) && !resolver.is_gone(id));
        *members = live;
        return;
    }
    for (member, live) in members.values_mut().filter_map(|member| live.get(&member.id).map(|live| (member, live))) {
        if resolver.ignores(fields::WEIGHT) {
            member.weight = live.weight;
        }
        if resolver.ignores(fields::PRESERVATION) {
            member.preserves_client_ip = live.preserves_client_ip;
        }
    }
}

/// `wanted`, with what the group has in each of its own settings whose drift is ignored.
pub fn with_live_settings(resolver: &Resolver<'_>, wanted: &Group, live: Option<&LiveListener>) -> Group {
    let mut group = wanted.clone();
    if let Some(live) = live.and_then(|live| live.groups.get(wanted.region.as_str())) {
        if resolver.ignores(fields::OVERRIDES) {
            group.overrides = live.overrides.iter().copied().collect();
        }
        if resolver.ignores(fields::HEALTH_CHECK) {
            group.health_check = HealthCheck::default();
        }
    }
    group
}

/// The first endpoint whose settings are lost, because a later one has the same load balancer.
pub fn merged(resolver: &Resolver<'_>, group: &Group) -> Option<Problem> {
    let mut by_id = BTreeMap::new();
    group.endpoints.iter().find_map(|endpoint| {
        let earlier = by_id.insert(resolver.resolve(endpoint).id?, endpoint)?;
        let settings = |one: &Endpoint| (one.weight, one.preserves_client_ip, one.attachment.clone());
        let message = format!(
            "{}: {} has the same load balancer as {}, whose settings apply instead; remove one, or make them agree",
            earlier.path, earlier.target, endpoint.target
        );
        (settings(earlier) != settings(endpoint))
            .then(|| Problem::terminal("EndpointsMerged", message).because(Cause::InvalidInput))
    })
}

/// A live endpoint, to be sent back as it is.
pub fn kept(resolver: &Resolver<'_>, listener: &Ports, id: &str, live: &LiveEndpoint) -> Member {
    let attachment = resolver.attachment(listener, id).cloned();
    // Where nobody knows, it gets what AWS documents as the default.
    let (weight, preserves_client_ip) =
        (live.weight, live.preserves_client_ip.unwrap_or_else(|| id.contains(":loadbalancer/app/")));
    Member { id: id.to_owned(), weight, preserves_client_ip, attachment, label: id.to_owned(), path: None }
}

impl GroupPlanner<'_> {
    /// In one call, so that the group never takes traffic with a default dial. A later plan adds what does not fit.
    pub fn create(&self, listener: Option<&LiveListener>) -> Step {
        let dial = self.dial.unwrap_or(self.wanted.dial);
        let (mut settings, mut details) = self.settings(&LiveGroup { dial: dial.into(), ..LiveGroup::default() });
        settings.dial = Some(dial.into());
        details.extend((dial != 100).then(|| format!("dial {dial}%")));
        let mut members: Vec<Member> = self.members.values().cloned().collect();
        if members.len() > BATCH {
            members.sort_by_key(|member| std::cmp::Reverse(member.weight));
            members.truncate(BATCH);
        }
        details.extend(members.iter().filter_map(|member| describe_member(member, None)));
        settings.members = (!members.is_empty()).then_some(members);
        self.step(GroupCall::Create { listener_arn: listener.map(|listener| listener.arn.clone()), settings }, details)
    }

    /// Also returns what the steps leave undone, because no call can do it.
    pub fn update(&self, live: &LiveGroup) -> (Vec<Step>, Option<Problem>) {
        let (arn, withdrawn) = (|| live.arn.clone(), self.resolver.withdrawn(self.wanted));
        let strays = live.endpoints.iter().filter(|(id, _)| !self.members.contains_key(*id));
        let (proven, others): (Vec<_>, Vec<_>) =
            strays.partition(|(id, _)| withdrawn.contains(*id) || self.resolver.is_gone(id));
        let keeps_strays = self.resolver.keeps_strays(self.wanted);
        let (staying, unwanted): (Vec<_>, Vec<_>) =
            others.into_iter().partition(|(id, _)| keeps_strays || self.spared.contains(*id));

        // These go first and alone: a list that names a dead load balancer is refused, and no refusal
        // may keep a revoked endpoint in.
        let mut steps = self.remove(live, &proven);
        let (mut settings, mut details) = self.settings(live);
        let changes: Vec<_> =
            self.members.values().filter_map(|member| Some((member, self.change(member, live)?))).collect();
        let only_adds = changes.iter().all(|(member, _)| !live.endpoints.contains_key(&member.id));
        let fits_one_call = self.members.len() + staying.len() <= BATCH;

        if changes.is_empty() || !fits_one_call || (only_adds && unwanted.is_empty() && details.is_empty()) {
            let (edits, additions): (Vec<_>, Vec<_>) =
                changes.into_iter().partition(|(member, _)| live.endpoints.contains_key(&member.id));
            steps.extend((!details.is_empty()).then(|| self.step(GroupCall::Update { arn: arn(), settings }, details)));
            steps.extend(additions.chunks(BATCH).map(|batch| {
                let (members, details) = batch.iter().map(|(member, line)| ((*member).clone(), line.clone())).unzip();
                self.step(GroupCall::Add { arn: arn(), members }, details)
            }));
            steps.extend(self.remove(live, &unwanted));
            let undone = text::some_of(edits.into_iter().map(|(_, line)| line), "; ");
            let fault = format!(
                "AWS changes an endpoint only in a group of up to {BATCH}, so this is not done: {undone}; \
                 take the endpoint out of the spec, and then put it back as it should be"
            );
            (steps, (!undone.is_empty()).then(|| Problem::invalid(format!("{}.endpoints", self.wanted.path), fault)))
        } else {
            // Draining a region must not wait on an endpoint that AWS may refuse.
            if let Some(dial) = settings.dial.take_if(|dial| *dial < live.dial) {
                let settings = GroupSettings { dial: Some(dial), ..GroupSettings::default() };
                steps.push(self.step(GroupCall::Update { arn: arn(), settings }, details.drain(..1).collect()));
            }
            // One list, so that the old endpoints stay if the new ones are refused.
            let staying = staying.iter().map(|(id, endpoint)| kept(self.resolver, self.listener, id, endpoint));
            settings.members = Some(self.members.values().cloned().chain(staying).collect());
            details.extend(changes.into_iter().map(|(_, line)| line));
            details.extend(unwanted.iter().map(|(id, _)| self.describe_removal(id)));
            steps.push(self.step(GroupCall::Update { arn: arn(), settings }, details));
            (steps, None)
        }
    }

    fn change(&self, member: &Member, live: &LiveGroup) -> Option<String> {
        let Member { id, label, attachment, .. } = member;
        let new_attachment = attachment.as_ref().filter(|arn| self.resolver.attachment(self.listener, id) != Some(arn));
        // What AWS does not report cannot be compared, and would be sent for that reason.
        let assume = |live: &LiveEndpoint| {
            let assumed = self.resolver.ignores(fields::PRESERVATION).then_some(member.preserves_client_ip);
            LiveEndpoint { preserves_client_ip: live.preserves_client_ip.or(assumed), ..live.clone() }
        };
        describe_member(member, live.endpoints.get(id).map(assume).as_ref())
            .or(new_attachment.map(|arn| format!("{label}: attachment {arn}")))
    }

    /// What differs, apart from the endpoints. The dial's line comes first.
    fn settings(&self, live: &LiveGroup) -> (GroupSettings, Vec<String>) {
        let dial = self.dial.map(f32::from).filter(|dial| (dial - live.dial).abs() > 0.001);
        let overrides: BTreeSet<PortOverride> = self.wanted.overrides.iter().copied().collect();
        let mut details = Vec::from_iter(dial.map(|dial| format!("dial {}% -> {dial}%", live.dial)));
        details.extend(describe_overrides(&live.overrides, &overrides));
        let health_changes = describe_health_check(&self.wanted.health_check, &live.health_check);
        let settings = GroupSettings {
            dial,
            overrides: Some(overrides).filter(|overrides| *overrides != live.overrides),
            health_check: if health_changes.is_empty() {
                HealthCheck::default()
            } else {
                self.wanted.health_check.clone()
            },
            members: None,
        };
        details.extend(health_changes);
        (settings, details)
    }

    fn remove(&self, live: &LiveGroup, endpoints: &[(&String, &LiveEndpoint)]) -> Vec<Step> {
        let step = |batch: &[(&String, &LiveEndpoint)]| {
            let (ids, details) = batch.iter().map(|(id, _)| ((*id).clone(), self.describe_removal(id))).unzip();
            self.step(GroupCall::Remove { arn: live.arn.clone(), ids }, details)
        };
        endpoints.chunks(BATCH).map(step).collect()
    }

    fn describe_removal(&self, id: &str) -> String {
        format!("remove {}", self.resolver.label(id))
    }

    fn step(&self, call: GroupCall, details: Vec<String>) -> Step {
        GroupStep {
            path: Some(self.wanted.path.clone()),
            ..GroupStep::new(self.listener, self.wanted.region.as_str(), call, details)
        }
        .into()
    }
}

/// None if nothing that AWS reports of it changes.
pub fn describe_member(member: &Member, live: Option<&LiveEndpoint>) -> Option<String> {
    let Member { label, weight, preserves_client_ip, .. } = member;
    let preservation = format!("client IP preservation {}", if *preserves_client_ip { "on" } else { "off" });
    let Some(live) = live else {
        let unusual = if *preserves_client_ip { String::new() } else { format!(" and {preservation}") };
        return Some(format!("add {label} with weight {weight}{unusual}"));
    };
    let reweighed = (live.weight != *weight).then(|| format!("weight {} -> {weight}", live.weight));
    let switched = (live.preserves_client_ip != Some(*preserves_client_ip)).then_some(preservation);
    let changes: Vec<String> = reweighed.into_iter().chain(switched).collect();
    (!changes.is_empty()).then(|| format!("{label}: {}", changes.join(", ")))
}

pub fn describe_overrides(before: &BTreeSet<PortOverride>, after: &BTreeSet<PortOverride>) -> Vec<String> {
    let line = |verb, entry: &PortOverride| format!("{verb} port {} to {}", entry.listener_port, entry.endpoint_port);
    let removed = before.difference(after).map(|entry| line("stop sending", entry));
    removed.chain(after.difference(before).map(|entry| line("send", entry))).collect()
}

fn describe_health_check(wanted: &HealthCheck, live: &HealthCheck) -> Vec<String> {
    fn line<T: PartialEq + std::fmt::Display>(field: &str, wanted: Option<T>, live: Option<T>) -> Option<String> {
        wanted.filter(|wanted| live.is_none_or(|live| live != *wanted)).map(|to| format!("health check {field} {to}"))
    }
    let lines = [
        line("protocol", wanted.protocol, live.protocol),
        line("port", wanted.port, live.port),
        line("path", wanted.path.as_ref(), live.path.as_ref()),
        line("intervalSeconds", wanted.interval_seconds, live.interval_seconds),
        line("thresholdCount", wanted.threshold_count, live.threshold_count),
    ];
    lines.into_iter().flatten().collect()
}
