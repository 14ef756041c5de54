//! Plans the groups of listeners, for an owner and for a guest alike, and says how things stand after that.

use std::collections::{BTreeMap, BTreeSet};

use hawser_core::{Cause, Event, Next, Problem, Ready, Upstream, digest, text};

use super::{
    Plan, Resolver, address_type, deploying,
    groups::{self, GroupPlanner},
    safety::Hold,
    selectors,
};
use crate::{
    api::Kind,
    desired::{Endpoint, Group, Listener},
    fields,
    marks::{self, Dials},
    model::{LiveGroup, LiveListener, State},
    step::{GroupCall, GroupStep, Step},
    upstream::LoadBalancerController,
};

pub struct Traffic<'a> {
    pub resolver: Resolver<'a>,
    pub plan: Plan,
    /// All that the object declares, with their selectors replaced.
    endpoints: Vec<&'a Endpoint>,
    /// Something that the spec does not name stays, because an endpoint is unresolved.
    keeps_strays: bool,
    /// A part of a group that cannot be applied.
    left_out: Option<Problem>,
    holds: Vec<Hold>,
    /// For each drained region, the dials that the spec asks for.
    asked: BTreeMap<String, Dials>,
}

/// The other regions of a listener, as they will be.
struct Regions<'a> {
    /// The live groups that are not being closed.
    staying: Vec<&'a LiveGroup>,
    /// Whether the spec opens one that is not open now.
    is_one_opening: bool,
}

