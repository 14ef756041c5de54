mod input;

use std::sync::LazyLock;

use hawser_core::{aws::Region, record::Identity};
use serde_json::{Value, json};

use super::*;
use crate::{api::Protocol, ownership::Cluster, sources::RefStatus};

pub fn owner() -> ObjectOwner<'static> {
    static CLUSTER: LazyLock<Cluster> =
        LazyLock::new(|| Cluster { name: "prod".into(), region: Region::parse("us-east-1").unwrap() });
    static IDENTITY: LazyLock<Identity> =
        LazyLock::new(|| Identity { id: "uid".into(), namespace: "web".into(), name: "shop".into() });
    ObjectOwner { cluster: &CLUSTER, identity: &IDENTITY }
}

pub fn yaml(text: &str) -> Value {
    serde_saphyr::from_str(text).unwrap()
}

/// Every object has the hostname `NAME.elb`, and serves TCP 80 and 81 and UDP 53, unless `unusual` names it.
pub fn read(spec: &Value, unusual: &[(&str, RefStatus)]) -> Result<Desired, Problem> {
    let policy = TagPolicy { external_managed_tags: ["cost".into()].into(), exact_tags: true, ..TagPolicy::default() };
    read_with(&json!({ "metadata": {}, "spec": spec }), &Tagging { policy, object_wins: false }, unusual)
}

fn read_with(object: &Value, tagging: &Tagging, unusual: &[(&str, RefStatus)]) -> Result<Desired, Problem> {
    let look_up = &|reference: &Reference| {
        let name = &*reference.key.name;
        let ref_status = unusual.iter().find(|(unusual, _)| *unusual == name).map(|(_, ref_status)| ref_status.clone());
        let ports = [(Protocol::Tcp, 80), (Protocol::Tcp, 81), (Protocol::Udp, 53)].into();
        ResolvedRef { ref_status: ref_status.unwrap_or(RefStatus::Hostname(format!("{name}.elb"))), ports }
    };
    desired(
        &serde_json::from_value(object.clone()).unwrap(),
        &SpecContext { owner: owner(), tagging, look_up, withheld: &|_| None },
    )
}

fn listener(port: u16, groups: &str) -> String {
    format!("{{protocol: TCP, portRanges: [{{fromPort: {port}, toPort: {port}}}], endpointGroups: [{groups}]}}")
}

fn with_groups(groups: &str) -> String {
    format!("listeners: [{}]", listener(80, groups))
}

fn overrides(pairs: &[(u16, u16)]) -> String {
    let entries = pairs.iter().map(|(from, to)| format!("{{listenerPort: {from}, endpointPort: {to}}}"));
    format!("{{portOverrides: [{}]}}", text::join(entries, ", "))
}

#[test]
fn each_fault_is_told_with_its_field_and_its_fix() {
    let endpoints = |list: &str| with_groups(&format!("{{endpoints: [{list}]}}"));
    let ranges = |list: &str| format!("listeners: [{{protocol: TCP, portRanges: [{list}]}}]");
    let remote = "arn:aws:elasticloadbalancing:us-east-2:111122223333:loadbalancer/net/edge/b2";
    let specs = [
        "name: my shop".to_owned(),
        "ipAddresses: [198.51.100.10/32]".to_owned(),
        "ipAddresses: [198.51.100.10, 198.51.100.10]".to_owned(),
        "tags: {cost: '1', hawser.dev/released: 'true', 'aws:x': z}".to_owned(),
        "flowLogs: {enabled: true}".to_owned(),
        "flowLogs: {enabled: true, s3Bucket: 's3://logs'}".to_owned(),
        ranges("{fromPort: 90, toPort: 80}"),
        ranges("{fromPort: 80, toPort: 90}, {fromPort: 90, toPort: 90}"),
        format!("listeners: [{0}, {0}]", listener(80, "")),
        format!("listeners: [{}, {{}}]", listener(80, "")),
        "listeners: [{endpointGroups: [{endpoints: [{type: EndpointID, endpointID: i-0a1}]}]}]".to_owned(),
        with_groups("{region: ''}, {region: US-East-1}"),
        with_groups("{region: us-east-1a}"),
        with_groups("{healthCheck: {path: healthz, intervalSeconds: 20}}"),
        with_groups(&overrides(&[(81, 8080)])),
        with_groups(&overrides(&[(80, 8080), (80, 8081)])),
        format!("listeners: [{}, {}]", listener(80, &overrides(&[(80, 53)])), listener(53, "").replace("TCP", "UDP")),
        format!("listeners: [{}, {}]", listener(80, &overrides(&[(80, 9)])), listener(81, &overrides(&[(81, 9)]))),
        with_groups("{region: ap-northeast-1, endpoints: [{type: Service, name: api}]}"),
        endpoints(&format!("{{type: EndpointID, endpointID: '{remote}'}}")),
        endpoints("{type: EndpointID, endpointID: ''}"),
        endpoints("{type: EndpointID, endpointID: a.elb.amazonaws.com}"),
        endpoints("{type: Service, name: edge/api}"),
        endpoints("{type: Service, name: api, attachmentARN: 'arn:aws:s3:::logs'}"),
        endpoints("{type: Service, name: api}, {type: Service, name: api, namespace: web}"),
        endpoints(&["{type: Service, name: api}"; 101].join(",")),
    ];
    let faults = specs.iter().map(|spec| read(&yaml(spec), &[]).expect_err(spec).message);
    insta::assert_snapshot!(text::join(faults, "\n"));
}

