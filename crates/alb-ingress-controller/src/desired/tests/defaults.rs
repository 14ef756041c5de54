//! What `ImplementationSpecific` and WebSockets mean under each of the routing defaults.

use super::*;
use crate::spec::Defaults;

#[test]
fn a_path_means_what_the_defaults_say() {
    let requests = ["/", "/app", "/app/main.js", "/apple"];
    for (path, standard, stackit) in [
        ("/", "s1 s1 s1 s1", "s1 404 404 404"),
        ("/*", "s1 s1 s1 s1", "404 404 404 404"),
        ("/app", "404 s1 s1 404", "404 s1 404 404"),
        ("/app/", "404 s1 s1 404", "404 404 404 404"),
        ("/app/*", "404 s1 s1 404", "404 404 404 404"),
    ] {
        for (began_with, class, expected) in [
            (Defaults::Standard, &[][..], standard),
            (Defaults::Stackit, &[], stackit),
            (Defaults::Standard, &["routing-defaults: STACKIT "], stackit),
            (Defaults::Stackit, &["routing-defaults: Standard"], standard),
        ] {
            let world = World { defaults: began_with, ..World::new(class) };
            let table = world.with("a/i", &[&format!("h ~{path} s1")]).desired().spec.table;
            let answers = requests.map(|request| answer(&table, 80, "h", request)).join(" ");
            assert_eq!(answers, expected, "{path} {began_with:?} {class:?}");
            assert_eq!(table.0[&80].hosts["h"][0].websocket, expected == standard && expected != stackit);
        }
    }
}

#[test]
fn a_challenge_stays_exact_and_websockets_can_be_turned_off() {
    let challenge = "/.well-known/acme-challenge/token";
    let world = World { defaults: Defaults::Standard, ..world() };
    let table = world.with("a/i", &["websocket: false", &format!("h ~{challenge} s1")]).desired().spec.table;
    let rule = table.route(80, "h", challenge).unwrap();
    assert_eq!((rule.path.to_string(), rule.websocket), (format!("{challenge} (exact)"), false));
}
