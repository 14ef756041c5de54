//! A shift that an object starts, and an autoshift that one configures.

use std::sync::Arc;

use harness::json::{at, items, text};
use serde_json::{Value, json};

use crate::{
    oracle::{FOREIGN, Resource},
    scenario::{
        self, Clients, ControllerUnderTest, ExpectedState, LIFE, MAIN, Phase, Sample, Scenario, ScenarioSpec, manifest,
    },
};

pub const API: &str = "zonalshift.hawser.dev/v1alpha1";
pub const ACCOUNT: &str = "111122223333";
/// The id of `us-east-1a`.
pub const ZONE: &str = "use1-az4";

pub const SHIFT: ScenarioSpec = ScenarioSpec {
    name: "zonalshift/shift",
    controller: &ControllerUnderTest {
        binary: "zonalshift-controller",
        service: "arc-zonal-shift",
        policies: Some("zonalshift-"),
        values: "{}",
        environment: &[("AWS_REGION", "us-east-1"), ("HAWSER_RELEASE_DELAY", "100ms")],
        kinds: &[
            (API, "ZonalShiftPolicy"),
            (API, "ZonalShift"),
            (API, "ZonalAutoshift"),
            ("v1", "Node"),
            ("karpenter.sh/v1", "NodeClaim"),
            ("karpenter.sh/v1", "NodePool"),
        ],
    },
    account: ACCOUNT,
    phases: LIFE,
    kind: Some("ZonalShift"),
    annotations: || scenario::controls("ZonalShift"),
    set_up: |clients| Ok(Arc::new(Shift(with_resources(clients)?))),
};

pub const AUTOSHIFT: ScenarioSpec = ScenarioSpec {
    name: "zonalshift/autoshift",
    kind: Some("ZonalAutoshift"),
    annotations: || scenario::controls("ZonalAutoshift"),
    set_up: |clients| Ok(Arc::new(Autoshift(with_resources(clients)?))),
    ..SHIFT
};

pub fn cluster_arn(name: &str) -> String {
    format!("arn:aws:eks:us-east-1:{ACCOUNT}:cluster/{name}")
}

/// Has ARC manage the cluster, and returns its ARN.
pub fn register(clients: &Clients, name: &str) -> anyhow::Result<String> {
    let arn = cluster_arn(name);
    clients.cloud.steer("aws/managed-resources", &json!({ "arn": arn })).map(|()| arn)
}

fn alarm(name: &str) -> String {
    format!("arn:aws:cloudwatch:us-east-1:{ACCOUNT}:alarm:{name}")
}

/// The scenario's own, and one on which somebody else has a shift and a configuration.
fn with_resources(clients: Clients) -> anyhow::Result<Clients> {
    register(&clients, MAIN)?;
    let arn = register(&clients, FOREIGN)?;
    let shift = json!({ "resourceIdentifier": arn, "awayFrom": ZONE, "expiresIn": "5h", "comment": "by hand" });
    clients.cloud.arc(ACCOUNT, "POST /zonalshifts", Some(&shift))?;
    let alarms = json!([{ "type": "CLOUDWATCH", "alarmIdentifier": alarm("theirs") }]);
    clients.cloud.arc(
        ACCOUNT,
        "POST /configuration",
        Some(&json!({ "resourceIdentifier": arn, "outcomeAlarms": alarms })),
    )?;
    Ok(clients)
}

fn name_of(resource: &Value) -> &str {
    text(resource, "/arn").rsplit('/').next().unwrap_or_default()
}

struct Shift(Clients);

fn shift(name: &str, end: (&str, &str), comment: &str) -> Value {
    let spec = json!({ "resourceArn": cluster_arn(name), "awayFrom": "us-east-1a", end.0: end.1, "comment": comment });
    manifest(API, "ZonalShift", name, &spec)
}

impl Scenario for Shift {
    fn expected(&self, phase: Phase) -> ExpectedState {
        let (hours, comment) = match phase {
            Phase::Delete => return ExpectedState::default(),
            Phase::Create => (2, "packet loss"),
            _ => (3, "still packet loss"),
        };
        let object = shift(MAIN, ("duration", &format!("{hours}h")), comment);
        ExpectedState::new([object], [format!("{MAIN} away from {ZONE}"), format!("{MAIN} for {hours} h")])
    }

    fn list_resources(&self) -> anyhow::Result<Vec<Resource>> {
        let mut resources = Vec::new();
        for resource in items(&self.0.truth()?, "/managedResources") {
            for shift in items(resource, "/shifts") {
                let (name, hours) =
                    (name_of(resource), at(shift, "/secondsLeft").as_f64().unwrap_or_default() / 3600.0);
                resources.push(Resource {
                    name: format!("{name} shift"),
                    ids: vec![text(shift, "/id").to_owned()],
                    is_replaceable: false,
                    serves: [
                        format!("{name} away from {}", text(shift, "/awayFrom")),
                        format!("{name} for {hours:.0} h"),
                    ]
                    .into(),
                    settings: at(shift, "/comment").clone(),
                });
            }
        }
        Ok(resources)
    }

    fn samples(&self, name: &str) -> anyhow::Result<Vec<Sample>> {
        register(&self.0, name)?;
        Ok([("duration", "1h"), ("expiresAt", "2030-01-01T00:00:00Z")].map(|end| vec![shift(name, end, "odd")]).into())
    }
}

struct Autoshift(Clients);

fn autoshift(name: &str, practice: &Value) -> Value {
    manifest(API, "ZonalAutoshift", name, &json!({ "resourceArn": cluster_arn(name), "practiceRun": practice }))
}

fn practice(phase: Phase) -> Value {
    if phase == Phase::Create {
        return json!({ "outcomeAlarms": [alarm("errors")], "allowedWindows": ["Tue:09:00-Tue:16:00"] });
    }
    json!({
        "outcomeAlarms": [alarm("errors"), alarm("latency")],
        "blockingAlarms": [alarm("incident")],
        "blockedDates": ["2030-12-24"],
        "blockedWindows": ["Mon:09:00-Mon:17:00"],
    })
}

impl Scenario for Autoshift {
    fn expected(&self, phase: Phase) -> ExpectedState {
        if phase == Phase::Delete {
            return ExpectedState::default();
        }
        let practice = practice(phase);
        let alarms = super::words(&practice, "/outcomeAlarms").map(|alarm| format!("{MAIN} heeds {alarm}"));
        ExpectedState::new([autoshift(MAIN, &practice)], alarms.chain([format!("{MAIN} may be shifted")]))
    }

    fn list_resources(&self) -> anyhow::Result<Vec<Resource>> {
        let resource = |live: &Value| {
            let name = name_of(live);
            let alarms = items(live, "/practice/outcomeAlarms").iter();
            let alarms = alarms.map(|alarm| format!("{name} heeds {}", text(alarm, "/alarmIdentifier")));
            let enabled = (at(live, "/autoshift") == true).then(|| format!("{name} may be shifted"));
            let (serves, settings) = (alarms.chain(enabled).collect(), at(live, "/practice").clone());
            Resource { name: format!("{name} configuration"), serves, settings, ..Resource::default() }
        };
        let all = items(&self.0.truth()?, "/managedResources").iter().map(resource).collect::<Vec<_>>();
        Ok(all.into_iter().filter(|resource| !resource.serves.is_empty()).collect())
    }

    fn samples(&self, name: &str) -> anyhow::Result<Vec<Sample>> {
        register(&self.0, name)?;
        Ok([Phase::Update, Phase::Create].map(|phase| vec![autoshift(name, &practice(phase))]).into())
    }
}
