//! Observes STACKIT, and carries out a step.

mod cert_cache;

use std::{collections::HashMap, sync::Arc};

use hawser_core::{Check, Effects, Event, Key, Lister, Next, Problem, cloud::CloudError};
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use reqwest::StatusCode;

use self::cert_cache::CertCache;
use crate::{
    chain::{Chain, KeyPair},
    model::{Certificate, Observed, Record, Rejections},
    names::{CLASS_LABEL, Labels},
    node_ports::{self, Backend},
    plan::{self, Step, Write},
    predecessor::Successor,
    responder::Publish,
    spec::LoadBalancerSpec,
    stackit::{
        CallError, Stackit,
        wire::{self, LoadBalancer, NewCertificate, State},
    },
};

#[derive(Clone)]
pub struct Cloud {
    api: Arc<Stackit>,
    /// By the id of their owner.
    caches: Arc<Mutex<HashMap<String, CertCache>>>,
    writes: Arc<Mutex<HashMap<String, Writes>>>,
}

/// How the writes to one load balancer went.
#[derive(Clone)]
struct Writes {
    rejections: Rejections,
    latest: Timestamp,
}

/// What a step needs of Kubernetes.
pub trait Cluster: Sync {
    fn key_pair(&self, secret: &Key) -> impl Future<Output = Result<Option<KeyPair>, Problem>> + Send;
    fn node_port(&self, backend: &Backend) -> Option<u16>;
    fn publish(&self, publish: &Publish) -> impl Future<Output = Result<(), Problem>> + Send;
    fn write(
        &self,
        write: &node_ports::Write,
        events: &mut Vec<Event>,
    ) -> impl Future<Output = Result<(), Problem>> + Send;
}

pub struct Listing {
    load_balancers: Vec<LoadBalancer>,
    certificates: HashMap<String, Arc<[Certificate]>>,
}

impl Lister for Cloud {
    type Scope = String;
    type Listing = Listing;

    const NAME: &str = "load-balancers";

    async fn list(&self, _: &String) -> Result<Listing, Problem> {
        let load_balancers = self.api.load_balancers().await?;
        let mut by_class: HashMap<String, Vec<Certificate>> = HashMap::new();
        for mut stored in self.api.certificates().await? {
            if let Some(class) = stored.labels.remove(CLASS_LABEL) {
                by_class.entry(class).or_default().push(certificate(stored));
            }
        }
        let now = Timestamp::now();
        self.caches.lock().retain(|_, cache| cache.outlives_resync(now));
        self.writes.lock().retain(|_, writes| {
            writes.rejections.forget_old(now);
            now.duration_since(writes.latest) < SignedDuration::from_hours(1)
        });
        Ok(Listing {
            load_balancers,
            certificates: by_class.into_iter().map(|(class, all)| (class, all.into())).collect(),
        })
    }
}

impl Cloud {
    pub fn new(api: Stackit) -> Self {
        Self { api: Arc::new(api), caches: Arc::default(), writes: Arc::default() }
    }

    /// What `doctor` asks of STACKIT.
    pub async fn check(self) -> Vec<Check> {
        let tell = |subject, found: Result<_, CallError>| {
            Check::new(subject, found.map_err(|error| Problem::from(error).traced()))
        };
        let listed = |count: usize| format!("{count} in the project");
        vec![
            tell("credentials", self.api.identity().await),
            tell("ListLoadBalancers", self.api.load_balancers().await.map(|all| listed(all.len()))),
            tell("GetLoadBalancer", self.api.load_balancer("none").await.map(|_| "allowed".to_owned())),
            tell("ListCertificates", self.api.certificates().await.map(|all| listed(all.len()))),
        ]
    }

