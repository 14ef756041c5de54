//! What redirects with a responder, and what happens without one.

use super::*;

/// The answers to `http://h/`, `https://h/`, `https://h/app` and `http://www.h/`, with a responder and without.
fn answers(class: &[&str], lines: &[&str]) -> [String; 2] {
    let lines: Vec<String> = lines.iter().map(|line| line.replace("nginx/", "nginx.ingress.kubernetes.io/")).collect();
    let lines: Vec<&str> = lines.iter().map(String::as_str).chain(["h / s1"]).collect();
    let world = World::new(class).with("a/i", &lines);
    [world.clone().with_responder(), world].map(|world| {
        let table = world.desired().spec.table;
        let requests = [(80, "h", "/"), (443, "h", "/"), (443, "h", "/app"), (80, "www.h", "/")];
        requests.map(|(port, host, path)| answer(&table, port, host, path)).join(", ")
    })
}

#[test]
fn each_redirect_works_with_a_responder_and_falls_back_without() {
    let (to_https, https_only, both) = ("308 to HTTPS, s1, s1, 404", "404, s1, s1, 404", "s1, s1, s1, 404");
    let (class, plain, closed) = (&["ssl-redirect: true"][..], "s1, 404, 404, 404", "503, 404, 404, 404");
    for (class, lines, with, without) in [
        (&[][..], &["tls ", "nginx/ssl-redirect: true"][..], to_https, https_only),
        (&[], &["tls ", "nginx/force-ssl-redirect: True"], to_https, https_only),
        (&[], &["tls ", "ssl-redirect: true"], to_https, https_only),
        (&[], &["tls ", "ssl-redirect: false", "nginx/ssl-redirect: true"], both, both),
        (
            &[],
            &["tls ", "nginx/ssl-redirect: true", "nginx/auth-type: basic"],
            "503, 503, 503, 404",
            "503, 503, 503, 404",
        ),
        (class, &["tls "], to_https, https_only),
        (class, &["tls ", "nginx/ssl-redirect: false"], both, both),
        (class, &["tls ", "https-only: true"], https_only, https_only),
        (class, &[], plain, plain),
        (&[], &["nginx/permanent-redirect: https://new.test/x"], "301 to https://new.test/x, 404, 404, 404", closed),
        (
            &[],
            &["nginx/temporal-redirect: https://new.test/$request_uri"],
            "302 to https://new.test, 404, 404, 404",
            closed,
        ),
        (
            &[],
            &["nginx/permanent-redirect: https://n.test", "nginx/permanent-redirect-code: 308"],
            "308 to https://n.test, 404, 404, 404",
            closed,
        ),
        (&[], &["nginx/permanent-redirect: https://$host/x"], closed, closed),
        (&[], &["nginx/permanent-redirect: https://n.test/\r\nSet-Cookie:a"], closed, closed),
        (&[], &["nginx/permanent-redirect: javascript:alert(1)"], closed, closed),
        (&[], &["nginx/permanent-redirect: https://n.test", "nginx/permanent-redirect-code: 200"], closed, closed),
        (&[], &["tls ", "nginx/app-root: /app"], "302 to /app, 302 to /app, s1, 404", both),
        (&[], &["tls ", "nginx/app-root: //evil.test"], both, both),
        (&[], &["nginx/from-to-www-redirect: true"], "s1, 404, 404, 308 to http://h", plain),
        (class, &["tls ", "nginx/from-to-www-redirect: true"], "308 to HTTPS, s1, s1, 308 to https://h", https_only),
    ] {
        assert_eq!(answers(class, lines), [with, without], "{class:?} {lines:?}");
    }
}

#[test]
fn the_responder_takes_over_the_503s_only_on_a_class_that_redirects() {
    let ports = |world: &World| json!(world.desired().spec.table.node_ports().collect::<BTreeSet<_>>());
    let quiet = world().with_responder().with("a/i", &["h / s1", "h /x missing"]);
    assert_eq!(ports(&quiet), json!([4, 30001]));
    assert_eq!(ports(&quiet.with("b/i", &["ssl-redirect: true", "tls ", "g / s2"])), json!([30001, 30002, 30999]));
}

#[test]
fn neither_a_challenge_nor_an_unknown_host_is_redirected() {
    let challenge = "/.well-known/acme-challenge/t";
    let lines = ["ssl-redirect: true", "tls ", "h / s1", &format!("h ={challenge} s2"), "- / s1"];
    let table = world().with_responder().with("a/i", &lines).desired().spec.table;
    assert_eq!([("h", challenge), ("other", "/")].map(|(host, path)| answer(&table, 80, host, path)), ["s2", "404"]);
}
