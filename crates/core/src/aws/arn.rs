//! Names in AWS, checked once at the boundary.

use std::fmt;

use derive_more::Display;
use serde::{Deserialize, Serialize};

use crate::text;

const MAX_ARN_BYTES: usize = 2048;

/// A region's name. It becomes part of a host name, so nothing else may pass for one.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, Display)]
#[serde(try_from = "String")]
pub struct Region(String);

impl Region {
    pub fn parse(value: &str) -> Result<Self, String> {
        let name = text::trim(value).to_ascii_lowercase();
        let is_made_of = |part: &str, class: fn(&u8) -> bool| !part.is_empty() && part.as_bytes().iter().all(class);
        let is_valid = name.rsplit_once('-').is_some_and(|(words, number)| {
            is_made_of(number, u8::is_ascii_digit)
                && words.contains('-')
                && words.split('-').all(|word| is_made_of(word, u8::is_ascii_lowercase))
        });
        if is_valid && name.len() <= 32 {
            return Ok(Self(name));
        }
        Err(format!("{} is not a region; use a name such as eu-west-1", text::quote(value)))
    }

    pub fn partition(&self) -> &'static str {
        let others = [
            ("cn-", "aws-cn"),
            ("us-gov-", "aws-us-gov"),
            ("us-iso-", "aws-iso"),
            ("us-isob-", "aws-iso-b"),
            ("eu-isoe-", "aws-iso-e"),
            ("us-isof-", "aws-iso-f"),
            ("eusc-", "aws-eusc"),
        ];
        others.into_iter().find(|(prefix, _)| self.0.starts_with(prefix)).map_or("aws", |(_, partition)| partition)
    }
}

/// Twelve digits.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, Display)]
#[serde(try_from = "String")]
pub struct AccountId(String);

impl AccountId {
    /// Also takes `1111-2222-3333`, as the console shows it.
    pub fn parse(value: &str) -> Result<Self, String> {
        let digits = text::trim(value).replace('-', "");
        if digits.len() == 12 && digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return Ok(Self(digits));
        }
        Err(format!("{} is not an account id, which has 12 digits", text::quote(value)))
    }
}

macro_rules! string_newtype {
    ($($name:ident),+) => {$(
        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl TryFrom<String> for $name {
            type Error = String;

            fn try_from(value: String) -> Result<Self, String> {
                Self::parse(&value)
            }
        }
    )+};
}

string_newtype!(Region, AccountId);

/// `arn:partition:service:region:account:resource`. Only the resource's letter case counts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Arn {
    pub partition: String,
    pub service: String,
    pub region: Option<Region>,
    /// None in the ARNs of what AWS itself owns, or where the service leaves it out.
    pub account: Option<AccountId>,
    pub resource: String,
    is_aws_owned: bool,
}

impl Arn {
    pub fn parse(value: &str) -> Result<Self, String> {
        let malformed = |fault: &str| format!("{} is not an ARN: {fault}", text::quote(value));
        let arn = text::trim(value);
        if arn.len() > MAX_ARN_BYTES {
            return Err(malformed("it is over 2,048 characters"));
        }
        if arn.contains(|c: char| c.is_whitespace() || c.is_control()) || arn.to_ascii_lowercase().contains(",arn:") {
            return Err(malformed("it holds white space or a second ARN; give each ARN its own entry"));
        }
        if arn.contains(text::is_invisible) {
            return Err(malformed("it holds an invisible character; type it again"));
        }
        let mut parts = arn.splitn(6, ':');
        let [prefix, partition, service, region, account] =
            std::array::from_fn(|_| parts.next().unwrap_or_default().to_ascii_lowercase());
        let resource = parts.next().unwrap_or_default().to_owned();
        let is_word = |part: &str| !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        let is_partition = is_word(&partition) && partition.starts_with("aws");
        if prefix != "arn" || !is_partition || !is_word(&service) || resource.is_empty() {
            return Err(malformed("the form is arn:aws:<service>:<region>:<account>:<resource>"));
        }
        let is_aws_owned = account == "aws";
        let region = (!region.is_empty()).then(|| Region::parse(&region)).transpose();
        let account = (!account.is_empty() && !is_aws_owned).then(|| AccountId::parse(&account)).transpose();
        let (region, account) =
            (region.map_err(|fault| malformed(&fault))?, account.map_err(|fault| malformed(&fault))?);
        Ok(Self { partition, service, region, account, resource, is_aws_owned })
    }

