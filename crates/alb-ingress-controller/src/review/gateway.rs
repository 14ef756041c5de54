//! The same for the kinds of Gateway API.

use hawser_core::{App, Key, Review, Reviewer, resource::spelling, text};

use crate::{
    api::{GATEWAY_CONTROLLER, Gateway, GatewayClass, HTTPRoute, ListenerSet, Parent},
    reconcile::GatewayWatches,
};

struct Judge {
    watches: GatewayWatches,
    sees_all_gateways: bool,

    review: fn(&Self, &Key) -> Option<Review>,
}

impl Reviewer for Judge {
    fn review(&self, key: &Key) -> Option<Review> {
        (self.review)(self, key)
    }
}

pub fn wire(app: &mut App, watches: &GatewayWatches) {
    let sees_all_gateways = app.settings().selector().is_none();
    let judge = |review| Judge { watches: watches.clone(), sees_all_gateways, review };
    app.review::<GatewayClass>(judge(Judge::class));
    app.review::<Gateway>(judge(Judge::gateway));
    app.review::<ListenerSet>(judge(Judge::set));
    app.review::<HTTPRoute>(judge(Judge::route));
}

impl Judge {
    fn class(&self, key: &Key) -> Option<Review> {
        let class = self.watches.classes.get(key)?;
        let given = &class.decoded().filter(|class| !class.is_ours())?.spec.controller_name;
        let is_meant = spelling::is_near(given, GATEWAY_CONTROLLER) || given.to_ascii_lowercase().contains("stackit");
        is_meant.then(|| {
            Review::Warning(format!("spec.controllerName is {}; write {GATEWAY_CONTROLLER}", text::quote(given)))
        })
    }

    fn gateway(&self, key: &Key) -> Option<Review> {
        let gateway = self.watches.gateways.get(key)?;
        let (gateway, name) = gateway.decoded().map(|one| (one, text::quote(&one.spec.gateway_class_name)))?;
        Some(match self.watches.is_ours(gateway) {
            Some(true) => Review::ServedBy(key.clone()),
            Some(false) => Review::Note(format!("it is left to the controller of GatewayClass {name}")),
            None => Review::Warning(format!("spec.gatewayClassName: there is no GatewayClass {name}; create it")),
        })
    }

    fn set(&self, key: &Key) -> Option<Review> {
        self.child("spec.parentRef", [Parent::Gateway(self.watches.sets.get(key)?.decoded()?.gateway()?)].into())
    }

    fn route(&self, key: &Key) -> Option<Review> {
        let route = self.watches.routes.get(key)?;
        let HTTPRoute { spec, metadata, .. } = route.decoded()?;
        self.child("spec.parentRefs", spec.parent_refs.iter().filter_map(|one| one.parent(metadata)).collect())
    }

    fn child(&self, field: &str, parents: Vec<Parent>) -> Option<Review> {
        let reviews = parents.into_iter().map(|parent| {
            match self.watches.gateway_of(parent.clone()).and_then(|key| self.gateway(&key)) {
                Some(served @ Review::ServedBy(_)) => served,
                None if self.sees_all_gateways => Review::Warning(format!("{field}: there is no {parent}; create it")),
                _ => Review::Note(format!("this controller does not serve {parent}")),
            }
        });
        reviews.min_by_key(|review| (!matches!(review, Review::Warning(_)), !matches!(review, Review::ServedBy(_))))
    }
}
