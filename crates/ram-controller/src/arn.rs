//! The ARN of a share.

use std::fmt;

use hawser_core::{
    aws::{AccountId, Arn, Region},
    text,
};
use serde::{Deserialize, Serialize};

use crate::api::ResourceMetadata;

const FORM: &str = "arn:aws:ram:<region>:<owner account>:resource-share/<id>";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct ShareArn {
    text: String,
    partition: String,
    pub region: Region,
    pub owner: AccountId,
}

impl ShareArn {
    pub fn parse(value: &str) -> Result<Self, String> {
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

    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Whether `value` is this ARN as somebody typed it. Cheaper than parsing it.
    pub fn is_spelt(&self, value: &str) -> bool {
        text::trim(value).eq_ignore_ascii_case(&self.text)
    }

    /// For the status of an object that sees this share from `account`.
    pub fn metadata(&self, account: &AccountId) -> ResourceMetadata {
        ResourceMetadata {
            arn: Some(self.text.clone()),
            owner_account_id: account.to_string(),
            region: self.region.to_string(),
            partition: Some(self.partition.clone()),
        }
    }
}

impl fmt::Display for ShareArn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl TryFrom<String> for ShareArn {
    type Error = String;

    fn try_from(value: String) -> Result<Self, String> {
        Self::parse(&value)
    }
}

impl From<ShareArn> for String {
    fn from(arn: ShareArn) -> Self {
        arn.text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pasted_arn_equals_the_clean_one() {
        let clean = "arn:aws:ram:eu-west-1:111111111111:resource-share/0a-1b";
        assert_eq!(ShareArn::parse(&format!("\u{feff} {}\r\n", clean.to_uppercase())).unwrap().as_str(), clean);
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
            let fault = ShareArn::parse(typed).unwrap_err();
            assert!(fault.contains(cause) && fault.ends_with(FORM), "{fault}");
        }
    }
}
