//! The ARC client, and the one read that all three kinds start from.

mod doctor;
mod resource;
mod zones;

use std::{collections::HashMap, sync::Arc};

use aws_sdk_arczonalshift::{Client, primitives::DateTime, types};
use hawser_core::{
    Cause, ErrorClass, Next, Problem,
    aws::{Aws, CallError, Region, Service},
    backoff::Backoff,
    cloud::CloudError,
};
use k8s_openapi::jiff::Timestamp;
use parking_lot::Mutex;
pub use resource::{ActiveShift, Autoshift, Practice, Resource};
use zones::Zones;

use crate::{api::ShiftType, arn::ResourceArn, zone::ZoneId};

pub const UNREACHABLE: &str = "ArcUnreachable";

pub struct Cloud {
    pub aws: Arc<Aws>,
    clients: Mutex<HashMap<Region, Client>>,
    pub calls: Service,
    pub zones: Arc<Zones>,
}

impl Cloud {
    pub fn new(aws: Aws, backoff: Backoff) -> Self {
        let aws = Arc::new(aws);
        let (calls, zones) = (aws.service("arc-zonal-shift"), Zones::new(Arc::clone(&aws), backoff));
        Self { aws, clients: Mutex::default(), calls, zones }
    }

    pub fn client(&self, arn: &ResourceArn) -> Client {
        self.client_in(&arn.region)
    }

    fn client_in(&self, region: &Region) -> Client {
        let connect = || Client::new(&self.aws.config_for("ARC Zonal Shift", region, None));
        self.clients.lock().entry(region.clone()).or_insert_with(connect).clone()
    }

    /// For a region that no object names any more. The cluster's own zones are kept, for the marks that may be left.
    pub fn forget(&self, region: &Region) {
        if self.aws.default_region() != Some(region) {
            self.clients.lock().remove(region);
            self.zones.forget(region);
        }
    }

    /// The ARN and the name of each resource that can be shifted.
    pub async fn managed_resources(&self, region: &Region) -> Result<Vec<(String, String)>, CallError> {
        const OPERATION: &str = "ListManagedResources";
        let request = self.client_in(region).list_managed_resources().max_results(100);
        let call = |token| request.clone().set_next_token(token).send();
        let listed = self.calls.list(OPERATION, call, |page| (Some(page.items), page.next_token)).await?;
        let named = |one: types::ManagedResourceSummary| {
            Ok((self.calls.require(OPERATION, "arn", one.arn)?, one.name.unwrap_or_default()))
        };
        listed.into_iter().map(named).collect()
    }

    pub async fn shifts(
        &self,
        arn: &ResourceArn,
        status: types::ZonalShiftStatus,
    ) -> Result<Vec<types::ZonalShiftSummary>, CallError> {
        let request =
            self.client(arn).list_zonal_shifts().resource_identifier(arn.as_str()).status(status).max_results(100);
        let call = |token| request.clone().set_next_token(token).send();
        self.calls.list("ListZonalShifts", call, |page| (page.items, page.next_token)).await
    }

    pub async fn resource(&self, arn: &ResourceArn) -> Result<Resource, Problem> {
        let request = self.client(arn).get_managed_resource().resource_identifier(arn.as_str());
        let reply = self.calls.read("GetManagedResource", || request.clone().send()).await;
        let reply = reply.map_err(|error| explain(error, arn))?;
        Ok(Resource {
            read_at: Timestamp::now(),
            shifts: reply.zonal_shifts.into_iter().map(active_shift).collect(),
            autoshifts: reply.autoshifts.into_iter().flatten().map(autoshift).collect(),
            practice: reply.practice_run_configuration.map(practice),
            is_autoshift_enabled: reply
                .zonal_autoshift_status
                .map(|status| status == types::ZonalAutoshiftStatus::Enabled),
        })
    }
}

fn active_shift(shift: types::ZonalShiftInResource) -> ActiveShift {
    ActiveShift {
        id: shift.zonal_shift_id,
        type_: match shift.shift_type {
            Some(types::ShiftType::ZonalAutoshift) => ShiftType::Autoshift,
            Some(types::ShiftType::PracticeRun) => ShiftType::PracticeRun,
            Some(types::ShiftType::FisExperiment) => ShiftType::FisExperiment,
            // Every policy follows these, so a type that is missing or new is never ignored.
            _ => ShiftType::Manual,
        },
        zone: ZoneId(shift.away_from),
        // A status that this version does not know must not release a zone.
        is_applied: shift.applied_status != types::AppliedStatus::NotApplied,
        start: timestamp(shift.start_time),
        expiry: timestamp(shift.expiry_time),
        comment: shift.comment,
    }
}

fn autoshift(shift: types::AutoshiftInResource) -> Autoshift {
    let is_applied = shift.applied_status != types::AutoshiftAppliedStatus::NotApplied;
    Autoshift { zone: ZoneId(shift.away_from), is_applied, start: timestamp(shift.start_time) }
}

fn practice(config: types::PracticeRunConfiguration) -> Practice {
    let arns = |alarms: Vec<types::ControlCondition>| alarms.into_iter().map(|alarm| alarm.alarm_identifier).collect();
    Practice {
        outcome_alarms: arns(config.outcome_alarms),
        blocking_alarms: arns(config.blocking_alarms.unwrap_or_default()),
        blocked_dates: config.blocked_dates.into_iter().collect(),
        blocked_windows: config.blocked_windows.into_iter().flatten().collect(),
        allowed_windows: config.allowed_windows.into_iter().flatten().collect(),
    }
}

/// In whole seconds, as status holds it, so that what was stored compares equal to what is read.
pub fn timestamp(time: DateTime) -> Timestamp {
    Timestamp::from_second(time.secs()).unwrap_or(Timestamp::MAX)
}

/// Names the resource, and the fix where there is one.
pub fn explain(error: CallError, arn: &ResourceArn) -> Problem {
    if error.is(&["Conflict"]) {
        return Problem::waiting("Conflict", format!("{arn}: {error}; reading the resource again"));
    }
    let problem = if error.is(&["Validation"]) { error.into_terminal("correct the spec") } else { error.into() };
    let (reason, fix) = match problem.cause {
        Cause::Cloud(ErrorClass::NotFound) => ("ResourceNotManaged", format!("; check the ARN, and {}", arn.opt_in())),
        Cause::Cloud(ErrorClass::AccessDenied) => {
            (problem.reason, r#" on Resource "*", since an EKS ARN does not work there"#.to_owned())
        }
        _ if is_unreachable(&problem) => (UNREACHABLE, String::new()),
        _ => (problem.reason, String::new()),
    };
    Problem { reason, ..problem.reworded(format!("{arn}: {problem}{fix}")) }
}

/// Whether ARC gave no answer about the resource, and may on the next try.
pub fn is_unreachable(problem: &Problem) -> bool {
    let is_unanswered =
        matches!(problem.cause, Cause::Cloud(ErrorClass::Throttled | ErrorClass::Unreachable | ErrorClass::Other));
    is_unanswered && problem.next == Next::Retry
}

/// Whether ARC does not know the resource.
pub fn is_not_managed(problem: &Problem) -> bool {
    problem.cause == Cause::Cloud(ErrorClass::NotFound)
}
