//! Global Accelerator's standard accelerators, on AWS JSON 1.1.

mod accelerators;
mod addresses;
mod attachments;
pub mod control;
mod conversion;
mod endpoints;
mod errors;
mod flow_logs;
mod groups;
mod health_check;
mod listeners;
mod names;
mod ports;
mod request;
mod state;
pub mod tags;
mod targets;
mod truth;

use Handler::{Create, Read, Write};
use errors::{error, invalid};
use request::Request;
use serde_json::Value;
use state::State;

use crate::{
    codes, input,
    lag::Lagging,
    protocol::aws_json,
    replays::{Replay, Replays, Token},
    wire::{Caller, Error, Invocation},
    world::World,
};

/// The only one that serves this API.
pub const REGION: &str = "us-west-2";
const SERVICE: &str = "globalaccelerator";

type Reply = Result<Value, Error>;

/// An error leaves no trace.
type Change = fn(&mut State, &Request<'_>) -> Reply;

#[derive(Clone, Copy)]
enum Handler {
    Read(fn(&State, &Request<'_>) -> Reply),
    Write(Change),
    /// Takes an idempotency token. The JSON pointer leads to the new resource's ARN in the output.
    Create(Change, &'static str),
}

const HANDLERS: &[(&str, Handler)] = &[
    ("CreateAccelerator", Create(accelerators::create, "/Accelerator/AcceleratorArn")),
    ("DescribeAccelerator", Read(accelerators::get)),
    ("ListAccelerators", Read(accelerators::list)),
    ("UpdateAccelerator", Write(accelerators::update)),
    ("DeleteAccelerator", Write(accelerators::delete)),
    ("DescribeAcceleratorAttributes", Read(flow_logs::get)),
    ("UpdateAcceleratorAttributes", Write(flow_logs::update)),
    ("CreateListener", Create(listeners::create, "/Listener/ListenerArn")),
    ("DescribeListener", Read(listeners::get)),
    ("ListListeners", Read(listeners::list)),
    ("UpdateListener", Write(listeners::update)),
    ("DeleteListener", Write(listeners::delete)),
    ("CreateEndpointGroup", Create(groups::create, "/EndpointGroup/EndpointGroupArn")),
    ("DescribeEndpointGroup", Read(groups::get)),
    ("ListEndpointGroups", Read(groups::list)),
    ("UpdateEndpointGroup", Write(groups::update)),
    ("DeleteEndpointGroup", Write(groups::delete)),
    ("AddEndpoints", Write(endpoints::add)),
    ("RemoveEndpoints", Write(endpoints::remove)),
    ("ListTagsForResource", Read(tags::list)),
    ("TagResource", Write(tags::tag)),
    ("UntagResource", Write(tags::untag)),
    ("CreateCrossAccountAttachment", Create(attachments::create, "/CrossAccountAttachment/AttachmentArn")),
    ("DescribeCrossAccountAttachment", Read(attachments::get)),
    ("ListCrossAccountResources", Read(attachments::list_resources)),
    ("DeleteCrossAccountAttachment", Write(attachments::delete)),
];

#[derive(Default)]
pub struct Aga {
    pub state: Lagging<State>,
    replays: Replays,
}

pub fn operations() -> impl Iterator<Item = (&'static str, &'static str)> {
    HANDLERS.iter().map(|(name, _)| (SERVICE, *name))
}

pub fn recognise(target: (&str, &str), body: &[u8]) -> Option<Invocation> {
    let (operation, handler) = *HANDLERS.iter().find(|(name, _)| target == ("GlobalAccelerator_V20180706", name))?;
    Some(Invocation {
        service: SERVICE,
        operation,
        is_write: !matches!(handler, Read(_)),
        success_status: 200,
        input: input::from_body(body),
        rest: None,
        codes: &codes::GLOBAL_ACCELERATOR,
        execute,
        render: aws_json::render,
    })
}

fn execute(world: &mut World, caller: &Caller, call: &Invocation) -> Reply {
    if caller.region != REGION {
        return Err(error("InvalidSignature", format!("The credential must be scoped to the region {REGION}.")));
    }
    let now = world.now();
    let World { settings, inventory, aga, .. } = world;
    let request = Request { operation: call.operation, input: &call.input, caller, now, settings, inventory };
    request.parse::<serde::de::IgnoredAny>()?;
    match HANDLERS.iter().find(|(name, _)| *name == call.operation).map(|(_, handler)| *handler) {
        Some(Read(read)) => read(aga.state.read(settings, now), &request),
        Some(Write(write)) => write(aga.state.write(settings, now), &request),
        Some(Create(create, arn_pointer)) => create_once(aga, &request, create, arn_pointer),
        None => Err(error("UnknownOperation", call.operation)),
    }
}

fn create_once(aga: &mut Aga, request: &Request<'_>, create: Change, arn_pointer: &str) -> Reply {
    let Request { settings, now, .. } = *request;
    let token = Token::new(request.caller, request.operation, request.required("IdempotencyToken")?);
    let still_counts = |replay: &&Replay| {
        let arn = replay.output.pointer(arn_pointer).and_then(Value::as_str).unwrap_or_default();
        settings.aga.replay_outlives_resource || aga.state.latest().contains(arn)
    };
    if let Some(replay) = aga.replays.find(&token, settings, now).filter(still_counts) {
        if settings.aga.changed_replay_is_error && replay.input != *request.input {
            return Err(invalid("The idempotency token was used before with other parameters."));
        }
        return Ok(replay.output.clone());
    }
    let output = create(aga.state.write(settings, now), request)?;
    aga.replays.keep(token, Replay { at: now, input: request.input.clone(), output: output.clone() });
    Ok(output)
}
