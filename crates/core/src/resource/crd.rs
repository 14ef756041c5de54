//! CRDs as Hawser ships them.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{
    CustomResourceDefinition, JSON, JSONSchemaProps, JSONSchemaPropsOrArray,
};
use kube::CustomResourceExt;
use serde_json::json;

/// `K`'s CRD, with four changes to what the derive makes.
///
/// The status defaults to an observed generation of -1, because kstatus counts an object without
/// a status as ready. And as in the upstream controllers' CRDs, `spec` is optional and a null is dropped.
/// The category makes `kubectl get hawser` work.
pub fn definition<K: CustomResourceExt>() -> CustomResourceDefinition {
    let mut crd = K::crd();
    crd.spec.names.categories = Some(vec!["hawser".to_owned()]);
    let versions = crd.spec.versions.iter_mut();
    for schema in versions.filter_map(|version| version.schema.as_mut()?.open_api_v3_schema.as_mut()) {
        schema.required = None;
        drop_nulls(schema);
        if let Some(status) = schema.properties.as_mut().and_then(|fields| fields.get_mut("status")) {
            status.default = Some(JSON(json!({ "observedGeneration": -1 })));
        }
    }
    crd
}

fn drop_nulls(schema: &mut JSONSchemaProps) {
    schema.nullable = None;
    schema.enum_.iter_mut().for_each(|choices| choices.retain(|choice| !choice.0.is_null()));
    schema.properties.iter_mut().flatten().for_each(|(_, field)| drop_nulls(field));
    if let Some(JSONSchemaPropsOrArray::Schema(item)) = &mut schema.items {
        drop_nulls(item);
    }
}
