//! A shift's calls to ARC.

use aws_sdk_arczonalshift::{
    operation::cancel_zonal_shift::CancelZonalShiftError,
    types::{ConflictExceptionReason, ZonalShiftStatus, ZonalShiftSummary},
};
use futures::{TryFutureExt, future::try_join_all};
use hawser_core::{Effects, ErrorClass, Problem, aws::CallError, cloud::CloudError};
use k8s_openapi::jiff::Timestamp;

use super::{
    desired::LONGEST,
    model::{Found, Observed, Record, ShiftMatcher, Started, Step},
};
use crate::{
    api::ShiftPhase,
    arn::ResourceArn,
    cloud::{Cloud, UNREACHABLE, explain, is_not_managed, timestamp},
    zone::ZoneId,
};

/// `end` is that of the shift that is wanted, if one is.
pub async fn observe(
    cloud: &Cloud,
    arn: &ResourceArn,
    record: &Record,
    marker: &str,
    end: Option<Timestamp>,
    now: Timestamp,
) -> Result<Observed, Problem> {
    let (matcher, mut observed) = (ShiftMatcher::new(record, marker), Observed::default());
    let is_past = end.is_none_or(|end| now >= end);
    // A cancel needs no read, so it works for as long as ARC takes any call at all.
    let is_cancel = end.is_none() && record.shift.is_some();
    if record.ended.is_some() || (is_past && !record.may_have_started()) || is_cancel {
        return Ok(observed);
    }
    match cloud.resource(arn).await {
        Ok(resource) => observed = Observed::of(&resource, &matcher),
        Err(problem) if is_not_managed(&problem) && is_past => {}
        Err(problem) => return Err(problem),
    }
    if observed.ours.is_none() && record.may_have_started() {
        observed.ours = search(cloud, arn, &matcher).await?;
    }
    Ok(observed)
}

/// Our shift, even if it is over. What ARC lists without a status is unclear, so each is asked for.
async fn search(cloud: &Cloud, arn: &ResourceArn, matcher: &ShiftMatcher<'_>) -> Result<Option<Found>, Problem> {
    // Of a shift that ends between the listings, the later word counts.
    let statuses = [
        (ZonalShiftStatus::Canceled, ShiftPhase::Canceled),
        (ZonalShiftStatus::Expired, ShiftPhase::Expired),
        (ZonalShiftStatus::Active, ShiftPhase::Active),
    ];
    let listings = statuses.map(|(status, phase)| async move {
        let listed = cloud.shifts(arn, status).await?;
        let ours = listed.into_iter().find(|shift| matcher.is_ours(&shift.zonal_shift_id, &shift.comment));
        Ok::<_, CallError>(ours.map(|shift| found(shift, phase)))
    });
    match try_join_all(listings).await {
        Ok(found) => Ok(found.into_iter().flatten().next()),
        Err(error) if error.class() == ErrorClass::NotFound => Ok(None),
        Err(error) => Err(explain(error, arn)),
    }
}

fn found(shift: ZonalShiftSummary, phase: ShiftPhase) -> Found {
    Found {
        id: shift.zonal_shift_id,
        zone: ZoneId(shift.away_from),
        start: timestamp(shift.start_time),
        expiry: timestamp(shift.expiry_time),
        comment: shift.comment,
        phase,
        // Nothing takes precedence over a manual shift.
        is_applied: phase == ShiftPhase::Active,
    }
}

/// On the `target`, or else on `resource`.
pub async fn apply(
    cloud: &Cloud,
    resource: &ResourceArn,
    target: Option<&ResourceArn>,
    step: &Step,
    effects: &mut Effects<Record>,
) -> Result<(), Problem> {
    let arn = target.unwrap_or(resource);
    let (client, operation) = (cloud.client(arn), hawser_core::Step::operation(step));
    let fail = |error| explain(error, arn);
    // The SDK fills in what a reply lacks, and a shift that seemed to have expired in 1970 would be given up.
    let check_whole = |id: &str| match id {
        "" => Err(Problem::retry(UNREACHABLE, format!("{arn}: the reply to {operation} is empty")).during(operation)),
        _ => Ok(()),
    };
    match step {
        Step::Start(desired) => {
            let request = client.start_zonal_shift().resource_identifier(arn.as_str()).away_from(&desired.zone.id.0);
            let request =
                request.expires_in(expires_in(desired.terms.end, Timestamp::now())).comment(&desired.terms.comment);
            let reply = cloud.calls.write(operation, request.send()).await.inspect_err(|error| {
                // The shift in the way may be our own, from a start whose reply was lost.
                if !error.is(&["Conflict"]) {
                    effects.undo_if_refused(error);
                }
            });
            let reply = reply.map_err(fail)?;
            check_whole(&reply.zonal_shift_id)?;
            let (start, expiry) = (timestamp(reply.start_time), timestamp(reply.expiry_time));
            effects.record.of(target).shift =
                Some(Started { id: reply.zonal_shift_id, zone: desired.zone.clone(), start, expiry });
            let record = effects.record.of(target);
            (record.attempted_at, record.sent) = (None, Some(desired.terms.clone()));
        }
        Step::Update { id, terms, changes } => {
            let request = client
                .update_zonal_shift()
                .zonal_shift_id(id)
                .set_expires_in(changes.end.then(|| expires_in(terms.end, Timestamp::now())))
                .set_comment(changes.comment.then(|| terms.comment.clone()));
            let reply =
                cloud.calls.write(operation, request.send()).await.inspect_err(|error| effects.undo_if_refused(error));
            let reply = reply.map_err(fail)?;
            check_whole(&reply.zonal_shift_id)?;
            effects.record.of(target).shift.iter_mut().for_each(|shift| shift.expiry = timestamp(reply.expiry_time));
            let record = effects.record.of(target);
            (record.unconfirmed, record.sent) = (None, Some(terms.clone()));
        }
        Step::Cancel { id, ending } => {
            let mut was_over = false;
            let call = client.cancel_zonal_shift().zonal_shift_id(id).send();
            let call = call.inspect_err(|error| was_over = error.as_service_error().is_some_and(says_not_active));
            match cloud.calls.write(operation, call).await {
                Err(error) if !was_over && error.class() != ErrorClass::NotFound => return Err(fail(error)),
                _ => effects.record.of(target).ended = Some(*ending),
            }
        }
    }
    Ok(())
}

fn says_not_active(error: &CancelZonalShiftError) -> bool {
    matches!(error, CancelZonalShiftError::ConflictException(conflict) if conflict.reason == ConflictExceptionReason::ZonalShiftStatusNotActive)
}

/// The time that is left, rounded up to minutes, within ARC's limits even if the clocks disagree.
fn expires_in(end: Timestamp, now: Timestamp) -> String {
    let left = std::time::Duration::try_from(end.duration_since(now)).unwrap_or_default().min(LONGEST);
    format!("{}m", left.as_millis().div_ceil(60_000).max(1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_time_left_is_rounded_up_and_kept_within_the_limits() {
        for (seconds, sent) in [(-5, "1m"), (1, "1m"), (60, "1m"), (61, "2m"), (5399, "90m"), (72 * 3600 + 2, "4320m")]
        {
            assert_eq!(expires_in(Timestamp::from_second(seconds).unwrap(), Timestamp::UNIX_EPOCH), sent);
        }
    }
}
