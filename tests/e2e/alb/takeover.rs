//! Taking over from STACKIT's own controller.

use std::fs;

use base64::{Engine, prelude::BASE64_STANDARD};
use harness::{manifests, stackit::NETWORK};
use reqwest::Method;
use serde_json::{Value, json};

use super::{
    scenario,
    scenario::{node_port, published},
    stopped,
};
use crate::support::{Object, output, text, until, upstream};

const LEASE: &str =
    "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/application-load-balancer-controller.stackit.cloud";

#[test]
fn a_load_balancer_as_upstream_leaves_it_is_taken_over_with_no_write() {
    stopped(&["network-mode: NodePort", "allowed-source-ranges: 127.0.0.1/8"], |s| {
        let (id, issued) = (s.class.uid(), s.issue("shop.test"));
        let (home, api) = (s.service("web/home"), s.service("web/api"));
        let ca = format!("{}\n\n", s.authority.root().replace('\n', "\r\n"));
        api.annotate("alb.stackit.cloud/target-pool-tls-enabled", "true");
        api.annotate("alb.stackit.cloud/target-pool-tls-custom-ca", ca.clone());
        s.secret("web/tls", &issued);
        let ingress =
            s.serve("web/shop", &["tls tls", "shop.test / home", "shop.test /api api", "shop.test ~/about home"]);
        s.class.patch(&json!({ "metadata": { "finalizers": ["stackit.cloud/alb-ingress"] } }));
        let config = fs::read_to_string(&s.project.config).unwrap();
        fs::write(&s.project.config, config + "  extraLabels:\n    team: web\n").unwrap();

        let labels = json!({ "team": "web", "alb-ingress-controller-ingress-class-uid": id });
        let upload = json!({ "name": format!("k8s-ingress-{id}"), "labels": labels, "publicKey": issued.chain, "privateKey": issued.key });
        let certificate = s.project.call(Method::POST, "certificates", Some(&upload)).unwrap();
        let name = |rule: u8| format!("{}-{rule}-0", ingress.uid());
        let pool = |rule, service: &Object, tls: Value| json!({ "name": name(rule), "targetPort": node_port(service), "targets": [{ "displayName": "worker", "ip": s.address }], "tlsConfig": tls });
        let rules =
            [(2, json!({ "exactMatch": "/about" })), (1, json!({ "prefix": "/api" })), (0, json!({ "prefix": "/" }))];
        let rules = rules.map(|(rule, path)| json!({ "path": path, "targetPool": name(rule), "webSocket": false }));
        let http = json!({ "hosts": [{ "host": "shop.test", "rules": rules }] });
        let https = json!({ "certificateConfig": { "certificateIds": [certificate["id"]] } });
        let balancer = json!({
            "name": s.balancer_name(), "labels": labels, "planId": "p10", "disableTargetSecurityGroupAssignment": true,
            "networks": [{ "networkId": NETWORK, "role": "ROLE_LISTENERS_AND_TARGETS" }],
            "options": { "ephemeralAddress": true, "accessControl": { "allowedSourceRanges": ["127.0.0.1/8"] } },
            "listeners": [
                { "name": "port-80", "port": 80, "protocol": "PROTOCOL_HTTP", "http": http },
                { "name": "port-443", "port": 443, "protocol": "PROTOCOL_HTTPS", "http": http, "https": https },
            ],
            "targetPools": [pool(0, &home, json!({ "enabled": false })), pool(1, &api, json!({ "enabled": true, "customCa": BASE64_STANDARD.encode(&ca) })), pool(2, &home, json!({}))],
        });
        s.project.call(Method::POST, "load-balancers", Some(&balancer)).unwrap();
        s.expect("https://shop.test/about", "home");

        let plan = output(&mut s.command(&["plan"]));
        assert_eq!(plan.code, 0, "{plan:?}");
        let config = format!("--cloud-config={}", s.project.config.display());
        let mut command = s.command(&[
            &config,
            "--leader-elect=true",
            "--leader-election-namespace=kube-system",
            "--zap-log-level=info",
            "--zap-devel",
        ]);
        command.env_remove("HAWSER_CLOUD_CONFIG").arg("--cluster-name=prod");
        s.start(command);
        assert_eq!(published(&ingress), text(&s.balancer()["externalAddress"]));
        s.resync();
        assert_eq!(s.writes(), [""; 0]);
        assert!(s.cluster.api.get(LEASE).unwrap().is_some());

        // The first real change keeps the pools that are in use under their names.
        published(&s.serve("web/blog", &["blog.test / home"]));
        let pools: Vec<String> =
            s.balancer()["targetPools"].as_array().unwrap().iter().map(|pool| text(&pool["name"])).collect();
        assert_eq!((pools, s.writes()), (vec![name(0), name(1)], vec!["UpdateLoadBalancer".to_owned()]));
    });
}

