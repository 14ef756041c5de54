//! What the exports of shares and permissions have in common: who else may own one, its tags, and how it is adopted.

use std::sync::Arc;

use hawser_core::{
    Draft, ExportRequest, Exportable, FieldErrors, Index, Key, Problem, decoded, ignored,
    tags::{self, Owner},
    text,
};
use kube::api::ObjectMeta;
use serde_json::json;

use super::Resource;
use crate::{
    accounts::Accounts,
    ack::{
        ADOPTION_FIELDS, ADOPTION_POLICY,
        tags::{TagRules, Tagging, namespace_of},
    },
    api::Reporting,
    cloud::AccountRegion,
};

#[derive(Clone)]
pub struct Exporter<K> {
    pub accounts: Arc<Accounts>,
    pub(super) by_arn: Index<K>,
    pub(super) tags: TagRules,
}

impl<K: Reporting> Exporter<K> {
    pub fn scope(&self, blank: K, request: &ExportRequest) -> Result<AccountRegion, Problem> {
        self.accounts.scope_of_new(blank, request.namespace())
    }

    /// `draft` is given the tags that the resource would get without declaring any.
    pub fn exportable(
        &self,
        request: &ExportRequest,
        live: &impl Resource,
        name: &str,
        feature_set: Option<&str>,
        draft: impl FnOnce(Tagging) -> Result<Draft, Problem>,
    ) -> Exportable {
        let (arn, namespace) = (live.arn().to_string(), Some(request.namespace().to_owned()));
        let manifest = self.obstacle(live, feature_set).map_or(Ok(()), Err).and_then(|()| {
            let meta = ObjectMeta { namespace: namespace.clone(), ..ObjectMeta::default() };
            let tagging =
                self.tags.resolve(&mut FieldErrors::default(), &K::kind(&()), &meta, &Owner::marked_with([]), &[]);
            let is_padded = |part: Option<String>| part.is_some_and(|part| text::trim(&part) != part);
            let has_padding =
                tagging.undeclared(live.tags()).into_iter().any(|tag| is_padded(tag.key) || is_padded(tag.value));
            let mut draft = draft(tagging).map_err(|problem| format!("a spec cannot express it: {problem}"))?;
            draft
                .inexpressible
                .extend(has_padding.then(|| (ignored::TAGS, "a tag begins or ends with a space".to_owned())));
            let annotations =
                [(ADOPTION_POLICY, "adopt".to_owned()), (ADOPTION_FIELDS, json!({ "arn": arn }).to_string())];
            Ok(Draft {
                namespace,
                annotations: annotations.map(|(key, value)| (key.to_owned(), value)).into(),
                ..draft
            })
        });
        Exportable { arn, name: name.to_owned(), tags: live.tags().clone(), manifest }
    }

    fn obstacle(&self, live: &impl Resource, feature_set: Option<&str>) -> Option<String> {
        let holders = self.by_arn.get(live.arn().as_str());
        if let Some(holder) = decoded(&holders).find(|holder| holder.owns() != Some(false)) {
            return Some(format!("{} {} owns it", K::kind(&()), Key::of(holder)));
        }
        if let Some((key, namespace)) = namespace_of(live.tags()) {
            let name = live.tags().get(tags::NAME).map(|name| format!(" {}", text::quote(name))).unwrap_or_default();
            return Some(format!(
                "an object{name} in the namespace {} owns it, by its tag {key}",
                text::quote(namespace)
            ));
        }
        if let Some(set) = feature_set.filter(|set| *set != "STANDARD") {
            return Some(format!("it is {set}, so RAM does not let it be changed; promote it first"));
        }
        (!live.is_active()).then(|| format!("it is {}", live.state()))
    }
}
