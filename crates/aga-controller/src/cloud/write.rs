//! Carries out a step.

use aws_sdk_globalaccelerator::types::{ClientAffinity, HealthCheckProtocol, IpAddressType, Protocol};
use hawser_core::{
    Effects, Problem, Step as _,
    aws::CallError,
    cloud::CloudError,
    controls,
    tags::{RELEASED, Tags},
};

use super::{Cloud, shapes, unreadable};
use crate::{
    marks,
    model::{Accelerator, Record, endpoint_key},
    ownership::ObjectOwner,
    plan::{deploying, disabling},
    step::{GroupCall, GroupStep, Member, NewAccelerator, Step},
};

const GONE: &[&str] = &["AcceleratorNotFound", "ListenerNotFound", "EndpointGroupNotFound"];

/// Sets a group's settings on `$request`. The builders of its two calls share no trait.
macro_rules! with_settings {
    ($request:expr, $settings:expr) => {{
        let check = $settings.health_check.clone();
        $request
            .set_traffic_dial_percentage($settings.dial)
            .set_port_overrides(shapes::overrides($settings))
            .set_endpoint_configurations($settings.members.as_deref().map(shapes::members))
            .set_health_check_port(check.port)
            .set_health_check_protocol(check.protocol.map(|protocol| HealthCheckProtocol::from(protocol.as_str())))
            .set_health_check_path(check.path)
            .set_health_check_interval_seconds(check.interval_seconds)
            .set_threshold_count(check.threshold_count)
    }};
}

impl Cloud {
    /// Returns the accelerator, if the step created it.
    pub async fn apply(
        &self,
        step: &Step,
        owner: ObjectOwner<'_>,
        effects: &mut Effects<Record>,
    ) -> Result<Option<Accelerator>, Problem> {
        if let Step::Create(new) = step {
            return self.create(step, new, owner, effects).await.map(Some);
        }
        let record = &mut effects.record;
        self.confirm(step, record.arn.as_deref().unwrap_or_default()).await?;
        match (self.send(step, record).await, step) {
            (Err(error), _) if !(is_deletion(step) && error.is(GONE)) => Err(classify(error, step)),
            (_, Step::CreateListener { ports, .. }) if !record.new_listeners.contains_key(ports) => {
                Err(unreadable(step.operation(), "the listener has no ARN"))
            }
            _ => Ok(None),
        }
    }

    /// Checks what may have changed since the plan was made, and would make the step do harm.
    async fn confirm(&self, step: &Step, arn: &str) -> Result<(), Problem> {
        if self.role.is_some() {
            self.mismatch(arn).await?.map_or(Ok(()), Err)?;
        }
        match step {
            Step::Group(step)
                if let Some(was_drained) = step.is_drained
                    && marks::is_drained(&self.tags(arn).await?, &step.region) != was_drained =>
            {
                Err(deploying().reworded(format!(
                    "{} has just been drained or undrained; reading the accelerator again",
                    step.region
                )))
            }
            _ => Ok(()),
        }
    }

    async fn create(
        &self,
        step: &Step,
        new: &NewAccelerator,
        owner: ObjectOwner<'_>,
        effects: &mut Effects<Record>,
    ) -> Result<Accelerator, Problem> {
        let request =
            (self.client.create_accelerator().name(&new.name).enabled(new.is_enabled).idempotency_token(&new.token))
                .ip_address_type(IpAddressType::from(new.address_type.as_str()))
                .set_ip_addresses(Some(new.addresses.clone()).filter(|addresses| !addresses.is_empty()))
                .set_tags(Some(shapes::tags(&new.tags)));
        let reply = self.calls.write(step.operation(), request.send()).await.map_err(|error| {
            effects.undo_if_refused(&error);
            classify(error, step)
        })?;
        let created = reply.accelerator.and_then(shapes::accelerator);
        let created = created.ok_or_else(|| unreadable(step.operation(), "the accelerator is incomplete"))?;
        effects.record.arn = Some(created.arn.clone());

        // A token that was used before returns its first accelerator, which may be dead or another's by now.
        match self.tags(&created.arn).await {
            Ok(tags) if owner.owns(&tags) => Ok(created),
            Err(error) if !error.is(GONE) => Err(error.into()),
            _ => {
                Err(Problem::waiting("CreateUnconfirmed", format!("{} does not show this object's tags", created.arn)))
            }
        }
    }

