//! An accelerator in front of two Services, a release from blue to green, and a second region.

use std::{fs, process::Command};

use anyhow::{Context, ensure};
use harness::{Controller, Launch, REGION, json::text, paths};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{
    stack::Stack,
    transcript::{say, show},
};

const ACCOUNT: &str = "111111111111";
const MANIFEST: &str = "accelerator.yaml";
const BINDING: &str = "binding.yaml";
const AWAY: &str = "us-east-1";
const SERVICES: &str = "/api/v1/namespaces/default/services";

struct Release<'a> {
    stack: &'a Stack,
    /// Where the commands run, and the manifest is.
    folder: TempDir,
}

pub fn tell(stack: &Stack) -> anyhow::Result<()> {
    let release = Release { stack, folder: tempfile::tempdir()? };
    let example = fs::read_to_string(paths::repository("deploy/examples/aga").join(MANIFEST))?;
    let (blue, green) = (release.add_service("blue")?, release.add_service("green")?);
    let _controller = Controller::start(&mut release.controller(&["--poll-min=500ms"])?)?;

    say("Two Services have a load balancer each. They are to share a pair of static addresses.");
    show(&mut release.kubectl(&["get", "services", "blue", "green"]), 0)?;
    let addresses = release.roll_out(&example, 1)?;
    show(&mut release.kubectl(&["get", "globalaccelerators"]), 0)?;
    ensure!([release.weight(&blue)?, release.weight(&green)?] == [100, 0], "blue should have all the traffic");

    say("The weights are swapped, and the traffic shifts from blue to green.");
    let swapped =
        example.replace("blue, weight: 100", "blue, weight: 0").replace("green, weight: 0", "green, weight: 100");
    ensure!(release.roll_out(&swapped, 2)? == addresses, "the addresses changed");
    let columns =
        ["target", "weight", "health"].map(|field| format!("{}:.status.endpoints[*].{field}", field.to_uppercase()));
    show(&mut release.kubectl(&["get", "-f", MANIFEST, "-o", &format!("custom-columns={}", columns.join(","))]), 0)?;
    ensure!([release.weight(&blue)?, release.weight(&green)?] == [0, 100], "green should have all the traffic");
    show(&mut release.controller(&["plan"])?, 0)?;

    release.share_with_another_region(&swapped)?;

    say("A pull request renames the object. That would give up its addresses, so the gate stops it.");
    fs::write(release.folder.path().join("renamed.yaml"), swapped.replace("name: shop", "name: store"))?;
    let gate = ["plan", "-f", "renamed.yaml", "--base", MANIFEST, "--fail-on", "destructive"];
    let stopped = show(&mut release.controller(&gate)?, 3)?;
    let address = addresses.pointer("/0/ipAddresses/0").and_then(Value::as_str).context("there is no address")?;
    ensure!(stopped.contains(&format!("give up {address}")), "the plan does not name the address");

    say("Deleting the object disables the accelerator, waits for AWS, and deletes it.");
    show(&mut release.kubectl(&["delete", "-f", MANIFEST, "--timeout=60s"]), 0)?;
    ensure!(release.first("Accelerators", &json!({}))?.is_none(), "the accelerator was left behind");
    ["blue", "green"].iter().try_for_each(|name| stack.cluster.api.delete(&format!("{SERVICES}/{name}")).map(drop))
}

