//! Manifests for the shares that the account owns.

use hawser_core::{App, Draft, FieldErrors, Problem, without_blanks};

use super::{
    cloud,
    desired::{Desired, NAME, PERMISSION_ARNS, PRINCIPALS, RESOURCES, SOURCES, desired},
    model::{Catalogue, Share, present},
    plan::spec_of,
    resource_refs::ResourceRefs,
};
use crate::{
    ack::tags::Tagging,
    api::{ResourceShare, ResourceShareSpec},
    owned::Exporter,
};

pub fn wire(app: &mut App, exporter: Exporter<ResourceShare>, refs: ResourceRefs) {
    app.export::<ResourceShare, _>(move |request| {
        let (exporter, refs) = (exporter.clone(), refs.clone());
        async move {
            let scope = exporter.scope(ResourceShare::new("", ResourceShareSpec::default()), &request)?;
            let (shares, catalogue, has_sources) = cloud::read_all(&exporter.accounts.ram, &scope).await?;
            let exportable = shares.iter().map(|live| {
                let draft = |tags| {
                    draft(live, tags, &catalogue, has_sources)
                        .map(|draft| by_reference(draft, live, &refs, request.namespace()))
                };
                exporter.exportable(&request, live, &live.name, live.feature_set.as_deref(), draft)
            });
            Ok(exportable.collect())
        }
    });
}

/// Names each resource that an object in the namespace has by that object.
fn by_reference(mut draft: Draft, live: &Share, refs: &ResourceRefs, namespace: &str) -> Draft {
    let (mut arns, mut references) = (Vec::new(), Vec::new());
    for arn in present(&live.resources) {
        match refs.reference_to(namespace, &arn).filter(|_| references.len() < 100) {
            Some(reference) => references.push(reference),
            None => arns.push(arn),
        }
    }
    if let Some(spec) = draft.spec.as_object_mut() {
        spec.extend([("resourceARNs".to_owned(), arns.into()), ("resourceRefs".to_owned(), references.into())]);
    }
    draft
}

fn draft(live: &Share, tags: Tagging, catalogue: &Catalogue, has_sources: bool) -> Result<Draft, Problem> {
    if !has_sources && live.may_have_sources(&Desired::default()) {
        return Err(Problem::invalid(SOURCES, "they cannot be read; allow ram:ListSourceAssociations"));
    }
    let spec = without_blanks(spec_of(live, &tags));
    let read_back = desired(&serde_json::from_value(spec.clone()).unwrap_or_default(), tags, FieldErrors::default())?;

    let respelt = [
        (NAME, read_back.name != live.name),
        (PRINCIPALS, read_back.principals != present(&live.principals)),
        (RESOURCES, read_back.resources != present(&live.resources)),
        (SOURCES, read_back.sources != present(&live.sources)),
    ];
    let respelt = respelt.into_iter().filter(|(_, differs)| *differs);
    let mut inexpressible: Vec<_> =
        respelt.map(|(field, _)| (field, "the controller would spell it otherwise".to_owned())).collect();
    // A share follows the versions of a permission that an object manages.
    for attached in live.permissions.iter().flatten().filter(|attached| !attached.arn.contains(":ram::aws:")) {
        if catalogue.get(&attached.arn).is_some_and(|newest| newest.version > attached.version) {
            let reason = format!("the share has the old version {} of {}", attached.version, attached.arn);
            inexpressible.push((PERMISSION_ARNS, reason));
        }
    }
    Ok(Draft { spec, inexpressible, ..Draft::default() })
}
