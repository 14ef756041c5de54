//! For any Ingresses, in any order, a request reaches the backend that the Ingress API prescribes.

use proptest::{collection::vec, prelude::*, sample::select};

use super::*;

const HOSTS: [&str; 5] = ["-", "*.a.test", "*.b.a.test", "b.a.test", "a.test"];
const PATHS: [&str; 7] = ["/", "/x", "/x/", "/xy", "/x/y", "/x/y/", "/X"];
const VISITED_HOSTS: [&str; 5] = ["a.test", "b.a.test", "c.a.test", "c.b.a.test", "other.test"];
const VISITED_PATHS: [&str; 9] = ["/", "/x", "/x/", "/xy", "/xyz", "/x/y", "/x/y/", "/x/y/z", "/X/y"];

#[derive(Clone, Debug)]
struct Sketch {
    priority: i8,
    age: i64,
    /// The host, the kind's sign, the path and the Service, of which number 0 does not exist.
    rules: Vec<(&'static str, &'static str, &'static str, u8)>,
    default: Option<u8>,
}

fn any_sketch() -> impl Strategy<Value = Sketch> {
    let rule = (select(&HOSTS), select(&["", "", "=", "~"]), select(&PATHS), 0..9_u8);
    (-1..2_i8, 0..3_i64, vec(rule, 0..5), proptest::option::weighted(0.2, 0..9_u8))
        .prop_map(|(priority, age, rules, default)| Sketch { priority, age, rules, default })
}

fn service(number: u8) -> String {
    if number == 0 { "503".to_owned() } else { format!("s{number}") }
}

fn world_of(arrivals: &[(usize, Sketch)]) -> World {
    arrivals.iter().fold(world(), |world, (name, sketch)| {
        let mut lines = vec![format!("priority: {}", sketch.priority)];
        lines.extend(sketch.rules.iter().map(|(host, sign, path, to)| format!("{host} {sign}{path} {}", service(*to))));
        lines.extend(sketch.default.map(|to| format!("default {}", service(to))));
        let mut world = world.with(&format!("n/i{name}"), &lines.iter().map(String::as_str).collect::<Vec<_>>());
        let created = json!(Timestamp::from_second(100 - sketch.age).unwrap());
        world.ingresses.last_mut().unwrap().metadata.creation_timestamp = parse(created);
        world
    })
}

/// Straight from the API's text, with none of the controller's code.
fn prescribed(sketches: &[Sketch], host: &str, path: &str) -> String {
    let mut sketches: Vec<&Sketch> = sketches.iter().collect();
    sketches.sort_by_key(|sketch| (-sketch.priority, -sketch.age));
    let rules = || sketches.iter().flat_map(|sketch| &sketch.rules);
    let wildcard = format!("*.{}", host.split_once('.').unwrap().1);
    let chosen = [host, &wildcard].into_iter().find(|name| rules().any(|rule| rule.0 == *name)).unwrap_or("-");

    let elements =
        |path: &str| path.split('/').filter(|element| !element.is_empty()).map(str::to_owned).collect::<Vec<_>>();
    let matching = rules().filter(|(host, sign, pattern, _)| {
        *host == chosen
            && if sign.is_empty() { elements(path).starts_with(&elements(pattern)) } else { *pattern == path }
    });
    let best = matching.min_by_key(|(_, sign, pattern, _)| (sign.is_empty(), Reverse(elements(pattern).len())));
    let mut of_host =
        sketches.iter().filter(|sketch| chosen == "-" || sketch.rules.iter().any(|rule| rule.0 == chosen));
    best.map(|rule| rule.3)
        .or_else(|| of_host.find_map(|sketch| sketch.default))
        .map_or_else(|| "404".to_owned(), service)
}

proptest! {
    #![proptest_config(properties::seeded())]

    #[test]
    fn requests_go_where_the_api_says_whatever_the_order_of_arrival(
        (sketches, shuffled) in vec(any_sketch(), 0..6).prop_flat_map(|sketches| {
            let named: Vec<_> = sketches.iter().cloned().enumerate().collect();
            (Just(sketches), Just(named).prop_shuffle())
        })
    ) {
        let desired = world_of(&shuffled).desired();
        let in_order: Vec<_> = sketches.iter().cloned().enumerate().collect();
        prop_assert_eq!(json!(desired), json!(world_of(&in_order).desired()));
        let names = |host| sketches.iter().flat_map(|sketch| &sketch.rules).any(|rule| rule.0 == host);
        // Two labels below a wildcard is where the API and STACKIT part ways.
        let is_expressible = |host: &&str| *host != "c.b.a.test" || names("*.b.a.test") || !names("*.a.test");
        for host in VISITED_HOSTS.into_iter().filter(is_expressible) {
            for path in VISITED_PATHS {
                prop_assert_eq!(answer(&desired.spec.table, 80, host, path), prescribed(&sketches, host, path), "{}{}", host, path);
            }
        }
    }
}
