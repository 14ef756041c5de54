//! Namespaces that are served as a role in another account.

use serde_json::json;

use super::{READY, UNRESOLVED, fronting, scenario, service};
use crate::support::{ACCOUNT, Object, assert_mentions, output, text};

const NETWORK: &str = "222222222222";
const ANNOTATION: &str = "services.k8s.aws/owner-account-id";

#[test]
fn a_namespace_gets_its_accelerator_in_its_own_account_and_in_no_other() {
    scenario(|s| {
        s.assumed.push(NETWORK);
        let (tenant, role) = (s.add_namespace(), format!("arn:aws:iam::{NETWORK}:role/edge"));
        s.within(&tenant, |s| s.annotate_namespace(&json!({ ANNOTATION: NETWORK })));
        s.run(ACCOUNT, &[]);
        let shop = s.within(&tenant, |s| s.accelerator("shop", &fronting(&[service("web", 1)])));
        shop.reaches("RoleNotMapped");
        assert_eq!(s.all_calls().count(), 0);

        let map = json!({ "metadata": { "name": "ack-role-account-map" }, "data": { NETWORK: role } });
        Object::create(&s.cluster, &format!("/api/v1/namespaces/{}/configmaps", s.namespace), &map);
        assert_mentions(&text(&shop.reaches(UNRESOLVED)["status"]["acceleratorARN"]), &[NETWORK]);
        assert_mentions(&output(&mut s.command(ACCOUNT, &["doctor"])).stdout, &[&format!("ok    as {role}")]);

        // The cluster's own load balancer is found, and AWS then asks for an attachment.
        let web = s.backend("Service", &tenant, "web", json!({}));
        shop.until("the load balancer", |shop| shop["status"]["endpoints"][0]["endpointID"] == web.arn);
        let (_, hostname) = s.load_balancer("near", json!({ "account": NETWORK }));
        web.report_entries(&json!([{ "hostname": hostname }]));
        shop.reaches(READY);

        s.within(&tenant, |s| s.annotate_namespace(&json!({ ANNOTATION: null })));
        shop.remove();
        assert!(s.all_calls().all(|call| !call.write || call.account == NETWORK));
    });
}
