//! Each value that is typed, and each list at its limit.

use properties::Parser;

use super::*;

/// A parser of one field: `spec` puts the text in, and `pointer` is where it comes out.
fn field(spec: fn(&str) -> Value, pointer: &str) -> impl Fn(&str) -> Result<String, Problem> {
    move |text| Ok(json!(read(&spec(text), &[])?).pointer(pointer).unwrap().as_str().unwrap().to_owned())
}

fn with_group(group: Value) -> Value {
    let mut spec = yaml(&with_groups("{}"));
    spec["listeners"][0]["endpointGroups"][0] = group;
    spec
}

#[test]
fn the_accelerators_own_fields_keep_the_laws_of_a_parser() {
    Parser::of("[a-zA-Z0-9_-]{1,64}", parse_name).round_trips().withstands_damage(r"[\w.-]{1,64}", &["use 1 to 64"]);
    Parser::of("arn:aws:globalaccelerator::[0-9]{12}:accelerator/[0-9]{1,4}", parse_accelerator)
        .round_trips()
        .ignores_padding()
        .withstands_damage(r"arn:[a-z0-9-]+:globalaccelerator::[0-9]{12}:accelerator/[^\s/]+", &["is not an"]);
    Parser::of(r"198\.51\.100\.1?[1-9]", field(|text| json!({ "ipAddresses": [text] }), "/addresses/0"))
        .round_trips()
        .ignores_padding()
        .withstands_damage(r"[0-9]{1,3}(\.[0-9]{1,3}){3}", &["is not an IPv4 address"]);
    let bucket = field(|text| json!({ "flowLogs": { "enabled": true, "s3Bucket": text } }), "/flow_logs/s3Bucket");
    Parser::of("[a-z][a-z.-]{2,9}", bucket)
        .round_trips()
        .ignores_padding()
        .withstands_damage(r"[\w.-]+", &["name alone"]);
}

#[test]
fn a_groups_fields_keep_the_laws_of_a_parser() {
    let id = field(
        |text| with_group(json!({ "endpoints": [{ "type": "EndpointID", "endpointID": text }] })),
        "/listeners/Declared/0/groups/0/endpoints/0/target/Id",
    );
    let (form, causes) = (r"[a-z0-9-]+|arn:\S+", ["is not an", "move it to a group"]);
    Parser::of("(i|eipalloc)-[0-9a-f]{8}", &id)
        .round_trips()
        .ignores_padding()
        .ignores_case()
        .withstands_damage(form, &causes);
    Parser::of("arn:aws:elasticloadbalancing:us-east-1:[0-9]{12}:loadbalancer/net/[a-zA-Z]{3}", &id)
        .round_trips()
        .ignores_padding()
        .withstands_damage(form, &causes);

    let attachment = field(
        |text| with_group(json!({ "endpoints": [{ "type": "Service", "name": "a", "attachmentARN": text }] })),
        "/listeners/Declared/0/groups/0/endpoints/0/attachment",
    );
    Parser::of("arn:aws:globalaccelerator::[0-9]{12}:attachment/[a-f]{1,2}", attachment)
        .round_trips()
        .ignores_padding()
        .withstands_damage(r"arn:\S+:attachment/\S+", &causes);

    let path = field(
        |text| with_group(json!({ "healthCheck": { "protocol": "HTTP", "path": text } })),
        "/listeners/Declared/0/groups/0/health_check/path",
    );
    Parser::of("/[a-zA-Z/]{0,8}", path).round_trips().ignores_padding().withstands_damage("/[!-~]*", &["with a slash"]);
}

#[test]
fn each_list_is_taken_up_to_its_limit_and_refused_past_it() {
    fn list(count: u16, entry: impl Fn(u16) -> String) -> String {
        text::join((1..=count).map(entry), ",")
    }
    let endpoint = |n| format!("{{type: Service, name: s{n}}}");
    let range = |n| format!("{{fromPort: {n}, toPort: {n}}}");
    let overriding = |count| {
        let group = overrides(&(1..=count).map(|n| (n, n + 1000)).collect::<Vec<_>>());
        format!("listeners: [{{protocol: TCP, portRanges: [{{fromPort: 1, toPort: 999}}], endpointGroups: [{group}]}}]")
    };
    let lists: [(_, _, &dyn Fn(u16) -> String); 6] = [
        ("listeners", 100, &|count| format!("listeners: [{}]", list(count, |n| listener(n, "")))),
        ("endpointGroups", 100, &|count| with_groups(&list(count, |n| format!("{{region: us-east-{n}}}")))),
        ("endpoints", 100, &|count| with_groups(&format!("{{endpoints: [{}]}}", list(count, endpoint)))),
        ("portOverrides", 10, &overriding),
        ("portRanges", 10, &|count| format!("listeners: [{{protocol: TCP, portRanges: [{}]}}]", list(count, range))),
        ("ipAddresses[2]", 2, &|count| format!("ipAddresses: [{}]", list(count, |n| format!("198.51.100.{n}")))),
    ];
    for (name, limit, spec) in lists {
        read(&yaml(&spec(limit)), &[]).unwrap();
        let message = read(&yaml(&spec(limit + 1)), &[]).map(drop).unwrap_err().message;
        assert!(message.contains(&format!(".{name}: ")), "{message}");
    }
}
