//! Plugs a policy into the core.

use std::{
    fmt,
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use hawser_core::{
    App, Effects, NoSweep, Outcome, Plan, Problem, Ready, Reconciler, Stored, Subject, Sweeps, Waker, text,
};
use k8s_openapi::jiff::Timestamp;

use super::{
    Follower, desired,
    follower::Record,
    news,
    status::{Account, ENFORCED, SHIFTED},
};
use crate::{
    api::{FINALIZER, PolicyPhase, ZonalShiftPolicy, ZonalShiftPolicyStatus},
    survey::Surveyor,
};

pub fn wire(app: &mut App, surveyor: &Arc<Surveyor>) -> Waker {
    app.reconcile(Following(Arc::clone(surveyor)), &surveyor.policies, &Sweeps::new(NoSweep, app.settings()))
}

struct Following(Arc<Surveyor>);

impl Following {
    fn account(&self, subject: &Subject<'_, Self>) -> Account {
        let surveyor = &self.0;
        let own = Follower::of(&Stored::Decoded(subject.object.clone()), |arn| surveyor.polls.heard(arn), subject.now);
        surveyor.survey(&surveyor.followers(subject.now), subject.now, |survey| Account::of(&own, survey))
    }

    fn report(subject: &Subject<'_, Self>, account: &Account, outcome: Outcome) -> Plan<NoStep, Record> {
        Plan {
            notices: news::notices(account, &subject.object.status.clone().unwrap_or_default()),
            readings: news::readings(&subject.identity.name, account),
            conditions: account.conditions(),
            ..Plan::new(account.record.clone(), outcome)
        }
    }
}

enum NoStep {}

impl fmt::Display for NoStep {
    fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {}
    }
}

impl hawser_core::Step for NoStep {
    fn operation(&self) -> &'static str {
        match *self {}
    }
}

impl Reconciler for Following {
    type Object = ZonalShiftPolicy;
    type Lister = NoSweep;
    type Record = Record;
    /// It is worked out from memory on every wake, and a pass follows only if it differs.
    type Desired = Account;
    type Observed = Account;
    type Step = NoStep;
    type Status = ZonalShiftPolicyStatus;

    const FINALIZER: &str = FINALIZER;
    const PEER_CONDITIONS: &[&str] = &[SHIFTED, ENFORCED];
    const CAN_DRIFT: bool = false;

    /// Patching a thousand nodes must not write the status a thousand times. Each look surveys every
    /// node, so at a fixed pace the cost of a shift would grow with the square of the cluster.
    fn debounce(&self) -> Duration {
        Duration::from_millis(self.0.steps_due.load(Ordering::Relaxed).clamp(200, 2000) as u64)
    }

    fn handles(_: &Stored<ZonalShiftPolicy>) -> bool {
        true
    }

    async fn prepare(&self, policy: &ZonalShiftPolicy) -> Result<(), Problem> {
        self.0.follow();
        self.0.polls.until_asked(&self.0.cloud, &desired(&policy.spec)?.arns).await;
        Ok(())
    }

    fn scope(&self, _: &Subject<'_, Self>) -> Result<&'static str, Problem> {
        Ok("cluster")
    }

    fn is_swept(_: &Subject<'_, Self>) -> bool {
        false
    }

    fn desired(&self, subject: &Subject<'_, Self>) -> Result<Account, Problem> {
        Ok(self.account(subject))
    }

    async fn observe(
        &self,
        subject: &Subject<'_, Self>,
        _: &&'static str,
        desired: Option<&Account>,
    ) -> Result<Account, Problem> {
        Ok(desired.cloned().unwrap_or_else(|| self.account(subject)))
    }

    fn recall(&self, _: &Subject<'_, Self>, _: &Account, (): &()) -> Option<Account> {
        None
    }

    fn plan(&self, subject: &Subject<'_, Self>, _: &Account, account: &Account) -> Plan<NoStep, Record> {
        let outcome = match account.failures.first() {
            None => Ok(Ready::new(
                "Following",
                format!("ARC answers for {}", text::count(account.status.sources.len(), "resource")),
            )),
            Some(first) => {
                let problem = Problem::retry(first.reason, text::some_of(&account.failures, "; "));
                Err(Problem { operation: first.operation, ..problem })
            }
        };
        Self::report(subject, account, outcome)
    }

    fn plan_deletion(&self, subject: &Subject<'_, Self>, account: &Account) -> Plan<NoStep, Record> {
        let outcome = if account.record.zone_id.is_none() && account.status.phase != Some(PolicyPhase::Releasing) {
            Ok(Ready::new("Released", "nothing in the cluster is there on this policy's account"))
        } else {
            let message = "the policy goes once its nodes and NodePools are as they were";
            Err(Problem::waiting("Releasing", message).poll_within(Duration::from_secs(2)))
        };
        Self::report(subject, account, outcome)
    }

    fn intend(step: &NoStep, _: &mut Record, _: Timestamp) {
        match *step {}
    }

    async fn apply(
        &self,
        _: &Subject<'_, Self>,
        _: &&'static str,
        step: &NoStep,
        _: &mut Effects<Record>,
    ) -> Result<(), Problem> {
        match *step {}
    }

    fn status(&self, _: &Subject<'_, Self>, _: Option<&Account>, account: &Account) -> ZonalShiftPolicyStatus {
        account.status.clone()
    }
}
