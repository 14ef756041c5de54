//! What the cluster says of a kind's CRD: which version it serves, and whether it is being deleted.

use k8s_openapi::{
    apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition,
    apimachinery::pkg::apis::meta::v1::Time,
};
use kube::Api;

use super::{
    Access, Connection, Object,
    client::{CallError, FORBIDDEN},
};

/// None for a kind that is built in.
fn name_of<K: Object>() -> Option<String> {
    let group = K::group(&());
    let is_built_in = !group.contains('.') || (group.ends_with(".k8s.io") && !group.starts_with("gateway."));
    (!is_built_in).then(|| format!("{}.{group}", K::plural(&())))
}

impl Access {
    pub(crate) fn to_definition<K: Object>() -> Option<Self> {
        Some(Self::to::<CustomResourceDefinition>(&["get"]).within(None, Some(name_of::<K>()?)))
    }
}

impl Connection {
    /// The best version in which a kind is served. None is proof that it is not, which a 404 is not.
    pub async fn served_version(&self, kind: &kube::api::ApiResource) -> Result<Option<String>, CallError> {
        let groups = self.call(self.client.list_api_groups()).await?.groups;
        for served in groups.into_iter().filter(|group| group.name == kind.group).flat_map(|group| group.versions) {
            let resources = self.call(self.client.list_api_group_resources(&served.group_version)).await?.resources;
            if resources.iter().any(|resource| resource.name == kind.plural) {
                return Ok(Some(served.version));
            }
        }
        Ok(None)
    }

    /// Whether this very kind is served in this very version.
    pub async fn serves(&self, api_version: &str, kind: &str) -> bool {
        let resources = if api_version.contains('/') {
            self.call(self.client.list_api_group_resources(api_version)).await
        } else {
            self.call(self.client.list_core_api_resources(api_version)).await
        };
        resources.is_ok_and(|served| served.resources.iter().any(|resource| resource.kind == kind))
    }

    /// Whether an object that was deleted at this time went with its CRD.
    pub async fn went_with_crd<K: Object>(&self, deleted_at: &Time) -> Result<bool, CallError> {
        let Some(name) = name_of::<K>() else { return Ok(false) };
        match self.call(Api::<CustomResourceDefinition>::all(self.client.clone()).get_metadata_opt(&name)).await {
            // An upstream controller's role can't read CRDs. Discovery says the same a moment later, and is open to all.
            Err(error) if error.is(FORBIDDEN) => {
                let served = self.call(self.client.list_api_group_resources(&K::api_version(&()))).await?.resources;
                Ok(!served
                    .iter()
                    .any(|one| one.name == K::plural(&()) && one.verbs.iter().any(|verb| verb == "create")))
            }
            read => Ok(read?.is_none_or(|crd| crd.metadata.deletion_timestamp.is_some_and(|at| at <= *deleted_at))),
        }
    }
}
