//! What the two reconcilers and `export` share.

use std::sync::Arc;

use hawser_core::{
    Context, Managed, Problem,
    accounts::Roles,
    aws::{Arn, Caller},
    controls,
    record::Identity,
};
use kube::{Resource, ResourceExt};

use crate::{
    api::{ALLOW_LOSS, HasGroups, Kind},
    cloud::{Clouds, Scope},
    desired::{Group, SpecContext, Tagging, Target},
    model::{Observed, Record},
    ownership::{Cluster, ObjectOwner},
    plan::PlanInput,
    sources::{Referrer, Sources},
};

pub struct Shared {
    pub clouds: Arc<Clouds>,
    pub roles: Roles,
    pub sources: Sources,
    pub cluster: Cluster,
    pub tagging: Tagging,
}

impl Shared {
    /// Has `read` check a spec of this kind, against the cluster as it is.
    pub fn read_spec<T>(&self, kind: Kind, identity: &Identity, read: impl FnOnce(&SpecContext<'_>) -> T) -> T {
        let from = Referrer { kind, namespace: &identity.namespace };
        read(&SpecContext {
            owner: ObjectOwner { cluster: &self.cluster, identity },
            tagging: &self.tagging,
            look_up: &|reference| self.sources.look_up(from, reference),
            withheld: &|id| self.sources.withheld(from, id),
        })
    }

    /// `reported` is an ARN in the object's status.
    pub fn scope<M: Managed>(&self, cx: &Context<'_, M>, reported: Option<&String>) -> Result<Scope, Problem> {
        let earlier = reported.and_then(|arn| Arn::parse(arn).ok()?.account);
        Ok(Scope {
            caller: self.roles.caller(cx.object, cx.namespace, earlier.as_ref())?,
            region: self.cluster.region.clone(),
        })
    }

    /// As whom an object like `blank` would be served in `namespace`.
    pub fn caller_of_new(&self, mut blank: impl HasGroups, namespace: &str) -> Result<Caller, Problem> {
        blank.meta_mut().namespace = Some(namespace.to_owned());
        self.roles.caller(&blank, &self.roles.annotations_of(namespace), None)
    }

    /// Adds what the cluster says about the load balancers that the spec does not name itself.
    pub fn annotate<M>(&self, cx: &Context<'_, M>, groups: &[&Group], mut observed: Observed) -> Observed
    where
        M: Managed<Object: HasGroups, Record = Record>,
    {
        let from = Referrer::of(cx.object);
        let matches =
            groups.iter().flat_map(|group| group.endpoints.iter().map(move |endpoint| (group, &endpoint.target)));
        let matches = matches.filter_map(|(group, target)| {
            if let Target::Selector(tags) = target { observed.matches(&group.region, tags) } else { None }
        });
        observed.withheld =
            matches.flatten().filter_map(|id| Some((id.clone(), self.sources.withheld(from, id)?))).collect();
        if cx.record.seen_by == cx.object.meta().uid {
            let vanished =
                cx.record.endpoints.iter().filter(|(reference, _)| self.sources.has_vanished(from, reference));
            observed.vanished = vanished.map(|(_, id)| id.clone()).collect();
        }
        observed
    }
}

/// Without what only an accelerator's owner has.
pub fn plan_input<'a, M>(cx: &'a Context<'_, M>, cluster: &'a Cluster, observed: &'a Observed) -> PlanInput<'a>
where
    M: Managed<Object: HasGroups, Record = Record>,
{
    let (uid, annotations) = (cx.object.meta().uid.as_deref().unwrap_or_default(), cx.object.annotations());
    PlanInput {
        kind: M::Object::KIND,
        observed,
        record: &cx.record,
        known_arn: None,
        reported: None,
        owner: ObjectOwner { cluster, identity: &cx.identity },
        cluster: &cx.cluster,
        is_restoring: cx.is_in_grace && cx.identity.id != uid,
        uid,
        reconcile_at: annotations.get(controls::RECONCILE_AT).map(String::as_str),
        allows_loss: controls::is_true(annotations, ALLOW_LOSS) == Ok(true),
        ignored: &cx.ignored,
        clock: cx.clock,
    }
}