impl Release<'_> {
    /// Does what the cluster's load balancer controller would, and returns the load balancer's ARN.
    fn add_service(&self, name: &str) -> anyhow::Result<Value> {
        let Stack { cluster, cloud, .. } = self.stack;
        let balancer =
            cloud.register("aws/load-balancers", &json!({ "region": REGION, "name": name, "type": "network" }))?;
        let spec = json!({ "type": "LoadBalancer", "ports": [{ "port": 443 }] });
        cluster.api.create(SERVICES, &json!({ "metadata": { "name": name }, "spec": spec }))?;
        let status = json!({ "status": { "loadBalancer": { "ingress": [{ "hostname": balancer.get("dnsName") }] } } });
        cluster.api.patch(&format!("{SERVICES}/{name}/status"), &status)?;
        balancer.get("arn").cloned().context("the load balancer has no ARN")
    }

    /// One controller plays both parts here. The guest is usually in a cluster of its own.
    fn share_with_another_region(&self, manifest: &str) -> anyhow::Result<()> {
        say("Another region joins. The owner delegates it, and a binding picks its load balancer by tags.");
        let tags = json!({ "app": "shop", "elbv2.k8s.aws/cluster": "prod-us" });
        self.stack.cloud.register(
            "aws/load-balancers",
            &json!({ "region": AWAY, "name": "us", "type": "network", "tags": tags }),
        )?;
        self.roll_out(
            &format!("{manifest}  delegations: [{{region: {AWAY}, cluster: demo, namespace: default}}]\n"),
            3,
        )?;
        let accelerator = self.first("Accelerators", &json!({}))?.context("there is no accelerator")?;
        let (arn, example) = (
            text(&accelerator, "/AcceleratorArn"),
            fs::read_to_string(paths::repository("deploy/examples/aga").join(BINDING))?,
        );
        let placeholder =
            example.split_whitespace().find(|word| word.starts_with("arn:")).context("the example has no ARN")?;
        fs::write(
            self.folder.path().join(BINDING),
            format!("{}  region: {AWAY}\n", example.replace(placeholder, arn)),
        )?;
        show(&mut self.controller(&["plan", "-f", BINDING])?, 2)?;
        show(&mut self.kubectl(&["apply", "-f", BINDING]), 0)?;
        show(&mut self.kubectl(&["wait", "-f", BINDING, "--for=condition=Ready", "--timeout=60s"]), 0)?;
        show(&mut self.kubectl(&["get", "endpointgroupbindings"]), 0)?;

        say("A region is drained with nothing but AWS credentials. The last open one is not.");
        ensure!(
            show(&mut self.controller(&["drain", arn, "--region", REGION])?, 0)?.contains("dial 100% -> 0%"),
            "nothing was drained"
        );
        show(&mut self.controller(&["drain", arn, "--region", AWAY])?, 1)?;
        show(&mut self.controller(&["undrain", arn, "--region", REGION])?, 0)?;
        show(&mut self.kubectl(&["delete", "-f", BINDING, "--timeout=60s"]), 0)?;
        self.roll_out(manifest, 4).map(drop)
    }

    /// Plans and applies `manifest`, and returns the addresses once it is deployed.
    fn roll_out(&self, manifest: &str, generation: u32) -> anyhow::Result<Value> {
        fs::write(self.folder.path().join(MANIFEST), manifest)?;
        show(&mut self.controller(&["plan", "-f", MANIFEST])?, 2)?;
        show(&mut self.kubectl(&["apply", "-f", MANIFEST]), 0)?;
        show(&mut self.kubectl(&["wait", "-f", MANIFEST, "--for=condition=Ready", "--timeout=60s"]), 0)?;
        let path = "/apis/aga.k8s.aws/v1beta1/namespaces/default/globalaccelerators/shop";
        let object = self.stack.cluster.api.get(path)?.unwrap_or_default();
        ensure!(object.pointer("/status/observedGeneration") == Some(&json!(generation)), "Ready was out of date");
        object.pointer("/status/ipSets").cloned().context("the status has no addresses")
    }

    /// By the simulator's word, not the controller's.
    fn weight(&self, endpoint: &Value) -> anyhow::Result<Value> {
        let accelerator = self.first("Accelerators", &json!({}))?.context("there is no accelerator")?;
        let listener = self.first("Listeners", &json!({ "AcceleratorArn": accelerator.get("AcceleratorArn") }))?;
        let parent = json!({ "ListenerArn": listener.context("there is no listener")?.get("ListenerArn") });
        let group = self.first("EndpointGroups", &parent)?.context("there is no group")?;
        let mut listed = group.get("EndpointDescriptions").and_then(Value::as_array).into_iter().flatten();
        let found = listed.find(|listed| listed.get("EndpointId") == Some(endpoint));
        found.and_then(|found| found.get("Weight")).cloned().context("the endpoint is not in the group")
    }

    fn first(&self, plural: &str, input: &Value) -> anyhow::Result<Option<Value>> {
        let listed = self.stack.cloud.accelerator(ACCOUNT, &format!("List{plural}"), input)?;
        Ok(listed.pointer(&format!("/{plural}/0")).cloned())
    }

    fn controller(&self, arguments: &[&str]) -> anyhow::Result<Command> {
        let Stack { cluster, cloud, .. } = self.stack;
        let mut command = Launch { binary: "aga-controller", cluster, cloud, account: ACCOUNT }.command()?;
        command.current_dir(&self.folder).env("HAWSER_CLUSTER_NAME", "demo").args(arguments);
        Ok(command)
    }

    fn kubectl(&self, arguments: &[&str]) -> Command {
        let mut command = self.stack.cluster.kubectl(arguments);
        command.current_dir(&self.folder);
        command
    }
}
