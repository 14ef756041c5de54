//! What an update may not change.

use super::{model::LoadBalancer, state::Balancer};
use crate::settings::StackitSettings;

pub fn enforce(balancer: &Balancer, new: &mut LoadBalancer, settings: &StackitSettings) -> Result<(), String> {
    let old = &balancer.wanted;
    let (was_ephemeral, is_ephemeral) = (old.options.ephemeral_address, new.options.ephemeral_address);
    let keeps_address = if is_ephemeral {
        was_ephemeral || settings.static_may_become_ephemeral
    } else {
        // An ephemeral address becomes static by being named.
        new.external_address == balancer.external_address()
    };
    let fields = [
        ("name", new.name == old.name),
        ("networks", new.networks == old.networks),
        ("options.privateNetworkOnly", new.options.private_network_only == old.options.private_network_only),
        (
            "disableTargetSecurityGroupAssignment",
            new.disable_target_security_group_assignment == old.disable_target_security_group_assignment,
        ),
        ("externalAddress", keeps_address),
    ];
    let Some((changed, _)) = fields.into_iter().find(|(_, is_kept)| !is_kept) else { return Ok(()) };
    if !settings.ignores_immutable_changes {
        return Err(format!("{changed}: not changeable after creation"));
    }
    new.name.clone_from(&old.name);
    new.networks.clone_from(&old.networks);
    new.disable_target_security_group_assignment = old.disable_target_security_group_assignment;
    new.external_address.clone_from(&old.external_address);
    new.options.private_network_only = old.options.private_network_only;
    new.options.ephemeral_address = was_ephemeral;
    Ok(())
}
