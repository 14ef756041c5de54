//! One case's cloud, story and replicas, and the moves that every case is made of.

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
    picture::{Picture, is_current},
    replica::Replica,
    story::{Act, Plot, Story, Venue},
    theatre::{Theatre, unless_gone},
};

/// How things stood after each act of the clean run.
pub type Pictures = BTreeMap<Act, Picture>;

/// A write that follows convergence may be the last word on it, such as an Event. Not this many times in a row.
const MOST_AFTERTHOUGHTS: u32 = 3;

/// Between two looks. Looking costs more processor time than all that the controller does.
const PAUSE: Duration = Duration::from_millis(200);

pub struct Stage<'a> {
    /// The one that should be at work. It is not running until [`begin`](Self::begin).
    pub replica: Replica,
    pub other: Option<Replica>,
    pub plot: &'static Plot,
    pub theatre: &'a Theatre,
    pub venue: Venue,
    pub story: Arc<dyn Story>,
    pub journal: Arc<Journal>,
    /// None during the clean run.
    clean: Option<&'a Pictures>,
    act: Act,
    /// The paths of the objects that the story has applied and not deleted.
    applied: Vec<String>,
    /// What `plan` printed.
    printed: String,
}

impl<'a> Stage<'a> {
    pub fn new(theatre: &'a Theatre, plot: &'static Plot, clean: Option<&'a Pictures>) -> anyhow::Result<Self> {
        let venue = Venue { api: theatre.cluster.api.clone(), cloud: Arc::new(Cloud::start()?) };
        if let Some(prefix) = plot.controller.policies {
            let policy = json!({ "account": plot.account, "agent": "aws-sdk-rust", "documents": policies(prefix)? });
            venue.cloud.steer("aws/policies", &policy)?;
        }
        let story = (plot.stage)(venue.clone())?;
        let journal = Arc::new(Journal::new(Arc::clone(&story))?);
        let replica = new_replica(0, theatre, plot, &venue, &*story, &journal)?;
        let (other, applied, printed) = Default::default();
        Ok(Self { replica, other, plot, theatre, venue, story, journal, clean, act: Act::Delete, applied, printed })
    }

    /// A second one, not yet running.
    pub fn understudy(&self) -> anyhow::Result<Replica> {
        new_replica(1, self.theatre, self.plot, &self.venue, &*self.story, &self.journal)
    }

    pub fn set_cloud(&self, settings: &Value) -> anyhow::Result<()> {
        self.venue.cloud.steer("settings", settings)
    }

    /// Starts the controller, and converges on how things stand before `act`.
    pub fn begin(&mut self, act: Act) -> anyhow::Result<()> {
        self.enter(self.plot.before(act))?;
        self.replica.start()?;
        self.converge().context("before the fault").map(drop)
    }

    /// Makes the changes of an act. The controller hears of them all at once, so that runs are alike.
    pub fn enter(&mut self, act: Act) -> anyhow::Result<()> {
        let scene = self.story.scene(act);
        self.journal.oracle().expect(&scene.wants);
        let is_flowing = self.replica.link.get(|faults| faults.events == Events::Flowing);
        if is_flowing {
            self.replica.link.set(|faults| faults.events = Events::Held);
        }
        let earlier = std::mem::replace(&mut self.applied, scene.objects.iter().map(path).collect());
        for gone in earlier.iter().filter(|path| !self.applied.contains(path)) {
            unless_gone(self.venue.api.delete(gone))?;
        }
        scene.objects.iter().try_for_each(|object| self.venue.apply(object).map(drop))?;
        if is_flowing {
            self.replica.link.set(|faults| (faults.events, faults.withheld) = (Events::Flowing, 0));
        }
        self.act = act;
        self.story.cue(act)
    }

    pub fn reach(&mut self, act: Act) -> anyhow::Result<()> {
        self.enter(act)?;
        self.converge().map(drop)
    }

    /// Sets a trap for one of the writes from now on.
    pub fn arm(&self, write: Option<&str>, snare: Snare) {
        let trap = Trap { write: write.map(str::to_owned), mark: self.journal.mark(), snare };
        self.replica.link.set(|faults| (faults.trap, faults.has_sprung) = (Some(trap), false));
    }

