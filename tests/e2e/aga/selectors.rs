//! Load balancers by their tags.

use serde_json::{Value, json};

use super::{READY, UNRESOLVED, group, listening, scenario, tcp, with};
use crate::support::{ACCOUNT, assert_mentions, new_namespace, output};

fn selecting(region: &str, weights: &[(&str, u8)]) -> Value {
    let selector = |(colour, weight): &(&str, u8)| json!({ "type": "LoadBalancerSelector", "matchTags": { "app": "shop", "colour": colour }, "weight": weight });
    listening(&[tcp(
        &[443],
        &[with(group(&weights.iter().map(selector).collect::<Vec<_>>()), json!({ "region": region }))],
    )])
}

fn tagged(region: &str, colour: &str) -> Value {
    json!({ "region": region, "tags": { "app": "shop", "colour": colour } })
}

#[test]
fn a_selector_follows_its_load_balancers_and_drops_none_on_a_doubt() {
    const AWAY: &str = "us-east-1";
    scenario(|s| {
        let (blue, _) = s.load_balancer("blue", tagged(AWAY, "blue"));
        s.load_balancer("green", tagged(AWAY, "green"));
        s.load_balancer("home", tagged("eu-west-1", "blue"));
        let (shop, arn) = s.deployed(&selecting(AWAY, &[("blue", 9), ("green", 0)]));
        shop.annotate("hawser.dev/drift", "report");
        assert_eq!(s.layout(&arn), ["TCP 443 | us-east-1 blue=9 green=0"]);
        assert_mentions(
            &output(&mut s.command(ACCOUNT, &["plan"])).stdout,
            &[&format!("colour=blue in {AWAY} stands for {blue}")],
        );

        s.load_balancer("again", tagged(AWAY, "blue"));
        s.until_layout(&arn, &["TCP 443 | us-east-1 again=9 blue=9 green=0"]);
        s.delete_load_balancer(&blue);
        s.until_layout(&arn, &["TCP 443 | us-east-1 again=9 green=0"]);

        s.load_balancer("again", json!({ "region": AWAY }));
        assert_mentions(&shop.says(UNRESOLVED), &["matches no load balancer in us-east-1", "is kept"]);
        for number in 0..21 {
            s.load_balancer(&format!("many{number}"), tagged(AWAY, "blue"));
        }
        shop.event("matches 21 load balancers");
        assert_eq!(s.layout(&arn), ["TCP 443 | us-east-1 again=9 green=0"]);

        s.fail("DescribeLoadBalancers", "ServiceUnavailable");
        shop.edit(&selecting(AWAY, &[("blue", 0), ("green", 9)]));
        s.until_layout(&arn, &["TCP 443 | us-east-1 again=0 green=9"]);
        s.heal();
        shop.edit(&selecting(AWAY, &[("green", 9)]));
        shop.reaches(READY);
    });
}

#[test]
fn a_tag_on_another_namespaces_load_balancer_draws_no_traffic() {
    scenario(|s| {
        s.backend("Service", &s.namespace, "own", tagged("eu-west-1", "blue"));
        let (shop, arn) = s.deployed(&selecting("", &[("blue", 1)]));
        let other = new_namespace(&s.cluster);
        s.kill();
        s.backend("Service", &other, "theirs", tagged("eu-west-1", "blue"));
        s.run(ACCOUNT, &[]);
        assert_mentions(&shop.says(UNRESOLVED), &[&format!("Service {other}/theirs"), "ReferenceGrant"]);
        assert_eq!(s.layout(&arn), ["TCP 443 | eu-west-1 own=1"]);
    });
}
