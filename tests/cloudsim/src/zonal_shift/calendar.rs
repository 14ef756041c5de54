//! The dates and weekly windows, in UTC, that limit when a practice run may start.

use std::{ops::Range, time::UNIX_EPOCH};

use crate::world::{HOUR, MINUTE, Millis};

const DAY: Millis = 24 * HOUR;
/// From the weekday of the epoch, so that a moment's place in the week is a remainder.
const WEEKDAYS: [&str; 7] = ["Thu", "Fri", "Sat", "Sun", "Mon", "Tue", "Wed"];

/// The span of `2030-01-31`, since the epoch.
pub fn date(text: &str) -> Option<Range<Millis>> {
    let midnight = humantime::parse_rfc3339(&format!("{text}T00:00:00Z")).ok().filter(|_| text.len() == 10)?;
    let start = Millis::try_from(midnight.duration_since(UNIX_EPOCH).ok()?.as_millis()).ok()?;
    Some(start..start + DAY)
}

/// The span of `Mon:09:00-Mon:17:00` within a week. It may not cross midnight.
pub fn window(text: &str) -> Option<Range<Millis>> {
    let (from, to) = text.split_once('-')?;
    let (from, to) = (time_of_week(from)?, time_of_week(to)?);
    (from < to && from / DAY == to / DAY).then_some(from..to)
}

pub fn is_on_any(dates: &[String], now: Millis) -> bool {
    dates.iter().filter_map(|text| date(text)).any(|span| span.contains(&now))
}

pub fn is_in_any(windows: &[String], now: Millis) -> bool {
    windows.iter().filter_map(|text| window(text)).any(|span| span.contains(&(now % (7 * DAY))))
}

fn time_of_week(text: &str) -> Option<Millis> {
    let [weekday, hours, minutes] = text.split(':').collect::<Vec<_>>()[..] else { return None };
    let (days, _) = (0..).zip(WEEKDAYS).find(|(_, name)| *name == weekday)?;
    let two_digits = |text: &str, limit: Millis| (0..limit).find(|number| format!("{number:02}") == text);
    Some(days * DAY + two_digits(hours, 24)? * HOUR + two_digits(minutes, 60)? * MINUTE)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_window_recurs_on_its_weekday() {
        let monday = date("2024-01-01").unwrap().start;
        let windows = ["Mon:09:00-Mon:17:00".to_owned()];
        for (offset, is_in) in [(8 * HOUR, false), (9 * HOUR, true), (17 * HOUR, false), (DAY + 9 * HOUR, false)] {
            assert_eq!(is_in_any(&windows, monday + offset), is_in);
            assert_eq!(is_in_any(&windows, monday + 7 * DAY + offset), is_in);
        }
    }

    #[test]
    fn impossible_dates_and_windows_are_refused() {
        for text in ["2023-02-29", "2024-13-01", "2024-1-1", "２024-01-01", ""] {
            assert_eq!(date(text), None, "{text}");
        }
        for text in ["Mon:17:00-Tue:09:00", "Mon:17:00-Mon:09:00", "Mon:9:00-Mon:17:00", "Mon:17:00-Mon:24:00", ""] {
            assert_eq!(window(text), None, "{text}");
        }
    }
}
