use serde_json::json;

use super::*;

fn entries(pairs: &[(&str, &str)]) -> Entries {
    pairs.iter().map(|(key, value)| ((*key).to_owned(), (*value).to_owned())).collect()
}

fn summary(access: Result<Caller, Problem>) -> String {
    match access {
        Ok(Caller::Own) => "own".to_owned(),
        Ok(Caller::Role(role)) => role.name,
        Ok(Caller::Either(role)) => format!("own or {}", role.name),
        Err(problem) => problem.reason.to_owned(),
    }
}

#[test]
fn the_role_maps_table() {
    const TWO: &str = "222222222222";
    let account = |id| AccountId::parse(id).unwrap();
    let accounts = entries(&[
        (TWO, "arn:aws:iam::222222222222:role/plain\n"),
        ("ram.222222222222", "arn:aws:iam::222222222222:role/for-ram"),
        ("333333333333", "arn:aws:iam::222222222222:role/misplaced"),
        ("444444444444", "plain"),
    ]);
    let teams = entries(&[("net", "arn:aws:iam::555555555555:role/net")]);
    let (one, two) = (Some("111111111111"), Some(TWO));
    for (gates, namespace, earlier, own, expected) in [
        ("", &[][..], None, one, "own"),
        ("", &[(ACCOUNT, " ")], None, one, "own"),
        ("", &[(ACCOUNT, "2222-2222-2222\n")], None, one, "plain"),
        ("ServiceLevelCARM=true", &[(ACCOUNT, TWO)], None, one, "for-ram"),
        ("", &[(ACCOUNT, "111111111111")], None, one, "RoleNotMapped"),
        ("", &[(ACCOUNT, "333333333333")], None, one, "RoleNotMapped"),
        ("", &[(ACCOUNT, "444444444444")], None, one, "RoleNotMapped"),
        ("", &[(ACCOUNT, "prod")], None, one, "InvalidSpec"),
        ("TeamLevelCARM=true", &[(ACCOUNT, TWO), (TEAM, "net")], None, one, "net"),
        ("TeamLevelCARM=true", &[(ACCOUNT, TWO), (TEAM, "web")], None, one, "RoleNotMapped"),
        ("", &[(ACCOUNT, TWO), (TEAM, "net")], None, one, "plain"),
        ("", &[(TEAM, "net")], None, one, "NotAllowed"),
        ("", &[], two, one, "plain"),
        ("", &[], two, two, "own"),
        ("", &[], two, None, "own or plain"),
    ] {
        let switches = RoleGates {
            team_maps: gates.starts_with("Team"),
            service_keys: gates.starts_with("Service"),
            role_selectors: false,
        };
        let rules = RoleRules { gates: switches, uses_maps: true, service: "ram", ..RoleRules::default() };
        let (own, earlier) = (own.map(account), earlier.map(account));
        let directory = Directory { accounts: accounts.clone(), teams: teams.clone(), own: own.as_ref() };
        let access = rules.mapped(&entries(namespace), earlier.as_ref(), &directory);
        assert_eq!(summary(access), expected, "{gates} {namespace:?} {earlier:?} {own:?}");
    }
}

#[test]
fn annotations_count_only_where_ack_heeds_them() {
    let with_maps = RoleRules { uses_maps: true, ..RoleRules::default() };
    assert!(with_maps.heeds("web") && !with_maps.heeds("kube-system") && !RoleRules::default().heeds("web"));
}

#[test]
fn the_parts_of_a_selector_are_anded_and_its_entries_ored() {
    let (labels, namespace_labels) = (entries(&[("app", "shop")]), entries(&[("env", "prod")]));
    let type_ = ["ram.services.k8s.aws", "v1alpha1", "Permission"].map(str::to_owned);
    let input = SelectorInput { type_, labels: &labels, namespace: "web", namespace_labels: &namespace_labels };
    for (spec, matches) in [
        (json!({}), true),
        (json!({ "namespaceSelector": { "names": ["db", "web"] } }), true),
        (json!({ "namespaceSelector": { "names": ["db"] } }), false),
        (json!({ "namespaceSelector": { "names": [], "labelSelector": { "matchLabels": { "env": "prod" } } } }), true),
        (
            json!({ "namespaceSelector": { "names": ["web"], "labelSelector": { "matchLabels": { "env": "dev" } } } }),
            false,
        ),
        (json!({ "resourceTypeSelector": [{ "group": "s3.services.k8s.aws" }, { "kind": "permission" }] }), true),
        (json!({ "resourceTypeSelector": [{ "group": "ram.services.k8s.aws", "kind": "ResourceShare" }] }), false),
        (json!({ "resourceLabelSelector": { "matchLabels": { "app": "shop" } } }), true),
        (json!({ "resourceLabelSelector": { "matchLabels": { "app": "shop", "env": "prod" } } }), false),
    ] {
        assert_eq!(input.matches(&serde_json::from_value(spec.clone()).unwrap()), matches, "{spec}");
    }
    let unreadable = selected(&[("broken".to_owned(), None)], &input);
    assert_eq!(unreadable.unwrap_err().reason, "RoleNotMapped");
}
