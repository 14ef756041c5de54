//! Kubernetes Events.
//!
//! kube's `Recorder` folds Events of one reason into the first one's text, which would hide what
//! differed the second time. So each is created anew, and callers send only what is new.

use k8s_openapi::{
    api::{core::v1::ObjectReference, events::v1},
    apimachinery::pkg::apis::meta::v1::MicroTime,
    jiff::Timestamp,
};
use kube::api::{Api, ObjectMeta, PostParams};

use super::Connection;
use crate::{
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

    /// Sends it once. One that is lost fails nothing, since the log has the same words.
    pub(crate) async fn publish(
        &self,
        connection: &Connection,
        regarding: &ObjectReference,
        reporter: &str,
        action: &str,
    ) {
        let name = regarding.name.as_deref().unwrap_or_default();
        let events = Api::namespaced(connection.client.clone(), regarding.namespace.as_deref().unwrap_or("default"));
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
        if let Err(cause) = connection.call(events.create(&PostParams::default(), &event)).await {
            tracing::warn!(object = name, operation = "create an Event", reason = self.reason, %cause, "an Event was lost");
        }
    }
}
