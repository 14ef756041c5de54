//! One account shares a prefix list, and another accepts it. One controller serves both.

use std::{fs, path::Path, process::Command};

use anyhow::ensure;
use harness::{
    Controller, Launch,
    json::{items, text},
    paths, wait,
};
use serde_json::{Value, json};

use crate::{
    stack::Stack,
    transcript::{say, show},
};

const RESOURCE: &str = "arn:aws:ec2:eu-west-1:111111111111:prefix-list/pl-0a1";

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

    say("Account 222222222222 names the share that it expects, by its owner and its name. It waits.");
    receiver.copy_example("accepter.yaml")?;
    show(&mut receiver.kubectl(&["apply", "-f", "accepter.yaml"]), 0)?;
    receiver.wait_until("to wait", |accepter| accepter.to_string().contains("NoInvitation"))?;
    show(&mut receiver.kubectl(&["get", receiver.plural]), 0)?;

    say("Account 111111111111 is to share a prefix list.");
    owner.copy_example("share.yaml")?;
    show(&mut owner.controller(&["plan", "-f", "share.yaml"])?, 2)?;
    show(&mut owner.kubectl(&["apply", "-f", "share.yaml"]), 0)?;
    let share = owner.wait_until("to be accepted", is_accepted)?;
    show(&mut owner.kubectl(&["get", owner.plural]), 0)?;
    let first = arn_of(&share);

    say("The invitation is accepted, and a ConfigMap has the prefix list's id.");
    receiver.wait_until_in(first)?;
    show(&mut receiver.kubectl(&["get", receiver.plural]), 0)?;
    let map = show(&mut receiver.kubectl(&["get", "configmap", "office-ranges", "-o", "jsonpath={.data}"]), 0)?;
    ensure!(
        map.contains(RESOURCE) && receiver.resources_in_cloud()? == [RESOURCE],
        "the receiver can't see the prefix list"
    );

    say("Somebody deletes the share in the console. It is made again, and the receiver follows with no edit.");
    owner.ram("DeleteResourceShare", &json!({ "resourceShareArn": first }))?;
    let share = owner.wait_until("to be made again", |share| arn_of(share) != first && is_accepted(share))?;
    let arn = arn_of(&share);
    receiver.wait_until_in(arn)?;
    show(&mut receiver.kubectl(&["get", receiver.plural]), 0)?;

    say("Somebody removes the prefix list in the console. The resync notices, and puts it back.");
    let removal = json!({ "resourceShareArn": arn, "resourceArns": [RESOURCE] });
    owner.ram("DisassociateResourceShare", &removal)?;
    wait::until("the repair", || Ok((receiver.resources_in_cloud()? == [RESOURCE]).then_some(())))?;
    owner.wait_until("to be ready", is_ready)?;
    let columns = "custom-columns=REASON:.reason,MESSAGE:.message";
    show(&mut owner.kubectl(&["get", "events", "--field-selector", "type=Warning", "-o", columns]), 0)?;
    show(&mut owner.controller(&["plan", "-n", owner.namespace])?, 0)?;

    say("Deleting the objects deletes the share.");
    show(&mut owner.kubectl(&["delete", "-f", "share.yaml", "--timeout=60s"]), 0)?;
    show(&mut receiver.kubectl(&["delete", "-f", "accepter.yaml", "--timeout=60s"]), 0)?;
    let shares = owner.ram("GetResourceShares", &json!({ "resourceOwner": "SELF" }))?;
    ensure!(values(&shares, "resourceShares", "status") == ["DELETED"; 2], "a share was left behind: {shares}");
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

    /// In this party's namespace.
    fn copy_example(&self, name: &str) -> anyhow::Result<()> {
        let example = fs::read_to_string(paths::repository("deploy/examples/ram").join(name))?;
        let placed = example.replace("\nmetadata:\n", &format!("\nmetadata:\n  namespace: {}\n", self.namespace));
        Ok(fs::write(self.folder.join(name), placed)?)
    }

    fn wait_until(&self, what: &str, holds: impl Fn(&Value) -> bool) -> anyhow::Result<Value> {
        let path =
            format!("/apis/ram.services.k8s.aws/v1alpha1/namespaces/{}/{}/office-ranges", self.namespace, self.plural);
        wait::until(&format!("{path} {what}"), || Ok(self.launch.cluster.api.get(&path)?.filter(&holds)))
    }

    fn wait_until_in(&self, share: &str) -> anyhow::Result<Value> {
        self.wait_until("to be in the share", |accepter| is_ready(accepter) && arn_of(accepter) == share)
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

fn is_ready(object: &Value) -> bool {
    items(object, "/status/conditions")
        .iter()
        .any(|condition| condition["type"] == "Ready" && condition["status"] == "True")
}

fn is_accepted(share: &Value) -> bool {
    is_ready(share) && text(share, "/status/invitations") == "1 accepted"
}

fn arn_of(object: &Value) -> &str {
    text(object, "/status/ackResourceMetadata/arn")
}

fn values(reply: &Value, list: &str, field: &str) -> Vec<String> {
    let items = reply.get(list).and_then(Value::as_array).into_iter().flatten();
    items.filter_map(|item| Some(item.get(field)?.as_str()?.to_owned())).collect()
}
