//! Decides between the tenants of a load balancer, given what it serves.

use std::collections::{BTreeMap, BTreeSet};

use hawser_core::{Key, digest};

use super::{Desired, Inputs, canary, tenant::Tenant, tls};
use crate::{
    api::annotations::SHARED_HOSTS,
    owner::Owner,
    routing::{
        self, ANY_HOST, Admitted, Incumbents, MAX_BACKENDS, NodePort, Pool, Rejection, Route, RoutePrecedence, Rule,
        Verdict,
    },
    spec::LoadBalancerSpec,
};

impl Inputs {
    /// The tenants in `set_aside`, like those that are leaving, keep their live routes as they are, and get no other.
    pub fn resolve(&self, incumbents: &Incumbents, set_aside: &BTreeSet<Key>) -> Desired {
        let mut tenants = self.tenants.clone();
        let wanted = tenants.iter().flat_map(|tenant| tenant.routes.iter().chain(&tenant.canary_routes));
        let pools_wanted = wanted
            .map(|(_, route)| &route.rule.pool)
            .filter(|pool| **pool != Pool::DEAD)
            .collect::<BTreeSet<_>>()
            .len();
        if tenants.iter().any(|tenant| !tenant.canary_routes.is_empty()) {
            let mut mains = tenants.clone();
            self.admit(&mut mains, incumbents, set_aside);
            canary::place(&mut tenants, &mains);
        }
        let (Admitted { mut table, owners, claims, turns, backends, .. }, contested) =
            self.admit(&mut tenants, incumbents, set_aside);

        let mut warnings = self.warnings.clone();
        if self.targets.is_empty() && !table.0.is_empty() {
            warnings.push("no Node with an IPv4 InternalIP can take traffic; the targets stay as they are".to_owned());
        }
        if backends > MAX_BACKENDS {
            warnings.push(format!(
                "its {backends} backends may leave no pool for 503s, redirects or ACME challenges; \
                 move {} to another {}",
                backends - MAX_BACKENDS,
                self.owner.kind()
            ));
        }
        let needs_responder = table.rules().any(|(_, _, rule)| rule.needs_responder());
        let responder = self.responder.as_ref().filter(|_| needs_responder);
        responder.inspect(|responder| table.answer_with(&responder.pool));

        let refused = tenants.iter().flat_map(|tenant| {
            let open = tenant.routes.iter().filter(|(_, route)| !route.is_closed);
            open.filter_map(|(field, _)| tenant.refused.get(field))
        });
        let refused: BTreeMap<_, _> = refused.chain(&self.refused).cloned().collect();
        let (requirements, owners, claims) = match &self.listeners {
            Some(listeners) => (listeners.requirements.clone(), listeners.owners.clone(), BTreeSet::new()),
            None => (tenants.iter_mut().filter_map(tls::requirement).collect(), owners, claims),
        };
        let spec = LoadBalancerSpec {
            project: self.project.clone(),
            balancer: self.balancer.clone(),
            targets: self.targets.clone(),
            requirements,
            responder_port: responder.map(|responder| responder.port),
            table,
            refused,
            owners,
        };
        let members = tenants.into_iter().zip(&self.tenants).map(|(tenant, asked)| {
            tenant.into_member(incumbents, digest(&(&self.balancer, &asked.routes, &asked.canary_routes)))
        });
        let members = members.collect();
        Desired { spec, members, warnings, contested, pools_wanted, host_claims: claims, challenge_turns: turns }
    }

