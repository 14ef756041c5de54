//! The order of the work on an accelerator, and how things stand after it.

use hawser_core::{Event, IgnoredFields, Problem, Ready, tags::MAX_TAGS, text};

use super::{
    Plan, PlanInput, Resolver, address_type, dns, groups,
    guests::Guests,
    listeners::{self, Pair},
    losses,
    traffic::Traffic,
};
use crate::{
    api::{AddressType, FlowLogs},
    desired::{Desired, Listener, Listeners},
    fields, marks,
    model::{self, Live},
    step::Step,
};

struct Update<'a> {
    input: &'a PlanInput<'a>,
    desired: &'a Desired,
    live: &'a Live,
    traffic: Traffic<'a>,
}

pub fn plan(input: &PlanInput<'_>, desired: &Desired, live: &Live) -> Result<Plan, Problem> {
    let live = &mut live.clone();
    let preservation = live.restore_preservation(&input.record.preservation);
    let resolver = Resolver::new(input, live);
    let mut desired = heeding_ignored(input.ignored, desired, live);
    if let Listeners::Declared(listeners) = &mut desired.listeners {
        listeners
            .iter_mut()
            .flat_map(|listener| &mut listener.groups)
            .for_each(|group| *group = resolver.select(group));
    }
    let desired = &desired;
    let wanted = resolver.listeners(desired)?;
    let (conversion, obstacle) = match address_type::conversion(input, &resolver, desired, live) {
        Ok(step) => (step, None),
        Err(problem) => (None, Some(problem)),
    };
    let mut update = Update { input, desired, live, traffic: Traffic::new(resolver, &desired.groups(), preservation) };
    let plan = &mut update.traffic.plan;
    if live.accelerator.is_deployed && live.accelerator.address_type == desired.address_type {
        plan.record.conversion = None;
    }
    if live.accelerator.is_enabled == desired.is_disabled {
        plan.steps.push(if desired.is_disabled { Step::Disable } else { Step::Enable });
    }
    let occupied = update.listeners(&wanted, conversion)?;
    losses::mark(&mut update.traffic.plan, &live.listeners, &wanted);
    update.labels();
    update.flow_logs();
    update.addresses();
    let unpublished = update.dns().err();
    Ok(update.conclude(obstacle.or(occupied).or(unpublished)))
}

/// With what the accelerator has in each of its own fields whose drift is ignored.
fn heeding_ignored(ignored: &IgnoredFields, desired: &Desired, Live { accelerator, .. }: &Live) -> Desired {
    let mut desired = desired.clone();
    ignored.keep(fields::NAME, &mut desired.name, || accelerator.name.clone());
    ignored.keep(fields::ENABLED, &mut desired.is_disabled, || !accelerator.is_enabled);
    ignored.keep(fields::ADDRESS_TYPE, &mut desired.address_type, || accelerator.address_type);
    ignored.keep(fields::ADDRESSES, &mut desired.addresses, Vec::new);
    ignored.keep(fields::FLOW_LOGS, &mut desired.flow_logs, || None);
    desired
}

