//! An autoshift's spec, validated, and in the form that ARC is sent.

use std::collections::BTreeSet;

use hawser_core::{FieldErrors, IgnoredFields, Problem, aws::Arn, text};
use k8s_openapi::jiff::civil::Date;
use serde::Serialize;

use super::practice::Request;
use crate::{
    api::{PracticeRun, ZonalAutoshiftSpec},
    cloud::{Practice, Resource},
};

const ENABLED: &str = "spec.enabled";
const PRACTICE_RUN: &str = "spec.practiceRun";
pub const IGNORABLE: &[&str] = &[
    ENABLED,
    PRACTICE_RUN,
    "spec.practiceRun.outcomeAlarms",
    "spec.practiceRun.blockingAlarms",
    "spec.practiceRun.blockedDates",
    "spec.practiceRun.blockedWindows",
    "spec.practiceRun.allowedWindows",
];

const DAYS: [&str; 7] = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
const MAX_ALARMS: usize = 10;
const MAX_BLOCKERS: usize = 15;

#[derive(Clone, Debug, Serialize)]
pub struct Desired {
    pub is_enabled: bool,
    pub practice: Option<Practice>,
    pub adopts: bool,
    /// An older object for the same resource.
    pub elder: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request: Option<Request>,
}

impl Desired {
    /// With what the resource has in each field whose drift is ignored.
    pub fn heeding(mut self, ignored: &IgnoredFields, live: &Resource) -> Self {
        let Some(present) = live.practice.as_ref().map(in_our_spelling) else { return self };
        ignored.keep(ENABLED, &mut self.is_enabled, || live.is_autoshift_enabled == Some(true));
        ignored.keep(PRACTICE_RUN, &mut self.practice, || Some(present.clone()));
        if let Some(wanted) = &mut self.practice {
            for (field, wanted, present) in [
                ("outcomeAlarms", &mut wanted.outcome_alarms, present.outcome_alarms),
                ("blockingAlarms", &mut wanted.blocking_alarms, present.blocking_alarms),
                ("blockedDates", &mut wanted.blocked_dates, present.blocked_dates),
                ("blockedWindows", &mut wanted.blocked_windows, present.blocked_windows),
                ("allowedWindows", &mut wanted.allowed_windows, present.allowed_windows),
            ] {
                ignored.keep(&format!("{PRACTICE_RUN}.{field}"), wanted, || present);
            }
        }
        self
    }
}

/// ARC takes a day's name in any letter case, and may give it back so.
pub fn in_our_spelling(practice: &Practice) -> Practice {
    let respell =
        |windows: &BTreeSet<String>| windows.iter().map(|given| window(given).unwrap_or(given.clone())).collect();
    Practice {
        blocked_windows: respell(&practice.blocked_windows),
        allowed_windows: respell(&practice.allowed_windows),
        ..practice.clone()
    }
}

pub fn desired(spec: &ZonalAutoshiftSpec, elder: Option<String>) -> Result<Desired, Problem> {
    let mut errors = FieldErrors::default();
    if spec.enabled && spec.practice_run.is_none() {
        errors.add(
            "spec.practiceRun",
            "AWS requires practice runs for autoshift; add outcomeAlarms, or set enabled to false",
        );
    }
    let practice = spec.practice_run.as_ref().map(|run| practice(run, &mut errors));
    errors.into_result().map(|()| Desired {
        is_enabled: spec.enabled,
        practice,
        adopts: spec.adopt,
        elder,
        request: None,
    })
}

