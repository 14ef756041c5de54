//! What is live against what is new.

use super::*;
use crate::routing::CHALLENGE_PATH;

/// `a/i0` and so on, each with a host and a Service of its number.
fn apps(count: usize) -> World {
    (0..count).fold(World::new(&[]), |world, n| world.with(&format!("a/i{n}"), &[&format!("h{n} / s{n}")]))
}

/// Gives the Ingress other lines, and keeps its age.
fn edit(world: World, key: &str, lines: &[&str]) -> World {
    let mut world = world.with(key, lines);
    let edited = world.ingresses.pop().unwrap();
    let old = world.ingresses.iter_mut().find(|old| old.metadata.uid == edited.metadata.uid).unwrap();
    (old.spec, old.metadata.annotations) = (edited.spec, edited.metadata.annotations);
    world
}

/// As another controller, or an earlier release, may have left it.
fn serving_20() -> Cloud {
    let (mut cloud, mut more) = (Cloud::serving(&apps(18)), apps(20));
    more.ingresses.drain(..18);
    let mut more = Cloud::serving(&more).live().clone();
    cloud.live().target_pools.append(&mut more.target_pools);
    cloud.live().listeners[0].http.as_mut().unwrap().hosts.as_mut().unwrap().extend(more.listeners[0].hosts().to_vec());
    Cloud { record: Record { host_claims: [].into(), ..cloud.record }, writes: 0, ..cloud }
}

#[test]
fn on_a_full_class_it_is_the_new_path_of_an_old_ingress_that_is_refused() {
    let mut cloud = Cloud::serving(&apps(18));
    cloud.settle(&edit(apps(18), "a/i0", &["priority: 9", "h0 / s0", "h0 /api s50"]));
    assert_eq!([cloud.answer(80, "h17", "/"), cloud.answer(80, "h0", "/api")], ["s17", "503"]);

    cloud.settle(&edit(edit(apps(18), "a/i0", &["h0 / s0", "h0 /api s50"]), "a/i17", &["h17 / s51"]));
    assert_eq!([cloud.answer(80, "h17", "/"), cloud.answer(80, "h0", "/api")], ["s51", "503"]);
}

#[test]
fn a_class_that_came_with_20_backends_keeps_them_and_closes_what_must_be_closed() {
    let mut cloud = serving_20();
    let said = told(&cloud.settle(&apps(20)));
    assert!(cloud.writes == 0 && said.contains("move 2 to another IngressClass"), "{said}");

    cloud.settle(&apps(20).with("a/admin", &["nginx.ingress.kubernetes.io/auth-type: basic", "h3 /admin s3"]));
    assert_eq!([("h3", "/admin"), ("h19", "/")].map(|(host, path)| cloud.answer(80, host, path)), ["503", "s19"]);
}

#[test]
fn a_host_stays_with_its_namespace_against_an_older_ingress_whatever_its_own_backend_does() {
    let world = World::new(&[]).with("b/old", &["g / s2"]).with("a/i", &["h / s1"]);
    let mut cloud = Cloud::serving(&world);
    let world = edit(world, "b/old", &["g / s2", "h / s2"]);
    for (line, expected) in [("h / s1", "s1"), ("h / s3", "s3"), ("h / missing", "503"), ("h /moved s1", "404")] {
        cloud.settle(&edit(world.clone(), "a/i", &[line]));
        assert_eq!(cloud.answer(80, "h", "/"), expected);
    }
}

#[test]
fn namespaces_that_shared_a_host_keep_their_routes_and_take_none_from_each_other() {
    let tenants = |class| World::new(class).with("a/i", &["h /a s1"]).with("b/i", &["h /b s2", "h /broken missing"]);
    let mut cloud = Cloud { writes: 0, ..Cloud::serving(&tenants(&["shared-hosts: all"])) };
    cloud.settle(&tenants(&[]));
    assert_eq!(cloud.writes, 0);
    cloud.settle(&tenants(&[]).with("a/j", &["h /b/x s3", "h /new s3"]).with("c/i", &["h /c s4"]));
    assert_eq!(["/b/x", "/new", "/c"].map(|path| cloud.answer(80, "h", path)), ["s2", "s3", "404"]);
}

