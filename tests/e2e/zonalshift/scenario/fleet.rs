//! The cluster's nodes and pools.

use std::collections::BTreeMap;

use harness::karpenter::{self, NODES, POOLS};
use serde_json::{Value, json};

use super::Scenario;
use crate::support::{Object, text, until};

const ADMISSION: &str = "/apis/admissionregistration.k8s.io/v1";

impl Scenario<'_> {
    /// The pool `general`, with `a1`, `a2`, `b1`, `b2`, `c1` and `c2`. Returns its manifest, as Git has it.
    pub fn fleet(&self) -> Value {
        let manifest = karpenter::pool(
            "general",
            &json!([{ "key": "kubernetes.io/arch", "operator": "In", "values": ["amd64"] }]),
        );
        self.apply(&manifest);
        (0..6).for_each(|_| drop(self.launch("general").unwrap()));
        manifest
    }

    /// As Argo CD or Flux does, by force.
    #[track_caller]
    pub fn apply(&self, pool: &Value) {
        self.cluster.api.apply(&format!("{POOLS}/{}", text(&pool["metadata"]["name"])), pool, true).unwrap();
    }

    pub fn launch(&self, pool: &str) -> Option<String> {
        self.karpenter.launch(pool).unwrap()
    }

    pub fn can_launch_into(&self, pool: &str, letter: char) -> bool {
        self.karpenter.launch_among(pool, &[letter]).unwrap().is_some()
    }

    pub fn pool(&self, name: &str) -> Value {
        self.cluster.api.get(&format!("{POOLS}/{name}")).unwrap().unwrap()
    }

    pub fn node(&self, name: &str) -> Value {
        self.cluster.api.get(&format!("{NODES}/{name}")).unwrap().unwrap()
    }

    /// The name may be followed by `/status`.
    pub fn patch_node(&self, node: &str, patch: &Value) {
        self.cluster.api.patch(&format!("{NODES}/{node}"), patch).unwrap();
    }

    /// The zone that the pool's fence excludes.
    pub fn fence(&self, pool: &str) -> Option<String> {
        let requirements = &self.pool(pool)["spec"]["template"]["spec"]["requirements"];
        let ours = requirements.as_array()?.iter().find(|entry| entry["values"][1] == "zonalshift-fence")?;
        Some(text(&ours["values"][0]))
    }

    #[track_caller]
    pub fn until_fenced(&self, zone: Option<&str>) {
        until(&format!("the fence to be {zone:?}"), || self.fence("general").as_deref() == zone);
    }

    pub fn held(&self) -> Vec<String> {
        self.nodes_where(|node| node["metadata"]["annotations"]["karpenter.sh/do-not-disrupt"] == "true")
    }

    pub fn tainted(&self) -> Vec<String> {
        self.nodes_where(|node| node["spec"]["taints"].to_string().contains("zonalshift.hawser.dev/shifted"))
    }

    fn nodes_where(&self, holds: impl Fn(&Value) -> bool) -> Vec<String> {
        self.list(NODES).iter().filter(|node| holds(node)).map(|node| text(&node["metadata"]["name"])).collect()
    }

    /// All of the nodes and pools that a person would call theirs.
    pub fn snapshot(&self) -> BTreeMap<String, Value> {
        let parts =
            |object: &Value| json!([object["metadata"]["labels"], object["metadata"]["annotations"], object["spec"]]);
        let objects = [self.list(NODES), self.list(POOLS)].concat();
        objects.iter().map(|object| (text(&object["metadata"]["name"]), parts(object))).collect()
    }

    /// Has the API server refuse every patch of this node until the returned object is deleted.
    pub fn refuse_patches(&self, node: &str) -> Object {
        let name = format!("refuse-{}", text(&self.node(node)["metadata"]["uid"]));
        let rule =
            json!({ "apiGroups": [""], "apiVersions": ["v1"], "operations": ["UPDATE"], "resources": ["nodes"] });
        let validation =
            json!({ "expression": format!("object.metadata.name != '{node}'"), "message": "under repair" });
        let spec = json!({ "matchConstraints": { "resourceRules": [rule] }, "validations": [validation] });
        let create = |kind, spec| {
            Object::create(
                &self.cluster,
                &format!("{ADMISSION}/{kind}"),
                &json!({ "metadata": { "name": name }, "spec": spec }),
            )
        };
        create("validatingadmissionpolicies", spec);
        let binding =
            create("validatingadmissionpolicybindings", json!({ "policyName": name, "validationActions": ["Deny"] }));
        until("the refusal", || self.cluster.api.patch(&format!("{NODES}/{node}?dryRun=All"), &json!({})).is_err());
        binding
    }
}
