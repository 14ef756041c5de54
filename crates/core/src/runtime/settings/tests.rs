use properties::Parser;

use super::*;
use crate::parse::{LONGEST_DURATION, parse_duration, parse_switch, parse_url};

#[test]
fn durations_are_read_as_people_write_them() {
    for (text, seconds) in [("90s", 90), ("1h30m", 5400), ("1h 30m\n", 5400), ("5M", 300), ("1.5m", 90)] {
        assert_eq!(parse_duration(text), Ok(Duration::from_secs(seconds)), "{text:?}");
    }
    for text in ["", "5", "0s", "-1s", "soon", "999years"] {
        assert!(parse_duration(text).is_err(), "{text:?}");
    }
}

#[test]
fn an_empty_value_is_an_unset_one() {
    let settings = from_flags(&["--cluster-name=", "--watch-selectors= ", "--watch-namespace="]);
    assert_eq!((settings.cluster_name(), settings.selector()), (None, None));
    assert!(settings.watch_namespace.is_empty());
}

#[test]
fn a_namespace_cannot_carry_a_path() {
    assert_eq!(parse_namespaces("a, b").unwrap().len(), 2);
    assert!(parse_namespaces("a/../secrets").is_err());
}

#[test]
fn a_duration_is_read_up_to_its_limits() {
    assert_eq!(parse_duration("365d"), Ok(LONGEST_DURATION));
    assert_eq!(parse_duration("1000000000000000ns"), Ok(Duration::from_secs(1_000_000)));
    for (text, fix) in [("365d 1s", "at most a year"), ("18446744073709551615s 1000ms", "such as")] {
        assert!(parse_duration(text).unwrap_err().contains(fix), "{text}");
    }
}

#[test]
fn the_values_of_flags_keep_the_laws_of_a_parser() {
    let in_seconds = |text: &str| parse_duration(text).map(|duration| format!("{}s", duration.as_secs().max(1)));
    Parser::of("([1-9][0-9]?h)?([1-9][0-9]?m)?[1-9][0-9]?s|[1-9][0-9]?[dhm]", in_seconds)
        .ignores_padding()
        .ignores_case()
        .withstands_damage("[0-9]{1,8}s", &["such as", "at most a year"]);
    Parser::of("true|false|yes|no|on|off|0|1", parse_switch)
        .ignores_padding()
        .ignores_case()
        .withstands_damage("true|false", &["use true or false"]);
    Parser::of("[a-z]{1,5}(,[a-z][a-z0-9.-]{0,4}[0-9]){0,3}", |list| {
        parse_namespaces(list).map(|all| text::join(all, ","))
    })
    .ignores_padding_around(",")
    .withstands_damage("[a-z0-9.,-]*", &["use lower-case letters"]);
    Parser::of(r"https?://[a-z]{1,8}\.test(:[1-9]{3})?(/[a-z]{2})?", parse_url)
        .round_trips()
        .ignores_padding()
        .withstands_damage(r"https?://[^\s@?#/:][^\s@?#]*", &["https://", "remove the user"]);
}

#[test]
fn a_switch_has_its_default_is_on_when_bare_and_takes_a_value() {
    let read = |flags: &[&str]| {
        let settings = from_flags(flags);
        (settings.reconcile.dry_run, settings.leader_elect)
    };
    assert_eq!(read(&[]), (false, true));
    assert_eq!(read(&["--dry-run", "--leader-elect=No"]), (true, false));
}

fn from_flags(flags: &[&str]) -> Settings {
    use clap::FromArgMatches;
    let command = Settings::augment_args(clap::Command::new("test").no_binary_name(true));
    Settings::from_arg_matches(&command.try_get_matches_from(flags).unwrap()).unwrap()
}
