//! Going from one spec to another.

use std::ops::Range;

use proptest::{
    collection::vec,
    option,
    prelude::*,
    strategy::ValueTree,
    test_runner::{Config, RngSeed, TestRunner},
};

use super::*;
use crate::support::{ACCOUNT, Object, assert_mentions, output, text, until};

#[test]
fn f6_a_port_moves_between_listeners_and_two_can_change_places() {
    scenario(|s| {
        let (shop, arn) = s.deployed(&listening(&[tcp(&[80, 443], &[]), tcp(&[8080, 8081, 8082], &[])]));
        for (first, second, layout) in [
            ([80, 81], [443, 8080, 8081], ["TCP 443,8080,8081", "TCP 80,81"]),
            ([80, 443], [81, 8080, 8081], ["TCP 443,80", "TCP 8080,8081,81"]),
        ] {
            shop.edit(&listening(&[tcp(&second, &[]), tcp(&first, &[])]));
            shop.reaches(READY);
            assert_eq!(s.layout(&arn), layout);
        }
        assert_eq!(s.writes(), ["UpdateListener"; 5]);
    });
}

#[test]
fn f10_a_group_that_changes_region_is_deleted_only_once_the_new_one_is_deployed() {
    scenario(|s| {
        let (shop, arn) = s.deployed(&fronting(&[elsewhere("eu-west-1", "old")]));
        let moved = listening(&[tcp(
            &[443],
            &[json!({ "region": "us-east-2", "endpoints": [elsewhere("us-east-2", "new")] })],
        )]);
        s.kill();
        shop.edit(&moved);
        let plan = output(&mut s.command(ACCOUNT, &["plan"])).stdout;
        assert_mentions(
            &plan,
            &["- create the us-east-2 group", "- once the cloud has settled, delete the eu-west-1 group"],
        );

        s.slow_down();
        s.run(ACCOUNT, &[]);
        shop.reaches("Deploying");
        // A new process does not know what the last was waiting for.
        s.run(ACCOUNT, &[]);
        let polls = s.calls("DescribeAccelerator").len();
        until("more polls", || s.calls("DescribeAccelerator").len() > polls + 2);
        assert_eq!(s.layout(&arn), ["TCP 443 | eu-west-1 old=128 | us-east-2 new=128"]);

        s.steer("settings", &json!({ "settleMs": 200 }));
        s.advance(3600);
        shop.reaches(READY);
        assert_eq!(s.writes(), ["CreateEndpointGroup", "DeleteEndpointGroup"]);
    });
}

#[test]
fn report_6_a_dial_of_zero_is_sent_with_the_group_and_on_its_own() {
    scenario(|s| {
        let dialled = |region, dial: u8| {
            with(group(&[elsewhere(region, "web")]), json!({ "region": region, "trafficDialPercentage": dial }))
        };
        let (shop, arn) = s.deployed(&listening(&[tcp(&[443], &[dialled("eu-west-1", 100)])]));
        shop.annotate(super::ALLOW_LOSS, "true");
        for home in [100, 0] {
            shop.edit(&listening(&[tcp(&[443], &[dialled("eu-west-1", home), dialled("us-east-1", 0)])]));
            shop.reaches(READY);
        }
        assert_eq!(s.writes(), ["CreateEndpointGroup", "UpdateEndpointGroup"]);
        assert!(s.all_calls().filter(|call| call.write).all(|call| call.input["TrafficDialPercentage"] == 0.0));
        assert_eq!(s.layout(&arn), ["TCP 443 | eu-west-1 0% web=128 | us-east-1 0% web=128"]);
    });
}

/// Few ports and endpoints, so that most edits move some of them.
const PORTS: usize = 8;
const SERVICES: [&str; 3] = ["four", "six", "also-six"];

/// Each port gets a role at random: one of three listeners', or the target of an override.
fn any_spec() -> impl Strategy<Value = Value> {
    (any::<bool>(), vec(0..5_usize, PORTS), "[ab]", "[kl]").prop_flat_map(|(is_dual, roles, name, tag)| {
        let ports_of = |wanted: Range<usize>| -> Vec<u16> {
            (1..).zip(&roles).filter(|(_, role)| wanted.contains(role)).map(|(port, _)| port).collect()
        };
        let mut targets = ports_of(3..5);
        let owned = (0..3).map(|index| ports_of(index..index + 1)).filter(|ports| !ports.is_empty());
        let listeners: Vec<_> = owned.map(|ports| any_listener(ports, targets.pop(), is_dual)).collect();
        let tags = with(json!({ "k": null, "l": null }), json!({ tag: name }));
        let own = json!({ "name": name, "ipAddressType": if is_dual { "DUAL_STACK" } else { "IPV4" }, "tags": tags });
        listeners.prop_map(move |listeners| with(listening(&listeners), own.clone()))
    })
}

