//! The life of the class's scenario, told with a Gateway and its routes.

use std::sync::Arc;

use harness::{gateway, json::text};
use serde_json::Value;

use super::alb::{CONTROLLER, Class, key};
use crate::{
    oracle::Resource,
    scenario::{self, ExpectedState, LIFE, Phase, Sample, Scenario, ScenarioSpec},
};

const NAME: &str = "edge";
const ANNOTATIONS: [&str; 5] =
    ["external-address", "internal-alb", "plan-id", "allowed-source-ranges", "web-application-firewall-name"];

pub const GATEWAY: ScenarioSpec = ScenarioSpec {
    name: "alb/gateway",
    controller: CONTROLLER,
    account: "",
    phases: LIFE,
    kind: None,
    annotations: || {
        let own = ANNOTATIONS.map(|name| ("Gateway", format!("alb.stackit.cloud/{name}")));
        [scenario::controls("Gateway"), own.into()].concat()
    },
    set_up: |clients| {
        clients.apply(&gateway::class())?;
        Ok(Arc::new(Gateway(Class::new(clients)?)))
    },
};

struct Gateway(Class);

fn route(name: &str, lines: &[&str]) -> Value {
    gateway::route(&key(name), NAME, lines)
}

impl Scenario for Gateway {
    fn expected(&self, phase: Phase) -> ExpectedState {
        let ExpectedState { mut objects, wants } = self.0.expected(phase);
        objects.retain(|object| text(object, "/kind") == "Secret");
        let mut lines = vec!["web HTTP 80", "tls HTTPS 443 shop.test tls"];
        if phase == Phase::Update {
            lines.push("allowed-source-ranges: 10.0.0.0/8");
            objects.extend([
                route("shop", &["host shop.test", "/ shop", "/api api"]),
                route("news", &["host news.test", "/ blog"]),
            ]);
        } else {
            objects.extend([
                route("shop", &["host shop.test", "/ shop"]),
                route("blog", &["host blog.test", "/ blog", "/wiki wiki"]),
            ]);
        }
        objects.extend((phase != Phase::Delete).then(|| gateway::gateway(&key(NAME), &lines)));

        ExpectedState { objects, wants }
    }

    fn list_resources(&self) -> anyhow::Result<Vec<Resource>> {
        self.0.list_resources()
    }

    fn samples(&self, name: &str) -> anyhow::Result<Vec<Sample>> {
        Ok(vec![vec![gateway::gateway(&key(name), &["web HTTP 80"])]])
    }

    fn environment(&self, url: &str) -> anyhow::Result<Vec<(&'static str, String)>> {
        self.0.environment(url)
    }

    fn secrets(&self) -> Vec<String> {
        self.0.secrets()
    }
}
