//! A plan covers its own change, with all that comes of it, and nobody else's troubles.

use harness::{manifests, stackit};
use serde_json::{Value, json};

use super::{input::expect, manifest, repository::Repository};
use crate::shipping::helm::ALB;

fn app(key: &str, lines: &[&str]) -> [Value; 2] {
    [manifests::service(key, None, &[]), manifests::ingress(key, lines)]
}

#[test]
fn an_ingress_is_planned_beside_the_live_ones() {
    let mut r = Repository::start(ALB);
    r.stack.cluster.api.create("/api/v1/nodes", &manifests::node("worker", stackit::node_address())).unwrap();
    let mut nginx = manifests::class("nginx", &[]);
    nginx["spec"]["controller"] = json!("k8s.io/ingress-nginx");
    let broken = manifests::ingress("default/theirs", &["theirs.test / missing"]);
    let live =
        [&[manifests::class("edge", &[]), nginx, broken][..], &app("default/shop", &["shop.test / shop"])].concat();
    r.merge(&live);
    let adding = |more: &[Value]| r.plan(&[&live, more].concat(), &["--fail-on", "warning,destructive"]);

    expect(&r.ci(&["plan"]), 0, &["warning: Ingress default/theirs"]);
    expect(&adding(&[]), 0, &["no changes."]);
    expect(&r.ci(&["plan", "-f", "new/003.yaml", "new/004.yaml", "--fail-on=warning"]), 0, &["no changes."]);
    expect(&r.ci(&["plan", "-f", "new/002.yaml", "--fail-on=warning"]), 3, &["there is no Service missing"]);

    // Its name sorts first, and it is still the newer.
    let rival = adding(&app("default/a", &["shop.test / a"]));
    expect(&rival, 3, &["Ingress default/a: ", "not served, since Ingress default/shop has", "no changes, 1 warning."]);

    let team = [&[manifest("Namespace", "team", Value::Null)][..], &app("team/web", &["web.test / web"])].concat();
    expect(
        &adding(&team),
        2,
        &["add route http://web.test/ (prefix): a new node port for port 80 of Service team/web"],
    );
    expect(&r.as_admin(&["plan", "-f", "new"]), 2, &["skipped, since the namespace or the CRD does not exist yet"]);

    let many: Vec<Value> =
        (0..20).flat_map(|n| app(&format!("default/app{n:02}"), &[&format!("app{n}.test / app{n:02}")])).collect();
    expect(&adding(&many), 3, &["Ingress default/app17: ", "3 warnings"]);
    expect(&r.as_admin(&["plan", "-f", "new", "--base", "base"]), 2, &["3 warnings"]);

    let of_class = |class: Value| {
        let mut ingress = manifests::ingress("default/new", &["new.test / shop"]);
        ingress["spec"]["ingressClassName"] = class;
        adding(&[ingress])
    };
    expect(&of_class(json!("egde")), 3, &["no class will serve it, since there is no IngressClass \"egde\"", "[edge]"]);
    expect(&of_class(Value::Null), 3, &["it names none, and none is the default"]);
    expect(&of_class(json!("nginx")), 0, &["it is left to \"k8s.io/ingress-nginx\""]);
    let mut misspelt = manifests::class("other", &[]);
    misspelt["spec"]["controller"] = json!("stackit.cloud/alb-ingress-controller");
    expect(&adding(&[misspelt]), 3, &["write stackit.cloud/alb-ingress"]);

    expect(&adding(&[manifests::ingress("default/new", &["X_y.test / shop"])]), 1, &["spec.rules[0].host"]);
    expect(&adding(&[manifests::ingress("default/new", &["new.test api shop"])]), 1, &["paths[0].path"]);
    let mut typo = manifests::ingress("default/new", &["new.test / shop"]);
    typo["spec"]["tls"] = json!([{ "secretname": "x" }]);
    expect(&adding(&[typo]), 1, &["unknown field \"spec.tls[0].secretname\""]);

    let gate = |manifests: &[Value]| r.plan(manifests, &["--fail-on", "destructive"]);
    expect(&gate(&live[..4]), 3, &["remove route http://shop.test/ (prefix) [destructive]"]);
    expect(&gate(&[&live[..3], &live[4..]].concat()), 3, &["shop.test/ (prefix): 503", "there is no Service shop"]);
    let renamed = [&live[..3], &app("default/store", &["shop.test / store"])].concat();
    expect(&gate(&renamed), 2, &["change route http://shop.test/ (prefix): a new node port"]);
    let restricted = manifests::class("edge", &["allowed-source-ranges: 10.0.0.0/8"]);
    expect(
        &gate(&[&[restricted], &live[1..]].concat()),
        3,
        &["add allowed source 10.0.0.0/8 [destructive]", "destructive)."],
    );

    let everybody = manifests::class("edge", &["allowed-source-ranges: 0.0.0.0/0"]);
    expect(&gate(&[&[everybody], &live[1..]].concat()), 2, &["add allowed source 0.0.0.0/0\n"]);
    let mut moved = live.clone();
    moved[4]["spec"]["ingressClassName"] = json!("nginx");
    expect(&gate(&moved), 3, &["once the cloud has settled", "remove route http://shop.test/ (prefix) [destructive]"]);

    r.kubectl(&["annotate", "ingressclass", "edge", "alb.stackit.cloud/internal-alb=perhaps"]);
    let edited = [&live[..4], &[manifests::ingress("default/shop", &["shop.test /v2 shop"])]].concat();
    expect(&gate(&edited), 1, &["IngressClass edge\n  error: "]);
}
