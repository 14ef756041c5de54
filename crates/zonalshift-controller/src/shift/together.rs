//! Plans the shift of a resource together with those of its targets. Each has its own record, and its own steps. Pure.

use std::fmt;

use hawser_core::{Clock, Dependency, Next, Outcome, Problem, text};
use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::{
    model::{Desired, Observed, Record, Step, Terms},
    plan::PlanInput,
    status,
};
use crate::{
    api::{ShiftPhase, TargetStatus},
    arn::ResourceArn,
};

/// How much later ARC is told to end a target's shift, so that it comes back last even if the controller is down.
const MARGIN: SignedDuration = SignedDuration::from_mins(1);

pub type Plan = hawser_core::Plan<Targeted, Record>;

pub struct Targeted {
    /// None for the resource itself.
    pub target: Option<ResourceArn>,
    pub step: Step,
}

pub struct Seen {
    pub own: Result<Observed, Problem>,
    pub targets: Vec<SeenTarget>,
    /// See [`Resolved::faults`](super::targets::Resolved::faults).
    pub faults: Vec<(String, String)>,
}

pub struct SeenTarget {
    pub arn: ResourceArn,
    pub name: String,
    /// If not, its shift is canceled.
    pub is_wanted: bool,
    pub observed: Result<Observed, Problem>,
}

/// There is nothing `desired` of a shift that is over, or whose object is deleted.
pub fn plan(
    record: &Record,
    desired: Option<&Desired>,
    is_deleted: bool,
    seen: &Seen,
    clock: Clock,
) -> (Plan, Vec<TargetStatus>) {
    let one = |record: Record, observed: &Result<Observed, Problem>, desired: Option<&Desired>, is_leaving: bool| {
        match observed {
            Err(problem) => super::plan::Plan::new(record, Err(problem.clone())),
            Ok(observed) if is_leaving => PlanInput { record, observed, clock }.plan_deletion(),
            Ok(observed) => PlanInput { record, observed, clock }.plan(desired),
        }
    };
    let own = one(record.clone(), &seen.own, desired, is_deleted);
    let is_ending = own.record.ended.is_some() || desired.is_none_or(|desired| clock.now >= desired.terms.end);
    let later = desired.map(|Desired { zone, terms }| {
        let end = terms.end.checked_add(MARGIN).unwrap_or(Timestamp::MAX);
        Desired { zone: zone.clone(), terms: Terms { end, comment: terms.comment.clone() } }
    });

    let rival = seen.own.as_ref().ok().and_then(|own| own.rival.as_ref());
    let elsewhere = rival.filter(|rival| desired.is_some_and(|desired| desired.zone.id != rival.zone));
    let mut plan = Plan::new(Record { targets: [].into(), ..own.record }, own.outcome);
    let (mut statuses, mut problems) = (Vec::new(), Vec::new());
    for SeenTarget { arn, name, is_wanted, observed } in &seen.targets {
        let known = record.targets.get(arn.as_str()).cloned().unwrap_or_default();
        let mut its = one(known, observed, later.as_ref(), is_ending || !is_wanted);
        if let Some(other) = elsewhere.filter(|_| matches!(its.steps.first(), Some(Step::Start(_)))) {
            let message = format!(
                "it waits for the resource's shift away from {} to end, or two zones would be out",
                other.zone.0
            );
            its = super::plan::Plan::new(its.record, Err(Problem::blocked("ShiftExists", message)));
        }
        plan.steps.extend(its.steps.drain(..).map(|step| Targeted { target: Some(arn.clone()), step }));
        let problem = its.outcome.err();
        if problem.is_none() && (!is_wanted || its.record == Record::default()) {
            continue;
        }
        let shown = status::status(&its.record, None, observed.as_ref().unwrap_or(&Observed::default()));
        statuses.push(TargetStatus {
            target: name.clone(),
            arn: Some(arn.to_string()),
            phase: shown.phase.map(|phase| {
                if phase == ShiftPhase::Starting && (observed.is_err() || elsewhere.is_some()) {
                    ShiftPhase::Pending
                } else {
                    phase
                }
            }),
            zonal_shift_id: shown.zonal_shift_id,
            message: problem
                .as_ref()
                .filter(|problem| problem.next != Next::Waiting)
                .map(|problem| problem.message.clone()),
        });
        problems.extend(problem.map(|problem| problem.reworded(format!("{name}: {problem}"))));
        plan.record.targets.insert(arn.to_string(), its.record);
    }
    for (target, fault) in seen.faults.iter().filter(|_| !is_ending) {
        statuses.push(TargetStatus {
            target: target.clone(),
            message: Some(text::message(fault)),
            ..TargetStatus::default()
        });
        problems.push(Problem::blocked("TargetNotShifted", format!("{target}: {fault}")));
    }

    plan.steps.extend(own.steps.into_iter().map(|step| Targeted { target: None, step }));
    plan.steps.sort_by_key(|one| one.target.is_some() == matches!(one.step, Step::Cancel { .. }));
    plan.outcome = worst(plan.outcome, &problems);
    (plan, statuses)
}

/// What is under way comes first, since it must be polled.
fn worst(own: Outcome, of_targets: &[Problem]) -> Outcome {
    let waiting = own.as_ref().err().into_iter().chain(of_targets).find(|problem| problem.next == Next::Waiting);
    waiting.cloned().map_or(Ok(()), Err)?;
    let ready = own?;
    let Some(first) = of_targets.iter().min_by_key(|problem| problem.next != Next::Retry) else { return Ok(ready) };
    Err(Problem {
        reason: "TargetNotShifted",
        ..first.reworded(format!("{}, but {}", ready.message, text::some_of(of_targets, "; ")))
    })
}

impl fmt::Display for Targeted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.step.fmt(f)?;
        self.target.as_ref().map_or(Ok(()), |arn| write!(f, ", for {arn}"))
    }
}

impl hawser_core::Step<Record> for Targeted {
    fn operation(&self) -> &'static str {
        self.step.operation()
    }

    fn depends_on(&self, _: &Self) -> Dependency {
        Dependency::Attempt
    }

    fn before_send(&self, record: &mut Record, now: Timestamp) {
        self.step.before_send(record.of(self.target.as_ref()), now);
    }
}
