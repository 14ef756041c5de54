//! Tags, which accelerators and attachments carry.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Reply, Request, attachments,
    errors::invalid,
    names::{Kind, Name},
    request::shuffled,
    state::State,
};
use crate::{
    settings::Settings,
    tags::{Tags, is_reserved, is_valid},
    wire::Error,
    world::Millis,
};

/// Every version, oldest first, because the tagging API shows old ones. Empty if there never was a tag.
#[derive(Clone, Default)]
pub struct TagHistory(Vec<(Millis, Tags)>);

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Tagging {
    tags: Option<Vec<Tag>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Tag {
    key: String,
    value: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Untagging {
    tag_keys: Vec<String>,
}

impl TagHistory {
    pub(super) fn from_request(request: &Request<'_>) -> Result<Self, Error> {
        let mut history = Self::default();
        history.add(request.parse::<Tagging>()?.tags.unwrap_or_default(), request)?;
        Ok(history)
    }

    pub fn as_of(&self, moment: Millis) -> Option<&Tags> {
        self.0.iter().rev().find(|(written, _)| *written <= moment).map(|(_, tags)| tags)
    }

    pub fn latest(&self) -> Tags {
        self.as_of(Millis::MAX).cloned().unwrap_or_default()
    }

    pub fn set(&mut self, tags: Tags, now: Millis) {
        if tags != self.latest() {
            self.0.push((now, tags));
        }
    }

    fn add(&mut self, added: Vec<Tag>, request: &Request<'_>) -> Result<(), Error> {
        let mut given = Tags::new();
        for Tag { key, value } in added {
            check(&key, &value)?;
            if given.insert(key, value).is_some() {
                return Err(invalid("A tag key is given twice."));
            }
        }
        let mut tags = self.latest();
        tags.extend(given);
        let quota = request.settings.aws.max_tags;
        if tags.keys().filter(|key| !is_reserved(key)).count() > quota {
            return Err(invalid(format!("An accelerator can have at most {quota} tags.")));
        }
        self.set(tags, request.now);
        Ok(())
    }
}

pub(super) fn list(state: &State, request: &Request<'_>) -> Reply {
    let tags = match resource(request)? {
        name @ Name { kind: Kind::Attachment, .. } => &attachments::owned(state, name, request)?.tags,
        name => &state.accelerator(name, request)?.tags,
    };
    Ok(json!({ "Tags": describe(&tags.latest(), request.settings) }))
}

pub(super) fn tag(state: &mut State, request: &Request<'_>) -> Reply {
    let added = request.parse::<Tagging>()?.tags.ok_or_else(|| invalid("Tags is required."))?;
    change(state, request, |history| history.add(added, request))
}

pub(super) fn untag(state: &mut State, request: &Request<'_>) -> Reply {
    let Untagging { tag_keys } = request.parse()?;
    tag_keys.iter().try_for_each(|key| check(key, ""))?;
    change(state, request, |history| {
        let mut tags = history.latest();
        tags.retain(|key, _| !tag_keys.contains(key));
        history.set(tags, request.now);
        Ok(())
    })
}

fn change(state: &mut State, request: &Request<'_>, edit: impl FnOnce(&mut TagHistory) -> Result<(), Error>) -> Reply {
    match resource(request)? {
        name @ Name { kind: Kind::Attachment, .. } => {
            let mut attachment = attachments::owned(state, name, request)?.clone();
            edit(&mut attachment.tags)?;
            state.attachments.insert(name.arn.to_owned(), attachment);
        }
        name => state.change(name, request, |accelerator, _| edit(&mut accelerator.tags))?,
    }
    Ok(json!({}))
}

pub fn describe(tags: &Tags, settings: &Settings) -> Vec<Value> {
    shuffled(settings, tags.iter().map(|(key, value)| json!({ "Key": key, "Value": value })))
}

fn resource<'a>(request: &Request<'a>) -> Result<Name<'a>, Error> {
    let arn = request.required("ResourceArn")?;
    Name::of_kind(arn, Kind::Attachment).or_else(|_| Name::of_kind(arn, Kind::Accelerator))
}

fn check(key: &str, value: &str) -> Result<(), Error> {
    if is_valid(key, value) { Ok(()) } else { Err(invalid(format!("The tag {key} is not valid."))) }
}