fn practice(run: &PracticeRun, errors: &mut FieldErrors) -> Practice {
    if run.outcome_alarms.is_empty() {
        errors.add("spec.practiceRun.outcomeAlarms", "give at least one alarm");
    }
    if !run.blocked_windows.is_empty() && !run.allowed_windows.is_empty() {
        errors.add("spec.practiceRun", "blockedWindows and allowedWindows exclude each other; keep one");
    }
    let mut list = |field, typed: &[String], most, parse: fn(&str) -> Result<String, String>| -> BTreeSet<String> {
        if typed.len() > most {
            errors.add(format!("spec.practiceRun.{field}"), format!("give at most {most}"));
        }
        let entries = typed.iter().take(most).enumerate();
        entries
            .filter_map(|(index, entry)| errors.check(format!("spec.practiceRun.{field}[{index}]"), parse(entry)))
            .collect()
    };
    Practice {
        outcome_alarms: list("outcomeAlarms", &run.outcome_alarms, MAX_ALARMS, alarm),
        blocking_alarms: list("blockingAlarms", &run.blocking_alarms, MAX_ALARMS, alarm),
        blocked_dates: list("blockedDates", &run.blocked_dates, MAX_BLOCKERS, date),
        blocked_windows: list("blockedWindows", &run.blocked_windows, MAX_BLOCKERS, window),
        allowed_windows: list("allowedWindows", &run.allowed_windows, MAX_BLOCKERS, window),
    }
}

/// An alarm's name, unlike the rest of an ARN, may have spaces.
fn alarm(typed: &str) -> Result<String, String> {
    let parsed = text::trim(typed).split_once(":alarm:").and_then(|(place, name)| {
        let place = Arn::parse(&format!("{place}:alarm")).ok()?;
        let is_alarm = place.service == "cloudwatch" && place.resource == "alarm";
        let is_placed = place.region.is_some() && place.account.is_some();
        let is_one_name =
            (1..=255).contains(&name.chars().count()) && !name.contains(char::is_control) && !name.contains(":alarm:");
        (is_alarm && is_placed && is_one_name).then(|| format!("{place}:{name}"))
    });
    let form = "arn:aws:cloudwatch:<region>:<account>:alarm:<name>";
    parsed.ok_or_else(|| format!("{} is not one alarm's ARN; the form is {form}", text::quote(typed)))
}

fn date(typed: &str) -> Result<String, String> {
    let date = Date::strptime("%Y-%m-%d", text::trim(typed)).ok().filter(|date| date.year() >= 1000);
    date.map(|date| date.to_string())
        .ok_or_else(|| format!("{} is not a date; write one such as 2030-12-24", text::quote(typed)))
}

fn window(typed: &str) -> Result<String, String> {
    let quoted = text::quote(typed);
    let ends = typed.split_once('-').and_then(|(from, to)| moment(from).zip(moment(to)));
    match ends {
        None => Err(format!("{quoted} is not a window; write one such as Mon:09:00-Mon:17:00, in UTC")),
        Some(((day, from), (other_day, to))) if day != other_day || from >= to => Err(format!(
            "{quoted} does not end later on the same day; split an overnight window in two, \
             such as Mon:17:00-Mon:23:59 and Tue:00:00-Tue:09:00"
        )),
        Some(((day, from), (_, to))) => Ok(format!("{day}:{from}-{day}:{to}")),
    }
}

/// The day, and the time with leading zeros.
fn moment(typed: &str) -> Option<(&'static str, String)> {
    let (day, time) = text::trim(typed).split_once(':')?;
    let (hour, minute) = time.split_once(':')?;
    let below = |number: &str, limit| number.parse::<u8>().ok().filter(|number| *number < limit);
    let day = DAYS.into_iter().find(|known| known.eq_ignore_ascii_case(day))?;
    Some((day, format!("{:02}:{:02}", below(hour, 24)?, below(minute, 60)?)))
}

#[cfg(test)]
mod tests {
    use properties::Parser;
    use serde_json::json;

    use super::*;

    type Parse = fn(&str) -> Result<String, String>;