fn any_listener(ports: Vec<u16>, target: Option<u16>, is_dual: bool) -> impl Strategy<Value = Value> {
    let entry = target.map(|target| json!({ "listenerPort": ports.last(), "endpointPort": target }));
    let groups =
        ["eu-west-1", "us-east-2"].map(|region| option::weighted(0.7, any_group(region, entry.clone(), is_dual)));
    ("TCP|TCP|UDP", "NONE|SOURCE_IP", groups).prop_map(move |(protocol, affinity, groups)| {
        let groups: Vec<Value> = groups.into_iter().flatten().collect();
        with(tcp(&ports, &groups), json!({ "protocol": protocol, "clientAffinity": affinity }))
    })
}

fn any_group(region: &'static str, entry: Option<Value>, is_dual: bool) -> impl Strategy<Value = Value> {
    let endpoint = move |(name, member): (&str, Option<(u8, bool)>)| {
        let (weight, preserves) = member.filter(|_| !is_dual || name != "four")?;
        let target = if region == "eu-west-1" { service(name, 0) } else { elsewhere(region, name) };
        let preserves = preserves && (is_dual || name != "six");
        Some(with(target, json!({ "weight": weight, "clientIPPreservationEnabled": preserves })))
    };
    let members = vec(option::of((0..=1_u8, any::<bool>())), SERVICES.len());
    (0..=2_u8, members, any::<bool>()).prop_map(move |(dial, members, is_overridden)| {
        let endpoints: Vec<Value> = SERVICES.into_iter().zip(members).filter_map(endpoint).collect();
        let overrides = if is_overridden { entry.as_slice() } else { &[] };
        let settings = json!({ "region": region, "trafficDialPercentage": dial * 50, "portOverrides": overrides });
        with(group(&endpoints), settings)
    })
}

#[test]
fn going_from_a_to_b_draws_no_refusal_keeps_the_addresses_and_ends_where_creating_b_does() {
    const PAIRS_AT_ONCE: usize = 8;
    const ROUNDS: usize = 4;
    scenario(|s| {
        s.steer("settings", &json!({ "ipv4ConversionChecksEndpoints": true, "settleMs": 50 }));
        s.service("four");
        for (name, type_) in [("six", "network"), ("also-six", "application")] {
            s.backend("Service", &s.namespace, name, json!({ "type": type_, "ipAddressType": "dualstack" }));
        }
        s.run(ACCOUNT, &["--sweep-interval=1h"]);
        let mut runner = TestRunner::new(Config { rng_seed: RngSeed::Fixed(4), ..Config::default() });
        let mut specs =
            || (0..PAIRS_AT_ONCE).map(|_| any_spec().new_tree(&mut runner).unwrap().current()).collect::<Vec<_>>();
        let create = |round: usize, specs: &[Value]| {
            specs
                .iter()
                .enumerate()
                .map(|(index, spec)| {
                    s.create(super::KIND, &format!("r{round}-{index}"), &json!({ super::ALLOW_LOSS: "true" }), spec)
                })
                .collect::<Vec<_>>()
        };
        let addresses = |object: &Object| object.reaches(READY)["status"]["ipSets"][0].take();
        let state = |object: &Object| {
            let arn = text(&object.reaches(READY)["status"]["acceleratorARN"]);
            let (live, tags) = (s.live(&arn), s.live_tags(&arn));
            json!([live["Name"], live["IpAddressType"], tags["k"], tags["l"], s.layout(&arn)])
        };

        let edited = create(0, &specs());
        let first_addresses: Vec<_> = edited.iter().map(addresses).collect();
        for round in 1..=ROUNDS {
            let specs = specs();
            edited.iter().zip(&specs).for_each(|(object, spec)| object.edit(spec));
            let created = create(round, &specs);
            for ((edited, created), spec) in edited.iter().zip(&created).zip(&specs) {
                assert_eq!(state(edited), state(created), "{spec}");
            }
            created.iter().for_each(Object::delete);
            created.iter().for_each(Object::until_gone);
        }
        assert_eq!(edited.iter().map(addresses).collect::<Vec<_>>(), first_addresses);
        let refused: Vec<_> = s.all_calls().filter(|call| call.write && call.status != 200).collect();
        assert!(refused.is_empty(), "{refused:#?}");
        for operation in ["UpdateListener", "DeleteListener", "UpdateEndpointGroup", "RemoveEndpoints", "UntagResource"]
        {
            assert!(!s.calls(operation).is_empty(), "the generated specs never called for {operation}");
        }
    });
}