    pub async fn send(&self, step: &Step, record: &mut Record) -> Result<(), CallError> {
        let (client, calls, operation) = (&self.client, &self.calls, step.operation());
        let own = record.arn.clone().unwrap_or_default();
        let update = || client.update_accelerator().accelerator_arn(&own);
        let tag = |arn: &str, tags: &Tags| {
            calls.write(operation, client.tag_resource().resource_arn(arn).set_tags(Some(shapes::tags(tags))).send())
        };
        match step {
            Step::Create(_) | Step::Dns { .. } => {}
            Step::Adopt { arn, tags } => {
                tag(arn, tags).await?;
                record.arn = Some(arn.clone());
            }
            Step::Release => drop(tag(&own, &[(RELEASED.to_owned(), "true".to_owned())].into()).await?),
            Step::Tag(tags) => drop(tag(&own, tags).await?),
            Step::Delegate { region, guest } => drop(tag(&own, &marks::tag(marks::DELEGATE, region, guest)).await?),
            Step::NoteDials { region, dials } => drop(tag(&own, &marks::dials_tag(region, dials)).await?),
            Step::SetAddresses { to, .. } => {
                calls.write(operation, update().set_ip_addresses(Some(to.clone())).send()).await?;
            }
            Step::Untag(keys) | Step::Undelegate { keys, .. } => {
                let request = client.untag_resource().resource_arn(&own).set_tag_keys(Some(keys.clone()));
                calls.write(operation, request.send()).await?;
            }
            Step::Rename(name) => drop(calls.write(operation, update().name(name).send()).await?),
            Step::Enable => drop(calls.write(operation, update().enabled(true).send()).await?),
            Step::Disable => drop(calls.write(operation, update().enabled(false).send()).await?),
            Step::Convert { to, name, attempt } => {
                let request = update().ip_address_type(IpAddressType::from(to.as_str())).set_name(name.clone());
                calls.write(operation, request.send()).await?;
                record.conversion = Some(attempt.clone());
            }
            Step::SetFlowLogs(logs) => {
                let request = (client.update_accelerator_attributes().accelerator_arn(&own))
                    .flow_logs_enabled(logs.enabled)
                    .set_flow_logs_s3_bucket(logs.s3_bucket.clone())
                    .set_flow_logs_s3_prefix(logs.s3_prefix.clone());
                match calls.write(operation, request.clone().send()).await {
                    // AWS calls the prefix required, and may mean that an empty one will not do.
                    Err(error)
                        if error.is(&["InvalidArgument"])
                            && logs.s3_prefix.as_deref() == Some("")
                            && error.message.to_lowercase().contains("prefix") =>
                    {
                        calls.write(operation, request.flow_logs_s3_prefix("/").send()).await?
                    }
                    sent => sent?,
                };
            }
            // A port has one listener and a region one group, so these creates need no lasting token.
            Step::CreateListener { ports, affinity } => {
                let request = (client.create_listener().accelerator_arn(&own))
                    .protocol(Protocol::from(ports.protocol.as_str()))
                    .set_port_ranges(Some(shapes::ranges(ports)))
                    .client_affinity(ClientAffinity::from(affinity.as_str()));
                let created = calls.write(operation, request.send()).await?.listener;
                record.new_listeners.extend(created.and_then(|created| Some((ports.clone(), created.listener_arn?))));
            }
            Step::UpdateListener { arn, to, affinity, .. } => {
                let request = (client.update_listener().listener_arn(arn))
                    .protocol(Protocol::from(to.protocol.as_str()))
                    .set_port_ranges(Some(shapes::ranges(to)))
                    .client_affinity(ClientAffinity::from(affinity.as_str()));
                calls.write(operation, request.send()).await?;
            }
            Step::DeleteListener { arn, .. } => {
                calls.write(operation, client.delete_listener().listener_arn(arn).send()).await?;
            }
            Step::Group(group) => {
                self.send_to_group(operation, group, record).await?;
                let attached =
                    |member: &Member| Some((endpoint_key(&group.listener, &member.id), member.attachment.clone()?));
                record.attachments.extend(group.members().iter().filter_map(attached));
                let preservation =
                    |member: &Member| (endpoint_key(&group.listener, &member.id), member.preserves_client_ip);
                record.preservation.extend(group.members().iter().map(preservation));
            }
            Step::Delete { .. } => {
                calls.write(operation, client.delete_accelerator().accelerator_arn(&own).send()).await?;
            }
        }
        Ok(())
    }