    /// `successor` is given for a class that has never had a load balancer. `just_sent` names the certificates
    /// that may exist and not be listed yet.
    pub async fn observe(
        &self,
        id: &str,
        name: &str,
        spec: Option<&LoadBalancerSpec>,
        successor: Option<Successor<'_>>,
        just_sent: &[&String],
    ) -> Result<Observed, Problem> {
        let mut predecessor = None;
        let candidates = if let Some(named) = self.api.load_balancer(name).await? {
            vec![named]
        } else {
            let mut all = self.api.load_balancers().await?;
            all.sort_by(|one, other| one.name.cmp(&other.name));
            if let Some(successor) = successor.filter(|_| !all.iter().any(|live| is_labelled(&live.labels, id))) {
                all.retain(|live| successor.id_of(live).is_some());
                predecessor = all.first().and_then(|live| successor.id_of(live)).cloned().filter(|_| all.len() == 1);
            } else {
                all.retain(|live| is_labelled(&live.labels, id));
            }
            all
        };
        let id = predecessor.as_deref().unwrap_or(id);
        let references = spec.map(cert_cache::references);
        let attached = candidates.iter().flat_map(LoadBalancer::certificate_ids);
        let remembered = self.with_cache(id, |cache| cache.certificates_for(references.as_ref()?, attached));
        let failures = self.with_cache(id, |cache| cache.failures.clone());
        // STACKIT takes a certificate twice, so one that was just sent is not sent again.
        let check_complete = |listed: Arc<[Certificate]>| {
            let is_known = |name: &&String| failures.contains_key(*name) || listed.iter().any(|one| one.name == **name);
            let lagging = || Problem::waiting("CertificatesPending", "STACKIT does not list a new certificate yet");
            if just_sent.iter().all(is_known) { Ok(listed) } else { Err(lagging()) }
        };
        let certificates = match remembered {
            Some(certificates) => Ok(certificates),
            None => (self.certificates(id).await.and_then(check_complete))
                .inspect(|listed| self.with_cache(id, |cache| cache.learn(references, listed))),
        };
        let observed = self.observed(id, candidates, certificates);
        Ok(Observed { predecessor, ..observed })
    }

    pub async fn load_balancer(&self, name: &str) -> Result<Option<LoadBalancer>, Problem> {
        Ok(self.api.load_balancer(name).await?)
    }

    async fn certificates(&self, id: &str) -> Result<Arc<[Certificate]>, Problem> {
        let all = self.api.certificates().await?;
        Ok(all.into_iter().filter(|stored| is_labelled(&stored.labels, id)).map(certificate).collect())
    }

    pub fn lookup(&self, id: &str, name: &str, listing: &Listing) -> Option<Observed> {
        let live = listing.load_balancers.iter().find(|live| live.name == name)?;
        Some(self.observed(id, vec![live.clone()], Ok(listing.certificates.get(id).cloned().unwrap_or_default())))
    }

    fn observed(
        &self,
        id: &str,
        candidates: Vec<LoadBalancer>,
        certificates: Result<Arc<[Certificate]>, Problem>,
    ) -> Observed {
        let (failures, writes) =
            (self.with_cache(id, |cache| cache.failures.clone()), self.writes.lock().get(id).cloned());
        let written_at = writes.as_ref().map(|writes| writes.latest);
        let rejections = writes.map(|writes| writes.rejections).unwrap_or_default();
        Observed { candidates, predecessor: None, certificates, failures, rejections, written_at }
    }

    /// A step on one certificate or one Service holds back no other step.
    pub async fn apply(
        &self,
        id: &str,
        step: &Step,
        cluster: &impl Cluster,
        effects: &mut Effects<Record>,
    ) -> Result<(), Problem> {
        let (subject, result) = match step {
            Step::Service(write) => return cluster.write(write, &mut effects.events).await,
            Step::Publish(publish) => return cluster.publish(publish).await,
            Step::Create(write) => {
                let created = self.create(id, self.resolve(id, write, cluster), effects).await;
                return self.conclude(id, write, created);
            }
            Step::Update(write) => {
                let updated = self.update(id, self.resolve(id, write, cluster)?).await;
                return self.conclude(id, write, updated);
            }
            Step::Delete { name } => return Ok(self.api.delete_load_balancer(name).await?),
            Step::Upload { name, labels, secret, chain } => {
                // If the Secret has changed since, its watch brings another reconcile.
                let changed = || Problem::retry("SecretChanged", "the Secret changed during the upload");
                let pair = cluster.key_pair(secret).await;
                let pair = pair.and_then(|pair| pair.filter(|pair| pair.chain == *chain).ok_or_else(changed));
                (name, async { self.upload(id, name, labels, pair?).await }.await)
            }
            Step::DeleteCertificate { id: stored, .. } => {
                let deleted = self.api.delete_certificate(stored).await.map_err(Problem::from);
                (stored, deleted.map(|()| self.with_cache(id, |cache| cache.forget(stored))))
            }
        };
        let failure = self.with_cache(id, |cache| cache.conclude(subject, result, Timestamp::now()));
        effects
            .events
            .extend(failure.map(|cause| Event::warning("CertificateError", format!("cannot {step}: {cause}"))));
        Ok(())
    }

