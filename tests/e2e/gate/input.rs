//! What `plan` takes, and what it prints and exits with.

use std::{fs, process::Command};

use harness::paths;
use serde_json::{Value, json};

use super::{accelerator, annotated, group, items, listener, manifest, repository::Repository, share};
use crate::{
    shipping::helm::{AGA, RAM},
    support::{Output, assert_mentions, output, text},
};

#[track_caller]
pub fn expect(Output { code, stdout, stderr }: &Output, expected: i32, parts: &[&str]) {
    assert_eq!(*code, expected, "{stdout}{stderr}");
    assert_mentions(stdout, parts);
}

#[test]
fn input_is_taken_as_kubectl_takes_it() {
    let mut r = Repository::start(RAM);
    r.merge(&[share("default/live", &[])]);
    fs::create_dir_all(r.path("tree/inner")).unwrap();
    for (file, name) in [("tree/a.yaml", "a"), ("tree/b.JSON", "b"), ("tree/inner/c.yml", "c"), ("tree/notes.md", "d")]
    {
        fs::write(r.path(file), share(name, &[]).to_string()).unwrap();
    }
    expect(&r.ci(&["plan", "-f", "tree"]), 2, &["default/a", "2 objects checked: 2 changes."]);
    expect(&r.ci(&["plan", "-Rf", "tree"]), 2, &["default/c", "3 objects checked"]);
    expect(&r.ci(&["plan", "-f", "tree/a.yaml", "tree/b.JSON", "-n", "shop"]), 2, &["shop/a", "shop/b"]);
    let piped = r.in_ci(r.command(&["plan", "-f", "-"]).stdin(fs::File::open(r.path("tree/a.yaml")).unwrap()));
    expect(&piped, 2, &["validation was skipped, since a dry run takes the right to write: ResourceShare default/a"]);
    assert!(!r.as_admin(&["plan", "-f", "tree"]).stdout.contains("validation"));
    fs::create_dir_all(r.path("only/inner")).unwrap();
    assert_mentions(&r.ci(&["plan", "-f", "only"]).stderr, &["add -R"]);
    expect(&r.ci(&["plan", "-f", "tree", "--watch-selectors=shard in (a,b)"]), 0, &["--watch-selectors leaves it out"]);
    fs::write(r.path("broken.yaml"), "kind: [").unwrap();
    expect(
        &r.ci(&["plan", "-f", "tree", "--base", "broken.yaml", "--fail-on=destructive"]),
        3,
        &["what is gone from it is not planned"],
    );
    fs::write(r.path("faulty.json"), manifest("ResourceShare", "faulty", json!({ "nmae": "x" })).to_string()).unwrap();
    expect(
        &r.ci(&["plan", "-f", "tree", "faulty.json", "--base", "faulty.json"]),
        2,
        &["not planned, as before this change"],
    );
    expect(&r.ci(&["plan", "-n", "shop"]), 0, &["no objects checked"]);

    let plan = |manifests: &[Value], flags: &[&str]| {
        r.propose(manifests);
        r.ci(&[&["plan", "-f", "new"], flags].concat())
    };
    let with = |field: &str, value: &str| {
        let mut changed = share("default/a", &[]);
        changed[field] = json!(value);
        changed
    };
    expect(&plan(&[], &[]), 0, &["no changes"]);
    expect(&plan(&[manifest("ConfigMap", "default/x", Value::Null)], &[]), 0, &["no objects checked: no changes."]);
    expect(&plan(&[with("apiVersion", "ram.aws.upbound.io/v1beta1")], &[]), 0, &["no changes"]);
    for slip in
        [with("kind", "ResourceShares"), with("apiVersion", "ram.service.k8s.aws/v1alpha1"), with("apiVersion", "v1")]
    {
        expect(&plan(&[slip], &[]), 1, &["in new/000.yaml", "write ResourceShare in ram.services.k8s.aws/v1alpha1"]);
    }
    let (first, other) = (share("default/a", &[]), share("a", &["222222222222"]));
    expect(
        &plan(&[first.clone(), other], &[]),
        1,
        &["error: in new/001.yaml: it is given twice, also in new/000.yaml"],
    );
    expect(&plan(&[first.clone(), first.clone()], &[]), 2, &["warning: in new/001.yaml: it is given twice"]);
    expect(&plan(&[first.clone(), first.clone()], &["--fail-on", "destructive, Warning"]), 3, &["1 warning"]);
    expect(
        &plan(std::slice::from_ref(&first), &["-n", "shop"]),
        1,
        &["metadata.namespace: it is default, but -n says shop"],
    );

    let unmapped =
        annotated(manifest("Namespace", "shop", Value::Null), "services.k8s.aws/owner-account-id", "222222222222");
    expect(
        &plan(&[unmapped.clone(), share("shop/a", &[]), first], &[]),
        1,
        &["error: the ConfigMap", "has no role", "create share"],
    );

    for arguments in [&["plan", "-o", "json", "-f", "missing"][..], &["plan", "--output=JSON", "--fail-on", "missing"]]
    {
        let failed = r.ci(arguments);
        let report: Value = serde_json::from_str(&failed.stdout).unwrap();
        assert_eq!((failed.code, &report["errors"]), (1, &json!(1)));
        assert_mentions(&text(&report["error"]), &["missing"]);
    }

    for name in ["hawser", "ramshare"] {
        assert_mentions(&r.kubectl(&["get", name]), &["live"]);
    }
    r.propose(&[unmapped]);
    r.kubectl(&["apply", "-f", "new"]);
    r.kubectl(&["delete", "crd", "permissions.ram.services.k8s.aws"]);
    expect(&r.as_admin(&["doctor"]), 1, &["FAIL  namespace shop: the ConfigMap", "note  Permission: not installed"]);

    assert_mentions(&output(&mut r.command(&["completion", "bash"])).stdout, &["--fail-on", "export"]);
    let coloured = output(r.command(&["plan", "-f", "tree"]).env("CLICOLOR_FORCE", "1"));
    assert_mentions(&coloured.stdout, &["\u{1b}[1mResourceShare default/a"]);
}

