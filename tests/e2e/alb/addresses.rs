//! The load balancer's address, which is never given up in order to converge.

use harness::manifests;
use reqwest::Method;
use serde_json::json;

use super::{
    scenario,
    scenario::{address_of, published},
    scenario_with,
};
use crate::support::{assert_mentions, text, until};

#[test]
fn report_10_and_fault_no_edit_replaces_the_load_balancer() {
    scenario(|s| {
        let ingress = s.serve("web/shop", &["shop.test / echo"]);
        let address = published(&ingress);
        ingress.remove();
        s.expect("http://shop.test/", "404");
        assert_eq!(published(&s.serve("web/shop", &["shop.test / echo"])), address);

        s.class.annotate("alb.stackit.cloud/external-address", "203.0.113.9");
        assert_eq!(published(&s.serve("web/static", &["shop.test /static static"])), address);
        assert_eq!(s.answer("http://shop.test/static"), "static");
        s.class.event(&format!("external-address]: the load balancer keeps its ephemeral address at {address}"));
        s.class.annotate("alb.stackit.cloud/internal-alb", "true");
        s.class.event(&format!("internal-alb]: the load balancer is still public at {address}"));
        assert_eq!((s.calls("CreateLoadBalancer").len(), s.calls("DeleteLoadBalancer").len()), (1, 0));
    });
}

#[test]
fn fault_naming_the_ephemeral_address_makes_it_static() {
    scenario(|s| {
        let address = published(&s.serve("web/shop", &["shop.test / echo"]));
        s.class.annotate("alb.stackit.cloud/external-address", format!("{address}\n"));
        until("the promotion", || s.balancer()["options"]["ephemeralAddress"] != true);
        assert_eq!(published(&s.serve("web/blog", &["blog.test / echo"])), address);
    });
}

#[test]
fn fault_internal_beats_an_external_address() {
    scenario_with(&["internal-alb: true", "external-address: 203.0.113.9"], |s| {
        let address = published(&s.serve("web/shop", &["shop.test / echo"]));
        let live = s.balancer();
        assert_eq!((text(&live["privateAddress"]), live.get("externalAddress")), (address, None));
        s.class.event("external-address]: has no effect beside alb.stackit.cloud/internal-alb");
    });
}

#[test]
fn an_address_that_the_project_does_not_have_is_reported_and_not_published() {
    scenario_with(&["external-address: 192.0.2.1"], |s| {
        let ingress = s.serve("web/shop", &["shop.test / echo"]);
        assert_mentions(&s.class.event("Warning AlbInError"), &["[TYPE_FIP_NOT_FOUND]"]);
        assert_eq!(address_of(&ingress.get()), None);

        s.class.remove();
        s.class = s.class.sibling(&manifests::class("edge", &["external-address: 203.0.113.9"]));
        assert_eq!(published(&ingress), "203.0.113.9");
    });
}

#[test]
fn a_load_balancer_that_is_deleted_from_outside_is_made_again_and_the_loss_is_told() {
    scenario(|s| {
        let ingress = s.serve("web/shop", &["shop.test / echo"]);
        let old = published(&ingress);
        s.project.call(Method::DELETE, &format!("load-balancers/{}", s.balancer_name()), None).unwrap();
        assert_mentions(&s.class.event("Warning AddressLost"), &[&old]);
        ingress.until("a new address", |ingress| address_of(ingress).is_some_and(|address| address != old));
        assert_eq!(s.answer("http://shop.test/"), "echo");
    });
}

#[test]
fn a_class_that_is_restored_or_retained_and_recreated_finds_its_load_balancer() {
    scenario(|s| {
        s.secret("web/tls", &s.issue("shop.test"));
        let ingress = s.serve("web/shop", &["tls tls", "shop.test / echo"]);
        let (address, id) = (published(&ingress), s.class.uid());
        s.settle();

        s.running = None;
        s.class = s.class.sibling(&s.class.lose());
        s.cluster
            .api
            .patch(&format!("{}/status", ingress.path()), &json!({ "status": { "loadBalancer": null } }))
            .unwrap();
        s.run(&[]);
        assert_eq!(published(&ingress), address);

        s.class.annotate("hawser.dev/deletion-policy", "retain");
        s.class.remove();
        assert_eq!(s.project.load_balancers().unwrap().len(), 1);
        let with_id = format!("hawser.dev/id: {id}");
        let namesake = s.class.sibling(&manifests::class("other", &[&with_id]));
        namesake.event("was made for another class");
        namesake.remove();
        s.class = s.class.sibling(&manifests::class("edge", &[&with_id]));
        s.class.until("the finalizer", |class| class["metadata"]["finalizers"] == json!(["stackit.cloud/alb-ingress"]));
        s.resync();
        assert_eq!(s.answer("https://shop.test/"), "echo");
        assert_eq!(s.writes(), ["UpdateLoadBalancer"; 2], "one adds the label hawser-released, and one removes it");
    });
}

#[test]
fn a_changed_project_is_not_mistaken_for_a_lost_load_balancer() {
    scenario(|s| {
        published(&s.serve("web/shop", &["shop.test / echo"]));
        s.settle();
        let config = std::fs::read_to_string(&s.project.config).unwrap();
        std::fs::write(&s.project.config, config.replace("eu01", "eu02")).unwrap();
        s.run(&[]);
        s.class.event("Warning ProjectMismatch");
        assert_eq!(s.writes(), [""; 0]);
        std::fs::write(&s.project.config, config).unwrap();
        s.run(&[]);
    });
}
