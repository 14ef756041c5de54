//! Changes that would leave traffic with nowhere to go, and the health of endpoints.

use serde_json::{Value, json};

use super::{
    ALLOW_LOSS, NO_WRITES, READY, UNRESOLVED, by_id, elsewhere, fronting, group, listening, scenario, service, tcp,
    with,
};
use crate::support::{ACCOUNT, assert_mentions, condition, metric, output, until};

#[test]
fn weights_do_not_move_to_a_service_without_a_load_balancer() {
    scenario(|s| {
        let (_blue, green) = (s.service("blue"), s.service("green"));
        green.report_entries(&Value::Null);
        s.run(ACCOUNT, &[]);
        let shop = s.accelerator("shop", &fronting(&[service("blue", 100), service("green", 0)]));
        let arn = crate::support::text(&shop.reaches(UNRESOLVED)["status"]["acceleratorARN"]);
        s.cloud.clear("calls").unwrap();

        shop.edit(&fronting(&[service("blue", 0), service("green", 100)]));
        assert_mentions(
            &shop.says("TrafficHeld"),
            &["the traffic stays with Service", "/blue", ALLOW_LOSS, "has no load balancer"],
        );
        assert_eq!(output(&mut s.command(ACCOUNT, &["plan", "--fail-on=warning"])).code, 3);
        assert_eq!(s.writes(), NO_WRITES);

        green.report_entries(&json!([{ "hostname": green.hostname }]));
        shop.reaches(READY);
        assert_eq!(s.layout(&arn), ["TCP 443 | eu-west-1 blue=0 green=100"]);

        shop.edit(&listening(&[tcp(&[443], &[])]));
        assert_mentions(&shop.says("TrafficHeld"), &["last open region"]);
        shop.edit(&fronting(&[]));
        shop.reaches("TrafficHeld");
        shop.annotate(ALLOW_LOSS, "True");
        s.until_layout(&arn, &["TCP 443 | eu-west-1"]);
        assert_eq!(condition(&shop.reaches("NoEndpoints"), "Healthy")["status"], "False");
        assert!(shop.events().iter().all(|event| !event.contains("Drifted")));
    });
}

#[test]
fn a_replacement_is_healthy_before_the_old_one_goes() {
    scenario(|s| {
        let [_a, b, c] = ["a", "b", "c"].map(|name| s.service(name));
        let (shop, arn) = s.deployed(&fronting(&[service("a", 1), service("b", 1)]));
        s.set_health(&c.arn, Some("INITIAL"));
        shop.edit(&fronting(&[service("a", 1), service("c", 1)]));
        assert_mentions(&shop.says("AwaitingHealth"), &["keeps its traffic until", "/c is healthy"]);
        s.set_health(&c.arn, Some("UNHEALTHY"));
        shop.event("which AWS reports it is not");
        s.run(ACCOUNT, &[]);
        s.resync();
        assert_eq!(s.layout(&arn), ["TCP 443 | eu-west-1 a=1 b=1 c=1"]);
        assert_mentions(
            &output(&mut s.command(ACCOUNT, &["plan"])).stdout,
            &["once the cloud has settled", &format!("remove {}", b.arn)],
        );
        until("the gauge", || {
            s.controller()
                .metrics()
                .unwrap()
                .iter()
                .any(|(series, value)| series.starts_with("hawser_aga_healthy") && *value < 1.0)
        });

        s.set_health(&c.arn, None);
        shop.reaches(READY);
        assert_eq!(s.layout(&arn), ["TCP 443 | eu-west-1 a=1 c=1"]);
        s.run(ACCOUNT, &[]);
        until("the gauge after a restart", || metric(s.controller(), &["hawser_aga_healthy", "/shop"]) == 1);

        // One that has been failing all along replaces nothing, and holds nothing up.
        shop.edit(&fronting(&[service("a", 1), service("b", 1), service("c", 1)]));
        shop.reaches(READY);
        s.set_health(&c.arn, Some("UNHEALTHY"));
        shop.reaches("EndpointUnhealthy");
        shop.edit(&fronting(&[service("a", 1), service("c", 1)]));
        s.until_layout(&arn, &["TCP 443 | eu-west-1 a=1 c=1"]);
        let table = output(&mut s.cluster.kubectl(&["get", "aga", "-n", &s.namespace])).stdout;
        assert_mentions(&table, &["HEALTHY", "False"]);
    });
}

