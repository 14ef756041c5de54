//! Matches a load balancer's ARN with its host name, without a call. Both hold its region and its name.

use super::Arn;

/// From `loadbalancer/net/<name>/<id>`.
pub fn of_arn(id: &str) -> Option<String> {
    let arn = Arn::parse(id).ok()?;
    let name = arn.name_of("elasticloadbalancing", "loadbalancer")?.split('/').nth(1)?;
    Some(format!("{}/{}", arn.region.as_ref()?, name.to_ascii_lowercase()))
}

/// From `[internal-]<name>-<id>.<region>.elb.amazonaws.com` or `<name>-<id>.elb.<region>.amazonaws.com`.
pub fn of_hostname(hostname: &str) -> Option<String> {
    let hostname = hostname.to_ascii_lowercase();
    match hostname.trim_start_matches("dualstack.").split('.').collect::<Vec<_>>().as_slice() {
        [first, region, "elb", "amazonaws", ..] | [first, "elb", region, "amazonaws", ..] => {
            Some(format!("{region}/{}", first.trim_start_matches("internal-").rsplit_once('-')?.0))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_of_host_name_matches_its_arn_and_no_other() {
        let balancer = of_arn("arn:aws:elasticloadbalancing:eu-west-1:111122223333:loadbalancer/app/K8s-shop/50dc6c49");
        for (hostname, matches) in [
            ("k8s-shop-1234567890.eu-west-1.elb.amazonaws.com", true),
            ("internal-K8s-shop-1234567890.eu-west-1.elb.amazonaws.com", true),
            ("k8s-shop-50dc6c49.elb.eu-west-1.amazonaws.com", true),
            ("k8s-shop-2-1234567890.eu-west-1.elb.amazonaws.com", false),
            ("k8s-shop-1234567890.us-east-1.elb.amazonaws.com", false),
            ("shop.example.test", false),
        ] {
            assert_eq!(of_hostname(hostname) == balancer, matches, "{hostname}");
        }
        assert_eq!(of_arn("eipalloc-0a1b"), None);
    }
}
