//! Checks a binding's spec.

use hawser_core::{FieldErrors, Problem, controls};
use kube::ResourceExt;
use serde::Serialize;

use super::{Group, Listener, SpecContext, check_group_lengths, group, parse_accelerator, rules};
use crate::{
    api::{ALLOW_LOSS, EndpointGroupBinding, Protocol},
    model::{Live, LiveListener},
};

#[derive(Clone, Debug, Serialize)]
pub struct DesiredBinding {
    /// Its ARN.
    pub accelerator: String,
    pub protocol: Protocol,
    pub port: u16,
    pub group: Group,
    /// A digest of what else in the cluster a plan rests on.
    #[serde(skip)]
    pub surroundings: String,
}

pub fn desired_binding(object: &EndpointGroupBinding, context: &SpecContext<'_>) -> Result<DesiredBinding, Problem> {
    let (spec, group_spec, mut errors) = (&object.spec, object.spec.group(), FieldErrors::default());
    check_group_lengths("spec", &group_spec)?;
    controls::is_true(object.annotations(), ALLOW_LOSS)?;
    let fixed = |path, fault| {
        Problem::invalid(path, format!("{fault}. It cannot be edited, so delete the object and create it again"))
    };
    let accelerator = parse_accelerator(&spec.accelerator_arn).map_err(|fault| fixed("spec.acceleratorARN", fault))?;
    let region = group::region_of(spec.region.as_ref(), &context.owner.cluster.region)
        .map_err(|fault| fixed("spec.region", fault))?;
    let group = group::group("spec".to_owned(), region, &group_spec, context, &mut errors);
    let (protocol, port) = (spec.listener.protocol, spec.listener.port);
    errors.into_result().map(|()| DesiredBinding { accelerator, protocol, port, group, surroundings: String::new() })
}

impl DesiredBinding {
    /// Its group's overrides must suit the ports of all the accelerator's listeners.
    pub fn check_ports(&self, own: &LiveListener, live: &Live) -> Result<(), Problem> {
        let listener = |one: &LiveListener| Listener::like(one, (one.arn == own.arn).then(|| self.group.clone()));
        let mut errors = FieldErrors::default();
        rules::check_listeners(&live.listeners.iter().map(listener).collect::<Vec<_>>(), &mut errors);
        errors.into_result()
    }
}

impl Listener {
    /// A live listener as it is, with at most this one group.
    pub fn like(live: &LiveListener, group: Option<Group>) -> Self {
        let (ports, affinity) = (live.ports.clone(), live.affinity);
        Self { path: format!("listener {ports}"), ports, affinity, groups: group.into_iter().collect() }
    }
}
