//! One case's cloud, scenario and replicas, and the moves that every case is made of.

mod secrets;

use std::{collections::BTreeMap, fs, sync::Arc, time::Duration};

use anyhow::{Context, anyhow, bail, ensure};
use harness::{
    Cloud, Launch,
    json::{at, items, text},
    paths, wait,
};
use serde_json::{Value, json};

use harness::manifests::path;

use crate::{
    journal::{Call, Journal},
    link::{Events, Link, Snare, Trap},
    oracle::served,
    replica::Replica,
    scenario::{Clients, Phase, Scenario, ScenarioSpec},
    snapshot::{Snapshot, is_current},
    test_cluster::{TestCluster, unless_gone},
};

/// How things stood after each phase of the clean run.
pub type Snapshots = BTreeMap<Phase, Snapshot>;

/// A write that follows convergence may be the last word on it, such as an Event. Not this many times in a row.
const MOST_AFTERTHOUGHTS: u32 = 3;

/// Between two looks. Looking costs more processor time than all that the controller does.
const PAUSE: Duration = Duration::from_millis(200);

pub struct TestRun<'a> {
    /// The one that should be at work. It is not running until [`begin`](Self::begin).
    pub replica: Replica,
    pub other: Option<Replica>,
    pub scenario_spec: &'static ScenarioSpec,
    pub test_cluster: &'a TestCluster,
    pub clients: Clients,
    pub scenario: Arc<dyn Scenario>,
    pub journal: Arc<Journal>,
    /// None during the clean run.
    pub clean: Option<&'a Snapshots>,
    /// The parts of a status that need not be as in the clean run.
    pub unreported: &'static [&'static str],
    pub phase: Phase,
    /// The paths of the objects that the scenario has applied and not deleted.
    applied: Vec<String>,
    /// What `plan` printed.
    printed: String,
}

impl<'a> TestRun<'a> {
    pub fn new(
        test_cluster: &'a TestCluster,
        scenario_spec: &'static ScenarioSpec,
        clean: Option<&'a Snapshots>,
    ) -> anyhow::Result<Self> {
        let clients = Clients { api: test_cluster.cluster.api.clone(), cloud: Arc::new(Cloud::start()?) };
        if let Some(prefix) = scenario_spec.controller.policies {
            let policy =
                json!({ "account": scenario_spec.account, "agent": "aws-sdk-rust", "documents": policies(prefix)? });
            clients.cloud.steer("aws/policies", &policy)?;
        }
        let scenario = (scenario_spec.set_up)(clients.clone())?;
        let journal = Arc::new(Journal::new(Arc::clone(&scenario))?);
        let replica = new_replica(0, test_cluster, scenario_spec, &clients, &*scenario, &journal)?;
        let (other, applied, printed) = Default::default();
        Ok(Self {
            replica,
            other,
            scenario_spec,
            test_cluster,
            clients,
            scenario,
            journal,
            clean,
            unreported: &[],
            phase: Phase::Delete,
            applied,
            printed,
        })
    }

    /// A second one, not yet running.
    pub fn standby(&self) -> anyhow::Result<Replica> {
        new_replica(1, self.test_cluster, self.scenario_spec, &self.clients, &*self.scenario, &self.journal)
    }

    /// One in another cluster, with the same cloud.
    pub fn replica_in(&self, other: &TestCluster) -> anyhow::Result<Replica> {
        new_replica(1, other, self.scenario_spec, &self.clients, &*self.scenario, &self.journal)
    }

    /// Those of the present phase.
    pub fn manifests(&self) -> Vec<Value> {
        self.scenario.expected(self.phase).objects
    }

    pub fn set_cloud(&self, settings: &Value) -> anyhow::Result<()> {
        self.clients.cloud.steer("settings", settings)
    }

    /// Starts the controller, and converges on how things stand before `phase`.
    pub fn begin(&mut self, phase: Phase) -> anyhow::Result<()> {
        self.enter(self.scenario_spec.before(phase))?;
        self.replica.start()?;
        self.converge().context("before the fault").map(drop)
    }