    /// What follows `kind/`, if this is the ARN of such a thing in `service`.
    pub fn name_of(&self, service: &str, kind: &str) -> Option<&str> {
        let name = self.resource.strip_prefix(kind)?.strip_prefix('/')?;
        (self.service == service && !name.is_empty()).then_some(name)
    }
}

impl fmt::Display for Arn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { partition, service, resource, .. } = self;
        let region = self.region.as_ref().map_or("", Region::as_str);
        let account = self.account.as_ref().map_or(if self.is_aws_owned { "aws" } else { "" }, AccountId::as_str);
        write!(f, "arn:{partition}:{service}:{region}:{account}:{resource}")
    }
}

#[cfg(test)]
mod tests {
    use properties::Parser;

    use super::*;

    #[test]
    fn an_arn_is_read_as_pasted_and_printed_clean() {
        for (typed, clean) in [
            (
                " ARN:AWS:EC2:EU-West-1:111111111111:prefix-list/pl-0A1\r\n",
                "arn:aws:ec2:eu-west-1:111111111111:prefix-list/pl-0A1",
            ),
            ("arn:aws:ram::aws:permission/Default", "arn:aws:ram::aws:permission/Default"),
            (
                "arn:aws-cn:rds:cn-north-1:111111111111:cluster:a,b",
                "arn:aws-cn:rds:cn-north-1:111111111111:cluster:a,b",
            ),
        ] {
            assert_eq!(Arn::parse(typed).unwrap().to_string(), clean);
        }
    }

    #[test]
    fn a_malformed_arn_is_told_why() {
        for (typed, cause) in [
            ("pl-0a1", "the form is"),
            ("arn:aws:ec2:eu-west-1:111111111111:", "the form is"),
            ("arn:aws:ec2:eu-west-1:1111:x/y", "12 digits"),
            ("arn:aws:ec2:eu-west-1a:111111111111:x/y", "not a region"),
            ("arn:aws:s3:::a,arn:aws:s3:::b", "its own entry"),
        ] {
            let fault = Arn::parse(typed).unwrap_err();
            assert!(fault.contains(cause), "{fault}");
        }
    }

    #[test]
    fn a_region_cannot_redirect_a_call() {
        for name in ["eu-west-1.example.test/", "a-b-1#", "", "eu--1", "eu-1"] {
            assert!(Region::parse(name).is_err(), "{name}");
        }
        assert!(Region::parse("us-gov-west-1").is_ok());
    }

    #[test]
    fn regions_accounts_and_arns_keep_the_laws_of_a_parser() {
        Parser::of("[a-z]{2}(-gov)?-[a-z]{4,9}-[1-9]", Region::parse)
            .round_trips()
            .ignores_padding()
            .ignores_case()
            .withstands_damage("[a-z]+(-[a-z]+)+-[0-9]+", &["is not a region"]);
        Parser::of("[0-9]{12}", AccountId::parse)
            .round_trips()
            .ignores_padding()
            .withstands_damage("[0-9]{12}", &["12 digits"]);
        let form = r"arn:aws[a-z0-9-]*:[a-z0-9-]+:[a-z0-9-]*:([0-9]{12}|aws)?:[^\s\x00\x{feff}\x{200b}]+";
        Parser::of("arn:aws(-cn)?:[a-z]{2,8}:(eu-west-1)?:([0-9]{12}|aws)?:[a-z]{1,6}[/:][a-zA-Z0-9]{1,6}", Arn::parse)
            .round_trips()
            .ignores_padding()
            .withstands_damage(form, &["is not an ARN: "]);
    }

    #[test]
    fn an_arn_is_read_up_to_its_limit() {
        assert!(Arn::parse(&format!("{:a<MAX_ARN_BYTES$}", "arn:aws:s3:::")).is_ok());
        assert!(Arn::parse(&format!("{:a<MAX_ARN_BYTES$}a", "arn:aws:s3:::")).unwrap_err().contains("over 2,048"));
    }

    #[test]
    fn a_name_needs_its_service_its_kind_and_a_letter() {
        for (end, name) in
            [("iam:::role/a/b", Some("a/b")), ("iam:::role/", None), ("iam:::roles/a", None), ("s3:::role/a", None)]
        {
            assert_eq!(Arn::parse(&format!("arn:aws:{end}")).unwrap().name_of("iam", "role"), name);
        }
    }
}