#[test]
fn a_load_balancer_under_an_earlier_name_is_found_by_its_label() {
    stopped(&[], |s| {
        let balancer = json!({
            "name": s.class.uid(), "labels": { "alb-ingress-controller-ingress-class-uid": s.class.uid() }, "planId": "p10",
            "networks": [{ "networkId": NETWORK, "role": "ROLE_LISTENERS_AND_TARGETS" }], "externalAddress": "203.0.113.5",
            "listeners": [{ "name": "http", "port": 80, "protocol": "PROTOCOL_HTTP", "http": { "hosts": [] } }],
        });
        s.project.call(Method::POST, "load-balancers", Some(&balancer)).unwrap();
        let ingress = s.serve("web/shop", &["shop.test / echo"]);
        s.run(&[]);
        assert_eq!((published(&ingress).as_str(), s.writes()), ("203.0.113.5", vec!["UpdateLoadBalancer".to_owned()]));
    });
}

#[test]
#[cfg_attr(not(upstream_data), ignore = "needs HAWSER_UPSTREAM_DATA")]
fn upstreams_manifests_work_unchanged() {
    let samples = upstream("alb/samples");
    let read =
        |path: &str| serde_saphyr::from_multiple::<Value>(&fs::read_to_string(samples.join(path)).unwrap()).unwrap();
    scenario(|s| {
        let flags =
            read("deploy/deployment.yaml").remove(0)["spec"]["template"]["spec"]["containers"][0]["args"].take();
        let parsed = output(s.command(&["crds"]).args(flags.as_array().unwrap().iter().map(text)));
        assert_eq!((parsed.code, parsed.stdout.as_str()), (0, ""), "{parsed:?}");

        let class = s.class.sibling(&read("pr879/ingress-class.yaml")[0]);
        for mut ingress in read("pr879/ingress.yaml") {
            ingress["metadata"]["namespace"] = json!("samples");
            let service = s.service(&format!("samples/{}", text(&ingress["metadata"]["name"])));
            published(&s.create(&ingress));
            let (name, url) = (
                format!("k8s-ingress-{}-sample-alb-ing", class.uid()),
                format!("http://app.example.com/{}", service.name),
            );
            assert_eq!(
                s.project.visit(&name, Method::GET, &url, None, [].into_iter().collect()).unwrap().answer(),
                service.name
            );
        }
    });
}

#[test]
fn releases_split_the_classes_by_their_labels() {
    stopped(&[], |s| {
        s.class.patch(&json!({ "metadata": { "labels": { "shard": "theirs" } } }));
        s.run(&["--watch-selectors=shard!=theirs"]);
        let mut foreign = manifests::class("nginx", &[]);
        foreign["spec"]["controller"] = json!("example.test/nginx");
        let (foreign, ours) = (s.class.sibling(&foreign), s.class.sibling(&manifests::class("ours", &[])));
        ours.event("AlbReady");
        until("one load balancer", || s.project.load_balancers().unwrap().len() == 1);
        assert!([&s.class, &foreign].iter().all(|class| class.get()["metadata"].get("finalizers").is_none()));
    });
}
