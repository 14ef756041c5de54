//! A share's principals, resources and sources.

mod rules;

use serde_json::{Value, json};

use super::{
    Reply, Request, invitations, names,
    paging::page,
    state::{Association, Associations, Share, State},
};
use crate::{settings::RefuseDisassociating, wire::Error, world::epoch_seconds};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Resource,
    Source,
    Principal,
}

/// Resources first: how long an invitation lasts depends on them.
const KINDS: [Kind; 3] = [Kind::Resource, Kind::Source, Kind::Principal];

impl Kind {
    /// The field of a request, and the name of the type.
    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Resource => ("resourceArns", "RESOURCE"),
            Self::Source => ("sources", "SOURCE"),
            Self::Principal => ("principals", "PRINCIPAL"),
        }
    }

    fn of(self, share: &Share) -> &Associations {
        match self {
            Self::Resource => &share.resources,
            Self::Source => &share.sources,
            Self::Principal => &share.principals,
        }
    }

    fn of_mut(self, share: &mut Share) -> &mut Associations {
        match self {
            Self::Resource => &mut share.resources,
            Self::Source => &mut share.sources,
            Self::Principal => &mut share.principals,
        }
    }
}

/// The entities that a request names.
fn named<'a>(request: &Request<'a>) -> Result<Vec<(Kind, &'a str)>, Error> {
    let mut entities = Vec::new();
    for kind in KINDS {
        let (field, _) = kind.names();
        let limit = if kind == Kind::Resource { 100 } else { request.settings.aws.max_principals_per_call };
        if request.items(field).len() > limit {
            return Err(Error::new("InvalidParameter", format!("One call takes at most {limit} {field}.")));
        }
        entities.extend(request.list(field).into_iter().map(|entity| (kind, entity)));
    }
    Ok(entities)
}

fn status<'a>(share: &Share, kind: Kind, entity: &str, request: &Request<'a>) -> Option<&'a str> {
    kind.of(share).get(entity).map(|association| share.association_status(entity, association, request))
}

pub fn associate(state: &mut State, request: &Request<'_>) -> Reply {
    state.change(request, |share, state| {
        add(share, state, request)?;
        reply(share, request)
    })
}

pub fn add(share: &mut Share, state: &mut State, request: &Request<'_>) -> Result<(), Error> {
    rules::check_order(share, request)?;
    for (kind, entity) in named(request)? {
        match status(share, kind, entity, request) {
            None | Some("DISASSOCIATED" | "FAILED") => {}
            Some(status) if status == "DISASSOCIATING" || request.settings.aws.reassociating_is_error => {
                return Err(Error::new("InvalidStateTransition", format!("{entity} is {status}.")));
            }
            Some(_) => continue,
        }
        let forced = request.forced.get(entity).filter(|forced| forced.status.as_deref() == Some("FAILED"));
        let failure = forced.map(|forced| forced.message.clone().unwrap_or_default());
        let mut association = Association { began: request.now, failure, ..Association::default() };
        match kind {
            Kind::Resource => {
                rules::check_resource(entity, request)?;
                let default = state.catalogue.default_for(&names::type_of(entity));
                share.permissions.entry(default.resource_type.to_lowercase()).or_insert((default.arn.clone(), 1));
            }
            Kind::Source => rules::check_source(entity)?,
            Kind::Principal => {
                let outsider = rules::outsider(entity, request)?;
                association.is_external = outsider.is_some();
                if let Some(receiver) = outsider.filter(|_| association.failure.is_none()) {
                    association.invitation = Some(invitations::send(share, receiver, entity, request));
                }
            }
        }
        kind.of_mut(share).insert(entity.to_owned(), association);
    }
    rules::check_share(share, request)?;
    rules::check_quotas(share, state, request)
}

pub fn disassociate(state: &mut State, request: &Request<'_>) -> Reply {
    let arn = request.required("resourceShareArn")?;
    if let Ok(received) = state.share(arn, request, Share::is_received) {
        let mut share = received.clone();
        rules::check_leaving(&share, request)?;
        remove(&mut share, request)?;
        let output = reply(&share, request)?;
        state.keep(share);
        return Ok(output);
    }
    state.change(request, |share, _| {
        remove(share, request)?;
        reply(share, request)
    })
}

