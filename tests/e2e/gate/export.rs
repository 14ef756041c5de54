//! Exporting a generated estate, applying that and deleting it leaves the estate as it was, but for our tags.

use std::fs;

use fastrand::Rng;
use harness::REGION;
use serde_json::{Value, json};

use super::{ALARM, POOL, PREFIX_LIST, balancer, items, repository::Repository, template};
use crate::{
    shipping::{
        helm::{AGA, RAM, ZONALSHIFT},
        stack::ACCOUNT,
    },
    support::{assert_mentions, text, until, until_some},
};

const OTHER: &str = "222222222222";

fn without_our_tags(mut truth: Value) -> Value {
    let is_ours = |key: &str| {
        ["hawser.dev/", "services.k8s.aws/", "aga.k8s.aws/", "elbv2.k8s.aws/"].iter().any(|ours| key.starts_with(ours))
    };
    for resource in truth.as_object_mut().unwrap().values_mut().flat_map(|list| list.as_array_mut().unwrap()) {
        resource
            .get_mut("tags")
            .and_then(Value::as_object_mut)
            .into_iter()
            .for_each(|tags| tags.retain(|key, _| !is_ours(key)));
    }
    truth
}

/// Returns the manifests, and what `export` said.
fn round_trip(r: &mut Repository, count: usize) -> (String, String) {
    let before = without_our_tags(r.truth());
    let (printed, written) = (r.ci(&["export"]), r.ci(&["export", "-o", "estate"]));
    assert_eq!((printed.code, written.code), (0, 0), "{printed:?} {written:?}");
    assert_eq!(fs::read_dir(r.path("estate")).unwrap().count(), count, "{printed:?}");
    assert_eq!(r.ci(&["export"]).stdout, printed.stdout);

    let plan: Value = serde_json::from_str(&r.as_admin(&["plan", "-f", "estate", "-o", "json"]).stdout).unwrap();
    assert_eq!(
        json!([plan["errors"], plan["warnings"], items(&plan["objects"]).len()]),
        json!([0, 0, count]),
        "{plan:#}"
    );
    let mut steps = items(&plan["objects"]).iter().flat_map(|object| items(&object["steps"]));
    assert!(steps.all(|step| step["operation"] == "TagResource"), "{plan:#}");

    r.stack.cloud.clear("calls").unwrap();
    // Twice, as a GitOps tool would.
    for _ in 0..2 {
        r.kubectl(&["apply", "-f", "estate"]);
        r.settle();
    }
    assert_eq!(r.ci(&["plan", "-f", "estate"]).code, 0);
    assert_eq!(r.ci(&["export"]).stdout, "", "what has an owner is skipped");
    r.kubectl(&["delete", "-f", "estate", "--timeout=60s"]);
    assert_eq!(without_our_tags(r.truth()), before);
    let calls = r.stack.cloud.calls().unwrap();
    assert!(calls.iter().all(|call| !call.write || call.operation == "TagResource"));
    assert_eq!(r.ci(&["export"]).stdout, printed.stdout, "what was retained can be exported again");
    (printed.stdout, printed.stderr)
}