#[test]
fn one_namespaces_second_backend_takes_no_pool_from_anothers_swap() {
    let before = edit(apps(17), "a/i0", &["h0 / s0", "h0 /x s0"]).with("b/i", &["g / s40"]);
    let mut cloud = Cloud::serving(&before);
    cloud.settle(&edit(edit(before, "a/i0", &["h0 / s0", "h0 /x s50"]), "b/i", &["g / s41"]));
    assert_eq!([cloud.answer(80, "g", "/"), cloud.answer(80, "h0", "/x")], ["s41", "503"]);
}

#[test]
fn a_disputed_path_on_a_shared_host_stays_with_its_namespace_while_it_is_broken() {
    let world = World::new(&["shared-hosts: h"]).with("a/old", &["h /a s1"]).with("b/i", &["h /x s2"]);
    let mut cloud = Cloud::serving(&world);
    let world = edit(world, "a/old", &["h /a s1", "h /x s1"]);
    for (line, expected) in [("h /x s2", "s2"), ("h /x missing", "503"), ("h /x s3", "s3"), ("h /y s3", "s1")] {
        cloud.settle(&edit(world.clone(), "b/i", &[line]));
        assert_eq!(cloud.answer(80, "h", "/x"), expected);
    }
}

#[test]
fn at_an_upgrade_a_route_that_must_close_does_not_fall_to_anothers_wildcard() {
    let tenants = |class, own: &[&str]| World::new(class).with("b/i", &["*.test / s2"]).with("a/i", own);
    let mut cloud = Cloud::serving(&tenants(&["shared-hosts: all"], &["admin.test / s1"]));
    cloud.record.host_claims.clear();
    cloud.settle(&tenants(&[], &["nginx.ingress.kubernetes.io/auth-type: basic", "admin.test / s1"]));
    assert_eq!(cloud.answer(80, "admin.test", "/"), "503");
}

#[test]
fn a_namespace_that_is_set_aside_keeps_its_host() {
    let world = World::new(&[]).with("a/i", &["h /old s1"]).with("b/i", &["h / s2"]);
    let mut cloud = Cloud { rejected: vec!["/poison"], ..Cloud::serving(&world) };
    cloud.settle(&edit(world.clone(), "a/i", &["h /poison s1"]));
    assert_eq!(cloud.answer(80, "h", "/"), "404");
    cloud.settle(&world);
    assert_eq!(cloud.answer(80, "h", "/old"), "s1");
}

#[test]
fn an_ingress_that_leaves_is_noticed_after_its_address_has_gone_and_opens_nothing() {
    let closed = ["nginx.ingress.kubernetes.io/auth-type: basic", "h0 /admin s0"];
    let world = apps(1).with("a/admin", &closed);
    let mut cloud = Cloud::serving(&world);
    let mut world = edit(edit(world, "a/admin", &closed[1..]), "a/i0", &["h0 / s9"]);
    for (ingress, address) in world.ingresses.iter_mut().zip(["192.0.2.1", "198.51.100.1"]) {
        (ingress.spec.ingress_class_name, ingress.addresses) =
            (Some("other".into()), parse(json!([{ "ip": address }])));
    }
    cloud.settle(&world);
    assert_eq!([cloud.answer(80, "h0", "/"), cloud.answer(80, "h0", "/admin")], ["s0", "503"]);
}

#[test]
fn challenges_take_turns_by_namespace_and_evict_no_route() {
    let solver = |n: usize| format!("c{n} ={CHALLENGE_PATH}t s{n}");
    let mut world = edit(apps(18), "a/i0", &["h0 / s0", &solver(60), &solver(61)]).with("b/solver", &[&solver(62)]);
    let mut cloud = Cloud::serving(&apps(18));
    for (minutes, expected) in [(0, "s60"), (9, "s60"), (10, "s62"), (20, "s61"), (30, "s62"), (40, "s60")] {
        world.now = NOW + SignedDuration::from_mins(minutes);
        cloud.settle(&world);
        let answers = [60, 61, 62].map(|n| cloud.answer(80, &format!("c{n}"), &format!("{CHALLENGE_PATH}t")));
        assert_eq!(answers.iter().filter(|answer| *answer != "503").collect::<Vec<_>>(), [expected], "{minutes}");
        assert_eq!((cloud.answer(80, "h17", "/").as_str(), cloud.live().target_pools.len()), ("s17", 20));
    }
}

