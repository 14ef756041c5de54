//! Merges many tenants' routes into one table that STACKIT will take. First come, first served.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{Header, Limit, Listener, Path, Pool, Protocol, Rule, Table};

#[derive(Clone, Debug)]
pub struct Claim {
    pub port: u16,
    pub protocol: Protocol,
    pub host: String,
    pub rule: Rule,
    pub standing: Standing,
    /// It answers 503 in place of a check that is not made, so its requests must reach no other rule.
    pub is_closed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Full,
    /// Leaves the rest of its host to the wildcard that served it, unless others claim that host too.
    Guest,
    /// Yields to any full claim, without complaint.
    Fallback,
    /// Goes beside a claim that was admitted, and comes after all of those.
    Canary,
    /// Placed only where its requests would otherwise reach another rule.
    Shield,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// The port speaks the other protocol, for the claim with this index.
    Protocol(usize),
    /// The claim with this index has the same port, host and path.
    Taken(usize),
    Limit(Limit),
    Unneeded,
}

/// The table, and what became of each claim.
pub fn admit(claims: &[Claim]) -> (Table, Vec<Result<(), Refusal>>) {
    let (table, fates) = admit_within(claims, 0);
    let falls_through = |(claim, fate): (&Claim, &Result<(), Refusal>)| {
        claim.is_closed && *fate == Err(Refusal::Limit(Limit::POOLS)) && claim.is_covered_by(&table)
    };
    if claims.iter().zip(&fates).any(falls_through) { admit_within(claims, 1) } else { (table, fates) }
}

impl Claim {
    fn is_covered_by(&self, table: &Table) -> bool {
        let (Path::Exact(path) | Path::Prefix(path)) = &self.rule.path;
        table.route(self.port, &self.host, path).is_some()
    }
}

fn admit_within(claims: &[Claim], reserved_pools: usize) -> (Table, Vec<Result<(), Refusal>>) {
    let mut fates = vec![Err(Refusal::Unneeded); claims.len()];
    let mut admission = Admission { reserved_pools, ..Admission::default() };
    for round in
        [&[Standing::Full, Standing::Guest][..], &[Standing::Fallback], &[Standing::Canary], &[Standing::Shield]]
    {
        for (index, (claim, fate)) in claims.iter().zip(&mut fates).enumerate() {
            if round.contains(&claim.standing) {
                *fate = admission.place(index, claim);
            }
        }
    }

    // The dead pool gets the last slot or none, so that a broken route never costs a working one its pool.
    let has_room = admission.live_pools.len() < Limit::POOLS.most;
    let mut table = Table::default();
    let mut owned = BTreeSet::new();
    for (claim, fate) in claims.iter().zip(&mut fates).filter(|(_, fate)| fate.is_ok()) {
        if claim.rule.pool == Pool::DEAD && !has_room {
            *fate = Err(Refusal::Limit(Limit::POOLS));
            continue;
        }
        insert(&mut table, claim);
        if claim.standing != Standing::Guest {
            owned.insert((claim.port, claim.host.as_str()));
        }
    }
    for (port, listener) in &mut table.0 {
        listener.hosts.values_mut().for_each(|rules| rules.sort_by(|one, other| one.order().cmp(&other.order())));
        lend_rules(listener, |host| owned.contains(&(*port, host)));
    }
    (table, fates)
}

#[derive(Default)]
struct Admission<'a> {
    /// In no order, and with routes that may yet find no pool.
    draft: Table,
    live_pools: BTreeSet<&'a Pool>,
    reserved_pools: usize,
    openers: HashMap<u16, usize>,
    holders: HashMap<Match<'a>, (usize, Standing)>,
}

/// The port, host, path and header.
type Match<'a> = (u16, &'a str, &'a Path, Option<&'a Header>);

impl<'a> Admission<'a> {
    fn place(&mut self, index: usize, claim: &'a Claim) -> Result<(), Refusal> {
        let Claim { port, protocol, host, rule, standing, .. } = claim;
        if *standing == Standing::Shield && !claim.is_covered_by(&self.draft) {
            return Err(Refusal::Unneeded);
        }
        let listener = self.draft.0.get(port);
        if let Some((_, opener)) = listener.filter(|open| open.protocol != *protocol).zip(self.openers.get(port)) {
            return Err(Refusal::Protocol(*opener));
        }
        let matched = (*port, host.as_str(), &rule.path, rule.header.as_ref());
        match (self.holders.get(&matched), standing) {
            (None, _) => {}
            (Some((_, Standing::Full)), Standing::Fallback) | (Some(_), Standing::Shield) => {
                return Err(Refusal::Unneeded);
            }
            (Some((holder, _)), _) => return Err(Refusal::Taken(*holder)),
        }

        let rules = listener.and_then(|listener| listener.hosts.get(host));
        let is_live = rule.pool != Pool::DEAD;
        for (limit, used, needs_one) in [
            (Limit::LISTENERS, self.draft.0.len(), listener.is_none()),
            (Limit::HOSTS, listener.map_or(0, |listener| listener.hosts.len()), rules.is_none()),
            (Limit::RULES, rules.map_or(0, Vec::len), true),
            (
                Limit::POOLS,
                self.live_pools.len() + self.reserved_pools,
                is_live && !self.live_pools.contains(&rule.pool),
            ),
        ] {
            if needs_one && used >= limit.most {
                return Err(Refusal::Limit(limit));
            }
        }

        insert(&mut self.draft, claim);
        self.live_pools.extend(is_live.then_some(&rule.pool));
        self.openers.entry(*port).or_insert(index);
        self.holders.insert(matched, (index, *standing));
        Ok(())
    }
}

fn insert(table: &mut Table, claim: &Claim) {
    let listener = table.0.entry(claim.port).or_insert(Listener { protocol: claim.protocol, hosts: BTreeMap::new() });
    listener.hosts.entry(claim.host.clone()).or_default().push(claim.rule.clone());
}

/// Gives each host that has only guests the rules that its entry would hide.
fn lend_rules(listener: &mut Listener, is_owned: impl Fn(&str) -> bool) {
    let mut borrowers: Vec<_> = listener.hosts.extract_if(.., |host, _| !is_owned(host)).collect();
    for (host, rules) in &mut borrowers {
        let mut lent = listener.rules_for(host).to_vec();
        lent.retain(|lent| rules.iter().all(|own| own.path != lent.path));
        rules.extend(lent);
        rules.truncate(Limit::RULES.most);
    }
    listener.hosts.extend(borrowers);
}
