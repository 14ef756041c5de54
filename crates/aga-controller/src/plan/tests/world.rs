//! An accelerator in memory, which holds every step to AWS's rules on ports.

use std::collections::{BTreeMap, BTreeSet};

use hawser_core::{Clock, ClusterIdentity, Step as _};
use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::*;
use crate::{
    api::IpSet,
    model::{Inventory, LiveEndpoint, LiveGroup, LiveListener, LoadBalancer},
    step::{GroupCall, GroupSettings, GroupStep, Member},
};

pub struct World {
    pub live: Option<Live>,
    pub record: Record,
    pub uid: &'static str,
    pub load_balancers: Vec<LoadBalancer>,
    pub allows_loss: bool,
    listeners_made: u32,
}

pub fn arn_of(name: &str) -> String {
    format!("arn:aws:elasticloadbalancing:us-east-1:111122223333:loadbalancer/net/{name}")
}

impl World {
    pub fn new() -> Self {
        let listed = |name: &str| LoadBalancer {
            arn: arn_of(if name == "alias" { "dual" } else { name }),
            hostname: format!("{name}.elb"),
            state: if name == "starting" { "provisioning" } else { "active" }.to_owned(),
            is_ipv4_only: name != "dual",
        };
        let load_balancers = ["blue", "green", "dual", "alias", "starting"].map(listed).into();
        Self {
            live: None,
            record: Record::default(),
            uid: "uid",
            load_balancers,
            allows_loss: false,
            listeners_made: 0,
        }
    }

    fn ask(&self, question: impl FnOnce(PlanInput<'_>) -> Plan) -> Plan {
        let found = self.live.clone().map_or(Found::Nothing, |live| Found::Whole(Box::new(live)));
        let inventory = Inventory {
            account: None,
            region: owner().cluster.region.clone(),
            load_balancers: self.load_balancers.clone(),
        };
        question(PlanInput {
            ignored: hawser_core::IgnoredFields::NONE,
            cluster: &ClusterIdentity::new("here"),
            is_restoring: false,
            kind: crate::api::Kind::GlobalAccelerator,
            allows_loss: self.allows_loss,
            observed: &Observed { found, inventories: vec![inventory.into()], ..Observed::default() },
            record: &self.record,
            known_arn: self.record.arn.clone(),
            reported: None,
            owner: owner(),
            uid: self.uid,
            reconcile_at: None,
            clock: Clock { now: Timestamp::UNIX_EPOCH, visibility_window: SignedDuration::from_secs(30) },
        })
    }

    pub fn plan(&self, desired: &Desired) -> Plan {
        self.ask(|input| input.plan(desired))
    }

    pub fn plan_deletion(&self, is_retained: bool) -> Plan {
        self.ask(|input| if is_retained { input.plan_retention() } else { input.plan_deletion() })
    }

    /// Returns the first plan that has no steps.
    pub fn converge(&mut self, desired: &Desired) -> Plan {
        for _ in 0..4 {
            let plan = self.plan(desired);
            if plan.steps.is_empty() {
                return plan;
            }
            self.apply(plan);
        }
        panic!("it does not converge:\n{}", transcript(&self.plan(desired)));
    }

    pub fn apply(&mut self, plan: Plan) {
        self.record = plan.record;
        plan.steps.into_iter().for_each(|step| self.send(step));
    }

    pub fn send(&mut self, step: Step) {
        let (summary, live) = (step.summary(), self.live.get_or_insert_default());
        let Live { accelerator, listeners, .. } = live;
        match step {
            Step::Create(NewAccelerator { name, address_type, tags, .. }) => {
                let arn = "arn:aws:globalaccelerator::111122223333:accelerator/1".to_owned();
                let ip_sets = vec![IpSet { ip_address_family: None, ip_addresses: vec!["192.0.2.1".into()] }];
                *accelerator = Accelerator { arn, name, address_type, ip_sets, ..Accelerator::default() };
                (accelerator.is_enabled, accelerator.is_deployed, live.tags) = (true, true, tags);
            }
            Step::Disable => accelerator.is_enabled = false,
            Step::SetFlowLogs(logs) => live.flow_logs = logs,
            Step::CreateListener { ports, affinity } => {
                self.listeners_made += 1;
                let arn = self.listeners_made.to_string();
                listeners.push(LiveListener { arn, ports, affinity, groups: BTreeMap::new() });
            }
            Step::UpdateListener { arn, to, affinity, .. } => {
                let listener = listeners.iter_mut().find(|listener| listener.arn == arn).unwrap();
                (listener.ports, listener.affinity) = (to, affinity);
            }
            Step::DeleteListener { arn, .. } => {
                assert!(listeners.extract_if(.., |listener| listener.arn == arn).next().unwrap().groups.is_empty());
            }
            Step::Group(step) => send_to_group(listeners, *step),
            other => panic!("no test converges by way of {other}"),
        }
        listeners.sort_by(|one, other| one.ports.cmp(&other.ports));
        check_ports(listeners, &summary);
    }

    /// Without the ARNs.
    pub fn layout(&self) -> String {
        let listeners = self.live.iter().flat_map(|live| &live.listeners);
        format!("{:#?}", listeners.map(|it| (&it.ports, it.affinity, &it.groups)).collect::<Vec<_>>())
    }
}

fn send_to_group(listeners: &mut [LiveListener], GroupStep { listener, region, call, .. }: GroupStep) {
    let groups = &mut listeners.iter_mut().find(|live| live.ports == listener).unwrap().groups;
    let entry = |Member { id, weight, preserves_client_ip, .. }| {
        (id, LiveEndpoint { weight, preserves_client_ip: Some(preserves_client_ip), health: None })
    };
    if matches!(call, GroupCall::Create { .. }) {
        assert!(groups.insert(region.clone(), LiveGroup::default()).is_none());
    }
    let group = groups.get_mut(&region).unwrap();
    match call {
        GroupCall::Create { settings, .. } | GroupCall::Update { settings, .. } => {
            let GroupSettings { dial, overrides, members, .. } = settings;
            group.dial = dial.unwrap_or(group.dial);
            group.overrides = overrides.unwrap_or(group.overrides.clone());
            group.endpoints = members.map_or(group.endpoints.clone(), |list| list.into_iter().map(entry).collect());
        }
        GroupCall::Add { members, .. } => {
            assert!(members.into_iter().map(entry).all(|(id, new)| group.endpoints.insert(id, new).is_none()));
        }
        GroupCall::Remove { ids, .. } => assert!(ids.iter().all(|id| group.endpoints.remove(id).is_some())),
        GroupCall::Delete { .. } => drop(groups.remove(&region)),
    }
}

fn check_ports(listeners: &[LiveListener], after: &str) {
    let (mut taken, mut senders) = (BTreeSet::new(), BTreeMap::new());
    for LiveListener { arn, ports, groups, .. } in listeners {
        let mut numbers = ports.ranges().iter().flat_map(|range| range.from_port..=range.to_port);
        assert!((1..=10).contains(&ports.ranges().len()), "too many or too few ranges after: {after}");
        assert!(numbers.all(|port| taken.insert((ports.protocol, port))), "ports overlap after: {after}");
        for entry in groups.values().flat_map(|group| &group.overrides) {
            let is_lawful = ports.contains(entry.listener_port)
                && listeners.iter().all(|listener| !listener.ports.contains(entry.endpoint_port))
                && *senders.entry(entry.endpoint_port).or_insert((arn, entry.listener_port))
                    == (arn, entry.listener_port);
            assert!(is_lawful, "{entry:?} breaks a rule after: {after}");
        }
    }
}
