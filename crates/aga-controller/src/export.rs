//! Manifests for the account's accelerators, and for the groups that are delegated to this cluster.

use std::{collections::BTreeMap, sync::Arc};

use hawser_core::{
    App, Draft, ExportRequest, Exportable, Index, Key, Problem, decoded, ignored,
    record::Identity,
    tags::{self, Tags},
    text,
};
use itertools::Itertools;
use serde_json::{Value, json};

use crate::{
    api::{ADOPT, AddressType, EndpointGroupBinding, GlobalAccelerator, GlobalAcceleratorSpec, Kind},
    cloud::Cloud,
    context::Shared,
    desired::{SpecContext, desired, desired_binding, region_of},
    fields,
    manifest::{self, Naming, unless},
    marks,
    model::{Inventory, Live, LiveGroup, LiveListener},
    ownership::{STACK, TRACKING_KEYS},
    sources::{RefStatus, Reference, Referrer},
};

/// A group, with its listener and its region.
type Place<'a> = (&'a LiveListener, &'a String, &'a LiveGroup);

pub fn accelerators(app: &mut App, shared: &Arc<Shared>, by_arn: &Index<GlobalAccelerator>) {
    let (shared, by_arn) = (Arc::clone(shared), by_arn.clone());
    app.export::<GlobalAccelerator, _>(move |request| {
        let (shared, by_arn) = (Arc::clone(&shared), by_arn.clone());
        async move { Exporter::new(&shared, request).await?.accelerators(&by_arn).await }
    });
}

pub fn bindings(app: &mut App, shared: &Arc<Shared>, by_accelerator: &Index<EndpointGroupBinding>) {
    let (shared, by_accelerator) = (Arc::clone(shared), by_accelerator.clone());
    app.export::<EndpointGroupBinding, _>(move |request| {
        let (shared, by_accelerator) = (Arc::clone(&shared), by_accelerator.clone());
        async move { Exporter::new(&shared, request).await?.bindings(&by_accelerator).await }
    });
}

struct Exporter<'a> {
    shared: &'a Shared,
    request: ExportRequest,
    cloud: Arc<Cloud>,
    inventories: Vec<Arc<Inventory>>,
}

impl<'a> Exporter<'a> {
    async fn new(shared: &'a Shared, request: ExportRequest) -> Result<Self, Problem> {
        let caller =
            shared.caller_of_new(GlobalAccelerator::new("", GlobalAcceleratorSpec::default()), request.namespace())?;
        let cloud = shared.clouds.get(&caller).await?;
        Ok(Self { inventories: cloud.inventories(&shared.cluster.region).await?, shared, request, cloud })
    }

    async fn accelerators(&self, by_arn: &Index<GlobalAccelerator>) -> Result<Vec<Exportable>, Problem> {
        let mut found = Vec::new();
        for accelerator in self.cloud.accelerators().await? {
            let (arn, name, tags) =
                (accelerator.arn.clone(), accelerator.name.clone(), self.cloud.tags(&accelerator.arn).await?);
            let tagged = tags.get(STACK).filter(|_| !tags::is_released(&tags));
            let by_tag = tagged.map(|stack| format!("the object {} owns it, by its tag {STACK}", text::quote(stack)));
            let manifest = match by_arn
                .keys(&arn)
                .first()
                .map(|holder| format!("GlobalAccelerator {holder} owns it"))
                .or(by_tag)
            {
                Some(owner) => Err(owner),
                None if !self.request.wants(&name, &tags) => Err(String::new()),
                None => self.accelerator(&self.cloud.read_whole(accelerator, tags.clone(), true).await?),
            };
            found.push(Exportable { arn, name, tags, manifest });
        }
        Ok(found)
    }

