//! Invitations, as their receiver sees and answers them.

use serde_json::{Value, json};

use super::{
    Reply, Request, names,
    paging::page,
    shares,
    state::{Invitation, Share, State, unknown_share},
};
use crate::{
    wire::Error,
    world::{HOUR, epoch_seconds},
};

/// Returns the invitation's place in the share's list.
pub fn send(share: &mut Share, receiver: &str, principal: &str, request: &Request<'_>) -> usize {
    let is_long = share
        .live(&share.resources, request)
        .any(|resource| names::is_of_type(resource, |known| known.has_long_invitations));
    share.invitations.push(Invitation {
        arn: request.arn(&format!("resource-share-invitation/{}", crate::ids::uuid())),
        receiver: receiver.to_owned(),
        addressee: (principal != receiver).then(|| principal.to_owned()),
        sent: request.now,
        expires: request.now + if is_long { 7 * 24 * HOUR } else { 12 * HOUR },
        answer: None,
        withdrawn: None,
    });
    share.invitations.len() - 1
}

fn listed<'a>(state: &'a State, request: &'a Request<'_>) -> impl Iterator<Item = (&'a Share, &'a Invitation)> {
    let shares = state.shares.values().filter(|share| share.region == request.caller.region);
    shares
        .flat_map(|share| share.invitations.iter().map(move |invitation| (share, invitation)))
        .filter(|(_, invitation)| invitation.is_listed(request))
}

fn find<'a>(state: &'a State, arn: &str, request: &'a Request<'_>) -> Result<(&'a Share, &'a Invitation), Error> {
    names::ram_arn(arn, "resource-share-invitation")?;
    let not_found = || Error::new("ResourceShareInvitationArnNotFound", format!("The invitation {arn} was not found."));
    listed(state, request).find(|(_, invitation)| invitation.arn == arn).ok_or_else(not_found)
}

/// The call's invitation, unless it was answered or has expired.
fn pending<'a>(state: &'a State, request: &'a Request<'_>) -> Result<(&'a Share, &'a Invitation), Error> {
    let (share, invitation) = find(state, request.required("resourceShareInvitationArn")?, request)?;
    let kind = match invitation.status(request) {
        "PENDING" => return Ok((share, invitation)),
        "ACCEPTED" => "ResourceShareInvitationAlreadyAccepted",
        "REJECTED" => "ResourceShareInvitationAlreadyRejected",
        _ => "ResourceShareInvitationExpired",
    };
    Err(Error::new(kind, format!("The invitation is {}.", invitation.status(request))))
}

pub fn get(state: &State, request: &Request<'_>) -> Reply {
    let (share_arns, invitation_arns) = (request.share_filter()?, request.list("resourceShareInvitationArns"));
    for arn in &invitation_arns {
        find(state, arn, request)?;
    }
    if let Some(unknown) =
        share_arns.iter().find(|arn| state.shares.get(**arn).is_none_or(|share| share.region != request.caller.region))
    {
        let code =
            request.settings.aws.unknown_share_is_unknown_invitation.then_some("ResourceShareInvitationArnNotFound");
        return Err(
            code.map_or_else(|| unknown_share(unknown), |code| Error::new(code, format!("{unknown} was not found.")))
        );
    }
    let admits = |filter: &[&str], arn: &str| filter.is_empty() || filter.contains(&arn);
    let found = listed(state, request)
        .filter(|(share, invitation)| admits(&share_arns, &share.arn) && admits(&invitation_arns, &invitation.arn));
    page(request, "resourceShareInvitations", found.map(|entry| (&entry.1.arn, entry)), |(share, invitation)| {
        describe(share, invitation, request)
    })
}

pub fn accept(state: &mut State, request: &Request<'_>) -> Reply {
    answer(state, request, "ACCEPTED")
}

pub fn reject(state: &mut State, request: &Request<'_>) -> Reply {
    answer(state, request, "REJECTED")
}

fn answer(state: &mut State, request: &Request<'_>, answer: &'static str) -> Reply {
    let (share, invitation) = pending(state, request)?;
    if invitation.addressee.is_some()
        && invitation.addressee != request.caller.role
        && !request.settings.aws.any_role_may_answer
    {
        return Err(Error::new("OperationNotPermitted", "The invitation is for another principal."));
    }
    let answered = Invitation { answer: Some((answer, request.now)), ..invitation.clone() };
    let (output, share_arn) =
        (json!({ "resourceShareInvitation": describe(share, &answered, request) }), share.arn.clone());
    let invitations = state.shares.get_mut(&share_arn).into_iter().flat_map(|share| &mut share.invitations);
    for invitation in invitations.filter(|invitation| invitation.arn == answered.arn) {
        invitation.answer = answered.answer;
    }
    Ok(output)
}

pub fn list_resources(state: &State, request: &Request<'_>) -> Reply {
    let share = pending(state, request).map(|(share, _)| share).map_err(|error| {
        // The model gives this call no error of its own for an accepted invitation.
        if error.code.contains("AlreadyAccepted") { Error::new("InvalidParameter", error.message) } else { error }
    })?;
    shares::resources_of(&[share], request)
}

fn describe(share: &Share, invitation: &Invitation, request: &Request<'_>) -> Value {
    json!({
        "resourceShareInvitationArn": invitation.arn,
        "resourceShareArn": share.arn,
        "resourceShareName": share.name,
        "senderAccountId": share.owner,
        "receiverAccountId": invitation.receiver,
        "receiverArn": invitation.addressee,
        "invitationTimestamp": epoch_seconds(invitation.sent),
        "status": invitation.status(request),
    })
}
