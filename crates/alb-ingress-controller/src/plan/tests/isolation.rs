//! Nothing that one namespace does changes how another's live requests are answered, or which certificate they get.

use harness::pki::{Authority, Issued};
use proptest::{collection::vec, prelude::*, sample::select};

use super::*;
use crate::routing::{Pool, Rule, Table, patterns};

const HOSTS: [&str; 7] = ["a.x.test", "b.x.test", "c.b.x.test", "y.test", "*.x.test", "*.b.x.test", "-"];
const PATHS: [&str; 6] = ["/", "/", "/a", "=/a", "/a/b", "=/.well-known/acme-challenge/t"];
const NAMES: [&[&str]; 6] =
    [&["a.x.test"], &["b.x.test"], &["y.test"], &["*.x.test"], &["a.x.test", "y.test"], &["b.x.test", "c.b.x.test"]];
const ANNOTATIONS: [&str; 8] = [
    "priority: 9",
    "http-port: 443",
    "https-port: 80",
    "http-port: 8080",
    "https-only: true",
    "websocket: maybe",
    "health-check-path: /up",
    "nginx.ingress.kubernetes.io/auth-type: basic",
];
const VISITED_HOSTS: [&str; 6] = ["a.x.test", "b.x.test", "c.b.x.test", "d.x.test", "y.test", "other.test"];
const VISITED_PATHS: [&str; 4] = ["/", "/a", "/a/b/c", "/z"];

/// Each namespace has its own for each set of names.
static ISSUED: LazyLock<Vec<[Issued; 6]>> = LazyLock::new(|| {
    let authority = Authority::new("CA").unwrap();
    (0..3).map(|_| NAMES.map(|names| authority.issue(names).unwrap())).collect()
});

/// Creates, edits or, without rules, deletes one Ingress.
#[derive(Clone, Debug)]
struct Act {
    namespace: usize,
    name: u8,
    /// The host, the path and the Service, of which number 0 does not exist.
    rules: Vec<(&'static str, &'static str, usize)>,
    annotation: Option<&'static str>,
    certificate: Option<usize>,
}

fn any_act() -> impl Strategy<Value = Act> {
    let rules = vec((select(&HOSTS), select(&PATHS), 0..6_usize), 0..4);
    let (annotation, certificate) =
        (prop::option::weighted(0.3, select(&ANNOTATIONS)), prop::option::of(0..NAMES.len()));
    (0..3_usize, 0..2_u8, rules, annotation, certificate).prop_map(
        |(namespace, name, rules, annotation, certificate)| Act { namespace, name, rules, annotation, certificate },
    )
}

/// A fourth namespace has `taken` backends. The Services of namespace 1 are `s101` and so on.
fn world_of(taken: usize, acts: &[Act]) -> World {
    let filler: Vec<String> = (0..taken).map(|n| format!("filler /{n} s{}", 300 + n)).collect();
    let mut world = World::new(&[]).with("n3/i", &filler.iter().map(String::as_str).collect::<Vec<_>>());
    for (age, Act { namespace, name, rules, annotation, certificate }) in acts.iter().enumerate() {
        let key = format!("n{namespace}/i{name}");
        let old = world.ingresses.extract_if(.., |old| old.metadata.uid.as_ref() == Some(&key)).next();
        let service =
            |number: usize| if number == 0 { "missing".to_owned() } else { format!("s{}", namespace * 100 + number) };
        let mut lines: Vec<String> =
            rules.iter().map(|(host, path, to)| format!("{host} {path} {}", service(*to))).collect();
        if lines.is_empty() {
            continue;
        }
        lines.extend(annotation.map(str::to_owned).into_iter().chain(certificate.map(|index| format!("tls t{index}"))));
        world = world.with(&key, &lines.iter().map(String::as_str).collect::<Vec<_>>());
        let created = parse(json!(NOW + SignedDuration::from_secs(age.try_into().unwrap())));
        world.ingresses.last_mut().unwrap().metadata.creation_timestamp =
            old.map_or(created, |old| old.metadata.creation_timestamp);
        if let Some(index) = certificate {
            world = world.with_secret(&format!("n{namespace}/t{index}"), &ISSUED[*namespace][*index]);
        }
    }
    world
}

