//! Tags on shares and permissions.

use serde_json::{Value, json};

use super::{Reply, Request, state::State};
use crate::{
    tags::{Tags, is_valid},
    wire::Error,
};

pub fn tag(state: &mut State, request: &Request<'_>) -> Reply {
    change(state, request, |tags| add(tags, request))
}

pub fn untag(state: &mut State, request: &Request<'_>) -> Reply {
    change(state, request, |tags| {
        let keys = request.list("tagKeys");
        keys.iter().try_for_each(|key| check(key, ""))?;
        tags.retain(|key, _| !keys.contains(&key.as_str()));
        Ok(())
    })
}

fn change(state: &mut State, request: &Request<'_>, edit: impl FnOnce(&mut Tags) -> Result<(), Error>) -> Reply {
    match (request.text("resourceShareArn"), request.text("resourceArn")) {
        (Some(_), None) => state.change(request, |share, _| edit(&mut share.tags))?,
        (None, Some(permission)) => edit(&mut state.catalogue.owned(permission, request)?.tags)?,
        _ => return Err(Error::new("InvalidParameter", "Specify either resourceShareArn or resourceArn.")),
    }
    Ok(json!({}))
}

pub fn add(tags: &mut Tags, request: &Request<'_>) -> Result<(), Error> {
    let mut merged = tags.clone();
    for tag in request.items("tags") {
        let [key, value] = ["key", "value"].map(|field| tag.get(field).and_then(Value::as_str).unwrap_or_default());
        check(key, value)?;
        merged.insert(key.to_owned(), value.to_owned());
    }
    if merged.len() > request.settings.aws.max_tags {
        return Err(Error::new(
            "TagLimitExceeded",
            format!("A resource can have at most {} tags.", request.settings.aws.max_tags),
        ));
    }
    *tags = merged;
    Ok(())
}

fn check(key: &str, value: &str) -> Result<(), Error> {
    if is_valid(key, value) {
        Ok(())
    } else {
        Err(Error::new("InvalidParameter", format!("The tag {key} is not valid.")))
    }
}

pub fn describe(tags: &Tags) -> Vec<Value> {
    let mut listed: Vec<Value> = tags.iter().map(|(key, value)| json!({ "key": key, "value": value })).collect();
    fastrand::shuffle(&mut listed);
    listed
}
