//! A canary takes the requests that have its header from a route of its own namespace, and has no route otherwise.

use std::collections::{BTreeSet, HashMap};

use super::tenant::Tenant;
use crate::routing::{Pool, Route, RoutePrecedence, Rule};

/// Gives each canary a claim beside each route of `mains` that has its host and path. Those are the admitted ones.
pub(super) fn place(tenants: &mut [Tenant], mains: &[Tenant]) {
    let place = |route: &Route| (route.source.namespace.clone(), route.host.clone(), route.rule.path.clone());
    let mut admitted: HashMap<_, Vec<Route>> = HashMap::new();
    let routes = mains.iter().flat_map(|tenant| &tenant.routes).map(|(_, route)| route);
    for route in routes.filter(|route| !route.is_shield() && route.rule.redirect.is_none()) {
        admitted.entry(place(route)).or_default().push(route.clone());
    }
    for tenant in tenants {
        let mut seen = BTreeSet::new();
        for (field, canary) in std::mem::take(&mut tenant.canary_routes)
            .into_iter()
            .filter(|(_, route)| !route.is_shield() && route.rule.redirect.is_none())
        {
            if !seen.insert((field.clone(), canary.host.clone())) {
                continue;
            }
            match admitted.get(&place(&canary)) {
                Some(mains) => tenant.routes.extend(mains.iter().map(|main| (field.clone(), beside(main, &canary)))),
                None => tenant.warnings.push(format!(
                    "{field}: not served, since no Ingress in this namespace serves {}{} for it to be a canary of; add one",
                    canary.host, canary.rule.path
                )),
            }
        }
    }
}

/// It inherits from the main route, so it is no way around that one's access control.
fn beside(main: &Route, canary: &Route) -> Route {
    let (is_closed, own) = (main.is_closed || canary.is_closed, &canary.rule.pool);
    let pool = if is_closed || *own == Pool::DEAD {
        Pool::DEAD
    } else {
        Pool { tls: own.tls.clone().or(main.rule.pool.tls.clone()), ..own.clone() }
    };
    let rule = Rule { pool, when: canary.rule.when.clone(), ..main.rule.clone() };
    let (source, priority) = (canary.source.clone(), canary.priority);
    Route { source, priority, rule, precedence: RoutePrecedence::Canary, is_closed, ..main.clone() }
}