    async fn bindings(&self, by_accelerator: &Index<EndpointGroupBinding>) -> Result<Vec<Exportable>, Problem> {
        let (mut found, cluster) = (Vec::new(), &self.shared.cluster);
        for accelerator in self.cloud.accelerators().await? {
            let tags = self.cloud.tags(&accelerator.arn).await?;
            let mut guests = marks::guests(&tags);
            guests.retain(|_, guest| guest.cluster == cluster.name);
            if guests.is_empty() {
                continue;
            }
            let (bound, live) =
                (by_accelerator.get(&accelerator.arn), self.cloud.read_whole(accelerator, tags, false).await?);
            for place @ (listener, region, group) in live.groups() {
                let Some(guest) = guests.get(region) else { continue };
                let binds_it = |one: &&EndpointGroupBinding| {
                    listener.ports.has(one.spec.listener.protocol, one.spec.listener.port)
                        && one.metadata.namespace.as_ref() == Some(&guest.namespace)
                        && region_of(one.spec.region.as_ref(), &cluster.region).is_ok_and(|its| its.as_str() == region)
                };
                let manifest = match decoded(&bound).find(binds_it) {
                    Some(holder) => Err(format!("EndpointGroupBinding {} owns it", Key::of(holder))),
                    None => self.binding(&live, place, &guest.namespace),
                };
                // Whoever owns the accelerator has given the group up.
                let (name, tags) = (live.accelerator.name.clone(), tags::declarable(&live.tags));
                found.push(Exportable { arn: group.arn.clone(), name, tags, manifest });
            }
        }
        Ok(found)
    }

    fn accelerator(&self, live: &Live) -> Result<Draft, String> {
        let guests = marks::guests(&live.tags);
        let own: Vec<Place<'_>> = live.groups().filter(|(_, region, _)| !guests.contains_key(*region)).collect();
        // Beside its endpoints it needs no ReferenceGrant.
        let holders = self.holders(&own);
        let beside =
            holders.values().flatten().filter_map(|holder| holder.key.namespace.as_deref()).all_equal_value().ok();
        let namespace = self.request.namespace.as_deref().or(beside).unwrap_or(self.request.namespace());

        let tags = self.own_tags(&live.tags);
        let mut draft = self.draft(Referrer { kind: Kind::GlobalAccelerator, namespace }, live, &own, |naming| {
            json!({
                "name": live.accelerator.name,
                "enabled": unless(live.accelerator.is_enabled, true),
                "ipAddressType": unless(live.accelerator.address_type, AddressType::Ipv4),
                "tags": tags,
                "flowLogs": live.flow_logs.enabled.then_some(&live.flow_logs),
                "listeners": manifest::listeners(live, naming),
                "delegations": manifest::delegations(live),
            })
        })?;
        let tagging = &self.shared.tagging;
        if !tagging.object_wins && tags.keys().any(|key| tagging.policy.default_tags.contains_key(key)) {
            draft.inexpressible.push((ignored::TAGS, "--default-tags would override a tag".to_owned()));
        }
        Ok(Draft { annotations: [(ADOPT.to_owned(), live.accelerator.arn.clone())].into(), ..draft })
    }

    fn own_tags(&self, live: &Tags) -> Tags {
        let (policy, mut tags) = (&self.shared.tagging.policy, tags::declarable(live));
        tags.retain(|key, value| {
            !TRACKING_KEYS.contains(&key.as_str())
                && !marks::is_mark(key)
                && !policy.external_managed_tags.contains(key)
                && policy.default_tags.get(key) != Some(value)
        });
        tags
    }

    fn binding(&self, live: &Live, place @ (listener, ..): Place<'_>, namespace: &str) -> Result<Draft, String> {
        hawser_core::check_name(namespace).map_err(|fault| format!("its delegation names no namespace: {fault}"))?;
        let mut draft =
            self.draft(Referrer { kind: Kind::EndpointGroupBinding, namespace }, live, &[place], |naming| {
                let (mut spec, port) =
                    (manifest::group(live, place, naming), listener.ports.ranges.first().map(|range| range.from_port));
                let own = [
                    ("acceleratorARN", json!(live.accelerator.arn)),
                    ("listener", json!({ "protocol": listener.ports.protocol, "port": port })),
                ];
                spec.as_object_mut()
                    .into_iter()
                    .for_each(|fields| fields.extend(own.clone().map(|(key, value)| (key.to_owned(), value))));
                spec
            })?;
        for (field, _) in &mut draft.inexpressible {
            *field =
                fields::IGNORABLE_IN_BINDING.iter().find(|known| **known == fields::in_binding(field)).unwrap_or(field);
        }
        Ok(draft)
    }