/// The attached certificates that cover `host` most closely, each with the namespace that it was issued to.
fn presented(cloud: &Cloud, port: u16, host: &str) -> BTreeSet<(usize, String)> {
    let attached = cloud.observed.candidates[0].listener(port).map_or(&[][..], |listener| listener.certificate_ids());
    let stored = cloud.observed.certificates.as_ref().unwrap().iter().filter(|stored| attached.contains(&stored.id));
    let chains: Vec<_> = stored.filter_map(|stored| stored.chain.as_ref()).collect();
    let closest = chains.iter().filter_map(|chain| chain.cover(host)).max();
    let holder = |chain| {
        ISSUED.iter().position(|own| {
            own.iter().any(|one| crate::chain::Chain::parse(one.chain.as_bytes()).as_ref() == Ok(chain))
        })
    };
    let winners = chains.into_iter().filter(|chain| closest.is_some() && chain.cover(host) == closest);
    winners.map(|chain| (holder(chain).unwrap(), chain.digest.clone())).collect()
}

/// The namespace of the Service that a request reaches.
fn reached(table: &Table, port: u16, host: &str, path: &str) -> Option<usize> {
    table.route(port, host, path).filter(|rule| rule.pool != Pool::DEAD)?;
    Some(answer(table, port, host, path).trim_start_matches('s').parse::<usize>().unwrap() / 100)
}

proptest! {
    #![proptest_config(properties::seeded())]

    #[test]
    fn one_namespace_cannot_change_what_another_serves(taken in select(&[1, 14, 17]), acts in vec(any_act(), 2..9)) {
        let mut cloud = Cloud::serving(&world_of(taken, &[]));
        for (count, act) in acts.iter().enumerate() {
            let before = cloud.clone();
            cloud.settle(&world_of(taken, &acts[..=count]));
            let [old, new] = [&before, &cloud].map(|cloud| cloud.input().incumbents().table);
            prop_assert!(cloud.observed.candidates[0].target_pools.len() <= 20);
            prop_assert_eq!(answer(&new, 80, "filler", &format!("/{}", taken - 1)), format!("s{}", 299 + taken));

            for (port, host) in [80, 443, 8080].into_iter().flat_map(|port| VISITED_HOSTS.map(|host| (port, host))) {
                // A rule without a host owns no name, so it must yield to whoever names one.
                let chosen = old.0.get(&port).and_then(|on| patterns(host).find_map(|one| on.hosts.get_key_value(&one)));
                let has_only_lent_rules = |rules: &[Rule]| {
                    let hostless = old.0[&port].hosts.get("*");
                    rules.iter().all(|rule| rule.path.is_challenge() || hostless.is_some_and(|all| all.contains(rule)))
                };
                let is_named = chosen.is_some_and(|(_, rules)| !has_only_lent_rules(rules));
                let stays_unnamed = new.0.values().all(|on| patterns(host).all(|one| one == "*" || !on.hosts.contains_key(&one)));
                let has_handshake = port != 443 || !presented(&before, port, host).is_empty();
for path in VISITED_PATHS.into_iter().filter(|_| has_handshake && (is_named || stays_unnamed)) {
                    let Some(owner) = reached(&old, port, host, path).filter(|owner| *owner != act.namespace) else { continue };

                    let (was, is) = (answer(&old, port, host, path), answer(&new, port, host, path));
                    prop_assert!(was == is, "act {}: {}:{}{} went from {} to {}", count, host, port, path, was, is);

                    let (was, is) = (presented(&before, port, host), presented(&cloud, port, host));
                    if is_named && !was.is_empty() && was.iter().all(|(holder, _)| *holder == owner) {
                        prop_assert!(was == is, "act {}: {}:{} went from {:?} to {:?}", count, host, port, was, is);
                    }
                }
            }
        }
    }
}
