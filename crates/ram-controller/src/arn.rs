//! The ARN of a share, or of a customer's own permission.

use derive_more::{Display, Into};
use hawser_core::{
    aws::{AccountId, Arn, Region},
    text,
};
use serde::{Deserialize, Serialize};

use crate::api::ResourceMetadata;

const FORM: &str = "arn:aws:ram:<region>:<owner account>:resource-share/<id>";
const PERMISSION_FORM: &str = "arn:aws:ram:<region>:<account>:permission/<name>";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, Display, Into)]
#[serde(try_from = "String", into = "String")]
#[display("{text}")]
pub struct RamArn {
    #[into]
    text: String,
    partition: String,
    pub region: Region,
    pub owner: AccountId,
}

impl RamArn {
    pub fn share(value: &str) -> Result<Self, String> {
        let not_a_share = || format!("{} is not the ARN of a share; the form is {FORM}", text::quote(value));
        let arn = Arn::parse(&value.to_ascii_lowercase()).map_err(|_| not_a_share())?;
        let is_id = |id: &str| !id.is_empty() && id.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        let text = arn.to_string();
        match (arn.service.as_str(), arn.region, arn.account, arn.resource.split_once('/')) {
            ("ram", Some(region), Some(owner), Some(("resource-share", id))) if is_id(id) => {
                Ok(Self { text, partition: arn.partition, region, owner })
            }
            (.., Some(("resource-share-invitation", _))) => {
                Err(format!("{} names an invitation; use the share's own ARN, {FORM}", text::quote(value)))
            }
            _ => Err(not_a_share()),
        }
    }

    pub fn permission(value: &str) -> Result<Self, String> {
        let permission = |arn: Arn| {
            let is_permission = arn.name_of("ram", "permission").is_some();
            let (text, partition) = (is_permission.then(|| arn.to_string())?, arn.partition);
            Some(Self { text, partition, region: arn.region?, owner: arn.account? })
        };
        Arn::parse(value).ok().and_then(permission).ok_or_else(|| {
            let quoted = text::quote(value);
            format!("{quoted} is not the ARN of a customer managed permission; the form is {PERMISSION_FORM}")
        })
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Whether `value` is this ARN as somebody typed it. Cheaper than parsing it.
    pub fn is_spelt(&self, value: &str) -> bool {
        text::trim(value).eq_ignore_ascii_case(&self.text)
    }

    /// For the status of an object that sees this resource from `account`.
    pub fn metadata(&self, account: &AccountId) -> ResourceMetadata {
        ResourceMetadata {
            arn: Some(self.text.clone()),
            owner_account_id: account.to_string(),
            region: self.region.to_string(),
            partition: Some(self.partition.clone()),
        }
    }
}

impl TryFrom<String> for RamArn {
    type Error = String;

    fn try_from(value: String) -> Result<Self, String> {
        Self::permission(&value).or_else(|_| Self::share(&value))
    }
}

#[cfg(test)]
mod tests {
    use properties::Parser;

    use super::*;

    #[test]
    fn a_pasted_arn_equals_the_clean_one() {
        let clean = "arn:aws:ram:eu-west-1:111111111111:resource-share/0a-1b";
        assert_eq!(RamArn::share(&format!("\u{feff} {}\r\n", clean.to_uppercase())).unwrap().as_str(), clean);
    }

    #[test]
    fn anything_else_is_shown_the_form() {
        for (typed, cause) in [
            ("0a-1b", "not the ARN of a share"),
            ("arn:aws:ram::111111111111:resource-share/0a", "not the ARN of a share"),
            ("arn:aws:ec2:eu-west-1:111111111111:resource-share/0a", "not the ARN of a share"),
            ("arn:aws:ram:eu-west-1:111111111111:resource-share/<id>", "not the ARN of a share"),
            ("arn:aws:ram:eu-west-1:111111111111:resource-share-invitation/0a", "names an invitation"),
        ] {
            let fault = RamArn::share(typed).unwrap_err();
            assert!(fault.contains(cause) && fault.ends_with(FORM), "{fault}");
        }
    }

    #[test]
    fn both_kinds_keep_the_laws_of_a_parser() {
        let place = "arn:aws[a-z0-9-]*:ram:[a-z0-9-]+:[0-9]{12}";
        Parser::of("arn:aws:ram:eu-west-1:[0-9]{12}:resource-share/[0-9a-f-]{1,9}", RamArn::share)
            .round_trips()
            .ignores_padding()
            .ignores_case()
            .withstands_damage(&format!("{place}:resource-share/[a-z0-9-]+"), &[FORM]);
        Parser::of("arn:aws:ram:eu-west-1:[0-9]{12}:permission/[a-zA-Z]{1,2}", RamArn::permission)
            .round_trips()
            .ignores_padding()
            .withstands_damage(&format!(r"{place}:permission/\S+"), &[PERMISSION_FORM]);
    }
}