impl Update<'_> {
    /// Returns what is not done because a guest is in the way.
    fn listeners(&mut self, wanted: &[Listener], mut conversion: Option<Step>) -> Result<Option<Problem>, Problem> {
        let (&PlanInput { ignored, allows_loss, .. }, mut live) = (self.input, self.live.listeners.clone());
        let guests =
            Guests::new(&self.desired.delegations, &listeners::pair(wanted, live.clone()).0, self.live, allows_loss);
        self.traffic.plan.steps.extend(guests.steps(self.live));
        // Their overrides are not ours to clear out of the way.
        live.iter_mut()
            .flat_map(|listener| &mut listener.groups)
            .filter(|(region, _)| guests.has(region))
            .for_each(|(_, group)| group.overrides.clear());
        if let Some(step) = conversion.take_if(|_| self.desired.address_type == AddressType::Ipv4) {
            self.traffic.plan.steps.extend(address_type::prepare_for_ipv4(
                &self.traffic.resolver,
                self.desired,
                &mut live,
                &guests,
            ));
            self.traffic.plan.steps.push(step);
        }

        let (mut pairs, mut left_over) = listeners::pair(wanted, live);
        if ignored.has(fields::LISTENERS) {
            (pairs, left_over) = Default::default();
        }
        let occupied = guests.against_rearranging(&pairs, &left_over, allows_loss);
        if occupied.is_some() {
            self.traffic.plan.deferred.extend(
                left_over.drain(..).map(|listener| Step::DeleteListener { arn: listener.arn, ports: listener.ports }),
            );
            pairs.retain(|pair| pair.live.as_ref().is_some_and(|live| live.ports.clashes_with(&pair.wanted.ports)));
        }
        let kept: Vec<Listener> = pairs.iter().map(|pair| self.with_live_settings(pair, occupied.is_some())).collect();
        pairs.iter_mut().zip(&kept).for_each(|(pair, kept)| pair.wanted = kept);
        pairs.iter().try_for_each(|pair| self.check_handover(pair))?;
        self.traffic.plan.steps.extend(left_over.iter().flat_map(listeners::delete));
        listeners::rearrange(&mut pairs, &mut self.traffic.plan.steps)?;

        // Those that exist go first, so that a listener which AWS refuses holds back none of them.
        pairs.sort_by_key(|pair| pair.live.is_none());
        for Pair { wanted, live } in pairs.iter().filter(|pair| pair.live.is_none() || !ignored.has(fields::GROUPS)) {
            let create = Step::CreateListener { ports: wanted.ports.clone(), affinity: wanted.affinity };
            self.traffic.plan.steps.extend(live.is_none().then_some(create));
            self.traffic.converge(wanted, live.as_ref(), |region| guests.has(region), conversion.is_some());
        }
        self.traffic
            .once_deployed(self.traffic.plan.steps.is_empty() && self.traffic.plan.deferred.is_empty(), conversion);
        let occupied = occupied.or(guests.problem);
        self.traffic.plan.resync_soon = occupied.is_some();
        Ok(occupied)
    }

    /// A listener that `keeps_ports` keeps its overrides too, since they depend on those.
    fn with_live_settings(&self, Pair { wanted, live }: &Pair<'_>, keeps_ports: bool) -> Listener {
        let mut wanted = (*wanted).clone();
        let Some(live) = live else { return wanted };
        self.input.ignored.keep(fields::AFFINITY, &mut wanted.affinity, || live.affinity);
        for group in &mut wanted.groups {
            *group = groups::with_live_settings(&self.traffic.resolver, group, Some(live));
            if keeps_ports {
                group.overrides = live
                    .groups
                    .get(group.region.as_str())
                    .into_iter()
                    .flat_map(|live| &live.overrides)
                    .copied()
                    .collect();
            }
        }
        Listener { ports: if keeps_ports { live.ports.clone() } else { wanted.ports }, ..wanted }
    }

    /// Ports that are being served do not move to a listener that has nowhere to send them.
    fn check_handover(&self, Pair { wanted, live }: &Pair<'_>) -> Result<(), Problem> {
        let mut others =
            self.live.listeners.iter().filter(|other| live.as_ref().is_none_or(|own| own.arn != other.arn));
        let takes_traffic = others.any(|other| {
            other.ports.clashes_with(&wanted.ports) && other.groups.values().any(|group| !group.endpoints.is_empty())
        });
        match self
            .traffic
            .unresolved()
            .filter(|_| takes_traffic && self.traffic.resolver.have_no_endpoint(&wanted.groups))
        {
            Some(cause) => {
                let message = format!("no ports move to {} until it has an endpoint: {cause}", wanted.path);
                Err(cause.reworded(message))
            }
            None => Ok(()),
        }
    }

    fn labels(&mut self) {
        let Live { accelerator, tags, .. } = self.live;
        if accelerator.name != self.desired.name && accelerator.address_type == self.desired.address_type {
            self.traffic.plan.steps.push(Step::Rename(self.desired.name.clone()));
        }
        let mut diff = self.desired.tags.diff(tags);
        diff.remove.retain(|key| !marks::is_mark(key));
        let is_crowded = tags.len() + diff.set.len() > MAX_TAGS;
        let tag = (!diff.set.is_empty()).then_some(Step::Tag(diff.set));
        let untag = (!diff.remove.is_empty()).then_some(Step::Untag(diff.remove));
        self.traffic.plan.steps.extend(if is_crowded { [untag, tag] } else { [tag, untag] }.into_iter().flatten());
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
            self.traffic.plan.steps.extend(live.enabled.then(|| Step::SetFlowLogs(FlowLogs::default())));
            self.traffic
                .plan
                .steps
                .extend(wanted.enabled.then(|| Step::SetFlowLogs(FlowLogs { s3_prefix, ..wanted.clone() })));
        }
    }

    fn addresses(&mut self) {
        let from: Vec<String> =
            model::addresses(&self.live.accelerator.ip_sets).filter(|address| address.contains('.')).cloned().collect();
        if !from.is_empty() && !self.desired.addresses.iter().all(|wanted| from.contains(wanted)) {
            self.traffic.plan.steps.push(Step::SetAddresses { to: self.desired.addresses.clone(), from });
        }
    }

    /// A name first leads to the accelerator once that has somewhere to send its traffic.
    fn dns(&mut self) -> Result<(), Problem> {
        let step = dns::publication(self.input.observed, &self.desired.hostnames, &self.live.accelerator)?;
        if self.desired.hostnames.is_empty() {
            self.traffic.plan.steps.extend(step);
            return Ok(());
        }
        let can_serve = self.live.accelerator.is_enabled && self.live.groups().any(|(.., group)| group.is_open());
        let (is_published, is_at_rest) = (dns::is_published(self.input.observed), self.traffic.plan.steps.is_empty());
        if !is_published && is_at_rest && !can_serve {
            // No watch tells of a guest's group.
            self.traffic.plan.resync_soon = true;
            let message = "spec.dns: the names would lead nowhere, so they are not published yet; enable the accelerator, and open a region";
            return Err(Problem::blocked("NothingToServe", message));
        }
        self.traffic.once_deployed(is_published || is_at_rest, step);
        Ok(())
    }

    fn conclude(mut self, lasting: Option<Problem>) -> Plan {
        if !self.desired.overridden_tags.is_empty() {
            let keys = text::some_of(&self.desired.overridden_tags, ", ");
            let message = format!("spec.tags: --default-tags overrides {keys}; remove that from the spec");
            self.traffic.plan.report.events.push(Event::warning("TagOverridden", message));
        }
        let accelerator = &self.live.accelerator;
        let addresses = text::join(model::addresses(&accelerator.ip_sets), ", ");
        let state = if accelerator.is_enabled { "" } else { ", and disabled" };
        let ready = Ready::new("AcceleratorReady", format!("the accelerator is deployed on {addresses}{state}"));
        self.traffic.conclude(lasting, accelerator.is_deployed.then_some(ready))
    }
}
