//! Accelerators and what is in them, and the one way in which they change.

use std::collections::BTreeMap;

use super::{
    Request,
    addresses::Addresses,
    attachments::Attachments,
    conversion::Stack,
    endpoints::Endpoint,
    errors::error,
    flow_logs::FlowLogs,
    groups::Group,
    listeners::Listener,
    names::{Kind, Name},
    ports,
    tags::TagHistory,
};
use crate::{wire::Error, world::Millis};

/// Of the calls that change an accelerator, those whose model has `TransactionInProgressException`.
const BLOCKABLE: [&str; 4] = ["UpdateAccelerator", "UpdateAcceleratorAttributes", "AddEndpoints", "RemoveEndpoints"];

#[derive(Clone, Default)]
pub struct State {
    /// By ARN.
    pub accelerators: BTreeMap<String, Accelerator>,
    /// With the time of deletion, for the tagging API.
    deleted: Vec<(Millis, Accelerator)>,
    pub attachments: Attachments,
    last_serial: u64,
}

#[derive(Clone)]
pub struct Accelerator {
    pub arn: String,
    pub account: String,
    pub serial: u64,
    pub name: String,
    pub dns_label: String,
    pub is_enabled: bool,
    pub addresses: Addresses,
    pub stack: Stack,
    pub flow_logs: FlowLogs,
    pub tags: TagHistory,
    pub listeners: Vec<Listener>,
    pub created: Millis,
    pub modified: Millis,
    pub deployment: Wait,
}

/// Lowering `settleMs` cuts a wait short. Raising it does not bring back one that is over.
#[derive(Clone, Copy)]
pub struct Wait {
    pub began: Millis,
    length_ms: u32,
}

impl Wait {
    pub fn begin(request: &Request<'_>) -> Self {
        Self { began: request.now, length_ms: request.settings.settle_ms }
    }

    pub fn end(self, request: &Request<'_>) -> Millis {
        self.began + Millis::from(self.length_ms.min(request.settings.settle_ms))
    }

    pub fn is_over(self, request: &Request<'_>) -> bool {
        request.now >= self.end(request)
    }
}

impl State {
    /// Counts from 1, in the order of creation, and never repeats.
    pub fn next_serial(&mut self) -> u64 {
        self.last_serial += 1;
        self.last_serial
    }

    /// The accelerator that is, or holds, what is named.
    pub fn accelerator(&self, name: Name<'_>, request: &Request<'_>) -> Result<&Accelerator, Error> {
        match self.accelerators.get(name.accelerator()) {
            _ if name.account != request.caller.account => Err(request.denied(name.arn)),
            Some(accelerator) => Ok(accelerator),
            None if request.settings.aga.missing_accelerator_is_denied => Err(request.denied(name.arn)),
            None => Err(name.not_found()),
        }
    }

    /// Edits a copy, and keeps it only if its ports still obey the rules, which span the whole accelerator.
    pub fn change<T>(
        &mut self,
        name: Name<'_>,
        request: &Request<'_>,
        edit: impl FnOnce(&mut Accelerator, &Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut accelerator = self.accelerator(name, request)?.clone();
        let is_blockable = request.settings.aga.deployment_blocks_writes && BLOCKABLE.contains(&request.operation);
        if is_blockable && !accelerator.deployment.is_over(request) {
            return Err(error("TransactionInProgress", "Another change to the accelerator is in progress."));
        }
        accelerator.note_write(request);
        let output = edit(&mut accelerator, self)?;
        ports::check(&accelerator.listeners, request.settings)?;
        self.accelerators.insert(accelerator.arn.clone(), accelerator);
        Ok(output)
    }

    pub fn delete(&mut self, arn: &str, now: Millis) -> bool {
        self.accelerators.remove(arn).map(|accelerator| self.deleted.push((now, accelerator))).is_some()
    }

    pub fn contains(&self, arn: &str) -> bool {
        let Some(name) = Name::parse(arn) else { return false };
        let accelerator = self.accelerators.get(name.accelerator());
        match name.kind {
            Kind::Accelerator => accelerator.is_some(),
            Kind::Listener => accelerator.is_some_and(|accelerator| accelerator.listener(name).is_ok()),
            Kind::EndpointGroup => accelerator.is_some_and(|accelerator| accelerator.group(name).is_ok()),
            Kind::Attachment => self.attachments.contains_key(arn),
        }
    }

    pub fn including_deleted_after(&self, moment: Millis) -> impl Iterator<Item = &Accelerator> {
        let recent = self.deleted.iter().filter(move |(deleted, _)| *deleted > moment);
        self.accelerators.values().chain(recent.map(|(_, accelerator)| accelerator))
    }

    pub fn drop_endpoints(&mut self, is_gone: impl Fn(&Endpoint) -> bool) {
        let listeners = self.accelerators.values_mut().flat_map(|accelerator| &mut accelerator.listeners);
        for group in listeners.flat_map(|listener| &mut listener.groups) {
            group.endpoints.retain(|endpoint| !is_gone(endpoint));
        }
    }
}

impl Accelerator {
    pub fn listener(&self, name: Name<'_>) -> Result<&Listener, Error> {
        self.listeners.iter().find(|listener| listener.arn == name.listener()).ok_or_else(|| name.not_found())
    }

    pub fn listener_mut(&mut self, name: Name<'_>) -> Result<&mut Listener, Error> {
        self.listeners.iter_mut().find(|listener| listener.arn == name.listener()).ok_or_else(|| name.not_found())
    }

    pub fn groups(&self) -> impl Iterator<Item = &Group> {
        self.listeners.iter().flat_map(|listener| &listener.groups)
    }

    pub fn group(&self, name: Name<'_>) -> Result<&Group, Error> {
        self.groups().find(|group| group.arn == name.arn).ok_or_else(|| name.not_found())
    }

    pub fn group_mut(&mut self, name: Name<'_>) -> Result<&mut Group, Error> {
        self.listener_mut(name)?.groups.iter_mut().find(|group| group.arn == name.arn).ok_or_else(|| name.not_found())
    }

    fn note_write(&mut self, request: &Request<'_>) {
        let switches = &request.settings.aga;
        let redeploys = match request.operation {
            "AddEndpoints" | "RemoveEndpoints" => switches.endpoint_calls_redeploy,
            "TagResource" | "UntagResource" => switches.tag_calls_redeploy,
            _ => true,
        };
        if redeploys {
            self.modified = request.now;
            if switches.writes_restart_deployment || self.deployment.is_over(request) {
                self.deployment = Wait::begin(request);
            }
        }
    }
}