fn remove(share: &mut Share, request: &Request<'_>) -> Result<(), Error> {
    for (kind, entity) in named(request)? {
        let status = status(share, kind, entity, request);
        let has_ended = matches!(status, Some("DISASSOCIATING" | "DISASSOCIATED"));
        let Some(association) = kind.of_mut(share).get_mut(entity).filter(|_| !has_ended) else { continue };
        let is_refused = match request.settings.aws.refuse_disassociating {
            RefuseDisassociating::Never => false,
            RefuseDisassociating::WhileSettling => association.invitation.is_none(),
            RefuseDisassociating::UntilAnswered => true,
        };
        if is_refused && status == Some("ASSOCIATING") {
            return Err(Error::new("InvalidStateTransition", format!("{entity} is still ASSOCIATING.")));
        }
        association.ended = Some(request.now);
        if let Some(invitation) = association.invitation.and_then(|index| share.invitations.get_mut(index)) {
            invitation.withdrawn = Some(request.now);
        }
    }
    rules::check_last_source(share, request)
}

fn reply(share: &Share, request: &Request<'_>) -> Reply {
    let entities = named(request)?;
    if entities.is_empty() {
        return Err(Error::new("InvalidParameter", "Specify at least one resource, principal or source."));
    }
    let described = entities
        .into_iter()
        .filter_map(|(kind, entity)| Some(describe(share, kind, entity, kind.of(share).get(entity)?, request)));
    Ok(json!({ "resourceShareAssociations": described.collect::<Vec<_>>() }))
}

pub fn get(state: &State, request: &Request<'_>) -> Reply {
    let wanted = request.required("associationType")?;
    let kind = KINDS.into_iter().find(|kind| kind.names().1 == wanted);
    let kind =
        kind.ok_or_else(|| Error::new("InvalidParameter", "associationType must be PRINCIPAL, RESOURCE or SOURCE"))?;
    let filter = if kind == Kind::Resource { "resourceArn" } else { "principal" };
    list(state, request, kind, filter, "resourceShareAssociations", |share, entity, association| {
        describe(share, kind, entity, association, request)
    })
}

pub fn list_sources(state: &State, request: &Request<'_>) -> Reply {
    list(state, request, Kind::Source, "sourceId", "sourceAssociations", |share, source, association| {
        json!({
            "resourceShareArn": share.arn,
            "sourceId": source,
            "status": share.association_status(source, association, request),
            "statusMessage": message(source, association, request),
            "creationTime": epoch_seconds(association.began),
            "lastUpdatedTime": epoch_seconds(association.ended.unwrap_or(association.began)),
        })
    })
}

fn list(
    state: &State,
    request: &Request<'_>,
    kind: Kind,
    filter: &str,
    field: &str,
    render: impl Fn(&Share, &str, &Association) -> Value,
) -> Reply {
    let shares = state.select(request, Share::is_owned)?;
    let all = shares
        .into_iter()
        .flat_map(|share| kind.of(share).iter().map(move |(entity, association)| (share, entity, association)));
    let listed = all.filter(|(share, entity, association)| {
        let status = share.association_status(entity, association, request);
        request.admits(filter, entity)
            && request.admits("associationStatus", status)
            && (request.settings.aws.lists_disassociated || status != "DISASSOCIATED")
    });
    page(request, field, listed.map(|entry| ((&entry.0.arn, entry.1), entry)), |(share, entity, association)| {
        render(share, entity, association)
    })
}

fn describe(share: &Share, kind: Kind, entity: &str, association: &Association, request: &Request<'_>) -> Value {
    json!({
        "resourceShareArn": share.arn,
        "resourceShareName": share.name,
        "associatedEntity": entity,
        "associationType": kind.names().1,
        "status": share.association_status(entity, association, request),
        "statusMessage": message(entity, association, request),
        "external": association.is_external,
        "creationTime": epoch_seconds(association.began),
        "lastUpdatedTime": epoch_seconds(association.ended.unwrap_or(association.began)),
    })
}

fn message<'a>(entity: &str, association: &'a Association, request: &Request<'a>) -> Option<&'a str> {
    let message = association.failure.as_deref().or_else(|| request.forced.get(entity)?.message.as_deref());
    message.filter(|_| request.has_settled(association.began) && association.ended.is_none())
}
