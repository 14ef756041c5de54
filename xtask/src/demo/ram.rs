//! One account shares a prefix list, and another accepts it. One controller serves both.

use std::{fs, path::Path, process::Command};

use anyhow::{Context, ensure};
use harness::{Controller, Launch, paths, wait};
use serde_json::{Value, json};

use crate::{
    stack::Stack,
    transcript::{say, show},
};

const RESOURCE: &str = "arn:aws:ec2:eu-west-1:111111111111:prefix-list/pl-0a1";
const EXAMPLE_ARN: &str = "arn:aws:ram:eu-west-1:111111111111:resource-share/00000000-0000-4000-8000-000000000001";

/// The controller's own account. It shares and accepts nothing.
const PLATFORM: &str = "999999999999";

/// One account, and the namespace that is mapped to it.
struct Party<'a> {
    launch: Launch<'a>,
    account: &'static str,
    namespace: &'static str,
    plural: &'static str,
    /// Where its commands run, and the manifests are.
    folder: &'a Path,
}

pub fn tell(stack: &Stack) -> anyhow::Result<()> {
    let folder = tempfile::tempdir()?;
    let launch = Launch { binary: "ram-controller", cluster: &stack.cluster, cloud: &stack.cloud, account: PLATFORM };
    let party = |account, namespace, plural| Party { launch, account, namespace, plural, folder: folder.path() };
    let owner = party("111111111111", "owner", "resourceshares");
    let receiver = party("222222222222", "receiver", "resourceshareaccepters");

    say("One controller serves two AWS accounts. Each has a namespace, which is mapped to a role there.");
    fs::copy(paths::repository("deploy/examples/ram/accounts.yaml"), folder.path().join("accounts.yaml"))?;
    show(stack.cluster.kubectl(&["apply", "-f", "accounts.yaml"]).current_dir(&folder), 0)?;
    let _controller = Controller::start(&mut owner.controller(&["--sweep-interval=2s", "--poll-min=500ms"])?)?;

    say("Account 111111111111 is to share a prefix list.");
    owner.copy_example("share.yaml", EXAMPLE_ARN)?;
    show(&mut owner.controller(&["plan", "-f", "share.yaml"])?, 2)?;
    show(&mut owner.kubectl(&["apply", "-f", "share.yaml"]), 0)?;
    let share = owner.wait_until_ready()?;
    show(&mut owner.kubectl(&["get", owner.plural]), 0)?;
    let arn =
        share.pointer("/status/ackResourceMetadata/arn").and_then(Value::as_str).context("the share has no ARN")?;
    ensure!(receiver.resources_in_cloud()?.is_empty(), "the receiver had access before it accepted");

    say("Account 222222222222 is invited. It accepts, by the share's ARN.");
    receiver.copy_example("accepter.yaml", arn)?;
    show(&mut receiver.kubectl(&["apply", "-f", "accepter.yaml"]), 0)?;
    receiver.wait_until_ready()?;
    show(&mut receiver.kubectl(&["get", receiver.plural]), 0)?;
    let listed = show(
        &mut receiver.kubectl(&["get", receiver.plural, "-o", "custom-columns=RESOURCES:.status.resources[*]"]),
        0,
    )?;
    ensure!(
        listed.contains(RESOURCE) && receiver.resources_in_cloud()? == [RESOURCE],
        "the receiver can't see the prefix list"
    );

    say("Somebody removes the prefix list in the console. The resync notices, and puts it back.");
    let removal = json!({ "resourceShareArn": arn, "resourceArns": [RESOURCE] });
    owner.ram("DisassociateResourceShare", &removal)?;
    wait::until("the repair", || Ok((receiver.resources_in_cloud()? == [RESOURCE]).then_some(())))?;
    owner.wait_until_ready()?;
    let columns = "custom-columns=REASON:.reason,MESSAGE:.message";
    show(&mut owner.kubectl(&["get", "events", "--field-selector", "type=Warning", "-o", columns]), 0)?;
    show(&mut owner.controller(&["plan"])?, 0)?;

    say("Deleting the objects deletes the share.");
    show(&mut owner.kubectl(&["delete", "-f", "share.yaml", "--timeout=60s"]), 0)?;
    show(&mut receiver.kubectl(&["delete", "-f", "accepter.yaml", "--timeout=60s"]), 0)?;
    let shares = owner.ram("GetResourceShares", &json!({ "resourceOwner": "SELF" }))?;
    ensure!(values(&shares, "resourceShares", "status") == ["DELETED"], "a share was left behind: {shares}");
    let as_itself =
        stack.cloud.calls()?.into_iter().find(|call| call.account == PLATFORM && call.operation != "AssumeRole");
    ensure!(as_itself.is_none(), "the controller used its own credentials: {as_itself:?}");
    Ok(())
}

impl Party<'_> {
    fn controller(&self, arguments: &[&str]) -> anyhow::Result<Command> {
        let mut command = self.launch.command_with(&json!({ "roleMapNamespace": "ack-system" }))?;
        command.current_dir(self.folder).args(arguments);
        Ok(command)
    }

    fn kubectl(&self, arguments: &[&str]) -> Command {
        let mut command = self.launch.cluster.kubectl(&["-n", self.namespace]);
        command.current_dir(self.folder).args(arguments);
        command
    }

    /// With this party's namespace, and the real share in place of the example's.
    fn copy_example(&self, name: &str, share: &str) -> anyhow::Result<()> {
        let example = fs::read_to_string(paths::repository("deploy/examples/ram").join(name))?;
        let placed = example.replace("\nmetadata:\n", &format!("\nmetadata:\n  namespace: {}\n", self.namespace));
        Ok(fs::write(self.folder.join(name), placed.replace(EXAMPLE_ARN, share))?)
    }

    fn wait_until_ready(&self) -> anyhow::Result<Value> {
        let path =
            format!("/apis/ram.services.k8s.aws/v1alpha1/namespaces/{}/{}/office-ranges", self.namespace, self.plural);
        let is_ready = |object: &Value| {
            let mut conditions = object.pointer("/status/conditions").and_then(Value::as_array).into_iter().flatten();
            conditions.any(|condition| condition["type"] == "Ready" && condition["status"] == "True")
        };
        wait::until(&format!("{path} to be ready"), || Ok(self.launch.cluster.api.get(&path)?.filter(is_ready)))
    }

    fn ram(&self, operation: &str, input: &Value) -> anyhow::Result<Value> {
        self.launch
            .cloud
            .ram(self.account, operation, input)?
            .map_err(|code| anyhow::anyhow!("{operation} failed with {code}"))
    }

    /// By the simulator's word, not the controller's.
    fn resources_in_cloud(&self) -> anyhow::Result<Vec<String>> {
        Ok(values(&self.ram("ListResources", &json!({ "resourceOwner": "OTHER-ACCOUNTS" }))?, "resources", "arn"))
    }
}

fn values(reply: &Value, list: &str, field: &str) -> Vec<String> {
    let items = reply.get(list).and_then(Value::as_array).into_iter().flatten();
    items.filter_map(|item| Some(item.get(field)?.as_str()?.to_owned())).collect()
}
