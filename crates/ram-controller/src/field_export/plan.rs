//! Whether the target is to be written.

use std::fmt;

use hawser_core::{Problem, Ready, text};
use kube::api::ObjectMeta;

use super::{
    desired::{Desired, Slot},
    jq::Verdict,
};

type Plan = hawser_core::Plan<Write>;

pub struct Observed {
    pub value: Verdict,
    pub target: Option<Target>,
}

pub struct Target {
    pub metadata: ObjectMeta,
    pub is_immutable: bool,
    /// What the key holds now.
    pub held: Option<Vec<u8>>,
}

pub struct Write {
    pub slot: Slot,
    pub value: String,
    /// Of the target, as it was read.
    pub metadata: ObjectMeta,
}

impl hawser_core::Step for Write {
    fn operation(&self) -> &'static str {
        if self.slot.is_secret { "PatchSecret" } else { "PatchConfigMap" }
    }
}

impl fmt::Display for Write {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "set {}", self.slot)?;
        if self.slot.is_secret { Ok(()) } else { write!(f, " to {}", text::quote(&self.value)) }
    }
}

pub fn plan(Desired { slot, .. }: &Desired, observed: &Observed) -> Plan {
    match write(slot, observed) {
        Ok(write) => {
            let ready = Ready::new("Synced", format!("the value is in {slot}"));
            Plan::new((), Ok(ready)).with_steps(write)
        }
        Err(problem) => Plan::new((), Err(problem)),
    }
}

fn write(slot: &Slot, Observed { value, target }: &Observed) -> Result<Option<Write>, Problem> {
    let named = format!("spec.to: {} {}", slot.kind(), slot.object);
    let value = value.clone().map_err(|fault| Problem::invalid("spec.from.path", fault))?.ok_or_else(|| {
        Problem::blocked("PathNotFound", "spec.from.path: the source has no value there; correct it, or wait for one")
    })?;
    // Nothing watches the targets, which would take the right to list every secret.
    let target = target
        .as_ref()
        .ok_or_else(|| Problem::retry("TargetNotFound", format!("{named} does not exist; create it")))?;
    match target {
        _ if target.held.as_deref() == Some(value.as_bytes()) => Ok(None),
        Target { is_immutable: true, .. } => {
            Err(Problem::terminal("TargetImmutable", format!("{named} is immutable; name another")))
        }
        Target { metadata, .. } => Ok(Some(Write { slot: slot.clone(), value, metadata: metadata.clone() })),
    }
}