#[test]
fn of_shares_permissions_and_received_shares() {
    let (mut r, mut rng) = (Repository::start(RAM), Rng::with_seed(1));
    let create = |account, input: Value| {
        text(&r.ram(account, "CreateResourceShare", &input)["resourceShare"]["resourceShareArn"])
    };
    let tag = |key: &str, value: &str| json!({ "key": key, "value": value });
    for name in ["Office ranges (EU)", "twin", "twin", "no", "1e3", "共有", "padded "] {
        let principals: Vec<_> = [OTHER, "333333333333", "012345678901"].into_iter().filter(|_| rng.bool()).collect();
        let tags: Vec<_> = [tag("team", "net"), tag("cost center", "0042"), tag("empty", "")]
            .into_iter()
            .filter(|_| rng.bool())
            .collect();
        let resources: Vec<_> = [PREFIX_LIST].into_iter().filter(|_| rng.bool()).collect();
        let external = !principals.is_empty() || rng.bool();
        create(
            ACCOUNT,
            json!({ "name": name, "principals": principals, "resourceArns": resources, "tags": tags, "allowExternalPrincipals": external }),
        );
    }
    let input = json!({ "name": "Read_Pools", "resourceType": "ec2:IpamPool", "policyTemplate": template(&["ec2:DescribeTags"]), "tags": [tag("env", "prod")] });
    let permission = r.ram(ACCOUNT, "CreatePermission", &input)["permission"]["arn"].take();
    create(ACCOUNT, json!({ "name": "behind", "resourceArns": [POOL], "permissionArns": [permission] }));
    r.ram(
        ACCOUNT,
        "CreatePermissionVersion",
        &json!({ "permissionArn": permission, "policyTemplate": template(&["ec2:GetIpamPoolCidrs"]) }),
    );
    create(ACCOUNT, json!({ "name": "acks", "tags": [tag("services.k8s.aws/namespace", "other")] }));
    for name in ["received", "offered"] {
        let arn = create(OTHER, json!({ "name": name, "principals": [ACCOUNT] }));
        let invitations = || {
            r.stack
                .cloud
                .ram(ACCOUNT, "GetResourceShareInvitations", &json!({ "resourceShareArns": [arn] }))
                .unwrap()
                .ok()
        };
        let invitation = until_some("an invitation", || {
            invitations()?.pointer("/resourceShareInvitations/0/resourceShareInvitationArn").cloned()
        });
        if name == "received" {
            r.ram(ACCOUNT, "AcceptResourceShareInvitation", &json!({ "resourceShareInvitationArn": invitation }));
        }
    }
    until("all to be active", || r.ci(&["export"]).stderr.contains("Exported 10 objects"));

    let names = |flags: &[&str]| {
        let manifests: Vec<Value> =
            serde_saphyr::from_multiple(&r.ci(&[&["export", "-n", "net"], flags].concat()).stdout).unwrap();
        manifests
            .iter()
            .map(|one| format!("{}/{}", text(&one["metadata"]["namespace"]), text(&one["metadata"]["name"])))
            .collect::<Vec<_>>()
    };
    assert_eq!(names(&["--name", "office*", "--name", "received"]), ["net/office-ranges-eu", "net/received"]);
    assert_eq!(names(&["--tag", "env=prod"]), ["net/read-pools"]);
    assert_eq!(names(&["--tag", "env", "--name", "twin"]), [""; 0]);

    let (yaml, said) = round_trip(&mut r, 10);
    assert_mentions(
        &yaml,
        &["# spec.permissionARNs is left as it is, since the share has the old version 1", "name: twin-"],
    );
    assert_mentions(&said, &["skipped \"acks\"", "in the namespace \"other\" owns it", "skipped \"offered\""]);

    fs::write(r.path("estate/permission-read-pools.yaml"), "# edited").unwrap();
    assert_mentions(&r.ci(&["export", "-o", "estate"]).stderr, &["has other versions of permission-read-pools.yaml"]);
    assert_eq!(fs::read_to_string(r.path("estate/permission-read-pools.yaml")).unwrap(), "# edited");
}

