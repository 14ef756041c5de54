//! Other controllers' annotations.

use super::*;

/// `annotation` stands on an Ingress for `h/admin`, below another Ingress's `/`.
fn below_another(class: &[&str], annotations: &[&str]) -> Desired {
    World::new(class).with("a/i", &[annotations, &["h /admin s1"]].concat()).with("a/j", &["h / s2"]).desired()
}

fn nginx(annotation: &str) -> String {
    format!("nginx.ingress.kubernetes.io/{annotation}")
}

#[test]
fn what_is_not_enforced_answers_503_and_reaches_nobody_else() {
    for annotation in [
        "nginx.ingress.kubernetes.io/whitelist-source-range: 10.0.0.0/8",
        "nginx.ingress.kubernetes.io/allowlist-source-range: not a range",
        "nginx.ingress.kubernetes.io/denylist-source-range: 192.0.2.0/24",
        "nginx.ingress.kubernetes.io/auth-url: https://sso.test/check",
        "nginx.ingress.kubernetes.io/auth-type: basic",
        "nginx.ingress.kubernetes.io/auth-tls-verify-client: on",
        "nginx.ingress.kubernetes.io/configuration-snippet: deny all;",
        "nginx.ingress.kubernetes.io/rewrite-target: /",
        "nginx.ingress.kubernetes.io/permanent-redirect: https://new.test",
        "nginx.ingress.kubernetes.io/backend-protocol: GRPC",
        "nginx.ingress.kubernetes.io/force-ssl-redirect: true",
        "NGINX.Ingress.Kubernetes.io/Auth-URL: https://sso.test/check",
        "ingress.kubernetes.io/whitelist-source-range: 10.0.0.0/8",
        "nginx.org/basic-auth-secret: users",
        "traefik.ingress.kubernetes.io/router.middlewares: web-auth@kubernetescrd",
        "traefik.ingress.kubernetes.io/router.entrypoints: intranet",
        "haproxy.org/allow-list: 10.0.0.0/8",
        "haproxy-ingress.github.io/auth-secret: users",
        "konghq.com/plugins: key-auth",
        "alb.ingress.kubernetes.io/auth-type: oidc",
        "alb.ingress.kubernetes.io/inbound-cidrs: 10.0.0.0/8",
        "alb.ingress.kubernetes.io/scheme: internal",
    ] {
        let (desired, key) = (below_another(&[], &[annotation]), annotation.split_once(": ").unwrap().0);
        let answers = ["/admin", "/admin/users", "/"].map(|path| answer(&desired.spec.table, 80, "h", path));
        assert_eq!((answers, desired.members[0].is_admitted), (["503", "503", "s2"].map(String::from), false), "{key}");
        assert!(warnings(&desired).starts_with(&format!("a/i: metadata.annotations[{key}]: ")), "{key}");

        let ignored = below_another(&[], &[annotation, &format!("ignore-annotations: other, {key} ")]);
        assert_eq!((answer(&ignored.spec.table, 80, "h", "/admin").as_str(), warnings(&ignored).as_str()), ("s1", ""));
    }
}

