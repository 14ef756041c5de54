//! Many accounts from one controller. Its own credentials are the owner's.

use serde_json::{Value, json};

use super::{
    ACCEPTER, OWNER, RECEIVER, SHARE, Scenario, THIRD, arn_of, clusters::with_shared_kinds, scenario, scenario_in,
};
use crate::support::{Object, assert_mentions, condition, metric, text, until};

const ACCOUNT: &str = "services.k8s.aws/owner-account-id";
const ACCOUNT_MAP: &str = "ack-role-account-map";

fn role(account: &str) -> String {
    format!("arn:aws:iam::{account}:role/ram")
}

/// A namespace for each account, and the map with their roles.
pub fn tenants<const N: usize>(s: &mut Scenario, accounts: [&'static str; N]) -> ([String; N], Object) {
    s.assumed.extend(accounts);
    s.environment.push(("ACK_SYSTEM_NAMESPACE", s.namespace.clone()));
    let namespaces = accounts.map(|account| {
        let namespace = s.add_namespace();
        s.within(&namespace, |s| s.annotate_namespace(&json!({ ACCOUNT: account })));
        namespace
    });
    (namespaces, s.core_object("configmaps", ACCOUNT_MAP, &accounts.into_iter().map(|id| (id, role(id))).collect()))
}

fn account_of(share: &Object) -> String {
    text(&share.reaches("Synced")["status"]["owningAccountID"])
}

/// crossplane-contrib/provider-upjet-aws#983.
#[test]
fn each_namespace_accepts_and_leaves_as_its_own_account() {
    scenario(|s| {
        let ([second, third], _) = tenants(s, [RECEIVER, THIRD]);
        let arn = s.offer(&[], &["arn:aws:ec2:eu-west-1:111111111111:transit-gateway/tgw-0a1"]);
        s.run(OWNER, &[]);
        let [second, third] = [second, third].map(|namespace| s.within(&namespace, |s| s.accepter(ACCEPTER, &arn)));
        assert_mentions(&s.accepter(ACCEPTER, &arn).says("OwnShare"), &[OWNER]);
        assert_mentions(&second.says("NoInvitation"), &[RECEIVER]);
        assert_mentions(&third.says("NoInvitation"), &[THIRD]);

        s.change("Associate", &arn, "principals", &[RECEIVER, THIRD]);
        assert_eq!(
            [&second, &third].map(|one| one.reaches("Accepted")["status"]["receiverAccountID"].take()),
            [RECEIVER, THIRD]
        );
        second.remove();
        assert_eq!(s.members(&arn, "PRINCIPAL"), [THIRD], "an object in another account is no heir");
        assert_eq!(s.calls("AssumeRole").len(), 2);
    });
}

#[test]
fn a_role_serves_every_region_with_one_resync_each_and_is_renewed() {
    scenario(|s| {
        let ([tenant], _) = tenants(s, [RECEIVER]);
        s.run(OWNER, &[]);
        let shares = [("a", "eu-west-1"), ("b", "eu-west-1"), ("c", "us-east-1")].map(|(name, region)| {
            s.within(&tenant, |s| {
                s.create(SHARE, name, &json!({ "services.k8s.aws/region": region }), &json!({ "name": name }))
            })
        });
        assert_eq!(shares.each_ref().map(account_of), [RECEIVER; 3]);
        s.resync();
        let metrics = s.controller().metrics().unwrap();
        let scopes: Vec<_> = metrics
            .keys()
            .filter_map(|series| series.strip_prefix("hawser_sweep_last_success_timestamp_seconds"))
            .collect();
        assert_eq!(
            scopes,
            ["eu-west-1", "us-east-1"].map(|region| format!(r#"{{scope="owned/{RECEIVER}/ram/{region}"}}"#))
        );
        assert_eq!(
            s.calls("AssumeRole").iter().map(|call| text(&call.input["RoleArn"])).collect::<Vec<_>>(),
            [role(RECEIVER)]
        );

        s.steer("settings", &json!({ "maxSessionSeconds": 2 }));
        s.run(OWNER, &[]);
        until("two renewals", || s.calls("AssumeRole").len() >= 4);
        s.fail("AssumeRole", "AccessDenied");
        assert_mentions(&shares[0].says("AccessDenied"), &[&role(RECEIVER), "sts:AssumeRole", "trust policy"]);
        assert!(s.all_calls().all(|call| call.account == RECEIVER || call.operation == "AssumeRole"));
    });
}

#[test]
fn a_missing_mapping_never_falls_back_and_an_object_never_changes_account() {
    scenario(|s| {
        let ([tenant], map) = tenants(s, [RECEIVER]);
        let remap = |entries: Value| map.patch(&json!({ "data": entries }));
        remap(json!({ RECEIVER: null, THIRD: role(THIRD) }));
        s.run(OWNER, &[]);
        let share = s.within(&tenant, |s| s.share("ranges", json!({})));
        assert_mentions(&share.says("RoleNotMapped"), &[ACCOUNT_MAP, RECEIVER]);
        assert_eq!(s.all_calls().count(), 0);
        remap(json!({ RECEIVER: role(RECEIVER) }));
        assert_eq!(account_of(&share), RECEIVER);

        s.within(&tenant, |s| s.annotate_namespace(&json!({ ACCOUNT: THIRD })));
        assert_mentions(&share.says("AccountMismatch"), &[RECEIVER, THIRD]);
        s.within(&tenant, |s| s.annotate_namespace(&json!({ ACCOUNT: null })));
        assert_eq!(account_of(&share), RECEIVER, "the account in status leads to the role");

        remap(json!({ RECEIVER: null }));
        share.delete();
        share.reaches("AccountMismatch");
        s.kill();
        remap(json!({ RECEIVER: role(RECEIVER) }));
        s.run(OWNER, &[]);
        share.until_gone();
        let writes: Vec<_> =
            s.cloud.calls().unwrap().into_iter().filter(|call| call.write).map(|call| call.account).collect();
        assert_eq!(writes, [RECEIVER; 2]);
    });
}

#[test]
fn an_edited_record_leads_to_no_role() {
    scenario(|s| {
        tenants(s, [RECEIVER]);
        s.run(OWNER, &[]);
        let create = json!({ "requestedAt": "2020-01-01T00:00:00Z", "account": RECEIVER, "region": "eu-west-1" });
        let record = json!({ "of": format!("{SHARE}/{}/edited", s.namespace), "create": create }).to_string();
        s.create(SHARE, "edited", &json!({ "hawser.dev/record": record }), &json!({ "name": "edited" }))
            .reaches("AccountMismatch");
        assert!(s.calls("AssumeRole").is_empty());
    });
}

#[test]
fn an_account_that_hangs_holds_up_no_other() {
    scenario(|s| {
        let ([stuck, well], _) = tenants(s, [RECEIVER, THIRD]);
        s.steer("faults", &json!({ "operation": "*", "account": RECEIVER, "delayMs": 600_000 }));
        s.run(OWNER, &["--concurrency=2", "--call-timeout=9m"]);
        let waiting = s.within(&stuck, |s| ["a", "b", "c", "d"].map(|name| s.share(name, json!({}))));
        until("its reconciles to hang", || metric(s.controller(), &["active_workers"]) == 2);
        assert_eq!(account_of(&s.within(&well, |s| s.share("ranges", json!({})))), THIRD);
        until("only its two reconciles to be under way", || metric(s.controller(), &["active_workers"]) == 2);

        s.kill();
        s.heal();
        s.run(OWNER, &["--concurrency=1"]);
        assert_eq!(waiting.each_ref().map(account_of), [RECEIVER; 4]);
    });
}

#[test]
fn a_team_wins_over_an_account_and_rams_own_key_over_the_plain_one() {
    scenario(|s| {
        let ([tenant], _) = tenants(s, [RECEIVER]);
        s.assumed.push(THIRD);
        s.core_object("configmaps", "ack-role-team-map", &json!({ "net": role(RECEIVER), "ram.net": role(THIRD) }));
        s.within(&tenant, |s| s.annotate_namespace(&json!({ "services.k8s.aws/team-id": "net" })));
        s.run(OWNER, &["--feature-gates=TeamLevelCARM=true, ServiceLevelCARM=true"]);
        assert_eq!(account_of(&s.within(&tenant, |s| s.share("ranges", json!({})))), THIRD);
    });
}

#[test]
fn one_selector_gives_the_role_none_the_controllers_own_and_two_stop_the_object() {
    scenario_in(with_shared_kinds(), |s| {
        s.assumed.extend([RECEIVER, THIRD]);
        let select = |s: &Scenario, account: &str| {
            let labels = json!({ "matchLabels": { "kubernetes.io/metadata.name": s.namespace } });
            let spec = json!({
                "arn": role(account),
                "namespaceSelector": { "labelSelector": labels },
                "resourceLabelSelector": { "matchLabels": { "shared": "yes" } },
            });
            let selector = json!({ "apiVersion": "services.k8s.aws/v1alpha1", "kind": "IAMRoleSelector", "metadata": { "name": account }, "spec": spec });
            Object::create(&s.cluster, "/apis/services.k8s.aws/v1alpha1/iamroleselectors", &selector)
        };
        let [_, second] = [RECEIVER, THIRD].map(|account| select(s, account));
        let share = s.share("selected", json!({}));
        share.patch(&json!({ "metadata": { "labels": { "shared": "yes" } } }));
        s.run(OWNER, &["--enable-carm=false", "--feature-gates=IAMRoleSelector=true"]);
        assert_mentions(&share.says("AmbiguousRole"), &[RECEIVER, THIRD]);
        assert_eq!(s.all_calls().count(), 0);

        second.remove();
        assert_eq!(account_of(&share), RECEIVER);
        assert_eq!(condition(&share.get(), "ACK.IAMRoleSelected")["reason"], "Selected");
        assert_eq!(account_of(&s.share("plain", json!({}))), OWNER);
    });
}

#[test]
fn a_namespace_chooses_an_endpoint_only_where_that_is_allowed() {
    scenario(|s| {
        let (tenant, other) = (s.add_namespace(), harness::Cloud::start().unwrap());
        s.within(&tenant, |s| s.annotate_namespace(&json!({ "services.k8s.aws/endpoint-url": other.url })));
        let share = s.within(&tenant, |s| s.share("ranges", json!({})));
        s.run(OWNER, &[]);
        assert_mentions(&share.says("NotAllowed"), &["endpoint-url", "--enable-namespace-endpoints"]);
        s.run(OWNER, &["--enable-namespace-endpoints"]);
        assert_mentions(&share.says("InvalidSpec"), &["--allow-unsafe-aws-endpoint-urls"]);
        assert!(other.calls().unwrap().is_empty());

        s.run(OWNER, &["--enable-namespace-endpoints", "--allow-unsafe-aws-endpoint-urls"]);
        let filter = json!({ "resourceOwner": "SELF", "resourceShareArns": [arn_of(&share.reaches("Synced"))] });
        assert!(other.ram(OWNER, "GetResourceShares", &filter).unwrap().is_ok() && s.writes().is_empty());
        share.remove();
    });
}

#[test]
fn an_external_id_is_sent_and_the_objects_region_stands_in_where_sts_is_off() {
    scenario(|s| {
        let ([tenant], _) = tenants(s, [RECEIVER]);
        s.steer("settings", &json!({ "requiredExternalId": "hub", "stsDisabledRegions": ["eu-west-1"] }));
        s.run(OWNER, &[]);
        let region = json!({ "services.k8s.aws/region": "us-east-1" });
        let share = s.within(&tenant, |s| s.create(SHARE, "a", &region, &json!({ "name": "a" })));
        assert_mentions(&share.says("AccessDenied"), &["--role-external-id"]);
        s.run(OWNER, &["--role-external-id=hub"]);
        assert_eq!(account_of(&share), RECEIVER);
    });
}