    /// False if the controller converged without making the write.
    pub fn until_sprung(&mut self) -> anyhow::Result<bool> {
        let has_sprung = |stage: &Self| stage.replica.link.get(|faults| faults.has_sprung);
        let mut lack = String::new();
        self.until("the write", |stage| Ok(has_sprung(stage) || stage.look(&mut lack)?.is_some()))
            .map_err(|error| explained(error, &lack))?;
        Ok(has_sprung(self))
    }

    /// Waits until all is as the act wants it, and as it was in the clean run.
    pub fn converge(&mut self) -> anyhow::Result<Picture> {
        let (mut lack, what) = (String::new(), format!("the end of {}", self.act));
        let picture =
            wait::until_every(PAUSE, &what, || self.look(&mut lack)).map_err(|error| explained(error, &lack))?;
        self.journal.oracle().settle();
        Ok(picture)
    }

    /// Converges, and then requires that sweeps cause no write.
    pub fn rest(&mut self) -> anyhow::Result<Picture> {
        let mut afterthoughts = Vec::new();
        for _ in 0..=MOST_AFTERTHOUGHTS {
            let picture = self.converge()?;
            let mark = self.journal.mark();
            self.sweep()?;
            let before = afterthoughts.len();
            afterthoughts.extend(self.journal.since(mark).iter().filter(|call| call.is_write()).map(Call::to_string));
            if afterthoughts.len() == before {
                return Ok(picture);
            }
        }
        bail!("it goes on writing after {}: {}", self.act, afterthoughts.join(", "))
    }

    /// Returns once a sweep that began after this call has been acted on, if anything is swept.
    pub fn sweep(&mut self) -> anyhow::Result<()> {
        let before = self.replica.pulse()?;
        self.until("sweeps", |stage| Ok(stage.replica.pulse()?.has_swept_since(&before)))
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
        Ok(served(&self.journal.survey()?).is_superset(&self.story.scene(self.act).wants))
    }

    /// The picture, if the controller has converged. Otherwise `lack` says why not.
    pub fn look(&mut self, lack: &mut String) -> anyhow::Result<Option<Picture>> {
        self.journal.check()?;
        if !self.replica.pulse()?.is_idle {
            "the controller is still at work".clone_into(lack);
            return Ok(None);
        }
        let (resources, objects) = (self.journal.survey()?, self.objects()?);
        let (served, wants) = (served(&resources), self.story.scene(self.act).wants);
        let mut faults: Vec<String> = wants.difference(&served).map(|fact| format!("{fact} is missing")).collect();
        faults.extend(served.difference(&wants).map(|fact| format!("{fact} is left over")));
        faults.extend(objects.iter().filter_map(|object| self.unreadiness(object)));
        let picture = faults.is_empty().then(|| Picture::new(&resources, &objects));
        if let Some((picture, clean)) = picture.as_ref().zip(self.clean.and_then(|clean| clean.get(&self.act))) {
            faults = picture.differences(clean);
        }
        *lack = faults.join("\n");
        Ok(picture.filter(|_| faults.is_empty()))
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

    /// Those that exist, of all that any act applies.
    pub fn objects(&self) -> anyhow::Result<Vec<Value>> {
        let mut paths: Vec<String> =
            self.plot.acts.iter().flat_map(|act| self.story.scene(*act).objects).map(|object| path(&object)).collect();
        paths.sort();
        paths.dedup();
        paths.iter().filter_map(|path| self.venue.api.get(path).transpose()).collect()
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
        self.reach(Act::Delete)?;
        self.story.close()?;
        let denied = self.venue.cloud.inspect("aws/policies")?;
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
    theatre: &Theatre,
    plot: &Plot,
    venue: &Venue,
    story: &dyn Story,
    journal: &Arc<Journal>,
) -> anyhow::Result<Replica> {
    let (cluster, cloud, cast) = (&theatre.cluster, &*venue.cloud, plot.controller);
    let link = Link::open(number, cluster, cloud, journal)?;
    Replica::new(Launch { binary: cast.binary, cluster, cloud, account: plot.account }, cast, story, link)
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