    async fn send_to_group(&self, operation: &'static str, step: &GroupStep, record: &Record) -> Result<(), CallError> {
        let (client, calls) = (&self.client, &self.calls);
        match &step.call {
            GroupCall::Create { listener_arn, settings } => {
                let listener = listener_arn.as_ref().or(record.new_listeners.get(&step.listener)).cloned();
                let request =
                    client.create_endpoint_group().set_listener_arn(listener).endpoint_group_region(&step.region);
                calls.write(operation, with_settings!(request, settings).send()).await.map(drop)
            }
            GroupCall::Update { arn, settings } => {
                let request = client.update_endpoint_group().endpoint_group_arn(arn);
                calls.write(operation, with_settings!(request, settings).send()).await.map(drop)
            }
            GroupCall::Add { arn, members } => {
                let request = client.add_endpoints().set_endpoint_configurations(Some(shapes::members(members)));
                calls.write(operation, request.endpoint_group_arn(arn).send()).await.map(drop)
            }
            GroupCall::Remove { arn, ids } => {
                let request = client.remove_endpoints().set_endpoint_identifiers(Some(shapes::identifiers(ids)));
                calls.write(operation, request.endpoint_group_arn(arn).send()).await.map(drop)
            }
            GroupCall::Delete { arn } => {
                calls.write(operation, client.delete_endpoint_group().endpoint_group_arn(arn).send()).await.map(drop)
            }
        }
    }
}

fn is_deletion(step: &Step) -> bool {
    match step {
        Step::Group(group) => matches!(group.call, GroupCall::Delete { .. }),
        step => matches!(step, Step::Delete { .. } | Step::DeleteListener { .. }),
    }
}

/// Sorts a failure into those that a fresh look, a retry or only an edit will cure.
fn classify(error: CallError, step: &Step) -> Problem {
    const OVERTAKEN: &[&str] = &[
        "AcceleratorNotDisabled",
        "AssociatedEndpointGroupFound",
        "AssociatedListenerFound",
        "Conflict",
        "EndpointGroupAlreadyExists",
        "TransactionInProgress",
    ];
    if error.is(OVERTAKEN) || error.is(GONE) {
        let waiting = if matches!(step, Step::Disable | Step::Delete { .. }) { disabling() } else { deploying() };
        waiting.reworded(format!("{error}; reading the accelerator again")).during(step.operation())
    } else if error.is(&["LimitExceeded"]) {
        let message = format!("cannot {step}: {error}; ask AWS for a higher quota, or use less");
        Problem::retry("QuotaExceeded", message).during(step.operation())
    } else if error.is(&["InvalidArgument"]) && matches!(step, Step::SetAddresses { .. }) {
        let fix = "AWS changes them only where the accelerator was created with an address of your own, and it is never replaced; \
correct or undo the edit, or create another object";
        Problem::terminal("AddressesImmutable", format!("spec.ipAddresses: {error}. {fix}")).during(step.operation())
    } else if error.is(&["InvalidArgument", "InvalidPortRange"]) {
        let field = culprit(step, &error.message);
        error.into_terminal(&format!("correct {field}, or fix it in AWS and annotate {}", controls::RECONCILE_AT))
    } else if let Some(path) = named_endpoint(step, &error.message).filter(|_| error.is_denied()) {
        error.into_retry("AccessDenied", &format!("if it is another account's, check {path}.attachmentARN"))
    } else {
        error.into()
    }
}

/// The place in the spec of the endpoint that AWS's words name.
fn named_endpoint<'a>(step: &'a Step, words: &str) -> Option<&'a str> {
    let Step::Group(group) = step else { return None };
    group.members().iter().find(|member| words.contains(&member.id))?.path.as_deref()
}

/// The field that AWS's refusal is about, as nearly as its words tell.
fn culprit(step: &Step, words: &str) -> String {
    let group = match step {
        Step::Group(group) => group,
        Step::Tag(_) | Step::Untag(_) | Step::Adopt { .. } => return "spec.tags".to_owned(),
        Step::Convert { .. } => return "spec.ipAddressType or the endpoints".to_owned(),
        Step::Delegate { .. } => return "spec.delegations".to_owned(),
        Step::SetFlowLogs(_) => return "spec.flowLogs".to_owned(),
        Step::CreateListener { .. } | Step::UpdateListener { .. } => return "spec.listeners".to_owned(),
        _ => return "the spec".to_owned(),
    };
    let lowered = words.to_lowercase();
    let field = [("preserv", ".clientIPPreservationEnabled"), ("attachment", ".attachmentARN")]
        .into_iter()
        .find_map(|(word, field)| lowered.contains(word).then_some(field));
    let endpoint = match group.members() {
        [only] if field.is_some() => only.path.as_deref(),
        _ => named_endpoint(step, words),
    };
    let place = group.path.as_deref().unwrap_or("spec.listeners");
    match (endpoint, field) {
        (Some(endpoint), field) => format!("{endpoint}{}", field.unwrap_or_default()),
        (None, Some(field)) => format!("{place}.endpoints[*]{field}"),
        (None, None) => place.to_owned(),
    }
}
