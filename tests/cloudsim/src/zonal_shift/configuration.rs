//! A resource's practice run configuration.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    Reply, Request, calendar,
    errors::{conflict, invalid, no_configuration},
    state::{Resource, State},
};
use crate::{arn::Arn, wire::Error};

const MAX_ALARMS: usize = 10;
const MAX_PERIODS: usize = 15;

#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Configuration {
    pub outcome_alarms: Vec<Alarm>,
    pub blocking_alarms: Vec<Alarm>,
    pub blocked_dates: Vec<String>,
    pub blocked_windows: Vec<String>,
    pub allowed_windows: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Alarm {
    #[serde(rename = "type")]
    kind: String,
    #[serde(rename = "alarmIdentifier")]
    pub arn: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Fields {
    outcome_alarms: Option<Vec<Alarm>>,
    blocking_alarms: Option<Vec<Alarm>>,
    blocked_dates: Option<Vec<String>>,
    blocked_windows: Option<Vec<String>>,
    allowed_windows: Option<Vec<String>>,
}

pub fn create(state: &mut State, request: &Request<'_>) -> Reply {
    let configuration = Configuration::default().updated(request.parse()?)?;
    let resource = state.resource_mut(request)?;
    if resource.configuration.is_some() {
        return Err(conflict("PracticeConfigurationAlreadyExists", "The resource has a practice run configuration."));
    }
    resource.configuration = Some(configuration);
    Ok(describe(resource, request))
}

pub fn update(state: &mut State, request: &Request<'_>) -> Reply {
    let fields: Fields = request.parse()?;
    if fields.is_empty() {
        return Err(invalid("MissingValue", "An update needs at least one field."));
    }
    let resource = state.resource_mut(request)?;
    resource.configuration = Some(resource.configuration.clone().ok_or_else(no_configuration)?.updated(fields)?);
    Ok(describe(resource, request))
}

pub fn delete(state: &mut State, request: &Request<'_>) -> Reply {
    let resource = state.resource_mut(request)?;
    if resource.allows_autoshift {
        return Err(conflict("AutoShiftEnabled", "Zonal autoshift must be disabled first."));
    }
    resource.configuration.take().ok_or_else(no_configuration)?;
    Ok(describe(resource, request))
}

fn describe(resource: &Resource, request: &Request<'_>) -> Value {
    json!({
        "arn": resource.arn,
        "name": resource.name,
        "zonalAutoshiftStatus": resource.autoshift_status(),
        "practiceRunConfiguration": resource.configuration.as_ref().map(|it| it.describe(request)),
    })
}

impl Fields {
    fn is_empty(&self) -> bool {
        [&self.outcome_alarms, &self.blocking_alarms].iter().all(|alarms| alarms.is_none())
            && [&self.blocked_dates, &self.blocked_windows, &self.allowed_windows].iter().all(|list| list.is_none())
    }
}

impl Configuration {
    pub fn describe(&self, request: &Request<'_>) -> Value {
        json!({
            "outcomeAlarms": shuffled(&self.outcome_alarms),
            "blockingAlarms": request.optional(shuffled(&self.blocking_alarms)),
            "blockedDates": request.optional(shuffled(&self.blocked_dates)),
            "blockedWindows": request.optional(shuffled(&self.blocked_windows)),
            "allowedWindows": request.optional(shuffled(&self.allowed_windows)),
        })
    }

    /// An omitted field is kept, and an empty list clears one.
    fn updated(self, fields: Fields) -> Result<Self, Error> {
        let new = Self {
            outcome_alarms: fields.outcome_alarms.unwrap_or(self.outcome_alarms),
            blocking_alarms: fields.blocking_alarms.unwrap_or(self.blocking_alarms),
            blocked_dates: fields.blocked_dates.unwrap_or(self.blocked_dates),
            blocked_windows: fields.blocked_windows.unwrap_or(self.blocked_windows),
            allowed_windows: fields.allowed_windows.unwrap_or(self.allowed_windows),
        };
        if new.outcome_alarms.is_empty() {
            return Err(invalid("MissingValue", "outcomeAlarms takes at least one alarm."));
        }
        check_alarms(&new.outcome_alarms)?;
        check_alarms(&new.blocking_alarms)?;
        check_periods(&new.blocked_dates, calendar::date, "InvalidPracticeBlocker")?;
        check_periods(&new.blocked_windows, calendar::window, "InvalidPracticeBlocker")?;
        check_periods(&new.allowed_windows, calendar::window, "InvalidPracticeAllowedWindow")?;
        if !new.blocked_windows.is_empty() && !new.allowed_windows.is_empty() {
            return Err(invalid("InvalidPracticeWindows", "There cannot be both blocked and allowed windows."));
        }
        Ok(new)
    }
}

pub fn is_alarm(text: &str) -> bool {
    // Unlike other names, an alarm's may have spaces.
    Arn::parse(&text.replace(' ', "_")).is_some_and(|arn| {
        arn.service == "cloudwatch" && arn.resource.strip_prefix("alarm:").is_some_and(|name| !name.is_empty())
    })
}

fn check_alarms(alarms: &[Alarm]) -> Result<(), Error> {
    if alarms.len() > MAX_ALARMS {
        Err(invalid("InvalidAlarmCondition", format!("A list takes at most {MAX_ALARMS} alarms.")))
    } else if let Some(alarm) = alarms.iter().find(|alarm| alarm.kind != "CLOUDWATCH") {
        Err(invalid("InvalidConditionType", format!("{} is not a type of condition.", alarm.kind)))
    } else if let Some(alarm) = alarms.iter().find(|alarm| !is_alarm(&alarm.arn)) {
        Err(invalid("InvalidAlarmCondition", format!("{} is not the ARN of a CloudWatch alarm.", alarm.arn)))
    } else {
        Ok(())
    }
}

fn check_periods<T>(periods: &[String], parse: fn(&str) -> Option<T>, reason: &str) -> Result<(), Error> {
    if periods.len() > MAX_PERIODS {
        return Err(invalid(reason, format!("A list takes at most {MAX_PERIODS} dates or windows.")));
    }
    let bad = periods.iter().find(|period| parse(period).is_none());
    bad.map_or(Ok(()), |bad| Err(invalid(reason, format!("{bad} is not a valid date or window."))))
}

fn shuffled<T>(items: &[T]) -> Vec<&T> {
    let mut items: Vec<&T> = items.iter().collect();
    fastrand::shuffle(&mut items);
    items
}