impl<'a> Traffic<'a> {
    /// `preservation` is what [`Live::restore_preservation`](crate::model::Live::restore_preservation) gave.
    pub fn new(resolver: Resolver<'a>, groups: &[&'a Group], preservation: BTreeMap<String, bool>) -> Self {
        let Resolver { input, live } = resolver;
        let mut plan = Plan::new(input.record.clone(), Err(deploying()));
        let record = &mut plan.record;
        (record.preservation, record.awaited) = (preservation, BTreeSet::new());
        (record.endpoints, record.matches) = (resolver.last_known(groups), selectors::matched(groups));
        record.seen_by = (!record.endpoints.is_empty()).then(|| input.uid.to_owned());
        record.attachments.retain(|endpoint_key, _| live.endpoint_ids().any(|id| endpoint_key.ends_with(id)));
        plan.report.notes.extend(selectors::notes(&record.matches));
        let endpoints = groups.iter().flat_map(|group| &group.endpoints).collect();
        Self {
            resolver,
            plan,
            endpoints,
            keeps_strays: false,
            left_out: None,
            holds: Vec::new(),
            asked: BTreeMap::new(),
        }
    }

    /// Gives the listener the wanted groups, and deletes its others, but for those in regions that are `foreign`.
    pub fn converge(
        &mut self,
        wanted: &Listener,
        live: Option<&LiveListener>,
        is_foreign: impl Fn(&str) -> bool,
        awaits_dual_stack: bool,
    ) {
        let (resolver, before) = (self.resolver, self.plan.steps.len());
        let live_group = |group: &Group| live?.groups.get(group.region.as_str());
        let own = wanted.groups.iter().filter(|group| !is_foreign(group.region.as_str()));
        let planners: Vec<_> =
            own.map(|group| planner(&resolver, wanted, group, live_group(group), awaits_dual_stack)).collect();
        let planner_of = |region: &str| planners.iter().find(|planner| planner.wanted.region.as_str() == region);

        let all = || live.iter().flat_map(|live| &live.groups);
        let stays = |region: &str| match planner_of(region) {
            Some(planner) => planner.dial != Some(0),
            None => is_foreign(region) && !marks::is_drained(&resolver.live.tags, region),
        };
        let opens = |planner: &GroupPlanner<'_>| {
            planner.dial != Some(0)
                && planner.members.values().any(|member| member.weight > 0)
                && !live_group(planner.wanted).is_some_and(LiveGroup::is_open)
        };
        let others = Regions {
            staying: all().filter(|(region, _)| stays(region)).map(|(_, group)| group).collect(),
            is_one_opening: planners.iter().any(opens),
        };
        for planner in &planners {
            self.group(planner, live, &others);
        }

        // A guest may leave a listener on which it is alone.
        let is_needed = resolver.input.kind == Kind::GlobalAccelerator || all().any(|(region, _)| is_foreign(region));
        let is_unresolved = planners.iter().any(|planner| resolver.keeps_strays(planner.wanted));
        let is_clear = self.plan.steps.len() == before && !is_unresolved;
        for (region, group) in all().filter(|(region, _)| !is_foreign(region) && planner_of(region).is_none()) {
            let details = group.endpoints.keys().map(|id| format!("remove {}", resolver.label(id))).collect();
            let deletion =
                GroupStep::clearing(&wanted.ports, region, GroupCall::Delete { arn: group.arn.clone() }, details);
            // An old region goes only once the new ones carry the traffic.
            let hold =
                self.against_closing(&wanted.path, region, group, &others).filter(|_| is_needed && !is_unresolved);
            self.keeps_strays |= is_unresolved;
            if !matches!(hold, Some(Hold::Refused(_))) {
                self.once_deployed(is_clear && hold.is_none(), [deletion]);
            }
            self.holds.extend(hold);
        }
    }

    fn group(&mut self, planner: &GroupPlanner<'_>, listener: Option<&LiveListener>, others: &Regions<'_>) {
        let (resolver, group) = (self.resolver, planner.wanted);
        let (region, live) =
            (group.region.as_str(), listener.and_then(|listener| listener.groups.get(group.region.as_str())));
        let is_drained = marks::is_drained(&resolver.live.tags, region);
        if let Some(listener) = listener.filter(|_| is_drained && (live.is_none() || !resolver.ignores(fields::DIAL))) {
            self.asked.entry(region.to_owned()).or_default().insert(listener.id().to_owned(), group.dial.into());
        }
        self.left_out = self.left_out.take().or_else(|| groups::merged(&resolver, group));
        let withheld = groups::withheld(&resolver, planner.listener, group, live).next().map(|(_, problem)| problem);
        self.left_out = self.left_out.take().or(withheld);
        let Some(live) = live else { return self.plan.steps.push(planner.create(listener)) };
        self.keeps_strays |=
            live.endpoints.keys().any(|id| !planner.members.contains_key(id)) && resolver.keeps_strays(group);

        let (mut now, mut later) = (planner.clone(), planner.clone());
        if is_drained {
            (now.dial, later.dial) = (None, None);
        }
        let closing = self
            .against_closing(&format!("{}.trafficDialPercentage", group.path), region, live, others)
            .filter(|_| now.dial == Some(0));
        let emptying = if self.is_guarded() { now.keep_serving(live, &mut self.plan.record.awaited) } else { None };
        now.dial.take_if(|_| closing.is_some());
        later.dial.take_if(|_| matches!(closing, Some(Hold::Refused(_))));
        if matches!(emptying, Some(Hold::Refused(_))) {
            (later.members, later.spared) = (now.members.clone(), now.spared.clone());
        }

        let (mut steps, left_out) = now.update(live);
        for step in &mut steps {
            if let Step::Group(step) = step
                && matches!(&step.call, GroupCall::Update { settings, .. } if settings.dial > Some(0.0) )
            {
                step.is_drained = Some(false);
            }
        }
        self.plan.steps.extend(steps);
        self.left_out = self.left_out.take().or(left_out);
        if [&closing, &emptying].iter().any(|hold| matches!(hold, Some(Hold::Awaiting(_)))) {
            self.plan.deferred.extend(later.after(&now, live));
        }
        self.holds.extend(closing.into_iter().chain(emptying));
    }

    fn is_guarded(&self) -> bool {
        !self.resolver.input.allows_loss && self.resolver.live.accelerator.is_enabled
    }

    fn against_closing(&self, path: &str, region: &str, group: &LiveGroup, others: &Regions<'_>) -> Option<Hold> {
        if !self.is_guarded() || group.may_close(others.staying.iter().copied()) {
            return None;
        }
        let mut open = others.staying.iter().filter(|other| other.is_open()).peekable();
        if open.peek().is_none() && !others.is_one_opening {
            return Some(Hold::refused(
                path,
                &format!("{region} is the listener's last open region, so it stays open"),
                "open another",
            ));
        }
        let has_failed = !others.is_one_opening
            && open.flat_map(|other| other.weighted()).all(|(_, endpoint)| endpoint.is_unhealthy());
        Some(Hold::awaiting(path, &format!("{region} stays open until another region is healthy"), has_failed))
    }

    pub fn once_deployed(&mut self, is_clear: bool, steps: impl IntoIterator<Item = Step>) {
        let is_due = is_clear && self.resolver.live.accelerator.is_deployed;
        if is_due { &mut self.plan.steps } else { &mut self.plan.deferred }.extend(steps);
    }

    /// `lasting` is what else cannot be applied. `ready` is there once AWS has deployed all that was sent.
    pub fn conclude(mut self, lasting: Option<Problem>, ready: Option<Ready>) -> Plan {
        let Resolver { input, live } = self.resolver;
        for (region, asked) in std::mem::take(&mut self.asked) {
            let noted = marks::dials(&live.tags, &region);
            let dials: Dials = noted.clone().into_iter().chain(asked).collect();
            self.plan.steps.extend((dials != noted).then_some(Step::NoteDials { region, dials }));
        }
        let (held, lasting) = (self.held(), lasting.or(self.left_out.take()));
        let resolutions: Vec<_> = self.endpoints.iter().map(|endpoint| self.resolver.resolve(endpoint)).collect();
        let in_effect: Vec<_> = resolutions.iter().map(|resolution| &resolution.id).collect();

        let reasons = [&held, &lasting].map(|problem| problem.as_ref().map(|problem| problem.reason));
        let basis = digest(&(in_effect, input.is_restoring, reasons));

        let is_only_waiting =
            held.as_ref().is_some_and(|held| held.reason == "AwaitingHealth" && held.next == Next::Waiting);
        let (held, waiting) = if is_only_waiting { (None, held) } else { (held, None) };
        let unread = input
            .observed
            .elb_failure
            .clone()
            .or(live.flow_logs_failure.clone().filter(|_| input.kind == Kind::GlobalAccelerator));
        let shortfall = unread.or(held).or_else(|| self.unresolved()).or(lasting);
        // Selectors change what is due without an edit.
        let is_moving = !self.plan.record.matches.is_empty() || waiting.is_some();
        // No watch tells of a load balancer that ELB is slow to list, or of health.
        let resync_soon =
            resolutions.iter().any(|resolution| resolution.state == State::NoLoadBalancer) || !self.holds.is_empty();
        let mut plan = Plan {
            resync_soon: resync_soon || self.plan.resync_soon,
            shortfall: (shortfall.is_some() || is_moving).then_some(basis),
            ..self.plan
        };

        for (endpoint, _) in self.endpoints.iter().zip(&resolutions).filter(|(_, resolution)| resolution.id.is_some()) {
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
                LoadBalancerController
                    .event(&Err(problem), false)
                    .filter(|_| input.kind == Kind::GlobalAccelerator)
                    .unwrap_or(warning)
            }));
        } else if let Some(ready) = ready {
            // What is only waited for must go on being polled.
            let shortfall = shortfall.filter(|problem| waiting.is_none() || problem.next == Next::Retry);
            plan.outcome = shortfall.or(waiting).map_or(Ok(ready), Err);
        }
        plan
    }

    /// The hold that most needs a person, with the unresolved endpoints that may be its cause.
    fn held(&self) -> Option<Problem> {
        let hold = self
            .holds
            .iter()
            .min_by_key(|hold| (matches!(hold, Hold::Awaiting(_)), hold.problem().next == Next::Waiting))?;
        Some(match (hold, self.unresolved()) {
            (Hold::Refused(problem), Some(cause)) => {
                Problem { next: cause.next, ..problem.reworded(format!("{problem}. {cause}")) }
            }
            _ => hold.problem().clone(),
        })
    }

    pub fn unresolved(&self) -> Option<Problem> {
        let (mut next, mut faults) = (Next::Blocked, Vec::new());
        for endpoint in &self.endpoints {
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
}

/// For the group as it is to be in the end.
fn planner<'p>(
    resolver: &'p Resolver<'p>,
    listener: &'p Listener,
    wanted: &'p Group,
    live: Option<&LiveGroup>,
    awaits_dual_stack: bool,
) -> GroupPlanner<'p> {
    let (listener, mut members) = (&listener.ports, groups::members(resolver, &listener.ports, wanted));
    groups::withheld(resolver, listener, wanted, live).for_each(|(id, _)| drop(members.remove(&id)));
    live.inspect(|live| groups::keep_ignored(resolver, listener, wanted, live, &mut members));
    for member in members.values_mut().filter(|_| awaits_dual_stack) {
        address_type::admit_early(member, live);
    }
    let asked = Some(wanted.dial).filter(|_| live.is_none() || !resolver.ignores(fields::DIAL));
    let dial = if marks::is_drained(&resolver.live.tags, wanted.region.as_str()) { Some(0) } else { asked };
    GroupPlanner { resolver, listener, wanted, members, dial, spared: BTreeSet::new() }
}
