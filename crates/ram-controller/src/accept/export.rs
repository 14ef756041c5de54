//! Manifests for the shares that the account has received.

use std::sync::Arc;

use hawser_core::{App, Draft, Exportable, tags::Tags};
use serde_json::json;

use super::{
    cloud,
    model::{Offer, PENDING},
    siblings::Siblings,
};
use crate::{
    accounts::Accounts,
    ack::ADOPTION_POLICY,
    api::{ResourceShareAccepter, ResourceShareAccepterSpec},
};

pub fn wire(app: &mut App, accounts: &Arc<Accounts>, siblings: &Siblings) {
    let (accounts, siblings) = (Arc::clone(accounts), siblings.clone());
    app.export::<ResourceShareAccepter, _>(move |request| {
        let (accounts, siblings) = (Arc::clone(&accounts), siblings.clone());
        async move {
            let blank = ResourceShareAccepter::new("", ResourceShareAccepterSpec { share_arn: String::new() });
            let session = accounts.ram.session(&accounts.scope_of_new(blank, request.namespace())?).await?;
            let exportable = |(arn, offer): (String, Offer)| {
                let is_here = |account: &Option<_>| account.as_ref().is_none_or(|its| *its == session.account);
                let holder =
                    siblings.naming(&arn).into_iter().find(|sibling| sibling.is_live && is_here(&sibling.account));
                let pending = offer.invitations.iter().find(|invitation| invitation.state == PENDING);
                let manifest = match (holder, pending) {
                    (None, None) if !offer.is_visible() => return None,
                    (Some(holder), _) => Err(format!("{} names it", holder.object)),
                    (None, Some(_)) => Err("an invitation to it is pending, which an object would accept".to_owned()),
                    (None, None) => Ok(Draft {
                        namespace: Some(request.namespace().to_owned()),
                        annotations: [(ADOPTION_POLICY.to_owned(), "adopt".to_owned())].into(),
                        spec: json!({ "shareARN": arn }),
                        ..Draft::default()
                    }),
                };
                let name =
                    offer.share.as_ref().and_then(|share| share.name.clone()).or_else(|| pending?.share_name.clone());
                // RAM shows a share's tags only to its owner.
                Some(Exportable { arn, name: name.unwrap_or_default(), tags: Tags::new(), manifest })
            };
            Ok(cloud::all_offers(&session).await?.into_iter().filter_map(exportable).collect())
        }
    });
}
