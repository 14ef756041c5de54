//! The order of the work on an accelerator, and how things stand after it.

use hawser_core::{Cause, Event, IgnoredFields, Next, Problem, Ready, Upstream, digest, tags::MAX_TAGS, text};

use super::{
    Plan, PlanInput, Resolver, address_type, deploying,
    groups::{self, GroupPlanner},
    listeners::{self, Pair},
    losses,
    resolve::State,
};
use crate::{
    api::{AddressType, FlowLogs, HealthCheck},
    desired::{Desired, Listener},
    fields,
    model::{self, Live},
    step::{GroupCall, GroupStep, Step},
    upstream::LoadBalancerController,
};

struct Update<'a> {
    resolver: Resolver<'a>,
    ignored: &'a IgnoredFields,
    desired: &'a Desired,
    live: &'a Live,
    plan: Plan,
    /// Something that the spec does not name stays, because an endpoint is unresolved.
    keeps_strays: bool,
    /// A part of a group that cannot be applied.
    left_out: Option<Problem>,
}

pub fn plan(input: &PlanInput<'_>, desired: &Desired, live: &Live) -> Result<Plan, Problem> {
    let live = &mut live.clone();
    let preservation = live.restore_preservation(&input.record.preservation);
    let (desired, ignored) = (&heeding_ignored(input.ignored, desired, live), input.ignored);
    let resolver = Resolver::new(input, live);
    let wanted = resolver.listeners(desired)?;
    let (conversion, obstacle) = match address_type::conversion(input, &resolver, desired, live) {
        Ok(step) => (step, None),
        Err(problem) => (None, Some(problem)),
    };
    let mut plan = Plan::new(input.record.clone(), Err(deploying()));
    plan.record.preservation = preservation;
    plan.record.endpoints = resolver.last_known(desired);
    plan.record.seen_by = (!plan.record.endpoints.is_empty()).then(|| input.uid.to_owned());
    plan.record.attachments.retain(|endpoint_key, _| live.endpoint_ids().any(|id| endpoint_key.ends_with(id)));
    if live.accelerator.is_deployed && live.accelerator.address_type == desired.address_type {
        plan.record.conversion = None;
    }

    let mut update = Update { resolver, ignored, desired, live, plan, keeps_strays: false, left_out: None };
    if live.accelerator.is_enabled == desired.is_disabled {
        update.plan.steps.push(if desired.is_disabled { Step::Disable } else { Step::Enable });
    }
    update.traffic(&wanted, conversion)?;
    losses::mark(&mut update.plan, &live.listeners, &wanted);
    update.labels();
    update.flow_logs();
    Ok(update.conclude(input, obstacle))
}

/// With what the accelerator has in each of its own fields whose drift is ignored.
fn heeding_ignored(ignored: &IgnoredFields, desired: &Desired, Live { accelerator, .. }: &Live) -> Desired {
    let mut desired = desired.clone();
    ignored.keep(fields::NAME, &mut desired.name, || accelerator.name.clone());
    ignored.keep(fields::ENABLED, &mut desired.is_disabled, || !accelerator.is_enabled);
    ignored.keep(fields::ADDRESS_TYPE, &mut desired.address_type, || accelerator.address_type);
    ignored.keep(fields::FLOW_LOGS, &mut desired.flow_logs, || None);
    desired
}

