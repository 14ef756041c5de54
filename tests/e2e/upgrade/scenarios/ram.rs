//! Shares, permissions, accepters and an export.

use serde_json::{Value, json};

use super::{Recorder, manifest};
use crate::{
    ram::{ACCEPTER, EXPORT, LIST, OTHER_LIST, OWNER, PERMISSION, RECEIVER, SHARE},
    support::text,
};

const API: &str = "ram.services.k8s.aws/v1alpha1";

fn template(action: &str) -> String {
    json!({ "Effect": "Allow", "Action": [format!("ec2:{action}")] }).to_string()
}

fn share(name: &str) -> Value {
    let tags = json!([{ "key": "team", "value": "net" }]);
    manifest(API, SHARE, name, json!({ "name": name, "resourceARNs": [LIST], "principals": [RECEIVER], "tags": tags }))
}

fn permission(name: &str) -> Value {
    let spec = json!({ "name": name, "resourceType": "ec2:PrefixList", "policyTemplate": template("DescribeTags") });
    manifest(API, PERMISSION, name, spec)
}

pub fn tell(r: &mut Recorder<'_>) {
    let call = |r: &Recorder<'_>, account, operation, input: Value| {
        r.site.cloud.ram(account, operation, &input).unwrap().unwrap()
    };
    let arn_in =
        |reply: Value| text(reply.pointer("/resourceShare/resourceShareArn").unwrap_or(&reply["permission"]["arn"]));
    let tags = json!([
        { "key": "team", "value": "net" },
        { "key": "services.k8s.aws/namespace", "value": "default" },
        { "key": "services.k8s.aws/controller-version", "value": "ram-1.2.1" },
    ]);
    for name in ["adopted", "taken-over"] {
        let input = json!({ "name": name, "resourceArns": [LIST], "principals": [RECEIVER], "tags": tags });
        let share_arn = arn_in(call(r, OWNER, "CreateResourceShare", input));
        let mut input = permission(name)["spec"].take();
        input["tags"] = json!(tags.as_array().unwrap()[1..]);
        let permission_arn = arn_in(call(r, OWNER, "CreatePermission", input));

        for (mut object, arn) in [(share(name), share_arn), (permission(name), permission_arn)] {
            if name == "adopted" {
                object["spec"].take();
                object["metadata"]["annotations"] = json!({
                    "services.k8s.aws/adoption-policy": "adopt",
                    "services.k8s.aws/adoption-fields": json!({ "arn": arn }).to_string(),
                });
                r.create(&object);
            } else {
                object["metadata"]["finalizers"] =
                    json!([format!("finalizers.ram.services.k8s.aws/{}", text(&object["kind"]))]);
                let path = r.create(&object);
                let metadata = json!({ "arn": arn, "ownerAccountID": OWNER, "region": "eu-west-1" });
                r.set_status(&path, &json!({ "ackResourceMetadata": metadata }));
            }
        }
    }

    let offer = json!({ "name": "offered", "principals": [OWNER], "resourceArns": [LIST.replace(OWNER, RECEIVER)] });
    let [first, second, third] =
        [(); 3].map(|()| json!({ "shareARN": arn_in(call(r, RECEIVER, "CreateResourceShare", offer.clone())) }));
    r.create(&manifest(API, ACCEPTER, "settled", first));
    r.create(&manifest(API, SHARE, "accepting", json!({ "acceptInvitation": second })));

    let mut referring = share("settled");
    referring["spec"]["permissionRefs"] = json!([{ "from": { "name": "settled" } }]);
    let [_, edited, drifted_share, drifted_permission] =
        [referring, permission("settled"), share("drifted"), permission("drifted")].map(|object| r.create(&object));
    r.create(
        &json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": "network", "namespace": "default" } }),
    );
    let source = json!({ "group": "ram.services.k8s.aws", "kind": SHARE, "name": "settled" });
    let from = json!({ "resource": source, "path": ".status.ackResourceMetadata.arn" });
    let export = json!({ "from": from, "to": { "kind": "configmap", "name": "network" } });
    r.create(&manifest("services.k8s.aws/v1alpha1", EXPORT, "settled", export));
    r.settle();
    r.site.cluster.api.patch(&edited, &json!({ "spec": { "policyTemplate": template("DescribeVpcs") } })).unwrap();
    r.settle();

    let arn = |path: &str| crate::ram::arn_of(&r.site.get(path));
    call(
        r,
        OWNER,
        "AssociateResourceShare",
        json!({ "resourceShareArn": arn(&drifted_share), "resourceArns": [OTHER_LIST] }),
    );
    let version = json!({ "permissionArn": arn(&drifted_permission), "policyTemplate": template("DescribeVpcs") });
    call(r, OWNER, "CreatePermissionVersion", version);
    r.until_drifted(&drifted_share);
    r.until_drifted(&drifted_permission);

    r.cut_off(&[
        ("CreateResourceShare", share("unanswered")),
        ("CreatePermission", permission("unanswered")),
        ("AcceptResourceShareInvitation", manifest(API, ACCEPTER, "unanswered", third)),
    ]);
}
