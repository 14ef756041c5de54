//! The local stack, and `up`, which leaves it running.

use std::path::PathBuf;

use harness::{Cloud, Cluster, paths, stackit::Project, wait};

pub struct Stack {
    pub cluster: Cluster,
    pub cloud: Cloud,
    tools: PathBuf,
}

impl Stack {
    /// With every controller's CRDs installed.
    pub fn start() -> anyhow::Result<Self> {
        let tools = crate::tools::install()?;
        crate::cargo::build()?;
        eprintln!("Starting etcd, kube-apiserver and the cloud simulator on 127.0.0.1");
        let cluster = Cluster::start(|name| {
            if name == "helm" { crate::tools::single(&crate::tools::HELM) } else { Ok(tools.join(name)) }
        })?;
        paths::CONTROLLERS.iter().try_for_each(|controller| cluster.install(controller))?;
        Ok(Self { cluster, cloud: Cloud::start()?, tools })
    }
}

pub fn up() -> anyhow::Result<()> {
    let Stack { cluster, cloud, tools } = Stack::start()?;
    println!("\nThe stack is up, with the CRDs installed. In another shell:\n");
    println!("  export PATH={}:\"$PATH\"", quoted(&tools.display()));
    println!("  export KUBECONFIG={}", quoted(&cluster.kubeconfig().display()));
    for (name, value) in cloud.environment("111111111111") {
        println!("  export {name}={value}");
    }
    let project = Project::new(&cloud)?;
    for (name, path) in project.environment() {
        println!("  export {name}={}", quoted(&path.display()));
    }
    println!("  export HAWSER_CLUSTER_NAME=local HAWSER_METRICS_ADDR=0 HAWSER_HEALTHZ_ADDR=0");
    println!("  unset AWS_PROFILE AWS_SESSION_TOKEN STACKIT_SERVICE_ACCOUNT_EMAIL STACKIT_TOKEN_BASEURL\n");
    println!("Then run the controllers that you want, and apply their examples. For instance:\n");
    for controller in paths::CONTROLLERS {
        println!("  {} &", quoted(&paths::binary(controller)?.display()));
    }
    println!("  kubectl apply -f {}", quoted(&paths::repository("deploy/examples/ram/share.yaml").display()));
    println!("  kubectl get resourceshares\n");
    println!("The access key id is the account that you act as. {}/_sim/calls lists the cloud calls.", cloud.url);
    println!("Ctrl-C stops the stack and removes its files.");
    wait::until_interrupted();
    Ok(())
}

/// As one word of a shell command.
pub fn quoted(word: &impl ToString) -> String {
    let word = word.to_string();
    let is_plain = word.chars().all(|c| c.is_ascii_alphanumeric() || "/._-=:,".contains(c));
    if is_plain { word } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