    async fn upload(&self, id: &str, name: &str, labels: &Labels, pair: KeyPair) -> Result<(), Problem> {
        let body = NewCertificate { name, labels, public_key: &pair.public, private_key: &pair.private };
        let created = self.api.create_certificate(&body).await.map_err(|error| match error {
            _ if error.is(StatusCode::BAD_REQUEST) => error.into_terminal("store another certificate"),
            _ if error.is(StatusCode::TOO_MANY_REQUESTS) => over_quota(error, "certificates"),
            _ => error.into(),
        })?;
        let created = Certificate { id: created.id, name: name.to_owned(), chain: Some(pair.chain), users: Vec::new() };
        self.with_cache(id, |cache| cache.add(created));
        Ok(())
    }

    async fn create(
        &self,
        id: &str,
        body: Result<LoadBalancer, Problem>,
        effects: &mut Effects<Record>,
    ) -> Result<(), Problem> {
        let body = body.inspect_err(|_| effects.undo())?;
        let Err(error) = self.api.create_load_balancer(&body).await else {
            effects.record.name = Some(body.name);
            return Ok(());
        };
        self.with_cache(id, CertCache::invalidate);
        if error.is(StatusCode::CONFLICT) {
            return Err(plan::not_ready(&body.name));
        }
        effects.undo_if_refused(&error);
        Err(match error {
            _ if error.is(StatusCode::BAD_REQUEST) => {
                error.into_terminal("change what is named there, in an annotation, a route or the cloud config")
            }
            _ if error.is(StatusCode::TOO_MANY_REQUESTS) => over_quota(error, "load balancers"),
            _ => error.into(),
        })
    }

    async fn update(&self, id: &str, body: LoadBalancer) -> Result<(), Problem> {
        let Err(error) = self.api.update_load_balancer(&body).await else { return Ok(()) };
        self.with_cache(id, CertCache::invalidate);
        Err(match error {
            // Somebody else wrote first, or it is busy or gone. The next reconcile starts from what is there.
            _ if error.is(StatusCode::CONFLICT) || error.is(StatusCode::NOT_FOUND) => plan::not_ready(&body.name),
            _ if error.is(StatusCode::BAD_REQUEST) && body.state() == State::Ready => {
                error.into_terminal("change what is named there")
            }
            _ => error.into(),
        })
    }

    /// A rejection stalls the class only if no tenant can be the cause. Otherwise the next plan does without some.
    fn conclude(&self, id: &str, write: &Write, result: Result<(), Problem>) -> Result<(), Problem> {
        if result.as_ref().is_err_and(|problem| problem.next != Next::Terminal) {
            return result;
        }
        let (now, mut all) = (Timestamp::now(), self.writes.lock());
        let writes =
            all.entry(id.to_owned()).or_insert_with(|| Writes { rejections: Rejections::default(), latest: now });
        (writes.latest, writes.rejections.is_unexplained) = (now, false);
        result.map_err(|problem| {
            writes.rejections.note(&write.suspects, problem.clone(), now);
            if write.suspects.is_empty() { problem } else { plan::not_ready(&write.body.name) }
        })
    }

    /// The body, with the ids and node ports that earlier steps brought. If one failed, the next plan does without it.
    fn resolve(&self, id: &str, write: &Write, cluster: &impl Cluster) -> Result<LoadBalancer, Problem> {
        let (mut body, Write { awaited, pending, .. }) = (LoadBalancer::clone(&write.body), write);
        for (pool, backend) in pending {
            let port = cluster.node_port(backend).ok_or_else(|| plan::not_ready(&body.name))?;
            plan::fill_in_port(&mut body, pool, port);
        }
        for https in body.listeners.iter_mut().filter_map(|listener| listener.https.as_mut()) {
            let ids = &mut https.certificate_config.certificate_ids;
            for name in ids.iter_mut().filter(|name| awaited.contains(name)) {
                *name = self.with_cache(id, |cache| cache.id_of(name)).ok_or_else(|| plan::not_ready(&body.name))?;
            }
            ids.sort();
        }
        Ok(body)
    }

    fn with_cache<T>(&self, id: &str, consult: impl FnOnce(&mut CertCache) -> T) -> T {
        consult(self.caches.lock().entry(id.to_owned()).or_default())
    }
}

fn over_quota(error: CallError, of: &str) -> Problem {
    error.into_retry("QuotaExceeded", &format!("have the project's quota of {of} raised, or delete some"))
}

fn is_labelled(labels: &Labels, id: &str) -> bool {
    labels.get(CLASS_LABEL).is_some_and(|label| label == id)
}

fn certificate(wire::Certificate { id, name, public_key, usage, .. }: wire::Certificate) -> Certificate {
    let users = usage.items.into_iter().map(|user| user.load_balancer_name).collect();
    Certificate { id, name, chain: Chain::parse(public_key.as_bytes()).ok(), users }
}
