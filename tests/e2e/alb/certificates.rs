//! Certificates, from their Secret to the handshake.

use harness::pki::{Authority, Issued};
use reqwest::{Method, header::HeaderMap};
use serde_json::json;

use super::{
    Scenario, scenario,
    scenario::{published, store},
};
use crate::support::{Object, assert_mentions, metric, until};

const HOST: &str = "shop.example.test";
const URL: &str = "https://shop.example.test/";
const ROTATION: [&str; 3] = ["CreateCertificate", "UpdateLoadBalancer", "DeleteCertificate"];

/// An Ingress at rest, its Secret, and the certificate in it.
fn shop(s: &Scenario) -> (Object, Object, Issued) {
    let issued = s.issue(HOST);
    let secret = s.secret("bakery/tls", &issued);
    let ingress = s.serve("bakery/shop", &["tls tls", &format!("{HOST} / shop")]);
    published(&ingress);
    s.settle();
    (ingress, secret, issued)
}

#[test]
fn report_1_a_refused_certificate_freezes_nobody() {
    scenario(|s| {
        let florist = s.serve("florist/shop", &["flowers.test / shop"]);
        let (bakery, secret, old) = shop(s);
        s.fail("CreateCertificate", 400);
        store(&secret, &s.issue(HOST));
        assert_mentions(&bakery.event("was not taken by STACKIT"), &["spec.tls[0].secretName", "400", "trace id"]);

        let blog = s.serve("florist/blog", &["blog.test / blog"]);
        florist.remove();
        s.expect("http://blog.test/", "blog");
        s.expect("http://flowers.test/", "404");
        s.resync();
        assert!(s.presents(HOST, &old) && blog.events().is_empty() && florist.events().is_empty());
        assert_eq!(s.calls("CreateCertificate").len(), 1);
    });
}

#[test]
fn report_4_a_temporary_certificate_does_not_displace_a_real_one() {
    scenario(|s| {
        let (ingress, _, old) = shop(s);
        let secret = s.secret("bakery/pay-new", &Authority::new("cert-manager.local").unwrap().issue(&[HOST]).unwrap());
        ingress.edit(&json!({ "tls": [{ "secretName": "pay-new" }] }));
        ingress.event("is cert-manager's placeholder");
        assert!(s.presents(HOST, &old) && s.writes().is_empty());

        let real = s.issue(HOST);
        store(&secret, &real);
        until("the old certificate to go", || s.writes().len() == 3);
        assert!(s.presents(HOST, &real));
        assert_eq!(s.writes(), ROTATION);
    });
}