#[test]
fn what_people_paste_reads_as_the_clean_form() {
    let object = |adopt: &str, address: &str, region: &str, name: &str, id: &str| {
        let endpoints = json!([{ "type": "Service", "name": name }, { "type": "EndpointID", "endpointID": id }]);
        let mut spec = yaml(&with_groups("{}"));
        spec["listeners"][0]["endpointGroups"] = json!([{ "region": region, "endpoints": endpoints }]);
        spec["ipAddresses"] = json!([address]);
        let object = json!({ "metadata": { "annotations": { ADOPT: adopt } }, "spec": spec });
        json!(read_with(&object, &Tagging { policy: TagPolicy::default(), object_wins: false }, &[]).unwrap())
    };
    let arn = "arn:aws:globalaccelerator::111122223333:accelerator/0a1";
    assert_eq!(
        object(&format!("\u{feff}{arn}\r\n"), " 198.51.100.10\n", "US-EAST-1 ", "Api\n", " EIPALLOC-0A1\r\n"),
        object(arn, "198.51.100.10", "us-east-1", "api", "eipalloc-0a1")
    );
    assert!(parse_accelerator(&format!("{arn}/listener/1")).unwrap_err().contains("the form is"));
}

#[test]
fn tracking_tags_beat_the_defaults_which_beat_the_objects_unless_the_gate_is_on() {
    let object = json!({ "metadata": {}, "spec": { "tags": { "team": "own", "aga.k8s.aws/stack": "x/y" } } });
    for (object_wins, team) in [(false, "default"), (true, "own")] {
        let policy = TagPolicy { default_tags: [("team".into(), "default".into())].into(), ..TagPolicy::default() };
        let tags = read_with(&object, &Tagging { policy, object_wins }, &[]).unwrap().tags.tags;
        assert_eq!((tags["team"].as_str(), owner().owns(&tags)), (team, true));
    }
}

#[test]
fn discovery_fills_in_only_what_is_omitted() {
    let by_id = "{type: EndpointID, endpointID: 'arn:aws:elasticloadbalancing:us-east-1:111122223333:loadbalancer/x'}";
    let service = "{type: Service, name: api}";
    let scattered: Vec<_> = (1..=11).map(|port| ("TCP", port * 2)).collect();
    for (given, endpoint, by_elb, expected) in [
        ("", service, [].as_slice(), "TCP 80-81; UDP 53"),
        ("protocol: UDP,", service, &[], "UDP 53"),
        ("portRanges: [{fromPort: 9, toPort: 9}],", service, &[], "TCP 9; UDP 9"),
        ("", by_id, &[("TLS", 443), ("TCP_UDP", 53)], "TCP 53,443; UDP 53"),
        ("protocol: UDP,", by_id, &[("HTTP", 80)], "reports no UDP ports"),
        ("", by_id, &[("GENEVE", 6081)], "serves GENEVE on port 6081"),
        ("", by_id, &scattered, "more than 10 ranges"),
    ] {
        let spec = yaml(&format!("listeners: [{{{given} endpointGroups: [{{endpoints: [{endpoint}]}}]}}]"));
        let Listeners::Discovered(discovery) = read(&spec, &[]).unwrap().listeners else { panic!("{spec}") };
        let by_elb: Vec<_> = by_elb.iter().map(|(protocol, port)| ((*protocol).to_owned(), *port)).collect();
        match discovery.listeners(&by_elb) {
            Ok(listeners) => assert_eq!(text::join(listeners.iter().map(|listener| &listener.ports), "; "), expected),
            Err(problem) => assert!(problem.message.contains(expected), "{problem}"),
        }
    }
}
