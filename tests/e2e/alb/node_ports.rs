//! The controller's own `NodePort` Services. No kube-proxy runs here, so a test puts an echo server on each node port.

use harness::{NAMESPACE, manifests};
use serde_json::{Value, json};

use super::{Scenario, scenario, scenario::published, stopped};
use crate::support::{Object, assert_mentions, items, output, text, until, until_some};

const SERVICES: &str = "/api/v1/namespaces/web/services";
const SLICES: &str = "/apis/discovery.k8s.io/v1/namespaces/web/endpointslices";

/// A `ClusterIP` Service with the ports 80 and 9090, and `spec` laid over that.
fn inner(name: &str, spec: &Value) -> Value {
    let mut service = manifests::cluster_ip(&format!("web/{name}"));
    service["metadata"]["labels"] =
        json!({ "app.kubernetes.io/instance": "shop", "app.kubernetes.io/managed-by": "Helm" });
    service["spec"]["ports"].as_array_mut().unwrap().push(json!({ "name": "metrics", "port": 9090 }));
    service["spec"].as_object_mut().unwrap().extend(spec.as_object().unwrap().clone());
    service
}

fn all_own(s: &Scenario) -> Vec<Value> {
    items(&s.cluster, &format!("{SERVICES}?labelSelector=hawser.dev/node-ports-for"))
}

fn own(s: &Scenario, original: &str) -> Option<Value> {
    all_own(s).into_iter().find(|own| own["metadata"]["labels"]["hawser.dev/node-ports-for"] == original)
}

/// Waits for our Service beside `original`, and gives its first node port an echo server of that name.
fn opened(s: &Scenario, original: &str) -> Value {
    let own = until_some(&format!("a NodePort Service for {original}"), || own(s, original));
    let address = format!("{}:{}", s.address, own["spec"]["ports"][0]["nodePort"]);
    s.steer("backends", &json!({ "name": original, "address": address }));
    own
}

fn shop(s: &Scenario, spec: &Value) -> (Object, Object) {
    (s.create(&inner("shop", spec)), s.create(&manifests::ingress("web/shop", &["shop.test / shop"])))
}

#[test]
fn a_cluster_ip_service_serves_through_a_node_port_that_follows_it() {
    scenario(|s| {
        let (service, ingress) = shop(s, &json!({}));
        let (untouched, first) = (service.get(), opened(s, "shop"));
        s.expect("http://shop.test/", "shop");
        assert_eq!((service.get(), ingress.events()), (untouched, vec![]));

        let port = &first["spec"]["ports"][0]["nodePort"];
        let ports = |target| json!([{ "name": "alb-80", "port": 80, "protocol": "TCP", "targetPort": target, "nodePort": port }]);
        assert_eq!((&first["spec"]["ports"], &first["spec"]["selector"]), (&ports("web"), &json!({ "app": "shop" })));
        assert_eq!(first["metadata"]["labels"], json!({ "hawser.dev/node-ports-for": "shop" }));
        let owners = first["metadata"]["ownerReferences"].as_array().unwrap().iter().map(|owner| text(&owner["uid"]));
        assert_eq!(owners.collect::<Vec<_>>(), [s.class.uid(), service.uid()]);

        // A blue-green switch needs nothing of STACKIT, and keeps the node port through a restart.
        s.settle();
        s.fail("*", 503);
        s.run(&[]);
        let green =
            json!({ "selector": { "app": null, "colour": "green" }, "ports": [{ "port": 80, "targetPort": "green" }] });
        service.edit(&green);
        let followed =
            until_some("it to follow", || own(s, "shop").filter(|own| own["spec"]["ports"] == ports("green")));
        assert_eq!(followed["spec"]["selector"], json!({ "colour": "green" }));
        assert_eq!((&followed["metadata"]["uid"], s.writes()), (&first["metadata"]["uid"], vec![]));
    });
}

