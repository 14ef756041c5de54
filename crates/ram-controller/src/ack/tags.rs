//! The tags that a share or permission should have: ACK's defaults, the object's own and the core's.

use hawser_core::{
    Context, FieldErrors, Managed,
    record::Identity,
    tags::{self, MAX_TAGS, Owner, TagDiff, TagPolicy, Tags, WantedTags},
    text,
};
use kube::api::ObjectMeta;
use serde::Serialize;

use crate::api::Tag;

/// Those of ACK's Helm chart.
pub const DEFAULT_TEMPLATES: &str = "services.k8s.aws/controller-version=%CONTROLLER_SERVICE%-%CONTROLLER_VERSION%,\
    services.k8s.aws/namespace=%K8S_NAMESPACE%,app.kubernetes.io/managed-by=%MANAGED_BY%,\
    kro.run/kro-version=%KRO_VERSION%";

/// Set at creation and never compared, or each upgrade would write to every resource.
const VERSION_KEY: &str = "services.k8s.aws/controller-version";
const NAMESPACE_KEY: &str = "services.k8s.aws/namespace";

/// What the flags say about every resource's tags.
#[derive(Clone, Debug, Default)]
pub struct TagRules {
    pub policy: TagPolicy,
    /// Their values hold variables such as `%K8S_NAMESPACE%`.
    pub templates: Tags,
    pub cluster: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize)]
#[serde(transparent)]
pub struct Tagging {
    pub wanted: WantedTags,
    #[serde(skip)]
    version: Option<String>,
}

impl TagRules {
    pub fn owner(&self, identity: &Identity) -> Owner {
        Owner::new(identity, self.cluster.as_deref())
    }

    pub fn resolve(
        &self,
        errors: &mut FieldErrors,
        kind: &str,
        meta: &ObjectMeta,
        owner: &Owner,
        declared: &[Tag],
    ) -> Tagging {
        let expanded = self.templates.iter().map(|(key, template)| (key.clone(), expand(template, kind, meta)));
        let is_ours_to_set = |key: &String| {
            !self.policy.default_tags.contains_key(key) && !self.policy.external_managed_tags.contains(key)
        };
        let mut tags: Tags = expanded.filter(|(key, value)| !value.is_empty() && is_ours_to_set(key)).collect();
        tags.extend(self.declared(errors, declared));

        let mut wanted = self.policy.resolve(owner, tags);
        let count = wanted.tags.len();
        if count > MAX_TAGS {
            let fault =
                format!("with the default and ownership tags there are {count}, and RAM takes {MAX_TAGS}; remove some");
            errors.add("spec.tags", fault);
        }
        Tagging { version: wanted.tags.remove(VERSION_KEY), wanted }
    }

    fn declared(&self, errors: &mut FieldErrors, declared: &[Tag]) -> Tags {
        let mut tags = Tags::new();
        for (index, tag) in declared.iter().enumerate() {
            let [key, value] = [&tag.key, &tag.value].map(|part| text::trim(part.as_deref().unwrap_or_default()));
            let path = format_args!("spec.tags[{index}]");
            if errors.check(path, self.policy.admit(key, value)).is_some()
                && tags.insert(key.to_owned(), value.to_owned()).is_some_and(|earlier| earlier != value)
            {
                errors.add(path, format!("{} is given two values; keep one", text::quote(key)));
            }
        }
        tags
    }
}

fn expand(template: &str, kind: &str, meta: &ObjectMeta) -> String {
    let label = |key| meta.labels.as_ref().and_then(|labels| labels.get(key)).map(String::as_str);
    let variables = [
        ("%CONTROLLER_SERVICE%", Some("ram")),
        ("%CONTROLLER_VERSION%", Some(env!("CARGO_PKG_VERSION"))),
        ("%K8S_NAMESPACE%", meta.namespace.as_deref()),
        ("%K8S_RESOURCE_NAME%", meta.name.as_deref()),
        ("%K8S_RESOURCE_KIND%", Some(kind)),
        ("%MANAGED_BY%", label("app.kubernetes.io/managed-by")),
        ("%KRO_VERSION%", label("kro.run/kro-version")),
    ];
    variables.iter().fold(template.to_owned(), |text, (name, value)| text.replace(name, value.unwrap_or_default()))
}

