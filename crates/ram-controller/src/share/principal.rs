//! Principals and sources, checked and put in the form that RAM lists them in.

use hawser_core::{
    aws::{AccountId, Arn},
    check_name, text,
};

const ORGANIZATIONS: &str = "arn:aws:organizations::<management account>";
/// Of an organization's path. One through five units, which is the deepest, has about 400.
const MAX_PATH_CHARS: usize = 2048;

pub fn parse_principal(value: &str) -> Result<String, String> {
    let (quoted, lowered) = (text::quote(value), text::trim(value).to_ascii_lowercase());
    if lowered.starts_with("arn:") {
        return parse_principal_arn(value);
    }
    one_entry(value)?;
    if is_service(&lowered) && check_name(&lowered).is_ok() {
        Ok(lowered)
    } else if lowered.starts_with("o-") {
        Err(format!("{quoted} is a bare organization id; use {ORGANIZATIONS}:organization/{lowered}"))
    } else if lowered.starts_with("ou-") {
        Err(format!("{quoted} is a bare unit id; use {ORGANIZATIONS}:ou/<organization id>/{lowered}"))
    } else {
        AccountId::parse(value).map(|account| account.to_string()).map_err(|_| not_a_principal(value))
    }
}

fn parse_principal_arn(value: &str) -> Result<String, String> {
    let mut arn = Arn::parse(value)?;
    let (kind, name) = arn.resource.split_once('/').unwrap_or((&arn.resource, ""));
    let kind = kind.to_ascii_lowercase();
    match (arn.service.as_str(), kind.as_str(), &arn.account) {
        ("organizations", "organization" | "ou", Some(_)) if !name.is_empty() => arn.resource.make_ascii_lowercase(),
        ("iam", "role" | "user", Some(_)) if !name.is_empty() => arn.resource = format!("{kind}/{name}"),
        ("iam", "root", Some(account)) => {
            return Err(format!("{} names a whole account; use \"{account}\"", text::quote(value)));
        }
        _ => return Err(not_a_principal(value)),
    }
    Ok(arn.to_string())
}

fn not_a_principal(value: &str) -> String {
    let forms =
        "a 12-digit account id, the ARN of an organization, unit, role or user, or a name such as ec2.amazonaws.com";
    format!("{} is not a principal; use {forms}", text::quote(value))
}

pub fn parse_source(value: &str) -> Result<String, String> {
    let lowered = text::trim(value).to_ascii_lowercase();
    if lowered.starts_with("arn:") {
        return Arn::parse(value).map(|arn| arn.to_string());
    }
    one_entry(value)?;
    let is_path = |path: &str| path.chars().all(|c| c.is_ascii_alphanumeric() || "-/*".contains(c));
    if lowered.strip_prefix("o-").is_some_and(|path| (1..=MAX_PATH_CHARS).contains(&path.len()) && is_path(path)) {
        return Ok(lowered);
    }
    AccountId::parse(value).map(|account| account.to_string()).map_err(|_| {
        format!(
            "{} is not a source; use a 12-digit account id, an ARN, or an organization's id or path",
            text::quote(value)
        )
    })
}

fn one_entry(value: &str) -> Result<(), String> {
    if text::trim(value).contains(|c: char| c == ',' || c.is_whitespace() || c.is_control()) {
        return Err(format!("{} holds a comma or white space; give each value its own entry", text::quote(value)));
    }
    Ok(())
}

pub fn is_service(principal: &str) -> bool {
    !principal.starts_with("arn:")
        && [".amazonaws.com", ".amazonaws.com.cn"].iter().any(|domain| principal.ends_with(domain))
}

/// Whether RAM sends this principal an invitation, if it is outside the Organization.
pub fn is_invitable(principal: &str) -> bool {
    !is_service(principal) && !principal.contains(":organizations:")
}

#[cfg(test)]
mod tests {
    use properties::Parser;

    use super::*;

    #[test]
    fn principals_are_read_as_people_type_them() {
        for (typed, clean) in [
            (" 2222-2222-2222\n", "222222222222"),
            ("EC2.amazonaws.com", "ec2.amazonaws.com"),
            ("arn:aws:iam::222222222222:role/Deploy", "arn:aws:iam::222222222222:role/Deploy"),
            ("ARN:aws:organizations::111111111111:OU/o-a/ou-B", "arn:aws:organizations::111111111111:ou/o-a/ou-b"),
        ] {
            assert_eq!(parse_principal(typed).as_deref(), Ok(clean));
        }
    }

    #[test]
    fn a_wrong_principal_is_shown_the_right_form() {
        for (typed, fix) in [
            ("o-aaaaaaaaaa", "arn:aws:organizations::<management account>:organization/o-aaaaaaaaaa"),
            ("ou-aaaa-11111111", ":ou/<organization id>/ou-aaaa-11111111"),
            ("arn:aws:iam::222222222222:root", "use \"222222222222\""),
            ("222222222222, 333333333333", "its own entry"),
            ("22222222222", "12-digit"),
            ("arn:aws:s3:::bucket", "is not a principal"),
        ] {
            let fault = parse_principal(typed).unwrap_err();
            assert!(fault.contains(fix), "{fault}");
        }
    }

    #[test]
    fn principals_and_sources_keep_the_laws_of_a_parser() {
        let arn = r"arn:aws[a-z0-9-]*:(iam|organizations):[a-z0-9-]*:[0-9]{12}:(role|user|organization|ou)/\S+";
        let principal = format!(r"[0-9]{{12}}|[a-z0-9][a-z0-9.-]*\.amazonaws\.com(\.cn)?|{arn}");
        let causes = ["; use ", "its own entry", "is not an ARN: "];
        Parser::of(
            r"[0-9]{12}|[a-z]{1,4}\.amazonaws\.com|arn:aws:organizations::[0-9]{12}:ou/o-[a-z]/ou-[a-z]",
            parse_principal,
        )
        .round_trips()
        .ignores_padding()
        .ignores_case()
        .withstands_damage(&principal, &causes);
        Parser::of("arn:aws:iam::[0-9]{12}:(role|user|ROLE)/[a-zA-Z]{1,2}", parse_principal)
            .ignores_padding()
            .withstands_damage(&principal, &causes);
        Parser::of("[0-9]{12}|o-[a-z]{1,10}(/r-[a-z]{4}/ou-[a-z]{4}/)?", parse_source)
            .round_trips()
            .ignores_padding()
            .ignores_case()
            .withstands_damage("[0-9]{12}|o-[a-z0-9/*-]+", &causes);
    }

    #[test]
    fn a_service_and_a_path_are_read_up_to_their_limits() {
        let service = |length: usize| parse_principal(&format!("{:a>length$}", ".amazonaws.com")).is_ok();
        let path = |length: usize| parse_source(&format!("o-{}", "a".repeat(length))).is_ok();
        assert_eq!(
            [service(253), service(254), path(MAX_PATH_CHARS), path(MAX_PATH_CHARS + 1)],
            [true, false, true, false]
        );
    }
}
