mod certificates;
mod isolation;
mod tenants;

use std::sync::LazyLock;

use hawser_core::{ClusterIdentity, Step as _};
use insta::assert_snapshot;
use k8s_openapi::jiff::SignedDuration;
use serde_json::json;

use super::*;
use crate::{
    decide::{Decision, decide},
    fixtures::{NOW, World, answer, parse},
    model::Certificate,
    names::{CLASS_LABEL, DEFAULTS_LABEL},
    status,
};

static HERE: LazyLock<ClusterIdentity> = LazyLock::new(|| ClusterIdentity::new("here"));

static EDGE: LazyLock<Owner> = LazyLock::new(|| Owner::of(&hawser_core::Key::new(None, "edge")));

const ID: &str = "11111111-1111-4111-8111-111111111111";

static NONE: BTreeMap<String, Failure> = BTreeMap::new();

/// Takes every write at once, unless its JSON has `rejected` in it.
#[derive(Clone)]
struct Cloud {
    rejected: Vec<&'static str>,
    writes: usize,
    observed: Observed,
    record: Record,
}

impl Cloud {
    fn new() -> Self {
        Self {
            observed: Observed {
                candidates: Vec::new(),
                predecessor: None,
                certificates: Ok([].into()),
                failures: [].into(),
                rejections: crate::model::Rejections::default(),
                written_at: None,
            },
            rejected: Vec::new(),
            writes: 0,
            record: Record::default(),
        }
    }

    fn serving(world: &World) -> Self {
        let mut cloud = Self::new();
        cloud.settle(world);
        cloud
    }

    fn live(&mut self) -> &mut LoadBalancer {
        &mut self.observed.candidates[0]
    }

    fn input(&self) -> PlanInput<'_> {
        let (record, observed, visibility_window) = (&self.record, &self.observed, SignedDuration::from_secs(30));
        PlanInput {
            ignored: hawser_core::IgnoredFields::NONE,
            here: &HERE,
            is_restoring: false,
            id: ID,
            owner: &EDGE,
            class: None,
            services: &[],
            directory: None,
            set_aside: &NONE,
            cluster: None,
            record,
            observed,
            clock: Clock { now: NOW, visibility_window },
        }
    }

    fn plan(&self, world: &World) -> Plan {
        let input = PlanInput { clock: Clock { now: world.now, ..self.input().clock }, ..self.input() };
        let Decision { desired, plan, publication } = decide(&world.inputs(&self.record).unwrap(), &input);
        status::ingress::publish((plan, publication), Some(&desired), &Vec::from_iter(&world.ingresses), &EDGE)
    }

    fn answer(&self, port: u16, host: &str, path: &str) -> String {
        answer(&self.input().incumbents().table, port, host, path)
    }

    /// Returns the plan that has nothing left to do.
    fn settle(&mut self, world: &World) -> Plan {
        for _ in 0..40 {
            let plan = self.plan(world);
            self.record = plan.record.clone();
            if plan.steps.is_empty() {
                return plan;
            }
            plan.steps.into_iter().for_each(|step| self.apply(step));
        }
        panic!("it does not settle: {}", told(&self.plan(world)));
    }

    fn apply(&mut self, step: Step) {
        let mut stored = self.observed.certificates.clone().unwrap().to_vec();
        match step {
            Step::Upload { name, chain, .. } => {
                stored.push(Certificate { id: name.clone(), name, chain: Some(chain), users: Vec::new() });
            }
            Step::DeleteCertificate { id, .. } => stored.retain(|stored| stored.id != id),
            Step::Service(write) => panic!("every backend here has a node port: {write}"),
            Step::Publish(publish) => panic!("there is no responder here: {publish}"),
            Step::Update(write) if self.rejected.iter().any(|text| json!(write.body).to_string().contains(text)) => {
                self.writes += 1;
                self.observed.rejections.note(&write.suspects, Problem::terminal("Rejected", "400"), NOW);
            }
            Step::Delete { .. } => self.observed.candidates.clear(),
            Step::Create(Write { mut body, .. }) | Step::Update(Write { mut body, .. }) => {
                (self.writes, self.observed.rejections.is_unexplained) = (self.writes + 1, false);
                (body.status, body.private_address) = ("STATUS_READY".into(), "10.0.0.99".into());
                if body.options.ephemeral_address {
                    body.external_address = "198.51.100.1".into();
                }
                self.observed.candidates = vec![*body];
            }
        }
        self.observed.certificates = Ok(stored.into());
    }
}