    /// Makes the changes of a phase. The controller hears of them all at once, so that runs are alike.
    pub fn enter(&mut self, phase: Phase) -> anyhow::Result<()> {
        let expected = self.scenario.expected(phase);
        self.journal.oracle().expect(&expected.wants);
        let is_flowing = self.replica.link.get(|faults| faults.events == Events::Flowing);
        if is_flowing {
            self.replica.link.set(|faults| faults.events = Events::Held);
        }
        let earlier = std::mem::replace(&mut self.applied, expected.objects.iter().map(path).collect());
        for gone in earlier.iter().filter(|path| !self.applied.contains(path)) {
            unless_gone(self.clients.api.delete(gone))?;
        }
        expected.objects.iter().try_for_each(|object| self.clients.apply(object).map(drop))?;
        if is_flowing {
            self.replica.link.set(|faults| (faults.events, faults.withheld) = (Events::Flowing, 0));
        }
        self.phase = phase;
        self.scenario.trigger(phase)
    }

    pub fn reach(&mut self, phase: Phase) -> anyhow::Result<()> {
        self.enter(phase)?;
        self.converge().map(drop)
    }

    /// Sets a trap for one of the writes from now on.
    pub fn arm(&self, write: Option<&str>, snare: Snare) {
        let trap = Trap { write: write.map(str::to_owned), mark: self.journal.mark(), snare };
        self.replica.link.set(|faults| (faults.trap, faults.has_sprung) = (Some(trap), false));
    }

    /// False if the controller converged without making the write.
    pub fn until_sprung(&mut self) -> anyhow::Result<bool> {
        let has_sprung = |test: &Self| test.replica.link.get(|faults| faults.has_sprung);
        let mut lack = String::new();
        self.until("the write", |test| Ok(has_sprung(test) || test.look(&mut lack)?.is_some()))
            .map_err(|error| explained(error, &lack))?;
        Ok(has_sprung(self))
    }

    /// Waits until all is as the phase wants it, and as it was in the clean run.
    pub fn converge(&mut self) -> anyhow::Result<Snapshot> {
        let (mut lack, what) = (String::new(), format!("the end of {}", self.phase));
        let snapshot =
            wait::until_every(PAUSE, &what, || self.look(&mut lack)).map_err(|error| explained(error, &lack))?;
        self.journal.oracle().settle();
        Ok(snapshot)
    }

    /// Converges, and then requires that resyncs cause no write.
    pub fn rest(&mut self) -> anyhow::Result<Snapshot> {
        let mut afterthoughts = Vec::new();
        for _ in 0..=MOST_AFTERTHOUGHTS {
            let snapshot = self.converge()?;
            let mark = self.journal.mark();
            self.resync()?;
            let before = afterthoughts.len();
            afterthoughts.extend(self.journal.since(mark).iter().filter(|call| call.is_write()).map(Call::to_string));
            if afterthoughts.len() == before {
                return Ok(snapshot);
            }
        }
        bail!("it goes on writing after {}: {}", self.phase, afterthoughts.join(", "))
    }

    /// Returns once a resync that began after this call has been acted on, if anything is resynced.
    pub fn resync(&mut self) -> anyhow::Result<()> {
        let before = self.replica.activity()?;
        self.until("resyncs", |test| Ok(test.replica.activity()?.has_resynced_since(&before)))
    }

    /// The oracle's verdict ends the wait.
    pub fn until(
        &mut self,
        what: &str,
        mut holds: impl FnMut(&mut Self) -> anyhow::Result<bool>,
    ) -> anyhow::Result<()> {
        wait::until_every(PAUSE, what, || {
            self.journal.check()?;
            Ok(holds(self)?.then_some(()))
        })
    }

    pub fn is_served(&self) -> anyhow::Result<bool> {
        Ok(served(&self.journal.list_resources()?).is_superset(&self.scenario.expected(self.phase).wants))
    }