#[test]
fn the_gate_stops_what_is_destructive_and_nothing_else() {
    let mut r = Repository::start(AGA);
    let east = |weights: &[(&str, u8)]| group("us-east-1", weights);
    let shop = |listeners: &[Value]| accelerator("default/shop", listeners);
    let usual = [listener(443, &[east(&[("blue", 1), ("green", 1)])])];
    r.merge(&[shop(&usual)]);

    let gate = |manifests: &[Value]| r.plan(manifests, &["--fail-on=destructive"]);
    for (harmless, change) in [
        (shop(&[listener(443, &[east(&[("blue", 0), ("green", 1)])])]), "weight 1 -> 0"),
        (shop(&[listener(443, &[east(&[("red", 1)])])]), "remove"),
        (shop(&[usual[0].clone(), listener(80, &[])]), "create listener"),
    ] {
        expect(&gate(&[harmless]), 2, &[change]);
    }
    let mut disabled = shop(&usual);
    disabled["spec"]["enabled"] = json!(false);
    let mut emptied = shop(&[listener(443, &[])]);
    emptied["metadata"]["annotations"] = json!({ "hawser.dev/allow-traffic-loss": "true" });
    for (destructive, step) in [
        (accelerator("default/renamed", &usual), "for good [destructive]"),
        (shop(&[]), "delete listener TCP 443 [destructive]"),
        (shop(&[listener(80, &[east(&[("blue", 1)])])]), "change listener TCP 443 to TCP 80 [destructive]"),
        (emptied, "delete the us-east-1 group of listener TCP 443 [destructive]"),
        (disabled, "disable the accelerator [destructive]"),
    ] {
        expect(&gate(&[destructive]), 3, &[step]);
    }
    let report: Value = serde_json::from_str(&r.plan(&[], &["-o", "json"]).stdout).unwrap();
    let last = items(&report["objects"][0]["steps"]).last().unwrap();
    assert_eq!(
        json!([last["operation"], last["destructive"], report["objects"][0]["removed"]]),
        json!(["DeleteAccelerator", true, true])
    );

    let workflow: Value =
        serde_saphyr::from_str(&fs::read_to_string(paths::repository("deploy/ci/plan.yaml")).unwrap()).unwrap();
    let step = items(&workflow["jobs"]["plan"]["steps"]).iter().find(|step| step["name"] == "Plan").unwrap();
    for (is_approved, code) in [("false", 3), ("true", 0)] {
        let (controller, mut shell) = (r.command(&[]), Command::new("/bin/sh"));
        shell.env_clear().envs(controller.get_envs().filter_map(|(name, value)| Some((name, value?))));
        shell
            .envs([("PATH", "/usr/bin:/bin"), ("MANIFESTS", "."), ("IS_APPROVED", is_approved)])
            .env("CONTROLLER", controller.get_program());
        expect(&r.in_ci(shell.current_dir(r.path(".")).args(["-ec", &text(&step["run"])])), code, &[]);
        let comment = fs::read_to_string(r.path("plan.md")).unwrap();
        assert!(
            comment.starts_with("### aga-controller: 4 changes (4 destructive)\n\n**Destructive steps**\n\n```text\n"),
            "{comment}"
        );
    }

    let namespace = manifest("Namespace", "shop", Value::Null);
    r.merge(&[annotated(shop(&usual), "hawser.dev/deletion-policy", "retain"), namespace]);
    fs::write(r.path("inside.json"), accelerator("shop/inside", &[]).to_string()).unwrap();
    r.kubectl(&["apply", "-f", "inside.json"]);
    r.settle();
    let removed = r.plan(&[], &[]);
    expect(
        &removed,
        2,
        &["default/shop (removed)\n  - leave the accelerator running", "shop/inside (removed)\n  - disable"],
    );
}