fn told(plan: &Plan) -> String {
    let steps = plan
        .steps
        .iter()
        .flat_map(|step| [step.to_string()].into_iter().chain(step.details().iter().map(|line| format!("  {line}"))));
    let events = plan.report.events.iter().map(|event| format!("{}: {}", event.reason, event.message));
    let outcome = plan.outcome.as_ref().map_or_else(|problem| problem.reason, |ready| ready.reason);
    text::join(steps.chain(events).chain([format!("=> {outcome}")]), "\n").replace(ID, "ID")
}

fn shop(class: &[&str]) -> World {
    World::new(class).with("a/shop", &["shop.test / s1", "shop.test /api s2", "shop.test =/a s1", "shop.test =/b s1"])
}

#[test]
fn an_edit_is_told_route_by_route() {
    let mut edited = World::new(&["allowed-source-ranges: 10.0.0.0/8", "web-application-firewall-name: strict"])
        .with("a/shop", &["shop.test / s1", "shop.test /api missing", "shop.test =/a s1"])
        .with(
            "a/chat",
            &[
                "websocket: true",
                "cookie-persistence-name: seat",
                "target-pool-tls-enabled: true",
                "http-port: 81",
                "- / s3",
            ],
        );
    edited.nodes = vec![parse(harness::manifests::node("new", [10, 0, 0, 2].into()))];
    assert_snapshot!(told(&Cloud::serving(&shop(&[])).plan(&edited)), @"
    update load balancer k8s-ingress-ID-edge
      add allowed source 10.0.0.0/8
      change listener on port 80: HTTP behind firewall strict (was HTTP)
      add listener on port 81: HTTP behind firewall strict
      add route http://*:81/ (prefix): node port 30003 over TLS, WebSocket, cookie seat for 0s
      change route http://shop.test/api (prefix): 503 (was node port 30002)
      remove route http://shop.test/b (exact)
      remove target 10.0.0.1
      add target 10.0.0.2: in every pool
    IngressWarning: Ingress a/shop: spec.rules[1].http.paths[0].backend: there is no Service missing; create it. Until then it answers 503
    => AlbNotReady
    ");
}

#[test]
fn a_class_without_routes_keeps_an_idle_load_balancer() {
    let mut cloud = Cloud::serving(&shop(&[]));
    assert_eq!(told(&cloud.settle(&World::new(&[]))), "=> AlbReady");
    let idle = json!([{ "name": "dummy-port-80", "port": 80, "protocol": "PROTOCOL_HTTP", "http": { "hosts": [] } }]);
    assert_eq!((json!(cloud.live().listeners), cloud.live().target_pools.len()), (idle, 0));
}

#[test]
fn only_a_difference_that_a_request_could_tell_is_one() {
    let world = shop(&[]);
    let after = |edit: fn(&mut LoadBalancer)| {
        let mut cloud = Cloud::serving(&world);
        edit(cloud.live());
        let plan = cloud.plan(&world);
        assert_eq!(told(&cloud.settle(&world)), "=> AlbReady");
        text::join(plan.steps.iter().flat_map(Step::details), "; ")
    };
    assert_eq!(after(|live| rules(live).swap(0, 1)), "");
    assert_eq!(after(|live| live.target_pools[0].active_health_check.interval = "9s".into()), "");
    assert_eq!(after(|live| live.target_pools.push(parse(json!({ "name": "spare" })))), "");
    assert_eq!(after(|live| drop(live.labels.insert("team".into(), "web".into()))), "");

    assert_snapshot!(after(|live| rules(live).swap(2, 3)), @"change route http://shop.test/api (prefix): node port 30002 (was node port 30002, hidden by / (prefix))");
    assert_snapshot!(after(|live| rules(live)[0].headers.push(json!({ "name": "x" }))), @r#"add route http://shop.test/a (exact): node port 30001; remove route http://shop.test/a (exact) if header x="#);
    assert_snapshot!(after(|live| live.target_pools[0].targets.clear()), @"change target 10.0.0.1: in every pool (was in only some pools)");
    assert_snapshot!(after(|live| live.target_pools[1].target_port = 1), @"change route http://shop.test/api (prefix): node port 30002 (was node port 1)");
}

fn rules(live: &mut LoadBalancer) -> &mut Vec<crate::stackit::wire::Rule> {
    &mut live.listeners[0].http.as_mut().unwrap().hosts.as_mut().unwrap()[0].rules
}

#[test]
fn an_address_changes_only_by_promotion() {
    let (private, same, other) =
        ("internal-alb: true", "external-address: 198.51.100.1", "external-address: 203.0.113.1");
    let cases: [(&[&str], &[&str], &str); 6] = [
        (&[], &[same], "change address: 198.51.100.1, static (was public and ephemeral)"),
        (&[], &[other], "keeps its ephemeral address at 198.51.100.1"),
        (&[], &[private], "is still public at 198.51.100.1"),
        (&[other], &[], "keeps its static address at 203.0.113.1"),
        (&[other], &[same], "keeps its static address at 203.0.113.1"),
        (&[private], &[], "is still internal at 10.0.0.99"),
    ];
    for (before, after, said) in cases {
        let plan = Cloud::serving(&shop(before)).plan(&shop(after));
        assert!(
            told(&plan).contains(said) && plan.steps.len() == usize::from(said.starts_with("change")),
            "{}",
            told(&plan)
        );
    }
}

#[test]
fn without_nodes_the_targets_stay() {
    let (mut cloud, mut world) = (Cloud::serving(&shop(&[])), shop(&[]).with("a/new", &["new.test / s3"]));
    world.nodes.clear();
    assert!(told(&cloud.settle(&world)).contains("the targets stay as they are"));
    assert_eq!(cloud.live().target_pools.iter().map(|pool| pool.targets.len()).collect::<Vec<_>>(), [1, 1, 1]);
}

#[test]
fn an_extra_label_goes_with_its_config_and_others_stay() {
    let mut cloud = Cloud::serving(&shop(&[]));
    cloud.live().labels.extend([("ours".into(), "1".into()), ("theirs".into(), "1".into())]);
    cloud.record.labels = vec!["ours".into()];
    cloud.settle(&shop(&[]));
    assert_eq!(
        cloud.live().labels.keys().collect::<Vec<_>>(),
        [CLASS_LABEL, "hawser-class", "hawser-cluster-uid", DEFAULTS_LABEL, "theirs"]
    );
    assert!(cloud.record.labels.is_empty());
}

#[test]
fn nothing_is_touched_unless_it_is_proven_ours() {
    let own = names::load_balancer(ID, "edge");
    let balancer = |name: &str, label: Option<&str>| {
        parse(json!({ "name": name, "labels": label.map(|id| json!({ CLASS_LABEL: id })) }))
    };
    for (candidates, reason) in [
        (vec![balancer(&own, None)], "WaitingForDeletion"),
        (vec![balancer(ID, Some(ID))], "WaitingForDeletion"),
        (vec![balancer(&own, Some("another"))], "NotOwned"),
        (vec![balancer("foreign", None)], "NotOwned"),
        (vec![balancer(&names::load_balancer(ID, "other"), Some(ID))], "NotOwned"),
        (vec![balancer("one", Some(ID)), balancer("two", Some(ID))], "Ambiguous"),
    ] {
        let mut cloud = Cloud::new();
        cloud.observed.candidates = candidates;
        let unclaimed = cloud.input().plan_deletion().0;
        assert_eq!(unclaimed.outcome.is_ok() && unclaimed.steps.is_empty(), reason == "NotOwned");
        cloud.record.name = Some(own.clone());
        let (deletion, is_ours) = (cloud.input().plan_deletion().0, reason == "WaitingForDeletion");
        assert_eq!((deletion.outcome.unwrap_err().reason, deletion.steps.len()), (reason, usize::from(is_ours)));
        assert_eq!(cloud.plan(&shop(&[])).steps.len(), usize::from(is_ours));
    }
}

#[test]
fn after_an_unanswered_create_absence_counts_only_once_the_window_has_passed() {
    for (seconds, said) in [(29, "=> WaitingForDeletion"), (30, "=> Deleted")] {
        let mut cloud = Cloud::new();
        let create = cloud.plan(&shop(&[])).steps.remove(0);
        create.before_send(&mut cloud.record, NOW - SignedDuration::from_secs(seconds));
        assert_eq!(told(&cloud.input().plan_deletion().0), said);
    }
}
