//! Practice runs themselves: the last one's outcome, and one on demand.

use std::{collections::HashMap, time::Duration};

use aws_sdk_arczonalshift::types::{self, ZonalShiftStatus};
use hawser_core::{Event, Problem, aws::CallError, text};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use parking_lot::Mutex;
use serde::Serialize;
use tokio::time::Instant;

use super::plan::{Plan, Step};
use crate::{
    api::{LastPracticeRun, ShiftType},
    arn::ResourceArn,
    cloud::{Cloud, Resource, timestamp},
    zone::{self, ZoneId},
};

/// Its value is a zone. A run starts whenever that changes, so any word may follow.
pub const START: &str = "hawser.dev/start-practice-run";
const RUNNING: &str = "PENDING";
/// A run that fails at once can begin and end between two resyncs.
const LOOK_EVERY: Duration = Duration::from_hours(1);

#[derive(Clone, Debug, Serialize)]
pub struct Request {
    value: String,
    zone: Result<ZoneId, String>,
}

impl Request {
    pub async fn read(cloud: &Cloud, arn: &ResourceArn, value: &str) -> Self {
        cloud.zones.load(&arn.region).await;
        let typed = value.split_whitespace().next().unwrap_or_default();
        let zone = cloud.zones.of(&arn.region).and_then(Result::ok).map(|zones| zones.find(typed).map(|zone| zone.id));
        let by_id = || zone::as_id(typed).ok_or_else(|| "a zone's name needs EC2; give its id".to_owned());
        Self { value: value.to_owned(), zone: zone.unwrap_or_else(by_id) }
    }
}

/// Only once all else is in place. Each value is sent at most once, so that no run starts long after it was asked for.
pub fn plan(plan: &mut Plan, request: Option<&Request>) {
    let Some(Request { value, zone }) = request else { return plan.record.practice_request = None };
    match zone {
        _ if plan.outcome.is_err() || plan.record.practice_request.as_ref() == Some(value) => {}
        Ok(zone) => plan.steps.push(Step::Practise { zone: zone.clone(), request: value.clone() }),
        Err(fault) => {
            plan.report.events.push(Event::warning("PracticeRunRefused", format!("annotation {START}: {fault}")));
        }
    }
}

pub fn refusal(error: &CallError) -> Event {
    Event::warning("PracticeRunRefused", format!("{error}; to try again, change the annotation {START}"))
}

pub fn event(last: Option<&LastPracticeRun>, before: Option<&LastPracticeRun>) -> Option<Event> {
    let LastPracticeRun { zone_id, outcome, .. } =
        last.filter(|last| Some(*last) != before && last.outcome.contains("FAILED"))?;
    Some(Event::warning(
        "PracticeRunFailed",
        format!("the practice run away from {} ended as {}", zone_id.0, text::message(outcome)),
    ))
}

/// When the past runs of each resource were last listed.
#[derive(Default)]
pub struct History(Mutex<HashMap<ResourceArn, Instant>>);

impl History {
    /// The last run, unless it takes a call to know.
    pub fn known(
        &self,
        arn: &ResourceArn,
        resource: &Resource,
        stored: Option<&LastPracticeRun>,
    ) -> Result<Option<LastPracticeRun>, ()> {
        if let Some(run) = resource.shifts.iter().find(|shift| shift.type_ == ShiftType::PracticeRun) {
            return Ok(Some(LastPracticeRun {
                start_time: Time(run.start),
                zone_id: run.zone.clone(),
                outcome: RUNNING.to_owned(),
            }));
        }
        let is_fresh = self.0.lock().get(arn).is_some_and(|at| at.elapsed() < LOOK_EVERY);
        let is_settled = is_fresh && stored.is_none_or(|stored| stored.outcome != RUNNING);
        (is_settled || resource.practice.is_none()).then(|| stored.cloned()).ok_or(())
    }

    /// A failure leaves what is `stored`, since nothing depends on it.
    pub async fn last(
        &self,
        cloud: &Cloud,
        arn: &ResourceArn,
        resource: &Resource,
        stored: Option<&LastPracticeRun>,
    ) -> Option<LastPracticeRun> {
        if let Ok(known) = self.known(arn, resource, stored) {
            return known;
        }
        let listed = ended_runs(cloud, arn).await.map_err(Problem::from);
        let listed = listed.inspect_err(|cause| tracing::warn!(%arn, %cause, "cannot list the practice runs"));
        let mut read_at = self.0.lock();
        read_at.retain(|_, at| at.elapsed() < LOOK_EVERY);
        read_at.insert(arn.clone(), Instant::now());
        stored.cloned().into_iter().chain(listed.into_iter().flatten()).max_by_key(|run| run.start_time.0)
    }
}

async fn ended_runs(cloud: &Cloud, arn: &ResourceArn) -> Result<Vec<LastPracticeRun>, CallError> {
    let mut runs = Vec::new();
    for status in [ZonalShiftStatus::Canceled, ZonalShiftStatus::Expired] {
        let run = |shift: types::ZonalShiftSummary| {
            let outcome = shift.practice_run_outcome?.as_str().to_owned();
            Some(LastPracticeRun {
                start_time: Time(timestamp(shift.start_time)),
                zone_id: ZoneId(shift.away_from),
                outcome,
            })
        };
        runs.extend(cloud.shifts(arn, status).await?.into_iter().filter_map(run));
    }
    Ok(runs)
}
