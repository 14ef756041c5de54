//! Changes between IPv4 and dual stack, which can fail after the call has succeeded.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    Request,
    errors::invalid,
    state::{Accelerator, Wait},
    targets::Target,
};
use crate::{settings::DualStackConversion, wire::Error, world::epoch_seconds};

const MAX_EVENTS: usize = 10;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum AddressType {
    Ipv4,
    DualStack,
}

#[derive(Clone)]
pub struct Stack {
    original: AddressType,
    conversions: Vec<Conversion>,
}

#[derive(Clone)]
struct Conversion {
    to: AddressType,
    wait: Wait,
    failure: Option<String>,
}

impl Stack {
    pub fn new(original: AddressType) -> Self {
        Self { original, conversions: Vec::new() }
    }

    pub fn address_type(&self, request: &Request<'_>) -> AddressType {
        match self.conversions.last() {
            None => self.original,
            Some(Conversion { failure: Some(_), wait, .. }) if wait.is_over(request) => AddressType::Ipv4,
            Some(conversion) => conversion.to,
        }
    }

    /// The latest, oldest first. None if there never was a conversion.
    pub fn events(&self, request: &Request<'_>) -> Option<Vec<Value>> {
        let event = |moment, message: String| json!({ "Timestamp": epoch_seconds(moment), "Message": message });
        let mut events = Vec::new();
        for Conversion { to, wait, failure } in &self.conversions {
            let subject = if *to == AddressType::Ipv4 { "The update to IPv4" } else { "The update to dual-stack" };
            events.push(event(wait.began, format!("{subject} has started.")));
            if wait.is_over(request) {
                let outcome = failure.as_ref().map_or("is complete.".to_owned(), |cause| format!("failed. {cause}"));
                events.push(event(wait.end(request), format!("{subject} {outcome}")));
            }
        }
        Some(events.split_off(events.len().saturating_sub(MAX_EVENTS))).filter(|latest| !latest.is_empty())
    }
}

pub fn convert(accelerator: &mut Accelerator, to: AddressType, request: &Request<'_>) -> Result<(), Error> {
    if accelerator.stack.address_type(request) == to {
        return Ok(());
    }
    let switches = &request.settings.aga;
    let failure = match (to, switches.dual_stack_conversion, obstacle(accelerator, to, request)) {
        (AddressType::Ipv4, _, Some(obstacle)) if switches.ipv4_conversion_checks_endpoints => {
            return Err(invalid(obstacle));
        }
        (AddressType::Ipv4, ..) => None,
        (_, DualStackConversion::Checked, Some(obstacle)) => return Err(invalid(obstacle)),
        (_, DualStackConversion::AlwaysFailsLate, None) => Some("IPv6 addresses could not be assigned.".to_owned()),
        (.., obstacle) => obstacle,
    };
    accelerator.deployment = Wait::begin(request);
    accelerator.stack.conversions.push(Conversion { to, wait: accelerator.deployment, failure });
    Ok(())
}

fn obstacle(accelerator: &Accelerator, to: AddressType, request: &Request<'_>) -> Option<String> {
    accelerator.groups().flat_map(|group| &group.endpoints).find_map(|endpoint| {
        let target = Target::find(&endpoint.id, request).ok()?;
        target.check_stack(to, endpoint.preserves_client_ip).err().map(|refusal| refusal.message)
    })
}
