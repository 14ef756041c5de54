//! Fails if we ask for a permission that no test has used.

use std::{collections::BTreeSet, fs, path::Path};

use anyhow::ensure;
use harness::{NAMESPACE, paths};
use serde_json::Value;

/// The grants that no end-to-end test can use, and why.
const EXPECTED: &[(&str, &str)] = &[
    ("alb-ingress-controller: get configmaps", AFTER_A_RACE),
    ("alb-ingress-controller: get httproutes", AFTER_A_RACE),
    ("zonalshift-controller: get nodes", AFTER_A_RACE),
    ("zonalshift-controller: get nodepools", AFTER_A_RACE),
    ("zonalshift-controller: get zonalshiftpolicies", AFTER_A_RACE),
    ("cloudwatch:DescribeAlarms", "ARC may read a practice run's alarms as the caller, and the simulator does not"),
    ("ec2:DescribeRegions", "the AWS Load Balancer Controller's policy has it, so AWS may call it as the caller"),
    ("health:DescribeEvents", "ARC may read AWS Health as the caller for practice runs, and the simulator does not"),
    ("iam:CreateServiceLinkedRole", "AWS makes its own roles as the caller on first use, and the simulator has none"),
];

const AFTER_A_RACE: &str = "it follows only a patch that loses a race";

/// `folder` has the API servers' audit logs, and the IAM actions that each simulator allowed.
pub fn check(folder: &Path) -> anyhow::Result<()> {
    let mut used = BTreeSet::new();
    for file in fs::read_dir(folder)? {
        for line in fs::read_to_string(file?.path())?.lines() {
            used.insert(serde_json::from_str(line).map_or_else(|_| line.to_owned(), |entry| audited(&entry)));
        }
    }
    used.extend(EXPECTED.iter().map(|(grant, _)| (*grant).to_owned()));
    let unused: Vec<String> = granted()?.difference(&used).map(|grant| format!("\n  {grant}")).collect();
    ensure!(unused.is_empty(), "no test uses these grants; test or remove them:{}", unused.concat());
    Ok(())
}

fn audited(entry: &Value) -> String {
    let field = |pointer| entry.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
    let account = field("/user/username").trim_start_matches(&format!("system:serviceaccount:{NAMESPACE}:"));
    let controller = paths::CONTROLLERS.iter().find(|controller| account.starts_with(**controller)).unwrap_or(&account);
    let resource = [field("/objectRef/resource"), field("/objectRef/subresource")].join("/");
    format!("{controller}: {} {}", field("/verb"), resource.trim_end_matches('/'))
}

fn granted() -> anyhow::Result<BTreeSet<String>> {
    let mut granted = BTreeSet::new();
    for controller in paths::CONTROLLERS {
        let manifests =
            fs::read_to_string(paths::repository(&format!("deploy/manifests/{controller}/controller.yaml")))?;
        for rule in serde_saphyr::from_multiple::<Value>(&manifests)?.iter().flat_map(|role| items(role, "rules")) {
            for resource in words(rule, "resources") {
                granted.extend(words(rule, "verbs").map(|verb| format!("{controller}: {verb} {resource}")));
            }
        }
    }
    for file in fs::read_dir(paths::repository("deploy/iam"))? {
        let policy: Value = serde_json::from_slice(&fs::read(file?.path())?)?;
        granted.extend(
            items(&policy, "Statement").iter().flat_map(|statement| words(statement, "Action")).map(str::to_owned),
        );
    }
    Ok(granted)
}

fn items<'a>(parent: &'a Value, key: &str) -> &'a [Value] {
    parent.get(key).map_or(&[], |value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice))
}

fn words<'a>(parent: &'a Value, key: &str) -> impl Iterator<Item = &'a str> {
    items(parent, key).iter().filter_map(Value::as_str)
}
