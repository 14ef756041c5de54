//! The watches on Gateway API's kinds, whose CRDs may come at any time or never.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use hawser_core::{Access, App, Cache, Index, Key, Presence, ReferenceGrant, Stored, Trigger, decoded};
use k8s_openapi::{api::core::v1::Namespace, apimachinery::pkg::apis::meta::v1::OwnerReference};
use kube::{Resource, ResourceExt};

use crate::{
    api::{Gateway, GatewayClass, HTTPRoute, ListenerSet, Parent},
    desired::gateway::Related,
};

#[derive(Clone)]
pub struct GatewayWatches {
    pub classes: Cache<GatewayClass>,
    pub gateways: Cache<Gateway>,
    pub sets: Cache<ListenerSet>,
    pub routes: Cache<HTTPRoute>,
    grants: Cache<ReferenceGrant>,
    namespaces: Cache<Namespace>,
    sets_by_gateway: Index<ListenerSet>,
    pub routes_by_parent: Index<HTTPRoute>,
}

/// The objects around one Gateway, at one moment.
pub struct Surroundings {
    class: Option<Arc<Stored<GatewayClass>>>,
    sets: Vec<Arc<Stored<ListenerSet>>>,
    routes: Vec<Arc<Stored<HTTPRoute>>>,
    grants: Vec<Arc<Stored<ReferenceGrant>>>,
    namespaces: Vec<Arc<Stored<Namespace>>>,
}

impl GatewayWatches {
    pub fn new(app: &mut App) -> Self {
        for access in [
            Access::to_status::<GatewayClass>(),
            Access::to_status::<ListenerSet>(),
            Access::to_status::<HTTPRoute>(),
            Access::to::<HTTPRoute>(&["get"]),
        ] {
            app.needs(&access);
        }
        let sets: Cache<ListenerSet> = app.watch_related(Presence::Optional, None);
        let routes: Cache<HTTPRoute> = app.watch_related(Presence::Optional, None);
        Self {
            classes: app.watch_related(Presence::Optional, None),
            gateways: app.watch(Presence::Shared),
            grants: app.watch_related(Presence::Optional, None),
            namespaces: app.namespaces(),
            sets_by_gateway: sets.index(|set| set.gateway().map(|key| key.to_string())),
            routes_by_parent: routes
                .index(|route| route.parents().map(|parent| parent.to_string()).collect::<Vec<_>>()),
            sets,
            routes,
        }
    }

    /// A route or a set enqueues only the Gateways that it names.
    pub fn report_to(&self, trigger: &Trigger) {
        trigger.watch_all(&self.classes, |class, before| {
            (&class.spec, class.annotations()) == (&before.spec, before.annotations())
        });
        trigger.watch_all(&self.grants, ReferenceGrant::grants_like);
        trigger.watch_all(&self.namespaces, |namespace, before| namespace.labels() == before.labels());
        trigger.watch(&self.sets, |set| set.decoded().and_then(ListenerSet::gateway).into_iter().collect());
        let watches = self.clone();
        trigger.watch(&self.routes, move |route| {
            route
                .decoded()
                .into_iter()
                .flat_map(HTTPRoute::parents)
                .filter_map(|parent| watches.gateway_of(parent))
                .collect()
        });
    }

    pub fn gateway_of(&self, parent: Parent) -> Option<Key> {
        match parent {
            Parent::Gateway(key) => Some(key),
            Parent::ListenerSet(key) => self.sets.get(&key)?.decoded()?.gateway(),
        }
    }

    pub fn class_of(&self, gateway: &Gateway) -> Option<Arc<Stored<GatewayClass>>> {
        self.classes.get(&Key::new(None, &gateway.spec.gateway_class_name))
    }

    /// None if there is no such class.
    pub fn is_ours(&self, gateway: &Gateway) -> Option<bool> {
        Some(self.class_of(gateway)?.decoded()?.is_ours())
    }

    pub fn class_reference(&self, gateway: &Gateway) -> Option<OwnerReference> {
        self.class_of(gateway)?.decoded()?.owner_ref(&())
    }

    pub fn around(&self, gateway: &Gateway) -> Surroundings {
        let sets = self.sets_by_gateway.get(&Key::of(gateway).to_string());
        let parents =
            sets.iter().map(|set| Parent::ListenerSet(Key::of(&**set))).chain([Parent::Gateway(Key::of(gateway))]);
        let routes = parents.flat_map(|parent| self.routes_by_parent.get(&parent.to_string()));
        let routes: BTreeMap<_, _> = routes.map(|route| (Key::of(&*route), route)).collect();
        let homes = sets.iter().map(|set| set.namespace()).chain(routes.values().map(|route| route.namespace()));
        let namespaces: BTreeSet<_> = homes.flatten().collect();
        Surroundings {
            class: self.class_of(gateway),
            grants: self.grants.all(|_| true),
            namespaces: namespaces.iter().filter_map(|name| self.namespaces.get(&Key::new(None, name))).collect(),
            routes: routes.into_values().collect(),
            sets,
        }
    }
}

impl Surroundings {
    pub fn related(&self) -> Related<'_> {
        Related {
            class: self.class.as_deref().and_then(Stored::decoded),
            sets: decoded(&self.sets).collect(),
            routes: decoded(&self.routes).collect(),
            grants: decoded(&self.grants).collect(),
            namespaces: self.namespaces.iter().map(|one| (one.name_any(), one.labels())).collect(),
        }
    }
}
