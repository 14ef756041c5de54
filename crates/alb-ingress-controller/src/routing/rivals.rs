//! Decides between routes that ask for the very same requests, and records who holds what.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, HashMap},
};

use itertools::Itertools;

use super::{Rejection, Route, RoutePrecedence, Verdict, claim, incumbents::Standing};

/// The record must stay small. Those past this many are found again by their node ports.
const MAX_CLAIMS: usize = 4000;

fn path_claim(namespace: &str, route: &Route) -> String {
    claim(namespace, &format!("{}:{}{}", route.host, route.port, route.rule.path))
}

/// Where the order of rules is prescribed, one that no request could reach takes neither a place nor a pool.
pub fn withhold_hidden(routes: &mut [Route]) {
    let open = routes.iter_mut().filter(|route| route.precedence != RoutePrecedence::Withheld);
    for mut rivals in open.into_group_map_by(|route| (route.port, route.host.clone())).into_values() {
        rivals.sort_by_key(|route| route.rule.sequence);
        let mut reachable: Vec<&Route> = Vec::new();
        for route in rivals {
            if reachable.iter().any(|earlier| earlier.rule.hides(&route.rule)) {
                route.precedence = RoutePrecedence::Withheld;
            } else {
                reachable.push(route);
            }
        }
    }
}

/// For each route that loses to one of its own namespace, or to one that has won against it before, that one.
pub(super) fn favourites<'a>(
    routes: &[(usize, &'a Route, Standing)],
    claims: &BTreeSet<String>,
) -> HashMap<usize, &'a Route> {
    let by_requests = routes.iter().into_group_map_by(|(_, Route { port, protocol, host, rule, .. }, _)| {
        (*port, *protocol, host, &rule.path, &rule.when)
    });
    let mut favourites = HashMap::new();
    for mut rivals in by_requests.into_values().filter(|rivals| rivals.len() > 1) {
        rivals.sort_by_key(|(_, route, standing)| {
            // Closing a route must not hand its requests to a duplicate that names the same backend.
            let standing = if route.is_closed && *standing == Standing::Changed { Standing::Live } else { *standing };
            (route.precedence, Reverse(route.priority), standing)
        });
        let holder = rivals.iter().find(|(_, route, _)| claims.contains(&path_claim(route.namespace(), route)));
        let mut best = HashMap::new();
        for rival @ (index, route, _) in &rivals {
            let own = *best.entry(route.namespace()).or_insert(rival);
            let (winner, favourite, _) = holder.unwrap_or(own);
            favourites.extend((winner != index).then_some((*index, *favourite)));
        }
    }
    favourites
}

/// Each namespace's hosts, and the paths that it holds against another namespace.
pub(super) fn claims(routes: &[Route], verdicts: &[Verdict], recorded: &BTreeSet<String>) -> BTreeSet<String> {
    let judged = || routes.iter().zip(verdicts);
    let host_claim = |route: &Route| claim(route.namespace(), &route.host);
    let placed = judged().filter(|(_, verdict)| !matches!(verdict, Verdict::Refused(_))).map(|(route, _)| route);
    let hosts = placed.unique_by(|route| (route.namespace(), &route.host)).map(host_claim);
    let withheld = routes.iter().filter(|route| route.precedence == RoutePrecedence::Withheld).map(host_claim);
    let paths = judged().filter_map(|(route, verdict)| {
        let Verdict::Refused(Rejection::Taken(holder)) = verdict else { return None };
        let namespace = holder.namespace.as_deref().filter(|holder| *holder != route.namespace())?;
        Some(path_claim(namespace, route))
    });
    hosts.chain(withheld.filter(|claim| recorded.contains(claim))).chain(paths).unique().take(MAX_CLAIMS).collect()
}
