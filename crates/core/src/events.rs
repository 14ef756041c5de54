//! Kubernetes Events.
//!
//! kube's `Recorder` folds Events of one reason into the first one's text, which would hide what
//! differed the second time. So each is created anew, and callers send only what is new.

use k8s_openapi::{
    api::{core::v1::ObjectReference, events::v1::Event},
    apimachinery::pkg::apis::meta::v1::MicroTime,
    jiff::Timestamp,
};
use kube::api::{Api, ObjectMeta, PostParams};

use crate::{app::Process, kubernetes, text};

/// Something to tell the object's owner, as an Event and a log line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Notice {
    pub is_warning: bool,
    pub reason: &'static str,
    pub message: String,
}

impl Notice {
    pub fn normal(reason: &'static str, message: impl AsRef<str>) -> Self {
        Self { is_warning: false, reason, message: text::message(message.as_ref()) }
    }

    pub fn warning(reason: &'static str, message: impl AsRef<str>) -> Self {
        Self { is_warning: true, ..Self::normal(reason, message) }
    }
}

/// Who an Event is from, and what they were doing.
#[derive(Clone, Copy, Debug)]
pub struct Byline {
    /// In place of the binary's name, where people filter by a peer's.
    pub reporter: Option<&'static str>,
    pub action: &'static str,
}

/// Sends the Event once. One that is lost fails nothing, since the log has the same words.
pub(crate) async fn publish(process: &Process, regarding: ObjectReference, notice: &Notice, byline: Byline) {
    let name = regarding.name.clone().unwrap_or_default();
    let events = Api::<Event>::namespaced(process.client.clone(), regarding.namespace.as_deref().unwrap_or("default"));
    let prefix: String = name.chars().take(50).collect();
    let event = Event {
        metadata: ObjectMeta {
            name: Some(format!("{}.{}", prefix.trim_end_matches(['.', '-']), uuid::Uuid::new_v4().simple())),
            ..ObjectMeta::default()
        },
        type_: Some(if notice.is_warning { "Warning" } else { "Normal" }.to_owned()),
        reason: Some(notice.reason.to_owned()),
        note: Some(notice.message.clone()),
        action: Some(byline.action.to_owned()),
        regarding: Some(regarding),
        event_time: Some(MicroTime(Timestamp::now())),
        reporting_controller: Some(byline.reporter.unwrap_or(process.name).to_owned()),
        reporting_instance: Some(process.instance.clone()),
        ..Event::default()
    };
    let sent = kubernetes::within(process.settings.call_timeout, events.create(&PostParams::default(), &event)).await;
    if let Err(cause) = sent {
        tracing::warn!(object = name, operation = "create an Event", reason = notice.reason, %cause, "an Event was lost");
    }
}
