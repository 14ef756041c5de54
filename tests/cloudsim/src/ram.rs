//! Resource Access Manager, on REST-JSON.

mod associations;
mod catalogue;
mod index;
mod invitations;
mod names;
mod paging;
mod permissions;
mod request;
mod shares;
mod state;
mod tags;
mod truth;

use std::collections::BTreeMap;

use axum::http::{Method, Uri};
use request::Request;
use serde::Deserialize;
use serde_json::{Value, json};
use state::State;

use crate::{
    codes, input,
    lag::Lagging,
    protocol::rest_json,
    replays::{Replay, Replays, Token},
    wire::{self, Caller, Error, Invocation},
    world::World,
};

const SERVICE: &str = "ram";

type Reply = Result<Value, Error>;

#[derive(Clone, Copy)]
enum Handler {
    Read(fn(&State, &Request<'_>) -> Reply),
    /// Checks everything first, so that an error leaves no trace.
    Write(fn(&mut State, &Request<'_>) -> Reply),
}

const HANDLERS: &[(&str, Handler)] = &[
    ("CreateResourceShare", Handler::Write(shares::create)),
    ("UpdateResourceShare", Handler::Write(shares::update)),
    ("DeleteResourceShare", Handler::Write(shares::delete)),
    ("GetResourceShares", Handler::Read(shares::get)),
    ("ListResources", Handler::Read(shares::list_resources)),
    ("AssociateResourceShare", Handler::Write(associations::associate)),
    ("DisassociateResourceShare", Handler::Write(associations::disassociate)),
    ("GetResourceShareAssociations", Handler::Read(associations::get)),
    ("ListSourceAssociations", Handler::Read(associations::list_sources)),
    ("GetResourceShareInvitations", Handler::Read(invitations::get)),
    ("AcceptResourceShareInvitation", Handler::Write(invitations::accept)),
    ("RejectResourceShareInvitation", Handler::Write(invitations::reject)),
    ("ListPendingInvitationResources", Handler::Read(invitations::list_resources)),
    ("ListResourceSharePermissions", Handler::Read(permissions::list_attached)),
    ("ListPermissionAssociations", Handler::Read(permissions::list_associations)),
    ("AssociateResourceSharePermission", Handler::Write(permissions::attach)),
    ("DisassociateResourceSharePermission", Handler::Write(permissions::detach)),
    ("CreatePermission", Handler::Write(catalogue::create)),
    ("CreatePermissionVersion", Handler::Write(catalogue::create_version)),
    ("UpdatePermission", Handler::Write(catalogue::update)),
    ("GetPermission", Handler::Read(catalogue::get)),
    ("ListPermissions", Handler::Read(catalogue::list)),
    ("ListPermissionVersions", Handler::Read(catalogue::list_versions)),
    ("DeletePermission", Handler::Write(catalogue::delete)),
    ("DeletePermissionVersion", Handler::Write(catalogue::delete_version)),
    ("TagResource", Handler::Write(tags::tag)),
    ("UntagResource", Handler::Write(tags::untag)),
];

#[derive(Default)]
pub struct Ram {
    state: Lagging<State>,
    replays: Replays,
    /// By entity.
    pub forced: BTreeMap<String, ForcedState>,
}

/// The state that an entity's associations settle in, in place of ASSOCIATED.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ForcedState {
    pub entity: String,
    /// None lifts it.
    pub status: Option<String>,
    pub message: Option<String>,
}

pub fn operations() -> impl Iterator<Item = (&'static str, &'static str)> {
    HANDLERS.iter().map(|(name, _)| (SERVICE, *name))
}

pub fn recognise(method: &Method, uri: &Uri, body: &[u8]) -> Option<Invocation> {
    let (operation, handler) = *HANDLERS.iter().find(|(name, _)| uri.path() == format!("/{}", name.to_lowercase()))?;
    let input = match (operation.starts_with("Delete"), method) {
        (true, &Method::DELETE) => Value::Object(wire::form(uri.query().unwrap_or_default())),
        (false, &Method::POST) => input::from_body(body),
        _ => return None,
    };
    Some(Invocation {
        service: SERVICE,
        operation,
        is_write: matches!(handler, Handler::Write(_)),
        success_status: 200,
        input,
        rest: None,
        codes: &codes::RAM,
        execute,
        render: rest_json::render,
    })
}

fn execute(world: &mut World, caller: &Caller, call: &Invocation) -> Reply {
    let now = world.now();
    let World { settings, organizations, ram: Ram { state, replays, forced }, .. } = world;
    let request = Request { input: &call.input, caller, now, settings, organizations, forced };
    if !call.input.is_object() {
        return Err(Error::new("Serialization", "the body is not a JSON object"));
    }

    let write = match HANDLERS.iter().find(|(name, _)| *name == call.operation).map(|(_, handler)| *handler) {
        Some(Handler::Write(write)) => write,
        Some(Handler::Read(read)) => return read(state.read(settings, now), &request),
        None => return Err(Error::new("UnknownOperation", call.operation)),
    };
    let token = request.text("clientToken");
    let key = token.map(|token| Token::new(caller, call.operation, token));
    if let Some(replay) = key.as_ref().and_then(|key| replays.find(key, settings, now)) {
        let mismatch =
            || Error::new("IdempotentParameterMismatch", "The client token was used before with other parameters");
        return if replay.input == call.input { Ok(replay.output.clone()) } else { Err(mismatch()) };
    }

    let mut output = write(state.write(settings, now), &request)?;
    if let (Some(key), Some(fields)) = (key, output.as_object_mut()) {
        fields.insert("clientToken".to_owned(), json!(token));
        replays.keep(key, Replay { at: now, input: call.input.clone(), output: output.clone() });
    }
    Ok(output)
}
