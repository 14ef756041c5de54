//! RAM's part of `/_sim/truth`.

use serde_json::{Value, json};

use super::{
    Ram,
    state::{Associations, Share},
};

impl Ram {
    pub fn shares(&self) -> Vec<Value> {
        self.state.latest().shares.values().filter(|share| share.deleted.is_none()).map(describe).collect()
    }

    pub fn permissions(&self) -> Vec<Value> {
        let all = self.state.latest().catalogue.0.values();
        let standing = all.filter(|permission| !permission.is_aws_managed && !permission.is_deleted);
        standing
            .map(|permission| {
                let templates: Vec<&String> = permission.versions.values().map(|(template, _)| template).collect();
                json!({ "arn": permission.arn, "name": permission.name, "tags": permission.tags, "templates": templates })
            })
            .collect()
    }
}

fn describe(share: &Share) -> Value {
    let standing = |associations: &Associations| -> Vec<String> {
        associations.iter().filter(|(_, each)| each.ended.is_none()).map(|(entity, _)| entity.clone()).collect()
    };
    let accepted = share.invitations.iter().filter(|invitation| {
        invitation.withdrawn.is_none() && invitation.answer.is_some_and(|(answer, _)| answer == "ACCEPTED")
    });
    json!({
        "arn": share.arn,
        "name": share.name,
        "allowsExternal": share.allows_external,
        "tags": share.tags,
        "principals": standing(&share.principals),
        "resources": standing(&share.resources),
        "sources": standing(&share.sources),
        "permissions": share.permissions.values().map(|(arn, _)| arn).collect::<Vec<_>>(),
        "acceptedBy": accepted.map(|invitation| &invitation.receiver).collect::<Vec<_>>(),
    })
}