#[test]
fn a_node_port_closes_only_once_its_route_has_gone() {
    scenario(|s| {
        let (_, ingress) = shop(s, &json!({ "clusterIP": "None" }));
        opened(s, "shop");
        let mut metrics = manifests::ingress("web/metrics", &["metrics.test / shop"]);
        metrics["spec"]["rules"][0]["http"]["paths"][0]["backend"]["service"]["port"] = json!({ "name": "metrics" });
        let metrics = s.create(&metrics);
        published(&metrics);
        let ports = || own(s, "shop").map_or(0, |own| own["spec"]["ports"].as_array().unwrap().len());
        assert_eq!(ports(), 2);

        s.settle();
        s.fail("UpdateLoadBalancer", 503);
        metrics.remove();
        until("the update to fail twice", || s.writes().len() >= 2);
        assert_eq!(ports(), 2);
        s.heal();
        until("the port to close", || ports() == 1);
        s.expect("http://shop.test/", "shop");

        ingress.remove();
        until("the Service to go", || ports() == 0);
        assert_eq!(s.answer("http://shop.test/"), "404");
    });
}

#[test]
fn without_a_selector_the_endpoint_slices_are_copied() {
    scenario(|s| {
        shop(s, &json!({ "selector": null, "clusterIP": "None" }));
        let labels = json!({ "kubernetes.io/service-name": "shop", "service.kubernetes.io/headless": "" });
        let slice = s.create(&json!({
            "apiVersion": "discovery.k8s.io/v1", "kind": "EndpointSlice", "addressType": "IPv4",
            "metadata": { "namespace": "web", "name": "by-hand", "labels": labels },
            "ports": [{ "name": "http", "port": 8080 }, { "name": "metrics", "port": 9090 }],
            "endpoints": [{ "addresses": ["10.1.0.1"] }],
        }));
        let name = text(&opened(s, "shop")["metadata"]["name"]);
        let copies = || items(&s.cluster, &format!("{SLICES}?labelSelector=kubernetes.io/service-name={name}"));
        let copy = until_some("a copy", || copies().pop());
        assert_eq!(copy["ports"], json!([{ "name": "alb-80", "port": 8080, "protocol": "TCP" }]));
        assert!(copy["metadata"]["labels"].get("service.kubernetes.io/headless").is_none());

        slice.patch(&json!({ "endpoints": [{ "addresses": ["10.1.0.2"] }] }));
        until("the copy to follow", || copies()[0]["endpoints"][0]["addresses"] == json!(["10.1.0.2"]));
        slice.remove();
        until("the copy to go", || copies().is_empty());
    });
}

#[test]
fn a_namesake_is_never_taken_over() {
    stopped(&[], |s| {
        let (_, ingress) = shop(s, &json!({}));
        let plan = output(&mut s.command(&["plan"])).stdout;
        let name = plan.split_whitespace().find(|word| word.starts_with("web/shop-alb-")).unwrap();
        let namesake = s.create(&manifests::service(name, None, &[]));
        let untouched = namesake.get();
        s.run(&[]);
        ingress.event("has the name that the NodePort Service for shop needs");
        s.expect("http://shop.test/", "503");
        assert_eq!(namesake.get(), untouched);

        namesake.remove();
        opened(s, "shop");
        s.expect("http://shop.test/", "shop");
    });
}

#[test]
fn a_refused_node_port_harms_only_its_own_route() {
    scenario(|s| {
        s.class.annotate("alb.stackit.cloud/shared-hosts", "shop.test");
        published(&s.serve("other/home", &["shop.test / home"]));
        s.create(&inner("cart", &json!({})));
        let hard = json!({ "services.nodeports": "0" });
        let quota = s.create(&json!({
            "apiVersion": "v1", "kind": "ResourceQuota",
            "metadata": { "namespace": "web", "name": "none" }, "spec": { "hard": hard },
        }));
        let status = json!({ "status": { "hard": hard, "used": hard } });
        s.cluster.api.patch(&format!("{}/status", quota.path()), &status).unwrap();
        let probe = manifests::service("web/probe", None, &[]);
        until("the quota to hold", || s.cluster.api.create(&format!("{SERVICES}?dryRun=All"), &probe).is_err());

        let cart = s.create(&manifests::ingress("web/cart", &["shop.test /cart cart"]));
        assert_mentions(&cart.event("would not open a node port for Service cart"), &["exceeded quota", "503"]);
        s.expect("http://shop.test/cart", "503");
        published(&s.serve("other/blog", &["blog.test / home"]));
        assert_eq!(s.answer("http://shop.test/"), "home");

        quota.remove();
        opened(s, "cart");
        s.expect("http://shop.test/cart", "cart");
    });
}

