use harness::pki::{Authority, Issued};

use super::*;
use crate::{chain::Chain, model::Failure};

struct Shelf(Vec<(&'static str, Issued)>);

impl Shelf {
    fn new() -> Self {
        let (authority, placeholder) = (Authority::new("CA").unwrap(), Authority::new("cert-manager.local").unwrap());
        let issue = |names: &[&str]| authority.issue(names).unwrap();
        let (good, renewed) = (issue(&["a.x.test"]), issue(&["a.x.test"]));
        Self(vec![
            ("empty", Issued { chain: String::new(), ..good.clone() }),
            ("bare", good.without_intermediate()),
            ("renewed-bare", renewed.without_intermediate()),
            ("good", good),
            ("renewed", renewed),
            ("temporary", placeholder.issue(&["a.x.test"]).unwrap()),
            ("expired", authority.issue_expired(&["a.x.test"]).unwrap()),
            ("wild", issue(&["*.x.test"])),
            ("renewed-wild", issue(&["*.x.test"])),
            ("b", issue(&["b.x.test"])),
            ("s", issue(&["s.x.test"])),
            ("renewed-s", issue(&["s.x.test"])),
            ("both", issue(&["a.x.test", "b.x.test"])),
        ])
    }

    /// Each tenant is `HOST:SECRET`, in a namespace of its own.
    fn world(&self, tenants: &str) -> World {
        tenants.split_whitespace().enumerate().fold(World::new(&["shared-hosts: *, s.x.test"]), |world, (n, tenant)| {
            let (host, secret) = tenant.split_once(':').unwrap();
            let host = if host == "-" { "-".to_owned() } else { format!("{host}.x.test") };
            let world = world.with(&format!("n{n}/i"), &[&format!("{host} /{n} s1"), &format!("tls {secret}")]);
            let held = self.0.iter().filter(|(name, _)| *name == secret);
            held.fold(world, |world, (name, issued)| world.with_secret(&format!("n{n}/{name}"), issued))
        })
    }

    fn chain(&self, name: &str) -> Option<Chain> {
        Chain::parse(self.0.iter().find(|(known, _)| *known == name)?.1.chain.as_bytes()).ok()
    }

    fn attached(&self, cloud: &mut Cloud) -> String {
        let ids: Vec<String> = cloud.live().certificate_ids().cloned().collect();
        assert_eq!(ids.len(), cloud.observed.certificates.as_ref().unwrap().len(), "an orphan was left");
        let is_attached =
            |name: &&str| self.chain(name).is_some_and(|chain| ids.contains(&names::certificate(ID, &chain.digest)));
        text::join(self.0.iter().map(|(name, _)| *name).filter(is_attached), " ")
    }
}

#[test]
fn a_poor_certificate_never_displaces_a_working_one() {
    let shelf = Shelf::new();
    let (keeps, displaces) = ("keeps its previous certificate", "would displace the one for a.x.test");
    for (before, after, attached, warning) in [
        ("a:good", "a:renewed", "renewed", ""),
        ("a:bare", "a:good", "good", ""),
        ("a:bare", "a:renewed-bare", "renewed-bare", ""),
        ("a:good", "", "", ""),
        ("", "a:temporary", "temporary", ""),
        ("", "a:expired", "expired", "expired at 2001-01-01"),
        ("", "a:empty", "", "tls.crt is empty"),
        ("a:good", "a:empty", "good", keeps),
        ("a:good", "a:gone", "good", keeps),
        ("a:good", "a:temporary", "good", "is cert-manager's placeholder"),
        ("a:good", "a:renewed-bare", "good", "lacks its intermediate"),
        ("a:good", "a:expired", "good", displaces),
        ("a:good", "a:b", "good b", "none of its certificates covers a.x.test"),
        ("a:expired", "a:empty", "", "tls.crt is empty"),
        ("-:good", "-:empty", "good", keeps),
        ("*:good", "*:temporary", "good", displaces),
        ("-:good", "-:b", "b", ""),
        // Between tenants.
        ("a:good b:b", "a:empty", "good", keeps),
        ("b:wild", "b:wild a:temporary", "wild", displaces),
        ("b:wild", "b:wild a:bare", "wild", displaces),
        ("a:bare", "a:bare b:wild", "bare wild", ""),
        ("b:wild a:", "b:renewed-wild a:", "renewed-wild", ""),
        ("b:wild a:gone", "b:renewed-wild a:gone", "renewed-wild", "there is no Secret"),
        ("", "old:expired a:good", "good", "it names a.x.test, which belongs to namespace n1"),
        ("", "c:s s:renewed-s", "renewed-s", "covers none of the hosts that it is given for"),
        ("a:wild", "a:wild b:both", "wild", "it names a.x.test, which belongs to namespace n0"),
        ("a:", "a: b:both", "", "it names a.x.test, which belongs to namespace n0"),
        ("a:wild", "a:wild b:renewed-wild", "wild", "could displace the one for a.x.test in namespace n0"),
        ("a:good", "a:good b:wild", "good wild", ""),
        ("a:good", "a:gone b:wild", "good wild", keeps),
        ("", "a:both b:both", "both", ""),
        ("b:both", "b:both a:good", "good both", "either may be served"),
        ("", "s:s s:renewed-s", "s renewed-s", "either may be served"),
        ("", "s:s s:s", "s", ""),
    ] {
        let mut cloud = Cloud::serving(&shelf.world(before));
        let said = told(&cloud.settle(&shelf.world(after)));
        assert_eq!(shelf.attached(&mut cloud), attached, "{before} -> {after}: {said}");
        assert!(
            if warning.is_empty() { said == "=> AlbReady" } else { said.contains(warning) },
            "{before} -> {after}: {said}"
        );
    }
}

#[test]
fn a_certificate_that_is_attached_on_another_port_is_checked_anew() {
    let (shelf, mut cloud) = (Shelf::new(), Cloud::new());
    let mut elsewhere = shelf.world("a:wild b:renewed-wild");
    elsewhere.ingresses[1].metadata.annotations = Some([("alb.stackit.cloud/https-port".into(), "8443".into())].into());
    cloud.settle(&elsewhere);
    cloud.settle(&shelf.world("a:wild b:renewed-wild"));
    assert_eq!(shelf.attached(&mut cloud), "wild");
}

#[test]
fn the_default_certificate_serves_the_hosts_that_have_none_and_only_then() {
    let shelf = Shelf::new();
    let with_default = |tenants, stored: &str| {
        let mut world =
            shelf.world(tenants).with_secret("admin/default", &shelf.0.iter().find(|one| one.0 == stored).unwrap().1);
        world.class = World::new(&["default-certificate: admin/default"]).class;
        world
    };
    let mut cloud = Cloud::serving(&with_default("a:good", "wild"));
    assert_eq!(shelf.attached(&mut cloud), "good");
    for (stored, attached) in [("wild", "good wild"), ("empty", "good wild"), ("renewed-wild", "good renewed-wild")] {
        cloud.settle(&with_default("a:good", stored).with("b/plain", &["b.x.test / s2"]));
        assert_eq!(
            (shelf.attached(&mut cloud).as_str(), cloud.answer(443, "b.x.test", "/").as_str()),
            (attached, "s2")
        );
    }
}

#[test]
fn a_failed_upload_is_retried_last_and_only_if_it_may_work() {
    let shelf = Shelf::new();
    let name = names::certificate(ID, &shelf.chain("renewed").unwrap().digest);
    let world = shelf.world("a:renewed b:b");
    for (problem, retries, reason) in [
        (Problem::retry("QuotaExceeded", "full"), 1, "CertificatesPending"),
        (Problem::terminal("Rejected", "no"), 0, "CertificateRefused"),
    ] {
        let mut cloud = Cloud::serving(&shelf.world("a:good"));
        cloud.observed.failures.insert(name.clone(), Failure { problem, at: NOW });
        cloud.plan(&world).steps.into_iter().for_each(|step| cloud.apply(step));
        assert_eq!(shelf.attached(&mut cloud), "good b");
        let plan = cloud.plan(&world);
        assert_eq!((plan.steps.len(), plan.outcome.unwrap_err().reason), (retries, reason));
    }
}

#[test]
fn while_certificates_cannot_be_listed_routes_change_and_certificates_do_not() {
    let shelf = Shelf::new();
    let mut cloud = Cloud::serving(&shelf.world("a:good"));
    cloud.observed.certificates = Err(Problem::retry("AccessDenied", "no"));
    let plan = cloud.plan(&shelf.world("a:renewed").with("b/plain", &["b.test / s2"]));
    assert_eq!(
        plan.steps.iter().flat_map(Step::details).collect::<Vec<_>>(),
        ["add route http://b.test/ (prefix): node port 30002"]
    );
    assert_eq!(told(&cloud.plan(&shelf.world("a:renewed"))), "=> AccessDenied");
}

#[test]
fn a_detached_certificate_is_deleted_only_once_the_load_balancer_is_ready() {
    let shelf = Shelf::new();
    let (mut cloud, world) = (Cloud::serving(&shelf.world("a:good")), shelf.world("a:renewed"));
    cloud.plan(&world).steps.into_iter().for_each(|step| cloud.apply(step));
    for (status, deletions) in [("STATUS_PENDING", 0), ("STATUS_ERROR", 0), ("STATUS_NOVEL", 0), ("STATUS_READY", 1)] {
        cloud.live().status = status.into();
        assert_eq!(cloud.plan(&world).steps.len(), deletions, "{status}");
    }
}

#[test]
fn the_certificate_past_the_limit_is_the_one_left_out() {
    let authority = Authority::new("CA").unwrap();
    let mut world = (0..=100).fold(World::new(&["shared-hosts: *"]), |world, n| {
        let issued = authority.issue(&[&format!("{n}.test")]).unwrap();
        world
            .with(&format!("n{n}/i"), &[&format!("- /{n} s1"), "tls t", "https-only: true"])
            .with_secret(&format!("n{n}/t"), &issued)
    });
    world.ingresses[100].spec.rules.as_mut().unwrap()[0].host = Some("100.test".into());
    let mut cloud = Cloud::new();
    let said = told(&cloud.settle(&world));
    assert_eq!(cloud.live().certificate_ids().count(), 100);
    assert!(
        said.contains("Ingress n100/i: spec.tls[0].secretName: the certificate in Secret t is not attached"),
        "{said}"
    );
}

#[test]
fn letting_go_of_a_standby_that_expires_is_no_drift_unless_more_has_changed() {
    use hawser_core::Step as _;

    let shelf = Shelf::new();
    let mut cloud = Cloud::serving(&shelf.world("a:good b:b"));
    let world = shelf.world("a:gone b:b");
    cloud.settle(&world);
    let is_upkeep = |cloud: &Cloud| {
        let now = shelf.chain("good").unwrap().not_after - SignedDuration::from_mins(1);
        let input = PlanInput { clock: Clock { now, ..cloud.input().clock }, ..cloud.input() };
        let steps = input.plan(&world.desired().spec).0.steps;
        assert!(!steps.is_empty());
        steps.iter().all(Step::is_maintenance)
    };
    assert!(is_upkeep(&cloud));
    cloud.live().target_pools[0].targets.clear();
    assert!(!is_upkeep(&cloud));
}
