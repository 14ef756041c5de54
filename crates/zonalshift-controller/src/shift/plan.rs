//! What to do about one shift. Pure.

use std::time::Duration;

use hawser_core::{Clock, Outcome, Problem, Ready};
use k8s_openapi::jiff::SignedDuration;

use super::model::{Desired, Found, Observed, Record, Started, Step, Terms};
use crate::{api::ShiftPhase, zone::Zone};

pub type Plan = hawser_core::Plan<Step, Record>;

/// ARC counts whole minutes from when the call arrives, so its expiry is this much later than ours at most.
const ROUNDING: SignedDuration = SignedDuration::from_secs(90);

pub struct PlanInput<'a> {
    pub record: Record,
    pub observed: &'a Observed,
    pub clock: Clock,
}

impl PlanInput<'_> {
    /// There is nothing `desired` of a shift that is over.
    pub fn plan(mut self, desired: Option<&Desired>) -> Plan {
        self.learn(desired.map(|desired| &desired.zone));
        let Some(desired) = desired.filter(|_| self.record.ended.is_none()) else { return self.over() };
        let is_past = self.clock.now >= desired.terms.end;
        match (self.record.shift.clone(), &self.observed.ours) {
            (_, Some(found)) if found.phase != ShiftPhase::Active => {
                self.end(if is_past { ShiftPhase::Expired } else { found.phase })
            }
            (Some(shift), _) if is_past => {
                self.take(Step::Cancel { id: shift.id, ending: ShiftPhase::Expired }, "Canceling")
            }
            (_, Some(found)) => self.keep(found, desired),
            (Some(shift), None) if self.clock.now >= shift.expiry => self.end(ShiftPhase::Expired),
            (Some(shift), None) => {
                self.rest(Err(Problem::waiting("Starting", format!("ARC does not list shift {} yet", shift.id))))
            }
            (None, None) if is_past && self.is_unconfirmed() => self.rest(Err(unconfirmed())),
            (None, None) if is_past => self.end(ShiftPhase::Expired),
            (None, None) => self.start(desired),
        }
    }

    pub fn plan_deletion(mut self) -> Plan {
        self.learn(None);
        match (self.record.ended, self.record.shift.clone()) {
            (Some(_), _) => self.over(),
            (None, Some(shift)) => self.take(Step::Cancel { id: shift.id, ending: ShiftPhase::Canceled }, "Canceling"),
            (None, None) if self.is_unconfirmed() => self.rest(Err(unconfirmed())),
            (None, None) => self.rest(Ok(Ready::new("NeverStarted", "there is no shift to cancel"))),
        }
    }

    fn learn(&mut self, zone: Option<&Zone>) {
        if let Some(Found { id, zone: zone_id, start, expiry, .. }) = self.observed.ours.clone() {
            let known = self.record.shift.as_ref().map(|shift| &shift.zone).or(zone);
            let name = known.filter(|zone| zone.id == zone_id).and_then(|zone| zone.name.clone());
            self.record.shift = Some(Started { id, zone: Zone { id: zone_id, name }, start, expiry });
        }
        if self.record.shift.is_some() || !self.is_unconfirmed() {
            self.record.attempted_at = None;
        }
    }

    fn is_unconfirmed(&self) -> bool {
        self.clock.is_pending(self.record.attempted_at)
    }

    fn start(self, desired: &Desired) -> Plan {
        let Some(rival) = &self.observed.rival else { return self.take(Step::Start(desired.clone()), "Starting") };
        let whose = self
            .observed
            .rival_object
            .as_ref()
            .map_or_else(|| format!("somebody else's shift {}", rival.id), |name| format!("ZonalShift {name}"));
        let message = format!(
            "{whose} has shifted the resource away from {}, and ARC allows one; ours starts when that one ends or is canceled",
            rival.zone.0
        );
        self.rest(Err(Problem::blocked("ShiftExists", message)))
    }

    fn keep(mut self, found: &Found, Desired { zone, terms }: &Desired) -> Plan {
        // After a lost reply, only the shift itself says what was sent.
        let sent = self.record.sent.get_or_insert_with(|| {
            let is_as_asked = (SignedDuration::ZERO..=ROUNDING).contains(&found.expiry.duration_since(terms.end));
            Terms { end: if is_as_asked { terms.end } else { found.expiry }, comment: found.comment.clone() }
        });
        let mut changes = self.record.unconfirmed.unwrap_or_default();
        changes.end |= sent.end != terms.end;
        changes.comment |= sent.comment != terms.comment;
        if changes.end || changes.comment {
            return self.take(Step::Update { id: found.id.clone(), terms: terms.clone(), changes }, "Updating");
        }
        self.rest(Ok(Ready::new("Active", format!("traffic is shifted away from {zone} until {}", found.expiry))))
    }

    fn end(mut self, phase: ShiftPhase) -> Plan {
        self.record.ended = Some(phase);
        self.over()
    }

    fn over(self) -> Plan {
        let (reason, what) = match (self.record.ended, &self.record.shift) {
            (Some(ShiftPhase::Canceled), _) => ("Canceled", "the shift was canceled"),
            (_, Some(_)) => ("Expired", "the shift has expired"),
            (_, None) => ("Expired", "its end came before the shift could start"),
        };
        self.rest(Ok(Ready::new(reason, format!("{what}; that is final, so create another ZonalShift to shift again"))))
    }

    /// The reconcile after it comes at once, and reports what the step did.
    fn take(self, step: Step, reason: &'static str) -> Plan {
        let outcome = Err(Problem::waiting(reason, format!("about to {step}")).poll_within(Duration::ZERO));
        Plan { steps: vec![step], ..self.rest(outcome) }
    }

    fn rest(self, outcome: Outcome) -> Plan {
        Plan::new(self.record, outcome)
    }
}

fn unconfirmed() -> Problem {
    Problem::waiting("StartUnconfirmed", "the reply to a start was lost, so the shift may yet show up")
}

#[cfg(test)]
mod tests;