#[test]
fn input_that_stackit_rejects_is_found_and_set_aside_and_nodes_go_first() {
    let mut cloud = Cloud { rejected: vec!["h5\"", "poison"], ..Cloud::serving(&apps(2)) };
    let mut world = edit(apps(12), "a/i1", &["cookie-persistence-name: poison", "h1 / s40"]);
    world.nodes = vec![parse(harness::manifests::node("new", [10, 0, 0, 2].into()))];
    cloud.plan(&world).steps.into_iter().for_each(|step| cloud.apply(step));
    let second = cloud.plan(&world);
    assert_eq!(second.steps[0].details(), ["remove target 10.0.0.1", "add target 10.0.0.2: in every pool"]);

    let said = told(&cloud.settle(&world));
    let blamed = said.lines().filter(|line| line.contains("set aside")).map(|line| line.split(' ').nth(2).unwrap());
    assert_eq!(blamed.collect::<Vec<_>>(), ["a/i1:", "a/i5:"], "{said}");
    assert_eq!(["h1", "h4", "h5", "h11"].map(|host| cloud.answer(80, host, "/")), ["s1", "s4", "404", "s11"]);

    cloud.settle(&edit(world, "a/i1", &["h1 / s40"]));
    assert_eq!(cloud.answer(80, "h1", "/"), "s40");
}

#[test]
fn no_tenant_is_blamed_for_what_stackit_rejects_of_the_class() {
    let mut cloud = Cloud { rejected: vec!["p999"], ..Cloud::serving(&apps(1)) };
    let mut world = apps(2);
    world.class = World::new(&["plan-id: p999"]).class;
    for _ in 0..3 {
        let plan = cloud.plan(&world);
        assert!(!told(&plan).contains("set aside"));
        plan.steps.into_iter().for_each(|step| cloud.apply(step));
    }
    cloud.settle(&apps(2));
    assert_eq!(cloud.answer(80, "h1", "/"), "s1");
}

#[test]
fn an_ingress_that_moves_keeps_its_old_routes_until_the_grace_after_its_new_address() {
    let mut cloud = Cloud::serving(&apps(1));
    let mut world = edit(apps(1), "a/i0", &["h0 / s0", "h0 /private s1"]);
    world.ingresses[0].spec.ingress_class_name = Some("other".into());
    for (minutes, address, expected) in [
        (0, "198.51.100.1", "s0"),
        (60, "198.51.100.1", "s0"),
        (61, "192.0.2.1", "s0"),
        (75, "192.0.2.1", "s0"),
        (76, "192.0.2.1", "404"),
    ] {
        (world.now, world.ingresses[0].addresses) =
            (NOW + SignedDuration::from_mins(minutes), parse(json!([{ "ip": address }])));
        let plan = cloud.settle(&world);
        assert_eq!(cloud.answer(80, "h0", "/private"), expected, "{minutes}");
        assert!(plan.report.dependents.iter().all(|dependent| dependent.status.is_none()));
    }
    assert!(cloud.record.leaving.is_empty());
}

#[test]
fn a_health_check_and_a_sink_go_with_their_annotations_and_others_stay() {
    let sink = ["logs-push-url: https://logs.test/push", "logs-credentials-ref: credentials-1"];
    let checked =
        World::new(&sink).with("a/i0", &["health-check-path: /up", "health-check-interval-seconds: 9s", "h0 / s0"]);
    let mut cloud = Cloud::serving(&apps(1));
    cloud
        .live()
        .options
        .observability
        .insert("metrics".into(), json!({ "pushUrl": "https://m.test", "credentialsRef": "c" }));
    assert_snapshot!(told(&cloud.plan(&checked)), @"
    update load balancer k8s-ingress-ID-edge
      add push of logs: to https://logs.test/push as credentials-1
      change route http://h0/ (prefix): node port 30000, checked at /up for 200 every 9s within 3s, up after 1 and down after 3 (was node port 30000)
    => AlbNotReady
    ");
    cloud.settle(&checked);
    cloud.settle(&apps(1));
    assert_eq!(cloud.live().options.observability.keys().collect::<Vec<_>>(), ["metrics"]);
    assert_eq!(json!(cloud.live().target_pools[0].active_health_check), json!({}));
}
