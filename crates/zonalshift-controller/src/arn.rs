//! The ARN of something that ARC can shift.

use derive_more::Display;
use hawser_core::{
    aws::{Arn, Region},
    text,
};

pub const BALANCER_OPT_IN: &str = "set the load balancer's attribute zonal_shift.config.enabled=true";

#[derive(Clone, Debug, PartialEq, Eq, Hash, Display)]
#[display("{text}")]
pub struct ResourceArn {
    text: String,
    pub region: Region,
}

impl ResourceArn {
    pub fn parse(value: &str) -> Result<Self, String> {
        // ARC gains kinds of resource, so which ones it takes is left for ARC to say.
        let arn = Arn::parse(value)?;
        match (&arn.region, &arn.account) {
            (Some(region), Some(_)) => Ok(Self { text: arn.to_string(), region: region.clone() }),
            _ => Err(format!(
                "{} names no region or account; give the ARN of an EKS cluster, a load balancer or an Auto Scaling group",
                text::quote(value)
            )),
        }
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// How to register the resource with ARC.
    pub fn opt_in(&self) -> &'static str {
        match self.text.split(':').nth(2) {
            Some("eks") => "run `aws eks update-cluster-config --zonal-shift-config enabled=true` for the cluster",
            Some("elasticloadbalancing") => BALANCER_OPT_IN,
            Some("autoscaling") => "set the group's AvailabilityZoneImpairmentPolicy.ZonalShiftEnabled",
            _ => "name an EKS cluster, a load balancer or an Auto Scaling group that has zonal shift enabled",
        }
    }
}

#[cfg(test)]
mod tests {
    use properties::Parser;

    use super::*;

    #[test]
    fn an_arn_keeps_the_laws_of_a_parser() {
        Parser::of("arn:aws:eks:us-east-1:[0-9]{12}:cluster/[a-zA-Z]{1,8}", ResourceArn::parse)
            .round_trips()
            .ignores_padding()
            .withstands_damage(r"arn(:[a-z0-9-]+){3}:[0-9]{12}:\S+", &["is not an ARN: ", "no region or account"]);
    }
}
