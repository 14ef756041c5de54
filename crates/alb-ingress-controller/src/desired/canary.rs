//! A canary takes the requests that have its header from a route of its own namespace, and has no route otherwise.

use std::collections::{BTreeSet, HashMap};

use super::ingress::Tenant;
use crate::routing::{Pool, Route, RoutePrecedence, Rule};

/// Gives each canary a claim beside each admitted route that has its host and path. False if there is no canary.
pub(super) fn place(tenants: &mut [Tenant<'_>]) -> bool {
    if tenants.iter().all(|tenant| tenant.canary_routes.is_empty()) {
        return false;
    }
    let place = |tenant: &Tenant<'_>, route: &Route| {
        (tenant.ingress.metadata.namespace.clone(), route.host.clone(), route.rule.path.clone())
    };
    let mut admitted: HashMap<_, Vec<Route>> = HashMap::new();
    for tenant in &*tenants {
        for (_, route) in tenant.routes.iter().filter(|(_, route)| route.precedence != RoutePrecedence::Shield) {
            admitted.entry(place(tenant, route)).or_default().push(route.clone());
        }
    }
    for tenant in tenants {
        let mut seen = BTreeSet::new();
        for (field, canary) in std::mem::take(&mut tenant.canary_routes)
            .into_iter()
            .filter(|(_, route)| route.precedence != RoutePrecedence::Shield)
        {
            if !seen.insert((field.clone(), canary.host.clone())) {
                continue;
            }
            match admitted.get(&place(tenant, &canary)) {
                Some(mains) => tenant.routes.extend(mains.iter().map(|main| (field.clone(), beside(main, &canary)))),
                None => tenant.warnings.push(format!(
                    "{field}: not served, since no Ingress in this namespace serves {}{} for it to be a canary of; add one",
                    canary.host, canary.rule.path
                )),
            }
        }
    }
    true
}

/// It inherits from the main route, so it is no way around that one's access control.
fn beside(main: &Route, canary: &Route) -> Route {
    let (is_closed, own) = (main.is_closed || canary.is_closed, &canary.rule.pool);
    let pool = if is_closed || *own == Pool::DEAD {
        Pool::DEAD
    } else {
        Pool { tls: own.tls.clone().or(main.rule.pool.tls.clone()), ..own.clone() }
    };
    let rule = Rule { pool, header: canary.rule.header.clone(), ..main.rule.clone() };
    Route { rule, precedence: RoutePrecedence::Canary, is_closed, ..main.clone() }
}