impl Update<'_> {
    fn traffic(&mut self, wanted: &[Listener], mut conversion: Option<Step>) -> Result<(), Problem> {
        let mut live = self.live.listeners.clone();
        if let Some(step) = conversion.take_if(|_| self.desired.address_type == AddressType::Ipv4) {
            self.plan.steps.extend(address_type::prepare_for_ipv4(&self.resolver, self.desired, &mut live));
            self.plan.steps.push(step);
        }

        let (mut pairs, mut left_over) = listeners::pair(wanted, live);
        if self.ignored.has(fields::LISTENERS) {
            (pairs, left_over) = Default::default();
        }
        let kept: Vec<Listener> = pairs.iter().map(|pair| self.with_live_settings(pair)).collect();
        pairs.iter_mut().zip(&kept).for_each(|(pair, kept)| pair.wanted = kept);
        pairs.iter().try_for_each(|pair| self.check_handover(pair))?;
        self.plan.steps.extend(left_over.iter().flat_map(listeners::delete));
        listeners::rearrange(&mut pairs, &mut self.plan.steps)?;
        // Those that exist go first, so that a listener which AWS refuses holds back none of them.
        pairs.sort_by_key(|pair| pair.live.is_none());
        for pair in &pairs {
            self.groups(pair, conversion.is_some());
        }
        self.once_deployed(self.plan.steps.is_empty() && self.plan.deferred.is_empty(), conversion);
        Ok(())
    }

    fn with_live_settings(&self, Pair { wanted, live }: &Pair<'_>) -> Listener {
        let mut wanted = (*wanted).clone();
        let Some(live) = live else { return wanted };
        self.ignored.keep(fields::AFFINITY, &mut wanted.affinity, || live.affinity);
        for group in &mut wanted.groups {
            let Some(live) = live.groups.get(group.region.as_str()) else { continue };
            self.ignored.keep(fields::OVERRIDES, &mut group.overrides, || live.overrides.iter().copied().collect());
            self.ignored.keep(fields::HEALTH_CHECK, &mut group.health_check, HealthCheck::default);
        }
        wanted
    }

    /// Ports that are being served do not move to a listener that has nowhere to send them.
    fn check_handover(&self, Pair { wanted, live }: &Pair<'_>) -> Result<(), Problem> {
        let mut others =
            self.live.listeners.iter().filter(|other| live.as_ref().is_none_or(|own| own.arn != other.arn));
        let takes_traffic = others.any(|other| {
            other.ports.clashes_with(&wanted.ports) && other.groups.values().any(|group| !group.endpoints.is_empty())
        });
        match self.unresolved().filter(|_| takes_traffic && self.resolver.have_no_endpoint(&wanted.groups)) {
            Some(cause) => {
                let message = format!("no ports move to {} until it has an endpoint: {cause}", wanted.path);
                Err(cause.reworded(message))
            }
            None => Ok(()),
        }
    }

    fn groups(&mut self, Pair { wanted, live }: &Pair<'_>, awaits_dual_stack: bool) {
        let (listener, before) = (&wanted.ports, self.plan.steps.len());
        if live.is_none() {
            self.plan.steps.push(Step::CreateListener { ports: listener.clone(), affinity: wanted.affinity });
        } else if self.ignored.has(fields::GROUPS) {
            return;
        }
        for group in &wanted.groups {
            let live_group = live.as_ref().and_then(|live| live.groups.get(group.region.as_str()));
            let mut members = groups::members(&self.resolver, listener, group);
            live_group.inspect(|live| groups::keep_ignored(&self.resolver, listener, group, live, &mut members));
            for member in members.values_mut().filter(|_| awaits_dual_stack) {
                address_type::admit_early(member, live_group);
            }
            self.left_out = self.left_out.take().or_else(|| groups::merged(&self.resolver, group));
            let has_strays = live_group.is_some_and(|live| live.endpoints.keys().any(|id| !members.contains_key(id)));
            self.keeps_strays |= has_strays && self.resolver.keeps_strays(group);
            let planner = GroupPlanner { resolver: &self.resolver, listener, wanted: group, members };
            match live_group {
                Some(live_group) => {
                    let (steps, left_out) = planner.update(live_group);
                    self.plan.steps.extend(steps);
                    self.left_out = self.left_out.take().or(left_out);
                }
                None => self.plan.steps.push(planner.create(live.as_ref())),
            }
        }

        let is_wanted = |region: &str| wanted.groups.iter().any(|group| group.region.as_str() == region);
        let old = live.iter().flat_map(|live| &live.groups).filter(|(region, _)| !is_wanted(region));
        let deletions = old.map(|(region, group)| {
            let details = group.endpoints.keys().map(|id| format!("remove {}", self.resolver.label(id))).collect();
            GroupStep::clearing(listener, region, GroupCall::Delete { arn: group.arn.clone() }, details)
        });
        let deletions: Vec<Step> = deletions.collect();
        // An old region goes only once the new ones carry the traffic.
        if wanted.groups.iter().any(|group| self.resolver.keeps_strays(group)) {
            self.keeps_strays |= !deletions.is_empty();
        } else {
            self.once_deployed(self.plan.steps.len() == before, deletions);
        }
    }

    fn once_deployed(&mut self, is_clear: bool, steps: impl IntoIterator<Item = Step>) {
        let is_due = is_clear && self.live.accelerator.is_deployed;
        if is_due { &mut self.plan.steps } else { &mut self.plan.deferred }.extend(steps);
    }

    fn labels(&mut self) {
        let Live { accelerator, tags, .. } = self.live;
        if accelerator.name != self.desired.name && accelerator.address_type == self.desired.address_type {
            self.plan.steps.push(Step::Rename(self.desired.name.clone()));
        }
        let diff = self.desired.tags.diff(tags);
        let is_crowded = tags.len() + diff.set.len() > MAX_TAGS;
        let tag = (!diff.set.is_empty()).then_some(Step::Tag(diff.set));
        let untag = (!diff.remove.is_empty()).then_some(Step::Untag(diff.remove));
        self.plan.steps.extend(if is_crowded { [untag, tag] } else { [tag, untag] }.into_iter().flatten());
    }

    fn flow_logs(&mut self) {
        let (Some(wanted), live) = (&self.desired.flow_logs, &self.live.flow_logs) else { return };
        if self.live.flow_logs_failure.is_some() {
            return;
        }
        let live_prefix = Some(live.s3_prefix.clone().unwrap_or_default());
        let s3_prefix = wanted.s3_prefix.clone().or(live_prefix.clone());
        if !(wanted.enabled && live.enabled && wanted.s3_bucket == live.s3_bucket && s3_prefix == live_prefix) {
            // AWS changes the destination only while they are off.
            self.plan.steps.extend(live.enabled.then(|| Step::SetFlowLogs(FlowLogs::default())));
            self.plan.steps.extend(wanted.enabled.then(|| Step::SetFlowLogs(FlowLogs { s3_prefix, ..wanted.clone() })));
        }
    }

    fn conclude(self, input: &PlanInput<'_>, obstacle: Option<Problem>) -> Plan {
        let accelerator = &self.live.accelerator;
        let lasting = obstacle.or(self.left_out.clone()).or_else(|| self.other_addresses());
        let in_effect: Vec<_> = self.desired.endpoints().map(|endpoint| self.resolver.resolve(endpoint).id).collect();
        let basis = digest(&(in_effect, input.is_restoring, lasting.as_ref().map(|problem| problem.reason)));
        let unread = input.observed.elb_failure.clone().or(self.live.flow_logs_failure.clone());
        let shortfall = unread.or_else(|| self.unresolved()).or(lasting);
        let is_unlisted = |endpoint| self.resolver.resolve(endpoint).state == State::NoLoadBalancer;
        // No watch tells of a load balancer that ELB is slow to list.
        let resync_soon = self.desired.endpoints().any(is_unlisted);

        let mut plan = Plan { resync_soon, shortfall: shortfall.is_some().then_some(basis), ..self.plan };
        if !self.desired.overridden_tags.is_empty() {
            let keys = text::some_of(&self.desired.overridden_tags, ", ");
            let message = format!("spec.tags: --default-tags overrides {keys}; remove that from the spec");
            plan.report.events.push(Event::warning("TagOverridden", message));
        }
        for endpoint in self.desired.endpoints().filter(|endpoint| self.resolver.resolve(endpoint).id.is_some()) {
            let warning = |why| {
                Event::warning(
                    "EndpointNotGranted",
                    format!("{}: {why}. It stays, but could not be added again", endpoint.path),
                )
            };
            plan.report.events.extend(endpoint.withheld.as_ref().map(warning));
        }
        if !plan.steps.is_empty() {
            // Under the reason that it has once the steps are done, so that it is told only once.
            plan.report.events.extend(shortfall.map(|problem| {
                let warning = Event::warning(problem.reason, &problem.message);
                LoadBalancerController.event(&Err(problem), false).unwrap_or(warning)
            }));
        } else if accelerator.is_deployed {
            let addresses = text::join(model::addresses(&accelerator.ip_sets), ", ");
            let ready = Ready::new(
                "AcceleratorReady",
                format!(
                    "the accelerator is deployed on {addresses}{}",
                    if accelerator.is_enabled { "" } else { ", and disabled" }
                ),
            );
            plan.outcome = shortfall.map_or(Ok(ready), Err);
        }
        plan
    }

    fn unresolved(&self) -> Option<Problem> {
        let (mut next, mut faults) = (Next::Blocked, Vec::new());
        for endpoint in self.desired.endpoints() {
            let resolution = self.resolver.resolve(endpoint);
            faults.extend(resolution.why.map(|why| format!("{}: {why}", endpoint.path)));
            if resolution.state == State::Provisioning {
                next = Next::Waiting;
            }
        }
        let meanwhile = if self.keeps_strays { ". Until then, the endpoints that were there before stay" } else { "" };
        let problem = Problem::new(next, "EndpointUnresolved", text::some_of(&faults, "; ") + meanwhile);
        (!faults.is_empty()).then(|| problem.because(Cause::ReferenceNotReady))
    }

    fn other_addresses(&self) -> Option<Problem> {
        let live: Vec<&String> = model::addresses(&self.live.accelerator.ip_sets).collect();
        let missing = self.desired.addresses.iter().find(|wanted| !live.is_empty() && !live.contains(wanted))?;
        let message = format!(
            "spec.ipAddresses: the accelerator has {}, not {missing}, and is never replaced; undo the edit, or \
             make the change yourself: in place with UpdateAccelerator if it was created with an address of \
             your own, and else with another object",
            text::join(live, ", ")
        );
        Some(Problem::terminal("AddressesImmutable", message))
    }
}
