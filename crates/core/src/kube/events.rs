//! Kubernetes Events.
//!
//! kube's `Recorder` folds Events of one reason into the first one's text, which would hide what
//! differed the second time. So each is created anew, and callers send only what is new.

use std::{collections::VecDeque, sync::Arc};

use k8s_openapi::{
    api::{core::v1::ObjectReference, events::v1},
    apimachinery::pkg::apis::meta::v1::MicroTime,
    jiff::Timestamp,
};
use kube::api::{Api, ObjectMeta, PostParams};
use tokio::sync::watch;

use super::Connection;
use crate::{
    metrics::METRICS,
    problem::{Next, Outcome},
    text,
};

/// Something to tell the object's owner. It is sent as a Kubernetes Event, and logged.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    pub is_warning: bool,
    pub reason: &'static str,
    pub message: String,
    /// What the controller was doing, if not what it usually does.
    pub action: Option<&'static str>,
}

impl Event {
    pub fn normal(reason: &'static str, message: impl AsRef<str>) -> Self {
        Self { is_warning: false, reason, message: text::message(message.as_ref()), action: None }
    }

    pub fn warning(reason: &'static str, message: impl AsRef<str>) -> Self {
        Self { is_warning: true, ..Self::normal(reason, message) }
    }

    /// How a reconcile ended. Waiting for the cloud is no cause for a warning.
    pub fn of(outcome: &Outcome) -> Self {
        match outcome {
            Ok(ready) => Self::normal(ready.reason, &ready.message),
            Err(problem) => {
                Self { is_warning: problem.next != Next::Waiting, ..Self::normal(problem.reason, &problem.message) }
            }
        }
    }

    pub fn during(self, action: &'static str) -> Self {
        Self { action: Some(action), ..self }
    }

    /// Queues it. False if the queue is full.
    pub(crate) fn publish(
        &self,
        connection: &Arc<Connection>,
        regarding: &ObjectReference,
        reporter: &str,
        action: &str,
    ) -> bool {
        let name = regarding.name.as_deref().unwrap_or_default();

        let prefix: String = name.chars().take(50).collect();
        let event = v1::Event {
            metadata: ObjectMeta {
                name: Some(format!("{}.{}", prefix.trim_end_matches(['.', '-']), uuid::Uuid::new_v4().simple())),
                ..ObjectMeta::default()
            },
            type_: Some(if self.is_warning { "Warning" } else { "Normal" }.to_owned()),
            reason: Some(self.reason.to_owned()),
            note: Some(self.message.clone()),
            action: Some(self.action.unwrap_or(action).to_owned()),
            regarding: Some(regarding.clone()),
            event_time: Some(MicroTime(Timestamp::now())),
            reporting_controller: Some(reporter.to_owned()),
            reporting_instance: Some(connection.instance.clone()),
            ..v1::Event::default()
        };
        connection.queue_event(event)
    }
}

/// Enough for the warnings of hundreds of objects, and a megabyte or two at most.
const MAX_QUEUED: usize = 1024;

/// Events leave one at a time, in the background, so that no reconcile waits for them.
#[derive(Default)]
pub(super) struct EventQueue(watch::Sender<VecDeque<v1::Event>>);

impl Connection {
    fn queue_event(self: &Arc<Self>, event: v1::Event) -> bool {
        let queued = self.events.0.borrow().len();
        if queued >= MAX_QUEUED {
            return false;
        }
        self.events.0.send_modify(|queue| queue.push_back(event));
        METRICS.queued_events.with([]).inc();
        if queued == 0 {
            tokio::spawn(Arc::clone(self).send_events());
        }
        true
    }

    /// An Event stays in the queue while it is sent. One that is lost fails nothing, since the log has the same words.
    async fn send_events(self: Arc<Self>) {
        let next = || self.events.0.borrow().front().cloned();
        while let Some(event) = next() {
            let ObjectReference { namespace, name: object, .. } = event.regarding.clone().unwrap_or_default();
            let events = Api::namespaced(self.client.clone(), namespace.as_deref().unwrap_or("default"));
            if let Err(cause) = self.call(events.create(&PostParams::default(), &event)).await {
                tracing::warn!(object, operation = "create an Event", reason = event.reason, %cause, "an Event was lost");
            }
            self.events.0.send_modify(|queue| drop(queue.pop_front()));
            METRICS.queued_events.with([]).dec();
        }
    }

    pub async fn flush_events(&self) {
        // The sender is ours, so the channel can't close.
        drop(self.events.0.subscribe().wait_for(VecDeque::is_empty).await);
    }
}