/// The namespace that the tags give the resource to, unless it has been released.
pub fn namespace_of(live: &Tags) -> Option<(&'static str, &str)> {
    let named = [tags::NAMESPACE, NAMESPACE_KEY].into_iter().find_map(|key| Some((key, live.get(key)?.as_str())));
    named.filter(|(_, namespace)| !namespace.is_empty() && !tags::is_released(live))
}

impl Tagging {
    pub fn given<M: Managed>(self, cx: &Context<'_, M>) -> Self {
        Self { wanted: self.wanted.given(&cx.tag_keys, &cx.cluster).heeding(&cx.ignored), ..self }
    }

    pub fn at_creation(&self) -> Tags {
        let version = self.version.clone().map(|version| (VERSION_KEY.to_owned(), version));
        self.wanted.marked(self.wanted.tags.clone().into_iter().chain(version).collect())
    }

    /// What was not made here gets no ownership tags, unless it has another object's.
    pub fn diff(&self, live: &Tags, is_inherited: bool) -> TagDiff {
        let mut diff = self.wanted.diff(live);
        diff.remove.retain(|key| key != VERSION_KEY);
        if is_inherited && !live.keys().any(|key| tags::is_ownership_key(key)) {
            diff.set.retain(|key, _| !tags::is_ownership_key(key));
        }
        diff
    }

    /// The tags in `live` that a spec must declare in order to manage them.
    pub fn undeclared(&self, live: &Tags) -> Vec<Tag> {
        let is_declarable =
            |key: &&String| !tags::is_ownership_key(key) && ![VERSION_KEY, tags::RELEASED].contains(&key.as_str());
        let keys = self.wanted.undeclared(live).filter(is_declarable).cloned();
        keys.map(|key| Tag { value: live.get(&key).cloned(), key: Some(key) }).collect()
    }
}

#[cfg(test)]
impl From<WantedTags> for Tagging {
    fn from(wanted: WantedTags) -> Self {
        Self { wanted, version: None }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn resolve(templates: &str, declared: &Value) -> Tagging {
        let rules = TagRules { templates: tags::parse_tags(templates).unwrap(), ..TagRules::default() };
        let meta = json!({ "namespace": "web", "name": "shop", "labels": { "app.kubernetes.io/managed-by": "Helm" } });
        let owner = rules.owner(&Identity { id: "1".into(), namespace: "web".into(), name: "shop".into() });
        let (meta, declared): (_, Vec<Tag>) = serde_json::from_value(json!([meta, declared])).unwrap();
        rules.resolve(&mut FieldErrors::default(), "Permission", &meta, &owner, &declared)
    }

    #[test]
    fn variables_are_expanded_an_empty_value_is_dropped_and_the_spec_wins() {
        let templates = "a=%K8S_RESOURCE_KIND%/%K8S_RESOURCE_NAME%,b=%MANAGED_BY%,c=%KRO_VERSION%,d=%K8S_NAMESPACE%";
        let mut tags = resolve(templates, &json!([{ "key": "d", "value": "mine" }])).at_creation();
        tags.retain(|key, _| !tags::is_ownership_key(key));
        assert_eq!(json!(tags), json!({ "a": "Permission/shop", "b": "Helm", "d": "mine" }));
    }

    #[test]
    fn what_ack_left_needs_no_write_even_with_its_version_in_the_spec() {
        let live = json!({ VERSION_KEY: "ram-1.2.1", "services.k8s.aws/namespace": "web", "app.kubernetes.io/managed-by": "Helm" });
        let live: Tags = serde_json::from_value(live).unwrap();
        for declared in [json!([]), json!([{ "key": VERSION_KEY, "value": "ram-1.0.0" }])] {
            assert_eq!(resolve(DEFAULT_TEMPLATES, &declared).diff(&live, true), TagDiff::default());
        }
        assert_eq!(
            resolve(DEFAULT_TEMPLATES, &json!([])).diff(&live, false).set.len(),
            3,
            "our own gets its marks back"
        );
    }
}
