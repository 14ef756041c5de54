//! The part of a reconcile that is the same for a class and for a Gateway.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use hawser_core::{Context, Effects, Key, Managed, Problem, Stored, decoded, digest, record};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::Resource;

use super::{Watches, steps::OwnerSteps};
use crate::{
    api::Service,
    cloud::{Cloud, Listing},
    desired::Inputs,
    model::{Failure, Observed, Record},
    names,
    owner::Owner,
    plan::{PlanInput, Step},
    predecessor::Successor,
    responder::Directory,
    spec::{LoadBalancerSpec, ProjectConfig},
};

pub struct Balancers {
    pub watches: Watches,
    pub cloud: Cloud,
    pub project: ProjectConfig,
    pub debounce: Duration,
    /// The name in `--cluster-name`.
    pub cluster: Option<String>,
}

/// What STACKIT shows, with the objects that a plan may write to.
pub struct Snapshot {
    pub observed: Observed,
    pub owner: Owner,
    pub id: String,
    cluster: Option<String>,
    services: Vec<Arc<Stored<Service>>>,
    directory: SeenDirectory,
}

/// The responder's ConfigMap at one moment.
pub struct SeenDirectory(Option<Arc<Stored<Directory>>>);

impl SeenDirectory {
    pub fn get(&self) -> Option<&Directory> {
        self.0.as_deref().and_then(Stored::decoded)
    }

    /// Another owner's entry is no reason to reconcile this one.
    pub fn digest_for(&self, owner: &Owner) -> String {
        digest(&self.get().and_then(|directory| directory.entry_of(owner)))
    }
}

pub fn owner_of<M: Managed>(cx: &Context<'_, M>) -> Owner {
    Owner::of(&Key::of(cx.object))
}

/// The id in the cloud, and the name of the load balancer.
fn names_of<M: Managed<Record = Record>>(cx: &Context<'_, M>) -> (String, String) {
    let owner = owner_of(cx);
    let id = owner.cloud_id(&cx.identity.id);
    // The record is an annotation, so anything may stand there.
    let recorded = cx.record.name.clone().filter(|name| names::is_name(name));
    let name = recorded.unwrap_or_else(|| names::load_balancer(&id, owner.as_str()));
    (id, name)
}

impl Balancers {
    /// The version that the responder's port of `inputs` was chosen from.
    pub fn directory_for(&self, inputs: &Inputs) -> Result<SeenDirectory, Problem> {
        if inputs.asks_for_redirect() {
            self.watches.directory.check_listed()?;
        }
        Ok(self.directory())
    }

    fn directory(&self) -> SeenDirectory {
        SeenDirectory(self.watches.directory.all(|_| true).pop())
    }

    pub async fn observe<M: Managed<Record = Record>>(
        &self,
        cx: &Context<'_, M>,
        spec: Option<&LoadBalancerSpec>,
    ) -> Result<Snapshot, Problem> {
        let (owner, (id, name)) = (owner_of(cx), names_of(cx));
        let successor = spec.filter(|_| !cx.record.has_load_balancer());
        let successor = successor.map(|spec| Successor { owner: &owner, cluster: &cx.cluster, spec });
        let just_sent = cx.record.uploads.iter().filter(|(_, sent)| cx.clock.is_pending(Some(**sent)));
        let just_sent: Vec<_> = just_sent.map(|(name, _)| name).collect();
        let observed = self.cloud.observe(&id, &name, spec, successor, &just_sent).await?;
        Ok(self.snapshot(owner, id, observed))
    }

    pub fn lookup<M: Managed<Record = Record>>(&self, cx: &Context<'_, M>, listing: &Listing) -> Option<Snapshot> {
        let (id, name) = names_of(cx);
        let observed = self.cloud.lookup(&id, &name, listing)?;
        Some(self.snapshot(owner_of(cx), id, observed))
    }

    fn snapshot(&self, owner: Owner, id: String, observed: Observed) -> Snapshot {
        let (id, services) = (observed.predecessor.clone().unwrap_or(id), self.watches.writable_services());
        Snapshot { observed, owner, id, cluster: self.cluster.clone(), services, directory: self.directory() }
    }

    pub async fn apply<M: Managed<Record = Record>>(
        &self,
        cx: &Context<'_, M>,
        step: &Step,
        effects: &mut Effects<Record>,
    ) -> Result<(), Problem> {
        let cluster = OwnerSteps { owner: &owner_of(cx), watches: &self.watches };
        self.cloud.apply(&names_of(cx).0, step, &cluster, effects).await
    }

    pub fn scope(&self, stored: &Record) -> Result<String, Problem> {
        let home = self.project.home();
        match &stored.home {
            Some(recorded) if *recorded != home && stored.has_load_balancer() => {
                let fix =
                    format!("restore the cloud config, or remove the annotation {} to start anew", record::RECORD);
                let message = format!("its load balancer is in {recorded}, not in {home}; {fix}");
                Err(Problem::terminal("ProjectMismatch", message))
            }
            _ => Ok(home),
        }
    }
}

impl Snapshot {
    /// `class` is to own the NodePort Services.
    pub fn plan<M: Managed<Record = Record>, T>(
        &self,
        cx: &Context<'_, M>,
        class: Option<OwnerReference>,
        directory: Option<&SeenDirectory>,
        plan: impl FnOnce(&PlanInput<'_>) -> T,
    ) -> T {
        static NONE: BTreeMap<String, Failure> = BTreeMap::new();
        let first_id = cx.object.meta().uid.as_ref().map(|uid| self.owner.cloud_id(uid));
        plan(&PlanInput {
            id: &self.id,
            owner: &self.owner,
            class,
            here: &cx.cluster,
            is_restoring: cx.is_in_grace && first_id.as_ref() != Some(&self.id),
            cluster: self.cluster.as_deref(),
            record: &cx.record,
            observed: &self.observed,
            services: &decoded(&self.services).collect::<Vec<_>>(),
            directory: directory.unwrap_or(&self.directory).get(),
            set_aside: &NONE,
            ignored: &cx.ignored,
            clock: cx.clock,
        })
    }
}