#[test]
fn an_unhealthy_leftover_does_not_lift_a_hold() {
    scenario(|s| {
        let [_blue, green, next] = ["blue", "green", "next"].map(|name| s.service(name));
        next.report_entries(&Value::Null);
        s.set_health(&green.arn, Some("UNHEALTHY"));
        let (shop, arn) = s.deployed(&fronting(&[service("blue", 100)]));
        shop.edit(&fronting(&[service("blue", 0), service("green", 100)]));
        shop.event("which AWS reports it is not");
        shop.edit(&fronting(&[service("blue", 0), service("next", 100)]));
        shop.reaches("TrafficHeld");
        assert_eq!(s.layout(&arn), ["TCP 443 | eu-west-1 blue=100 green=100"]);
    });
}

#[test]
fn the_last_open_region_closes_only_after_another_has_opened() {
    scenario(|s| {
        let spec = |home: u8, away: u8| {
            let dialled = |region: &str, dial| {
                with(group(&[elsewhere(region, "lb")]), json!({ "region": region, "trafficDialPercentage": dial }))
            };
            listening(&[tcp(&[443], &[dialled("eu-west-1", home), dialled("us-east-1", away)])])
        };
        let (shop, arn) = s.deployed(&spec(100, 0));
        shop.edit(&spec(0, 0));
        assert_mentions(&shop.says("TrafficHeld"), &["endpointGroups[0].trafficDialPercentage", "last open region"]);
        assert_eq!(s.writes(), NO_WRITES);

        shop.edit(&spec(0, 100));
        shop.reaches(READY);
        let dials: Vec<_> =
            s.calls("UpdateEndpointGroup").iter().map(|call| call.input["TrafficDialPercentage"].as_f64()).collect();
        assert_eq!(dials, [Some(100.0), Some(0.0)]);

        shop.annotate(ALLOW_LOSS, "true");
        shop.edit(&spec(0, 0));
        s.until_layout(&arn, &["TCP 443 | eu-west-1 0% lb=128 | us-east-1 0% lb=128"]);
    });
}

#[test]
fn a_pasted_arn_whose_load_balancer_is_gone_is_not_resolved() {
    for stays_listed in [true, false] {
        scenario(|s| {
            s.steer("settings", &json!({ "deletedEndpointStaysListed": stays_listed }));
            let [(old, _), (other, _)] =
                ["old", "other"].map(|name| s.load_balancer(name, json!({ "region": "us-east-1" })));
            let away = with(group(&[by_id(&old), by_id(&other)]), json!({ "region": "us-east-1" }));
            let (shop, arn) = s.deployed(&listening(&[tcp(&[443], &[away])]));
            s.delete_load_balancer(&old);
            assert_mentions(&shop.says(UNRESOLVED), &[&format!("{old} does not exist")]);
            assert_eq!(shop.get()["status"]["endpoints"][0]["resolution"], "NoLoadBalancer");
            assert_eq!(s.layout(&arn), ["TCP 443 | us-east-1 other=128"]);
        });
    }
}

#[test]
fn addresses_of_ones_own_change_in_place() {
    scenario(|s| {
        let (shop, arn) = s.deployed(&json!({ "ipAddresses": ["203.0.113.7"] }));
        shop.edit(&json!({ "ipAddresses": ["203.0.113.8"] }));
        assert_mentions(&shop.says(READY), &["203.0.113.8"]);
        assert_eq!((s.arns(), s.writes()), (vec![arn], vec!["UpdateAccelerator".to_owned()]));
    });
}