    /// Leaves each tenant with only the routes that are in the table. Also returns a digest of those that lost any.
    fn admit(
        &self,
        tenants: &mut [Tenant],
        incumbents: &Incumbents,
        set_aside: &BTreeSet<Key>,
    ) -> (Admitted, Option<String>) {
        let is_frozen = |tenant: &&mut Tenant| set_aside.contains(&tenant.key) || tenant.leaving_notice.is_some();
        for (_, route) in tenants.iter_mut().filter(is_frozen).flat_map(|tenant| &mut tenant.routes) {
            match incumbents.rule_for(route) {
                Some(live) => self.revert(route, live),
                None => route.precedence = RoutePrecedence::Withheld,
            }
        }
        let placeholders = self.listeners.as_ref().map_or(&[][..], |listeners| &listeners.placeholders);
        let routes = tenants.iter().flat_map(|tenant| &tenant.routes).map(|(_, route)| route);
        let mut routes: Vec<Route> = placeholders.iter().chain(routes).cloned().collect();
        if self.listeners.is_some() {
            routing::withhold_hidden(&mut routes);
        }
        let admitted = routing::admit(&routes, &self.terms, incumbents, self.now);

        let (mut verdicts, mut contested) = (admitted.verdicts.iter().skip(placeholders.len()), Vec::new());
        for (Tenant { routes, warnings, .. }, asked) in tenants.iter_mut().zip(&self.tenants) {
            let told = warnings.len();
            routes.retain_mut(|(field, route)| {
                let Some(verdict) = verdicts.next() else { return false };
                warnings.extend(fault(&self.owner, route, verdict).map(|fault| format!("{field}: {fault}")));
                if *verdict == Verdict::Waiting {
                    route.rule.pool = Pool::DEAD;
                }
                !matches!(verdict, Verdict::Refused(_))
            });
            if warnings.len() > told || asked.leaving_notice.is_some() {
                contested.push((&asked.routes, &asked.canary_routes, &asked.offer.certs));
            }
        }
        let contested = (!contested.is_empty()).then(|| digest(&contested));
        (admitted, contested)
    }

    /// A node port that has been freed may lead to anybody's Service, and a route that was closed stays so.
    fn revert(&self, route: &mut Route, live: &Rule) {
        let owner = if let NodePort::Open(port) = live.pool.port { self.port_owners.get(&port) } else { None };
        let is_own = live.pool == route.rule.pool || owner == route.source.namespace.as_ref();
        let is_kept = route.rule.pool != Pool::DEAD && is_own;
        route.rule.pool = if is_kept { live.pool.clone() } else { Pool::DEAD };
        (route.rule.websocket, route.rule.cookie) = (live.websocket, live.cookie.clone());
    }
}

fn fault(owner: &Owner, Route { port, protocol, host, rule, .. }: &Route, verdict: &Verdict) -> Option<String> {
    let (noun, kind) = (owner.noun(), owner.kind());
    Some(match verdict {
        Verdict::Admitted | Verdict::Refused(Rejection::Unneeded) => return None,
        Verdict::Waiting if rule.path.is_challenge() => {
            "this challenge answers 503 until it is its turn for a free pool".to_owned()
        }
        Verdict::Waiting => format!(
            "answers 503, since the {noun} has all the {MAX_BACKENDS} backends that it can; move it to another {kind}"
        ),
        Verdict::Refused(Rejection::Taken(by)) => {
            format!("not served, since Ingress {by} has {host}{} first; change one", rule.path)
        }
        Verdict::Refused(Rejection::Owned { host: taken, namespace }) => {
            let (subject, way_out) = if taken == ANY_HOST {
                ("rules without a host belong".to_owned(), "name a host")
            } else {
                (format!("host {taken} belongs"), "use another")
            };
            format!(
                "not served, since {subject} to namespace {namespace}; {way_out}, or have {host} listed in the class's {SHARED_HOSTS}"
            )
        }
        Verdict::Refused(Rejection::Protocol(by)) => {
            let by = by.as_ref().map_or_else(|| "the class".to_owned(), |by| format!("Ingress {by}"));
            format!("not served over {protocol}, since {by} has port {port} for the other protocol; use another")
        }
        Verdict::Refused(Rejection::Limit(limit)) if rule.pool == Pool::DEAD => {
            let answer = if rule.redirect.is_some() { "redirect" } else { "answer 503 either" };
            format!("cannot {answer}, since {limit}; its requests may reach another rule")
        }
        Verdict::Refused(Rejection::Limit(limit)) => {
            format!("not served, since {limit}; move it to another {kind}")
        }
    })
}