    #[test]
    fn what_people_type_is_sent_in_arcs_form() {
        let table: [(Parse, &str, &str); 4] = [
            (window, "mon:9:00 - MON:17:30\r\n", "Mon:09:00-Mon:17:30"),
            (date, " 2030-1-5\n", "2030-01-05"),
            (
                alarm,
                "arn:aws:cloudwatch:us-east-1:111122223333:alarm:Shop 5xx: high\n",
                "arn:aws:cloudwatch:us-east-1:111122223333:alarm:Shop 5xx: high",
            ),
            (
                alarm,
                "ARN:AWS:CloudWatch:US-EAST-1:111122223333:alarm:Up",
                "arn:aws:cloudwatch:us-east-1:111122223333:alarm:Up",
            ),
        ];
        for (parse, typed, sent) in table {
            assert_eq!(parse(typed).as_deref(), Ok(sent));
        }
    }

    #[test]
    fn what_arc_would_refuse_gets_the_valid_form() {
        let table: [(Parse, &str, &str); 8] = [
            (window, "Mon:17:00-Tue:09:00", "split an overnight window"),
            (window, "Mon:17:00-Mon:09:00", "split an overnight window"),
            (window, "Mon:09:00-Mon:24:00", "such as Mon:09:00-Mon:17:00"),
            (window, "weekends", "such as Mon:09:00-Mon:17:00"),
            (date, "2030-02-30", "such as 2030-12-24"),
            (date, "24-12-30", "such as 2030-12-24"),
            (alarm, "shop-errors", "the form is"),
            (
                alarm,
                "arn:aws:cloudwatch:us-east-1:111122223333:alarm:a, arn:aws:cloudwatch:us-east-1:111122223333:alarm:b",
                "one alarm's",
            ),
        ];
        for (parse, typed, fix) in table {
            let fault = parse(typed).unwrap_err();
            assert!(fault.contains(fix), "{fault}");
        }
    }

    #[test]
    fn alarms_dates_and_windows_keep_the_laws_of_a_parser() {
        Parser::of("arn:aws:cloudwatch:us-east-1:[0-9]{12}:alarm:[a-zA-Z]{1,4}( 5xx)?", alarm)
            .round_trips()
            .ignores_padding()
            .withstands_damage("arn:[a-z0-9-]+:cloudwatch:[a-z0-9-]+:[0-9]{12}:alarm:.+", &["the form is"]);
        Parser::of("20[0-9]{2}-(0[1-9]|1[0-2])-[012][1-8]", date)
            .round_trips()
            .ignores_padding()
            .withstands_damage("[0-9]{4}-[01][0-9]-[0-3][0-9]", &["such as 2030-12-24"]);
        let moment = "[A-Z][a-z]{2}:[012][0-9]:[0-5][0-9]";
        Parser::of("Mon:0[0-9]:[0-5][0-9]-Mon:1[0-9]:[0-5][0-9]|Sun:00:00-Sun:23:59", window)
            .round_trips()
            .ignores_padding_around("-")
            .ignores_case()
            .withstands_damage(&format!("{moment}-{moment}"), &["such as Mon:"]);
    }

    #[test]
    fn each_list_is_taken_up_to_its_limit_and_refused_past_it() {
        let alarm = "arn:aws:cloudwatch:us-east-1:111122223333:alarm:a";
        for (field, entry, limit) in [
            ("outcomeAlarms", alarm, MAX_ALARMS),
            ("blockingAlarms", alarm, MAX_ALARMS),
            ("blockedDates", "2030-12-24", MAX_BLOCKERS),
            ("blockedWindows", "Mon:09:00-Mon:17:00", MAX_BLOCKERS),
            ("allowedWindows", "Mon:09:00-Mon:17:00", MAX_BLOCKERS),
        ] {
            let read = |count| {
                let spec = json!({ "resourceArn": "", "practiceRun": { "outcomeAlarms": [alarm], field: vec![entry; count] } });
                desired(&serde_json::from_value(spec).unwrap(), None).map(drop).map_err(|problem| problem.message)
            };
            assert_eq!(
                (read(limit), read(limit + 1)),
                (Ok(()), Err(format!("spec.practiceRun.{field}: give at most {limit}")))
            );
        }
    }
}
