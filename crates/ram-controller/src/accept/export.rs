//! Manifests for the shares that the account has received.

use std::sync::Arc;

use hawser_core::{App, Draft, Exportable, tags::Tags, text};
use kube::api::ObjectMeta;
use serde_json::{Value, json};

use super::{
    cloud,
    model::{Offer, Offers, PENDING},
    sender::Sender,
    siblings::Siblings,
};
use crate::{
    accounts::Accounts,
    ack::ADOPTION_POLICY,
    api::{ResourceShareAccepter, ResourceShareAccepterSpec},
    arn::RamArn,
};

pub fn wire(app: &mut App, accounts: &Arc<Accounts>, siblings: &Siblings) {
    let (accounts, siblings) = (Arc::clone(accounts), siblings.clone());
    app.export::<ResourceShareAccepter, _>(move |request| {
        let (accounts, siblings) = (Arc::clone(&accounts), siblings.clone());
        async move {
            let blank = ResourceShareAccepter::new("", ResourceShareAccepterSpec::default());
            let session = accounts.ram.session(&accounts.scope_of_new(blank, request.namespace())?).await?;
            let offers = cloud::all_offers(&session).await?;
            let exportable = |(arn, offer): (&String, &Offer)| {
                let share = RamArn::share(arn).ok()?;
                let is_here = |account: &Option<_>| account.as_ref().is_none_or(|its| *its == session.account);
                let holder = siblings
                    .naming(&share, offer.name(), &ObjectMeta::default())
                    .into_iter()
                    .find(|sibling| sibling.is_live && is_here(&sibling.account));
                let pending = offer.invitations.iter().find(|invitation| invitation.state == PENDING);
                let manifest = match (holder, pending) {
                    (None, None) if !offer.is_visible() => return None,
                    (Some(holder), _) => Err(format!("{} names it", holder.object)),
                    (None, Some(_)) => Err("an invitation to it is pending, which an object would accept".to_owned()),
                    (None, None) => Ok(Draft {
                        namespace: Some(request.namespace().to_owned()),
                        annotations: [(ADOPTION_POLICY.to_owned(), "adopt".to_owned())].into(),
                        spec: spec(&share, offer, &offers),
                        ..Draft::default()
                    }),
                };

                // RAM shows a share's tags only to its owner.
                Some(Exportable {
                    arn: arn.clone(),
                    name: offer.name().unwrap_or_default().to_owned(),
                    tags: Tags::new(),
                    manifest,
                })
            };
            Ok(offers.iter().filter_map(exportable).collect())
        }
    });
}

/// By its sender, so that the object follows a share that is made again, unless that would be ambiguous.
fn spec(share: &RamArn, offer: &Offer, offers: &Offers) -> Value {
    let sender = offer
        .name()
        .filter(|name| text::trim(name) == *name)
        .map(|name| Sender { owner: share.owner.clone(), name: name.to_owned() });
    match sender.filter(|sender| sender.live_among(offers).len() == 1) {
        Some(Sender { owner, name }) => json!({ "from": { "ownerAccountID": owner, "shareName": name } }),
        None => json!({ "shareARN": share }),
    }
}
