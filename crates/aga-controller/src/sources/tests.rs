use serde::de::DeserializeOwned;

use super::*;

fn parse<K: DeserializeOwned>(yaml: &str) -> K {
    serde_saphyr::from_str(yaml).unwrap()
}

fn summary(ResolvedRef { ref_status, ports }: &ResolvedRef) -> String {
    format!("{ref_status:?} {}", text::join(ports.iter().map(|(protocol, port)| format!("{protocol}/{port}")), " "))
}

#[test]
fn a_service_reports_the_ports_in_its_status_or_else_those_in_its_spec() {
    let spec = "spec: {type: LoadBalancer, ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]}";
    for (entries, expected) in [
        ("[{hostname: a, ports: [{port: 9, protocol: SCTP}]}]", r#"Hostname("a") TCP/9"#),
        ("[{ip: 192.0.2.1}, {hostname: b}, {hostname: c}]", r#"Hostname("b") TCP/53 UDP/53"#),
        ("[]", "NoHostname TCP/53 UDP/53"),
    ] {
        let service = parse(&format!("{spec}\nstatus: {{loadBalancer: {{ingress: {entries}}}}}"));
        assert_eq!(summary(&of_service(&service)), expected);
    }
    assert_eq!(of_service(&parse("spec: {type: ClusterIP}")).ref_status, RefStatus::NotLoadBalancer);
}

#[test]
fn an_ingress_names_its_last_alb_or_else_any_hostname() {
    let (alb, nlb) = ("a.eu-west-1.elb.amazonaws.com", "n.elb.eu-west-1.amazonaws.com");
    for (entries, expected) in [
        (format!("[{{hostname: x{alb}}}, {{hostname: {alb}, ports: [{{port: 80}}]}}, {{hostname: {nlb}}}]"), alb),
        (format!("[{{ip: 192.0.2.1}}, {{hostname: {nlb}, ports: [{{port: 80, protocol: UDP}}]}}]"), nlb),
    ] {
        let ingress = parse(&format!("status: {{loadBalancer: {{ingress: {entries}}}}}"));
        assert_eq!(summary(&of_ingress(&ingress)), format!("Hostname({expected:?}) TCP/80"));
    }
}

#[test]
fn a_gateway_names_its_first_hostname_and_its_listeners() {
    let gateway = parse(
        "spec: {listeners: [{port: 443, protocol: HTTPS}, {port: 53, protocol: UDP}]}\n\
         status: {addresses: [{type: IPAddress, value: 192.0.2.1}, {type: Hostname, value: a}]}",
    );
    assert_eq!(summary(&of_gateway(&gateway)), r#"Hostname("a") TCP/443 UDP/53"#);
}

#[test]
fn one_grant_in_the_targets_namespace_must_name_both_sides() {
    let us = "{group: aga.k8s.aws, kind: GlobalAccelerator, namespace: web}";
    let ingress = Reference { type_: EndpointType::Ingress, key: Key::new(Some("edge"), "shop") };
    for (namespace, from, to, is_allowed) in [
        ("edge", us, "{group: networking.k8s.io, kind: Ingress}", true),
        ("edge", us, "{group: networking.k8s.io, kind: Ingress, name: shop}", true),
        ("edge", us, "{group: networking.k8s.io, kind: Ingress, name: other}", false),
        ("edge", us, "{group: '', kind: Ingress}", false),
        ("edge", us, "{group: networking.k8s.io, kind: Service}", false),
        ("edge", &us.replace("web", "other"), "{group: networking.k8s.io, kind: Ingress}", false),
        ("edge", &us.replace("GlobalAccelerator", "Other"), "{group: networking.k8s.io, kind: Ingress}", false),
        ("web", us, "{group: networking.k8s.io, kind: Ingress}", false),
    ] {
        let grant = parse(&format!("metadata: {{namespace: {namespace}}}\nspec: {{from: [{from}], to: [{to}]}}"));
        assert_eq!(
            allows(&grant, Referrer { kind: Kind::GlobalAccelerator, namespace: "web" }, &ingress),
            is_allowed,
            "{namespace} {from} {to}"
        );
    }
}