    /// The snapshot, if the controller has converged. Otherwise `lack` says why not.
    pub fn look(&mut self, lack: &mut String) -> anyhow::Result<Option<Snapshot>> {
        self.journal.check()?;
        if !self.replica.activity()?.is_idle {
            "the controller is still at work".clone_into(lack);
            return Ok(None);
        }
        let (resources, objects) = (self.journal.list_resources()?, self.objects()?);
        let (served, wants) = (served(&resources), self.scenario.expected(self.phase).wants);
        let mut faults: Vec<String> = wants.difference(&served).map(|fact| format!("{fact} is missing")).collect();
        faults.extend(served.difference(&wants).map(|fact| format!("{fact} is left over")));
        faults.extend(objects.iter().filter_map(|object| self.unreadiness(object)));
        let snapshot = faults.is_empty().then(|| Snapshot::new(&resources, &objects));
        if let Some((snapshot, clean)) = snapshot.as_ref().zip(self.clean.and_then(|clean| clean.get(&self.phase))) {
            faults = snapshot.without(self.unreported).differences(&clean.without(self.unreported));
        }
        *lack = faults.join("\n");
        Ok(snapshot.filter(|_| faults.is_empty()))
    }

    fn unreadiness(&self, object: &Value) -> Option<String> {
        let ready = items(object, "/status/conditions").iter().find(|condition| text(condition, "/type") == "Ready");
        let has_conditions =
            text(object, "/apiVersion").contains(".aws/") || text(object, "/kind").starts_with("Zonal");
        let fault = match ready {
            _ if !self.applied.contains(&path(object)) => "is still there",
            None if has_conditions => "has no conditions",
            Some(ready) if text(ready, "/status") != "True" => text(ready, "/message"),
            _ if !is_current(object) => "has an old status",
            _ => return None,
        };
        Some(format!("{} {}: {fault}", text(object, "/kind"), text(object, "/metadata/name")))
    }

    /// Those that exist, of all that any phase applies.
    pub fn objects(&self) -> anyhow::Result<Vec<Value>> {
        let mut paths: Vec<String> = self
            .scenario_spec
            .phases
            .iter()
            .flat_map(|phase| self.scenario.expected(*phase).objects)
            .map(|object| path(&object))
            .collect();
        paths.sort();
        paths.dedup();
        paths.iter().filter_map(|path| self.clients.api.get(path).transpose()).collect()
    }

    /// Runs `plan` in both its forms, for the check on secrets.
    pub fn plan(&mut self) -> anyhow::Result<()> {
        for format in ["text", "json"] {
            let output = self.replica.command().args(["plan", "-o", format]).output()?;
            self.printed += &String::from_utf8_lossy(&[output.stdout, output.stderr].concat());
            ensure!(matches!(output.status.code(), Some(0..=2)), "plan ended with {}", output.status);
        }
        Ok(())
    }

    /// Deletes the object, and makes the checks that end every case.
    pub fn finish(&mut self) -> anyhow::Result<()> {
        let objects = self.objects()?;
        self.reach(Phase::Delete)?;
        self.scenario.close()?;
        let denied = self.clients.cloud.inspect("aws/policies")?;
        ensure!(items(&denied, "/denied").is_empty(), "deploy/iam lacks {}", at(&denied, "/denied"));
        self.check_secrets(&objects)?;
        self.journal.check()
    }

    pub fn log(&self) -> String {
        self.replica.log() + &self.other.as_ref().map(Replica::log).unwrap_or_default()
    }
}

fn new_replica(
    number: usize,
    test_cluster: &TestCluster,
    scenario_spec: &ScenarioSpec,
    clients: &Clients,
    scenario: &dyn Scenario,
    journal: &Arc<Journal>,
) -> anyhow::Result<Replica> {
    let (cluster, cloud, under_test) = (&test_cluster.cluster, &*clients.cloud, scenario_spec.controller);
    let link = Link::open(number, cluster, cloud, journal)?;
    Replica::new(
        Launch { binary: under_test.binary, cluster, cloud, account: scenario_spec.account },
        under_test,
        scenario,
        link,
    )
}

fn policies(prefix: &str) -> anyhow::Result<Vec<Value>> {
    let files = fs::read_dir(paths::repository("deploy/iam"))?.collect::<Result<Vec<_>, _>>()?;
    let own = files.iter().filter(|file| file.file_name().to_string_lossy().starts_with(prefix));
    own.map(|file| Ok(serde_json::from_slice(&fs::read(file.path())?)?)).collect()
}

/// A wait that ran out says what was lacking. Any other error speaks for itself.
fn explained(error: anyhow::Error, lack: &str) -> anyhow::Error {
    if error.is::<wait::GaveUp>() { anyhow!("{error}:\n{lack}") } else { error }
}