#[test]
fn the_warning_names_the_ways_out() {
    let annotations =
        ["whitelist-source-range: 10.0.0.0/8", "proxy-body-size: 8m", "proxy-read-timeout: 60"].map(nginx);
    assert_snapshot!(warnings(&below_another(&[], &annotations.each_ref().map(String::as_str))), @"
    a/i: metadata.annotations[nginx.ingress.kubernetes.io/whitelist-source-range]: limits who may connect, which STACKIT does only for a whole load balancer, so the Ingress answers 503. Move it to an IngressClass whose alb.stackit.cloud/allowed-source-ranges or alb.stackit.cloud/internal-alb satisfy it, or list the key in alb.stackit.cloud/ignore-annotations to serve everyone
    a/i: metadata.annotations[nginx.ingress.kubernetes.io/proxy-body-size, nginx.ingress.kubernetes.io/proxy-read-timeout]: has no effect here; remove the key, or list it in alb.stackit.cloud/ignore-annotations
    ");
}

#[test]
fn what_asks_for_nothing_or_is_so_already_is_no_obstacle() {
    let narrow = "allowed-source-ranges: 10.1.0.0/16, 10.2.0.0/16";
    for (class, annotation, expected) in [
        (narrow, nginx("whitelist-source-range: 10.0.0.0/8 , 192.0.2.1"), "s1"),
        (narrow, nginx("whitelist-source-range: 10.1.0.0/17,10.1.128.0/17,10.2.0.0/16"), "s1"),
        (narrow, nginx("whitelist-source-range: 10.1.0.0/16"), "503"),
        (narrow, nginx("denylist-source-range: 192.0.2.0/24"), "s1"),
        (narrow, nginx("denylist-source-range: 10.1.2.3"), "503"),
        ("plan-id: p10", nginx("whitelist-source-range: 0.0.0.0/0"), "s1"),
        ("plan-id: p10", nginx("auth-tls-verify-client: off"), "s1"),
        ("plan-id: p10", nginx("enable-global-auth: false"), "s1"),
        ("plan-id: p10", nginx("ssl-redirect: true"), "s1"),
        ("plan-id: p10", nginx("use-regex: true"), "s1"),
        ("plan-id: p10", "alb.ingress.kubernetes.io/auth-type: none".to_owned(), "s1"),
        ("internal-alb: true", "alb.ingress.kubernetes.io/scheme: internal".to_owned(), "s1"),
    ] {
        assert_eq!(
            answer(&below_another(&[class], &[&annotation]).spec.table, 80, "h", "/admin"),
            expected,
            "{annotation}"
        );
    }
}

#[test]
fn a_closed_ingress_shields_all_that_its_author_may_have_meant() {
    let (auth, regex) = (nginx("auth-url: https://sso.test"), nginx("use-regex: true"));
    for lines in [[auth.as_str(), "h ~/admin s1"], [&regex, "h ~/admin(/|$)(.*) s1"], [&auth, "h ~/admin/* s1"]] {
        let table = world().with("a/i", &lines).with("a/j", &["h / s2"]).desired().spec.table;
        assert_eq!(["/admin/users", "/"].map(|path| answer(&table, 80, "h", path)), ["503", "s2"], "{lines:?}");
    }
}

#[test]
fn an_access_control_on_a_service_closes_only_its_paths() {
    let guarded = manifests::service("a/web", Some(30003), &["konghq.com/plugins: key-auth"]);
    let desired = world().with("a/i", &["h / s1", "h /admin web"]).with_service(guarded).desired();
    assert_eq!(["/", "/admin"].map(|path| answer(&desired.spec.table, 80, "h", path)), ["s1", "503"]);
    assert!(warnings(&desired).starts_with("a/i: Service web, metadata.annotations[konghq.com/plugins]"));
}

#[test]
fn what_maps_is_honoured() {
    let annotations = [
        "backend-protocol: https",
        "affinity: cookie",
        "session-cookie-name: My_Seat",
        "session-cookie-max-age: 60",
        "server-alias: g, f",
    ];
    let desired = below_another(&[], &annotations.map(nginx).each_ref().map(String::as_str));
    for host in ["h", "g", "f"] {
        let rule = desired.spec.table.route(80, host, "/admin").unwrap();
        let cookie = Cookie { name: "my-seat".into(), seconds: 60 };
        assert_eq!((&rule.pool.tls, &rule.cookie), (&Some(Trust::Anyone), &Some(cookie)));
    }
    assert_eq!(desired.members[0].warnings, [""; 0]);
}

#[test]
fn a_redirect_to_https_means_https_only() {
    for annotation in ["ssl-redirect: true", "force-ssl-redirect: True"].map(nginx) {
        let table = below_another(&[], &[&annotation, "tls "]).spec.table;
        assert_eq!([443, 80].map(|port| answer(&table, port, "h", "/admin")), ["s1", "503"]);
        let alone = world().with("a/i", &[&annotation, "tls ", "h / s1"]).desired().spec.table;
        assert_eq!(alone.0.keys().collect::<Vec<_>>(), [&443]);
    }
}
