//! Manifests for the account's accelerators.

use std::{collections::BTreeMap, sync::Arc};

use hawser_core::{
    Draft, ExportRequest, Exportable, Index, Problem, ignored,
    record::Identity,
    tags::{self, Tags},
    text,
};
use itertools::Itertools;
use serde_json::json;

use crate::{
    api::{ADOPT, AddressType, GlobalAccelerator},
    cloud::Cloud,
    desired::{SpecContext, Tagging, desired},
    fields,
    manifest::{self, unless},
    model::{Live, LoadBalancer},
    ownership::{Cluster, ObjectOwner, STACK, TRACKING_KEYS},
    sources::{RefStatus, Reference, Sources},
};

#[derive(Clone)]
pub struct Exporter {
    pub cloud: Arc<Cloud>,
    pub sources: Arc<Sources>,
    pub by_arn: Index<GlobalAccelerator>,
    pub cluster: Cluster,
    pub tagging: Tagging,
}

impl Exporter {
    pub async fn list(self, request: ExportRequest) -> Result<Vec<Exportable>, Problem> {
        let (mut found, load_balancers) = (Vec::new(), self.cloud.load_balancers().await?);
        for accelerator in self.cloud.accelerators().await? {
            let (arn, name, tags) =
                (accelerator.arn.clone(), accelerator.name.clone(), self.cloud.tags(&accelerator.arn).await?);
            let manifest = match self.owner_of(&arn, &tags) {
                Some(owner) => Err(owner),
                None if !request.wants(&name, &tags) => Err(String::new()),
                None => {
                    let live =
                        self.cloud.read_whole(Live { accelerator, tags: tags.clone(), ..Live::default() }).await?;
                    self.draft(&request, &live, &load_balancers)
                }
            };
            found.push(Exportable { arn, name, tags, manifest });
        }
        Ok(found)
    }

    fn owner_of(&self, arn: &str, tags: &Tags) -> Option<String> {
        let tagged = tags.get(STACK).filter(|_| !tags::is_released(tags));
        let by_tag = tagged.map(|stack| format!("the object {} owns it, by its tag {STACK}", text::quote(stack)));
        self.by_arn.keys(arn).first().map(|holder| format!("GlobalAccelerator {holder} owns it")).or(by_tag)
    }

    fn draft(&self, request: &ExportRequest, live: &Live, load_balancers: &[LoadBalancer]) -> Result<Draft, String> {
        let holders: BTreeMap<&str, Vec<Reference>> =
            live.endpoint_ids().map(|id| (id.as_str(), self.holders(id, load_balancers))).collect();
        // Beside its endpoints it needs no ReferenceGrant.
        let beside =
            holders.values().flatten().filter_map(|holder| holder.key.namespace.as_deref()).all_equal_value().ok();
        let namespace = request.namespace.as_deref().or(beside).unwrap_or(request.namespace());
        let reference = |id: &str| {
            let may_name = |holder: &&Reference| {
                matches!(self.sources.look_up(namespace, holder).ref_status, RefStatus::Hostname(_))
            };
            holders.get(id)?.iter().find(may_name).cloned()
        };
        let ungranted = holders.iter().filter(|(id, _)| reference(id).is_none());
        let remarks = ungranted.filter_map(|(id, holders)| {
            Some(format!(
                "{id} is the load balancer of {}. To name that instead, add a ReferenceGrant beside it.",
                holders.first()?
            ))
        });

        let policy = &self.tagging.policy;
        let mut tags = tags::declarable(&live.tags);
        tags.retain(|key, value| {
            !TRACKING_KEYS.contains(&key.as_str())
                && !policy.external_managed_tags.contains(key)
                && policy.default_tags.get(key) != Some(value)
        });
        let groups = || live.listeners.iter().flat_map(|listener| listener.groups.values());
        let is_unreported =
            groups().flat_map(|group| group.endpoints.values()).any(|one| one.preserves_client_ip.is_none());
        let is_overridden = !self.tagging.object_wins && tags.keys().any(|key| policy.default_tags.contains_key(key));
        let inexpressible = [
            (groups().any(|group| group.dial.fract() > 0.0), fields::DIAL, "a dial is not a whole number"),
            (is_unreported, fields::PRESERVATION, "AWS does not report it"),
            (is_overridden, ignored::TAGS, "--default-tags would override a tag"),
        ];
        let spec = json!({
            "name": live.accelerator.name,
            "enabled": unless(live.accelerator.is_enabled, true),
            "ipAddressType": unless(live.accelerator.address_type, AddressType::Ipv4),
            "tags": tags,
            "flowLogs": live.flow_logs.enabled.then_some(&live.flow_logs),
            "listeners": manifest::listeners(live, namespace, reference),
        });
        let draft = Draft {
            namespace: Some(namespace.to_owned()),
            annotations: [(ADOPT.to_owned(), live.accelerator.arn.clone())].into(),
            spec: hawser_core::without_blanks(spec),
            inexpressible: inexpressible
                .into_iter()
                .filter(|(applies, ..)| *applies)
                .map(|(_, field, why)| (field, why.to_owned()))
                .collect(),
            remarks: remarks.collect(),
        };
        self.check(&draft, namespace).map(|()| draft).map_err(|fault| format!("a spec cannot express it: {fault}"))
    }

    /// The objects whose status names this very load balancer.
    fn holders(&self, id: &str, load_balancers: &[LoadBalancer]) -> Vec<Reference> {
        let Some(listed) = load_balancers.iter().find(|listed| listed.arn == id) else { return Vec::new() };
        let names_it = |holder: &Reference| {
            let status = self.sources.look_up(holder.key.namespace.as_deref().unwrap_or_default(), holder).ref_status;
            matches!(status, RefStatus::Hostname(hostname) if hostname.eq_ignore_ascii_case(&listed.hostname))
        };
        self.sources.holders(id).into_iter().filter(names_it).collect()
    }

    fn check(&self, draft: &Draft, namespace: &str) -> anyhow::Result<()> {
        let object = GlobalAccelerator::new("", serde_json::from_value(draft.spec.clone())?);
        let identity = Identity { id: String::new(), namespace: namespace.to_owned(), name: String::new() };
        let (owner, look_up) = (ObjectOwner { cluster: &self.cluster, identity: &identity }, &|one: &_| {
            self.sources.look_up(namespace, one)
        });
        desired(&object, &SpecContext { owner, tagging: &self.tagging, look_up, withheld: &|_| None })?;
        Ok(())
    }
}