#[test]
fn of_accelerators() {
    let (mut r, mut rng) = (Repository::start(AGA), Rng::with_seed(1));
    let web = r
        .stack
        .cloud
        .register("aws/load-balancers", &json!({ "region": REGION, "name": "web", "type": "network" }))
        .unwrap();
    r.kubectl(&["create", "namespace", "shop"]);
    r.kubectl(&["create", "service", "loadbalancer", "web", "-n", "shop", "--tcp=443"]);
    let status = json!({ "status": { "loadBalancer": { "ingress": [{ "hostname": web["dnsName"] }] } } });
    r.stack.cluster.api.patch("/api/v1/namespaces/shop/services/web/status", &status).unwrap();

    for (index, name) in ["Shop.EU", "off", "fraction", "plain", "empty", "stacked"].into_iter().enumerate() {
        let type_ = if index == 3 { "DUAL_STACK" } else { "IPV4" };
        let input = json!({ "Name": name, "IdempotencyToken": name, "Enabled": name != "off", "IpAddressType": type_, "Tags": [{ "Key": "n", "Value": name }] });
        let arn = r.aga("CreateAccelerator", &input)["Accelerator"]["AcceleratorArn"].take();
        match name {
            "stacked" => r.stack.cloud.steer("aws/accelerator-tags", &json!({ "arn": arn, "tags": { "aws:cloudformation:stack-name": "edge" } })).unwrap(),
            "off" => drop(r.aga("UpdateAcceleratorAttributes", &json!({ "AcceleratorArn": arn, "FlowLogsEnabled": true, "FlowLogsS3Bucket": "logs", "FlowLogsS3Prefix": "aga" }))),
            _ => {}
        }
        for port in [80, 443].into_iter().filter(|_| index < 4) {
            let input = json!({
                "AcceleratorArn": arn,
                "IdempotencyToken": format!("{name}{port}"),
                "Protocol": "TCP",
                "ClientAffinity": rng.choice(["NONE", "SOURCE_IP"]),
                "PortRanges": [{ "FromPort": port, "ToPort": port + rng.u16(..2) }],
            });
            let listener = r.aga("CreateListener", &input)["Listener"]["ListenerArn"].take();
            for region in [REGION, "us-east-1"].into_iter().filter(|region| index == 0 || *region != REGION) {
                let id = if region == REGION { web["arn"].clone() } else { json!(balancer(region, name)) };
                let endpoint = json!({ "EndpointId": id, "Weight": rng.choice([1, 128]), "ClientIPPreservationEnabled": region != REGION && rng.bool() });
                let overrides: Vec<_> = [json!({ "ListenerPort": port, "EndpointPort": port + 8000 })]
                    .into_iter()
                    .filter(|_| rng.bool())
                    .collect();
                let input = json!({
                    "ListenerArn": listener,
                    "IdempotencyToken": format!("{name}{port}{region}"),
                    "EndpointGroupRegion": region,
                    "TrafficDialPercentage": if name == "fraction" { 12.5 } else { rng.choice([40.0, 100.0]).unwrap() },
                    "ThresholdCount": rng.choice([3, 5]),
                    "PortOverrides": overrides,
                    "EndpointConfigurations": if index == 3 { json!([]) } else { json!([endpoint]) },
                });
                r.aga("CreateEndpointGroup", &input);
            }
        }
    }
    let elsewhere = r.ci(&["export", "--name", "shop.eu", "-n", "default"]).stdout;
    assert_mentions(
        &elsewhere,
        &["is the load balancer of Service shop/web. To name that instead", "type: EndpointID"],
    );

    let (yaml, said) = round_trip(&mut r, 5);
    assert_mentions(
        &yaml,
        &[
            "namespace: shop",
            "type: Service",
            "enabled: false",
            "s3Bucket: logs",
            "thresholdCount: 5",
            "a dial is not a whole number",
        ],
    );
    for default in ["weight: 128", "Percentage: 100", "thresholdCount: 3", "NONE", "IPV4", "null"] {
        assert!(!yaml.contains(default), "{default} in {yaml}");
    }
    assert_mentions(&said, &["the CloudFormation stack \"edge\" owns it"]);
}

#[test]
fn of_autoshift_settings() {
    let mut r = Repository::start(ZONALSHIFT);
    for (name, status) in [("on", Some("ENABLED")), ("practising", Some("DISABLED")), ("untouched", None)] {
        let (cloud, arn) = (&r.stack.cloud, format!("arn:aws:eks:us-east-1:{ACCOUNT}:cluster/{name}"));
        cloud.steer("aws/managed-resources", &json!({ "arn": arn })).unwrap();
        let Some(status) = status else { continue };
        let alarms = json!([{ "type": "CLOUDWATCH", "alarmIdentifier": ALARM }]);
        let input = json!({ "resourceIdentifier": arn, "outcomeAlarms": alarms, "blockedDates": ["2030-12-24"], "blockedWindows": ["Mon:09:00-Mon:17:00"] });
        cloud.arc(ACCOUNT, "POST /configuration", Some(&input)).unwrap();
        cloud
            .arc(
                ACCOUNT,
                &format!("PUT /managedresources/{}", arn.replace('/', "%2F")),
                Some(&json!({ "zonalAutoshiftStatus": status })),
            )
            .unwrap();
    }
    assert_mentions(&round_trip(&mut r, 2).0, &["enabled: false", "Mon:09:00-Mon:17:00"]);
}