#[test]
fn plan_shows_the_service_and_makes_none() {
    stopped(&[], |s| {
        let (service, ingress) = shop(s, &json!({}));
        let plan = output(&mut s.command(&["plan"]));
        let lines = [
            "create NodePort Service web/shop-alb-",
            "shop.test/ (prefix): a new node port for port 80 of Service web/shop",
        ];
        assert_mentions(&plan.stdout, &lines);
        assert_eq!((plan.code, all_own(s)), (2, vec![]));

        // From a file, under the chart's role.
        service.remove();
        ingress.remove();
        let file = s.cluster.folder().join("shop.json");
        let manifests = [inner("shop", &json!({})), manifests::ingress("web/shop", &["shop.test / shop"])];
        std::fs::write(&file, manifests.map(|manifest| manifest.to_string()).join("\n---\n")).unwrap();
        let plan = output(s.command(&["plan", "-f"]).arg(file));
        assert_eq!(plan.code, 2, "{plan:?}");
        assert_mentions(&plan.stdout, &lines);
    });
}

#[test]
fn release_leaves_traffic_flowing_and_deleting_the_class_leaves_nothing() {
    scenario(|s| {
        shop(s, &json!({}));
        let before = opened(s, "shop");
        s.expect("http://shop.test/", "shop");
        s.settle();
        s.running = None;
        let released = output(&mut s.command(&["release"]));
        assert_eq!((released.code, all_own(s)), (0, vec![before]), "{released:?}");
        assert_eq!(s.answer("http://shop.test/"), "shop");

        s.run(&[]);
        s.class.until("the finalizer", |class| class["metadata"]["finalizers"].is_array());
        s.class.remove();
        assert_eq!(all_own(s), [Value::Null; 0]);
    });
}

#[test]
fn with_the_feature_off_the_controller_may_write_no_service() {
    stopped(&[], |s| {
        let (_, ingress) = shop(s, &json!({}));
        let values = json!({ "nodePortServices": { "enabled": false } });
        s.start(s.command_with(&values, &[]));
        ingress.event("Service shop has no node ports; set its type to NodePort");
        s.expect("http://shop.test/", "503");
        assert_eq!(output(&mut s.command_with(&values, &["doctor"])).code, 0);

        let account = s.cluster.release("alb-ingress-controller", &values).unwrap().kubeconfig;
        let may = output(s.cluster.kubectl(&["auth", "can-i", "create", "services"]).env("KUBECONFIG", account));
        assert_eq!((may.stdout.trim(), all_own(s)), ("no", vec![]));
    });
}

#[test]
fn the_admission_policy_confines_the_controller_to_its_own_services() {
    scenario(|s| {
        shop(s, &json!({}));
        let own = text(&opened(s, "shop")["metadata"]["name"]);
        let account = format!("--as=system:serviceaccount:{NAMESPACE}:alb-ingress-controller");
        let attempt = |arguments: &[&str]| {
            output(s.cluster.kubectl(&[&account, "--namespace=web"]).args(arguments).arg("--dry-run=server"))
        };
        let patch = |name: &str, patch: Value| attempt(&["patch", "service", name, "--patch", &patch.to_string()]);
        until("the policy to be in force", || attempt(&["delete", "service", "shop"]).code != 0);
        for refused in [
            attempt(&["delete", "service", "shop"]),
            attempt(&["create", "service", "nodeport", "other", "--tcp=80"]),
            patch("shop", json!({ "metadata": { "labels": { "hawser.dev/node-ports-for": "shop" } } })),
            patch(&own, json!({ "spec": { "externalIPs": ["192.0.2.1"] } })),
            patch(&own, json!({ "spec": { "type": "LoadBalancer" } })),
        ] {
            assert_mentions(&refused.stderr, &["alb-ingress-controller may"]);
        }
        assert_eq!(attempt(&["delete", "service", &own]).code, 0);
    });
}
