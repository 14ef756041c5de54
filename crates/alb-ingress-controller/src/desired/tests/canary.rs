//! ingress-nginx's canaries.

use super::*;

/// The rules of `h`, in order. The canary is the older Ingress, so it would otherwise have the path.
fn rules(namespace: &str, canary: &[&str], main: &[&str]) -> (String, String) {
    let nginx = |lines: &[&str], rule: &str| {
        let lines = lines.iter().map(|line| format!("nginx.ingress.kubernetes.io/{line}"));
        lines.chain([rule.to_owned()]).collect::<Vec<_>>()
    };
    let (canary, main) = (nginx(&[&["canary: true"], canary].concat(), "h / s2"), nginx(main, "h / s1"));
    let [canary, main] = [&canary, &main].map(|lines| lines.iter().map(String::as_str).collect::<Vec<_>>());
    let desired = world().with(&format!("{namespace}/canary"), &canary).with("a/main", &main).desired();
    let rules = desired.spec.table.0[&80].hosts["h"]
        .iter()
        .map(|rule| format!("{}{}", json!(rule.pool.port), rule.when.to_string().replace("header ", "")));
    (hawser_core::text::join(rules, ", "), warnings(&desired))
}

#[test]
fn a_canary_gets_only_the_requests_with_its_header() {
    let by_header = "canary-by-header: X-Canary";
    for (namespace, canary, main, expected, warning) in [
        ("a", &[by_header][..], &[][..], "30002 if x-canary=always, 30001", ""),
        ("a", &[by_header, "canary-by-header-value: beta"], &[], "30002 if x-canary=beta, 30001", ""),
        ("a", &[by_header, "canary-weight: 0"], &[], "30002 if x-canary=always, 30001", ""),
        ("a", &[], &[], "30001", ""),
        ("a", &["canary-weight: 10"], &[], "30001", "this canary gets no traffic"),
        ("a", &["canary-by-cookie: beta"], &[], "30001", "this canary gets no traffic"),
        ("a", &[by_header, "canary-weight: 10"], &[], "4 if x-canary=always, 30001", "this canary gets no traffic"),
        ("b", &[by_header], &[], "30001", "no Ingress in this namespace serves h/ (prefix)"),
        ("a", &[by_header], &["auth-type: basic"], "4 if x-canary=always, 4", "the Ingress answers 503"),
    ] {
        let (found, warnings) = rules(namespace, canary, main);
        assert_eq!(found, expected, "{canary:?}");
        assert!(warnings.contains(warning) && warning.is_empty() == warnings.is_empty(), "{canary:?}: {warnings}");
    }
}
