//! From a class's inputs to its plan: admits routes beside the live ones, and chooses what one write may hold.

use std::collections::BTreeMap;

use hawser_core::text;
use k8s_openapi::jiff::SignedDuration;

use crate::{
    desired::{Desired, Inputs, Member},
    model::{Failure, Rejections, SetAside, short_uid},
    plan::{Plan, PlanInput, Publication, Step, Write},
    routing::Incumbents,
    stackit::wire::State,
};

/// How long an update may wait for the one before it to take effect.
const LONGEST_WAIT: SignedDuration = SignedDuration::from_mins(2);

/// The record must stay small. Any more are known to be leaving only while they have the address.
const MAX_SERVED: usize = 2000;

pub struct Decision {
    pub desired: Desired,
    pub plan: Plan,
    pub publication: Option<Publication>,
}

pub fn decide(inputs: &Inputs, input: &PlanInput<'_>) -> Decision {
    let incumbents = input.incumbents();
    let whole = attempt(inputs, input, &incumbents, &BTreeMap::new());
    let mut decision = without_rejected(whole, input, |aside| attempt(inputs, input, &incumbents, aside));

    let Decision { desired, plan, publication } = &mut decision;
    let Some(publication) = publication else { return decision };
    plan.record.host_claims.clone_from(&desired.host_claims);
    plan.record.challenge_turns.clone_from(&desired.challenge_turns);
    plan.record.leaving.clone_from(&inputs.leaving);
    let served = desired.members.iter().filter(|member| member.is_served() && !member.is_leaving);
    plan.record.served = served.filter_map(|member| member.uid.as_deref()).take(MAX_SERVED).map(short_uid).collect();
    // The next turn is no drift.
    add_shortfall(plan, desired.challenge_turns.iter().map(|(challenge, began)| format!("{challenge}@{began}")));

    // Only a ready load balancer proves that it serves an Ingress, and under steady change it would never be one.
    let awaits_address = |member: &Member| member.is_served() && !member.has_address && publication.has_written(member);
    let is_working = input.live().is_some_and(|live| live.state() == State::Pending)
        && input.observed.written_at.is_some_and(|at| input.clock.now.duration_since(at) < LONGEST_WAIT);
    if is_working && desired.members.iter().filter(|member| !member.is_leaving).any(awaits_address) {
        plan.steps.retain(|step| !matches!(step, Step::Update(_) | Step::Upload { .. }));
    }
    decision
}

/// The update that takes the routes of leaving Ingresses away, without what `plan` does already. `later` lacks those Ingresses.
pub fn after_grace(later: &Inputs, input: &PlanInput<'_>, plan: &mut Plan) -> Option<Step> {
    let due = write_of(plan).map(|write| write.changes.clone()).unwrap_or_default();
    decide(later, input).plan.steps.into_iter().find_map(|step| {
        let Step::Update(mut write) = step else { return None };
        write.changes.retain(|line| !due.contains(line));
        write.destructive.retain(|line| !due.contains(line));
        (!write.changes.is_empty()).then_some(Step::Update(write))
    })
}

impl Publication {
    /// Whether the load balancer has been sent all of the member's routes.
    pub fn has_written(&self, member: &Member) -> bool {
        member.hosts.is_disjoint(&self.changing)
    }
}

fn add_shortfall(plan: &mut Plan, parts: impl Iterator<Item = String>) {
    let parts: Vec<String> = plan.shortfall.take().into_iter().chain(parts).collect();
    plan.shortfall = (!parts.is_empty()).then(|| text::join(parts, " "));
}

fn suspect(member: &Member) -> String {
    format!("{} {}", member.key, member.revision)
}

fn write_of(plan: &mut Plan) -> Option<&mut Write> {
    plan.steps
        .iter_mut()
        .find_map(|step| if let Step::Create(write) | Step::Update(write) = step { Some(write) } else { None })
}

/// `aside` has the suspects to do without.
fn attempt(
    inputs: &Inputs,
    input: &PlanInput<'_>,
    incumbents: &Incumbents,
    aside: &BTreeMap<String, Failure>,
) -> Decision {
    let mut desired = inputs.resolve(incumbents, &[].into());
    if !aside.is_empty() {
        let members = desired.members.iter().filter(|member| aside.contains_key(&suspect(member)));
        desired = inputs.resolve(incumbents, &members.map(|member| member.key.clone()).collect());
    }
    let (mut plan, publication) = PlanInput { set_aside: aside, ..input.clone() }.plan(&desired.spec);
    if let Some((write, publication)) = write_of(&mut plan).zip(publication.as_ref()) {
        let changed = desired.members.iter().filter(|member| !member.changed_hosts.is_disjoint(&publication.changing));
        // Routes before certificates, since a certificate is attached only for a route.
        write.suspects.splice(..0, changed.map(suspect));
    }
    Decision { desired, plan, publication }
}

fn without_rejected(
    mut whole: Decision,
    input: &PlanInput<'_>,
    attempt: impl Fn(&BTreeMap<String, Failure>) -> Decision,
) -> Decision {
    let rejections = &input.observed.rejections;
    let mut open = write_of(&mut whole.plan).map(|write| write.suspects.clone()).unwrap_or_default();
    let mut first = rejections.is_unexplained.then(|| Rejections::without_any(&open, input.clock.now));
    let mut is_narrowed = false;
    for _ in 0..open.len() + 2 {
        let is_first = first.is_some();
        let SetAside { culprits, deferred } = first.take().unwrap_or_else(|| rejections.narrow(&open));
        if culprits.is_empty() && deferred.is_empty() && !is_narrowed {
            break;
        }
        let aside: BTreeMap<_, _> = culprits.clone().into_iter().chain(deferred.clone()).collect();
        let mut trial = attempt(&aside);
        let write = write_of(&mut trial.plan);
        if write.is_none() && !deferred.is_empty() {
            // Those that were tried change nothing by themselves.
            open.retain(|one| is_first || aside.contains_key(one));
            is_narrowed |= !is_first;
            continue;
        }
        if let Some(write) = write {
            write.suspects.retain(|one| open.contains(one) && !aside.contains_key(one));
        }
        for member in &mut trial.desired.members {
            member.warnings.extend(culprits.get(&suspect(member)).map(|failure| {
                let cause = failure.problem.traced();
                format!("spec: its latest changes are set aside until it is edited, or for an hour: {cause}")
            }));
        }
        add_shortfall(&mut trial.plan, aside.into_keys());
        // Those that only wait to be tried are told nothing of it.
        if !deferred.is_empty() {
            trial.publication = whole.publication.map(|publication| Publication { address: None, ..publication });
        }
        return trial;
    }
    whole
}