    /// For an object that has these `groups`.
    fn draft(
        &self,
        from: Referrer<'_>,
        live: &Live,
        groups: &[Place<'_>],
        spec: impl FnOnce(&Naming<'_>) -> Value,
    ) -> Result<Draft, String> {
        let holders = self.holders(groups);
        let may_name = |holder: &&Reference| {
            matches!(self.shared.sources.look_up(from, holder).ref_status, RefStatus::Hostname(_))
        };
        let reference = |id: &str| holders.get(id)?.iter().find(may_name).cloned();
        let remarks = holders.iter().filter(|(id, _)| reference(id).is_none()).filter_map(|(id, holders)| {
            Some(format!(
                "{id} is the load balancer of {}. To name that instead, add a ReferenceGrant beside it.",
                holders.first()?
            ))
        });
        let is_unreported =
            groups.iter().flat_map(|(.., group)| group.endpoints.values()).any(|one| one.preserves_client_ip.is_none());
        let inexpressible = [
            (
                groups.iter().any(|place| manifest::dial(live, *place).fract() > 0.0),
                fields::DIAL,
                "a dial is not a whole number",
            ),
            (is_unreported, fields::PRESERVATION, "AWS does not report it"),
        ];
        let spec = hawser_core::without_blanks(spec(&Naming { namespace: from.namespace, reference: &reference }));
        self.check(from, &spec).map_err(|fault| format!("a spec cannot express it: {fault}"))?;
        Ok(Draft {
            namespace: Some(from.namespace.to_owned()),
            spec,
            inexpressible: inexpressible
                .into_iter()
                .filter(|(applies, ..)| *applies)
                .map(|(_, field, why)| (field, why.to_owned()))
                .collect(),
            remarks: remarks.collect(),
            ..Draft::default()
        })
    }

    /// For each endpoint, the objects whose status names that very load balancer.
    fn holders<'g>(&self, groups: &[Place<'g>]) -> BTreeMap<&'g str, Vec<Reference>> {
        let names_it = |id: &str, holder: &Reference| {
            let from = Referrer {
                kind: Kind::GlobalAccelerator,
                namespace: holder.key.namespace.as_deref().unwrap_or_default(),
            };
            let RefStatus::Hostname(hostname) = self.shared.sources.look_up(from, holder).ref_status else {
                return false;
            };
            let mut listed = self.inventories.iter().flat_map(|inventory| &inventory.load_balancers);
            listed.any(|listed| listed.arn == id && listed.hostname.eq_ignore_ascii_case(&hostname))
        };
        let ids = groups.iter().flat_map(|(.., group)| group.endpoints.keys());
        ids.map(|id| {
            (id.as_str(), self.shared.sources.holders(id).into_iter().filter(|holder| names_it(id, holder)).collect())
        })
        .collect()
    }

    fn check(&self, from: Referrer<'_>, spec: &Value) -> anyhow::Result<()> {
        let (object, namespace) = (json!({ "metadata": {}, "spec": spec }), from.namespace.to_owned());
        self.shared.read_spec(
            from.kind,
            &Identity { id: String::new(), namespace, name: String::new() },
            |context: &SpecContext<'_>| {
                match from.kind {
                    Kind::GlobalAccelerator => drop(desired(&serde_json::from_value(object)?, context)?),
                    Kind::EndpointGroupBinding => drop(desired_binding(&serde_json::from_value(object)?, context)?),
                }
                Ok(())
            },
        )
    }
}
