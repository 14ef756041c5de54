//! Takes our entry out of a route's status once its parent is gone, and so no Gateway's reconcile can.

use std::time::Duration;

use hawser_core::{Aggregate, App, Key, NoStep, Plan, Problem, Ready, Stored};
use k8s_openapi::jiff::Timestamp;

use super::GatewayWatches;
use crate::{
    api::{HTTPRoute, Parent},
    status::route,
};

pub fn wire(app: &mut App, watches: &GatewayWatches) {
    let orphans = Orphans { watches: watches.clone(), sees_all_gateways: app.settings().selector().is_none() };
    let (trigger, routes) = (app.aggregate(orphans, Duration::ZERO), watches.routes_by_parent.clone());
    trigger.watch(&watches.routes, |route| vec![Key::of(route)]);
    let index = routes.clone();
    trigger.watch(&watches.gateways, move |gateway| index.keys(&Parent::Gateway(Key::of(gateway)).to_string()));
    trigger.watch(&watches.sets, move |set| routes.keys(&Parent::ListenerSet(Key::of(set)).to_string()));
}

struct Orphans {
    watches: GatewayWatches,
    sees_all_gateways: bool,
}

impl Orphans {
    fn gone(&self, route: &Stored<HTTPRoute>) -> Vec<Parent> {
        let reported = route
            .decoded()
            .into_iter()
            .flat_map(|route| route.reported.iter().filter_map(|one| one.parent(&route.metadata)));
        let is_gone = |parent: &Parent| match parent {
            Parent::Gateway(key) => self.sees_all_gateways && self.watches.gateways.get(key).is_none(),
            Parent::ListenerSet(key) => self.watches.sets.get(key).is_none(),
        };
        reported.filter(is_gone).collect()
    }
}

impl Aggregate for Orphans {
    type Snapshot = Option<(HTTPRoute, Vec<Parent>)>;
    type Step = NoStep;

    const KIND: &str = "HTTPRoute";

    fn keys(&self) -> Vec<Key> {
        self.watches.routes.select(|key, route| (!self.gone(route).is_empty()).then(|| key.clone()))
    }

    fn has(&self, key: &Key) -> bool {
        self.watches.routes.get(key).is_some_and(|route| !self.gone(&route).is_empty())
    }

    async fn snapshot(&self, key: &Key) -> Result<Self::Snapshot, Problem> {
        Ok(self.watches.routes.get(key).and_then(|route| Some((route.decoded()?.clone(), self.gone(&route)))))
    }

    fn plan(snapshot: &Self::Snapshot, _: Timestamp) -> Plan<NoStep> {
        let mut plan = Plan::new((), Ok(Ready::new("Detached", "its parent is gone")));
        let detach =
            |(one, gone): &(HTTPRoute, Vec<Parent>)| route::replace(one, |parent| gone.contains(parent), Vec::new());
        plan.report.dependents.extend(snapshot.as_ref().map(detach));
        plan
    }

    async fn apply(&self, step: &NoStep) -> Result<(), Problem> {
        match *step {}
    }
}