#[test]
fn report_6_and_fault_a_new_leaf_and_a_repaired_chain_are_both_served() {
    scenario(|s| {
        let (first, second) = (s.issue(HOST), s.issue(HOST));
        let secret = s.secret("museum/tickets-tls", &first.without_intermediate());
        published(&s.serve("museum/tickets", &["tls tickets-tls", &format!("{HOST} / tickets")]));

        for (issued, is_trusted) in [(second.without_intermediate(), false), (second.clone(), true)] {
            s.settle();
            store(&secret, &issued);
            until("the old certificate to go", || {
                let visit = s.project.visit(&s.balancer_name(), Method::GET, URL, None, HeaderMap::new());
                assert_eq!(visit.unwrap().answer(), "tickets");
                s.writes().len() == 3
            });
            assert_eq!((s.writes(), s.certificates().len()), (ROTATION.map(String::from).to_vec(), 1));
            assert!(s.presents(HOST, &second));
            assert_eq!(s.request(Method::GET, URL, HeaderMap::new()).is_ok(), is_trusted);
        }
        let expiry = ["hawser_alb_certificate_expiry_timestamp_seconds", r#"secret="museum/tickets-tls""#];
        // The start of 2099, in one series.
        assert_eq!(metric(s.controller(), &expiry), 4_070_908_800);
    });
}

#[test]
fn report_7_and_fault_another_namespaces_certificate_for_the_same_name_is_left_out() {
    scenario(|s| {
        s.secret("alpha/tls", &s.authority.issue_expired(&["www.example.test"]).unwrap());
        let alpha = s.serve("alpha/old", &["tls tls", "old.example.test / old"]);
        published(&alpha);
        let valid = s.issue("www.example.test");
        s.secret("beta/tls", &valid);
        let beta = s.serve("beta/www", &["tls tls", "www.example.test / www"]);

        published(&beta);
        assert!(s.presents("www.example.test", &valid) && beta.events().is_empty());
        alpha.event("is not attached, since it covers none of the hosts that it is given for");
        until("alpha's certificate to go", || s.certificates().len() == 1);
    });
}

#[test]
fn fault_an_upload_over_the_quota_holds_up_no_route_and_is_tried_again() {
    scenario(|s| {
        let (ingress, secret, old) = shop(s);
        s.steer("settings", &json!({ "maxCertificates": 1 }));
        let new = s.issue(HOST);
        store(&secret, &new);
        published(&s.serve("florist/blog", &["blog.test / blog"]));
        ingress.event("quota of certificates");
        until("more tries", || s.calls("CreateCertificate").len() > 3);
        assert!(s.presents(HOST, &old));
        assert_eq!(ingress.events().iter().filter(|event| event.contains("quota")).count(), 1);

        s.steer("settings", &json!({ "maxCertificates": 2 }));
        until("the new certificate", || s.presents(HOST, &new));
    });
}

#[test]
fn fault_a_failed_deletion_withholds_no_address_and_is_tried_again() {
    scenario(|s| {
        let (_, secret, _) = shop(s);
        s.fail("DeleteCertificate", 500);
        store(&secret, &s.issue(HOST));
        s.class.event("Warning CertificateError: cannot delete certificate");
        published(&s.serve("florist/blog", &["blog.test / blog"]));
        s.heal();
        until("the old certificate to go", || s.certificates().len() == 1);
    });
}

#[test]
fn fault_a_secret_that_is_briefly_broken_or_gone_changes_nothing() {
    scenario(|s| {
        let (ingress, secret, good) = shop(s);
        for (broken, warning) in [
            (Issued { chain: "junk".into(), ..good.clone() }, "tls.crt has no certificate"),
            (Issued { key: s.issue(HOST).key, ..good.clone() }, "tls.key does not belong"),
            (s.issue(HOST).without_intermediate(), "lacks its intermediate"),
        ] {
            store(&secret, &broken);
            ingress.event(warning);
        }
        secret.remove();
        ingress.event("there is no Secret");
        s.run(&[]);
        s.resync();
        assert_eq!((s.answer(URL).as_str(), s.writes().len()), ("shop", 0));

        ingress.remove();
        until("the certificate to go with its Ingress", || s.certificates().is_empty());
    });
}

#[test]
fn orphans_of_this_class_are_deleted_and_no_others() {
    scenario(|s| {
        let (_, _, attached) = shop(s);
        for (name, class) in
            [("duplicate", Some(s.class.uid())), ("foreign", None), ("neighbours", Some("another".into()))]
        {
            let labels = class.map_or(json!({}), |id| json!({ "alb-ingress-controller-ingress-class-uid": id }));
            let body =
                json!({ "name": name, "publicKey": attached.chain, "privateKey": attached.key, "labels": labels });
            s.project.call(Method::POST, "certificates", Some(&body)).unwrap();
        }
        until("the duplicate to go", || s.certificates().iter().all(|certificate| certificate["name"] != "duplicate"));
        s.resync();
        assert_eq!((s.writes(), s.certificates().len()), (vec!["DeleteCertificate".to_owned()], 3));
    });
}

#[test]
fn fault_only_secrets_that_are_referred_to_are_read() {
    scenario(|s| {
        shop(s);
        let passes = || metric(s.controller(), &["controller_runtime_reconcile_total"]);
        let before = passes();
        let unrelated = s.secret("bakery/unrelated", &s.issue("unrelated.test"));
        store(&unrelated, &s.issue("unrelated.test"));
        s.create(&json!({ "kind": "Secret", "metadata": { "namespace": "bakery", "name": "opaque" } }));
        s.resync();
        assert_eq!(passes(), before);

        let reads = s.cluster.controller_secret_reads().unwrap();
        assert!(reads.iter().any(|uri| uri.starts_with("/api/v1/namespaces/bakery/secrets/tls")), "{reads:?}");
        for uri in reads {
            let is_listing = uri.starts_with("/api/v1/secrets?");
            assert!(
                if is_listing {
                    uri.contains("fieldSelector=type%3Dkubernetes.io%2Ftls")
                } else {
                    !uri.contains("unrelated")
                },
                "{uri}"
            );
        }
    });
}

#[test]
fn a_certificate_that_is_refused_only_when_it_is_attached_freezes_nobody() {
    scenario(|s| {
        s.steer("settings", &json!({ "requiresKeyUsage": true }));
        let (bakery, secret, old) = shop(s);
        store(&secret, &s.authority.issue_with(&[HOST], |params| params.extended_key_usages.clear()).unwrap());
        assert_mentions(&bakery.event("was not taken by STACKIT"), &["spec.tls[0].secretName", "server auth"]);
        s.serve("florist/blog", &["blog.test / blog"]);
        s.expect("http://blog.test/", "blog");
        assert!(s.presents(HOST, &old));
    });
}
