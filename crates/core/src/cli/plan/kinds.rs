//! Tells the kinds that the controller reads from those that it does not, and from slips for the former.

use crate::{kube::Source, resource::spelling, runtime::App, text};

pub(super) enum Kinship<'a> {
    Read(&'a dyn Source),
    /// With the fix.
    Misspelt(String),
    Foreign,
}

pub(super) async fn kinship<'a>(app: &'a App, api_version: &str, kind: &str) -> Kinship<'a> {
    let resources = || app.sources.iter().map(|source| (&**source, source.resource()));
    if let Some((source, _)) = resources().find(|(_, ours)| ours.kind == kind && ours.api_version == api_version) {
        return Kinship::Read(source);
    }
    let group = api_version.rsplit_once('/').unwrap_or_default().0;
    let near = resources().filter(|(_, ours)| is_slip(group, kind, &ours.group, &ours.kind));
    let Some((source, ours)) = near.min_by_key(|(_, ours)| strsim::osa_distance(kind, &ours.kind)) else {
        return Kinship::Foreign;
    };
    // It goes into a URL.
    let is_plain =
        api_version.chars().all(|c| c.is_ascii_alphanumeric() || "./-".contains(c)) && !api_version.contains("..");
    match is_plain && app.connection.serves(api_version, kind).await {
        true if (ours.group.as_str(), ours.kind.as_str()) == (group, kind) => Kinship::Read(source),
        true => Kinship::Foreign,
        false => Kinship::Misspelt(format!(
            "{} in {} is not served; write {} in {}",
            text::quote(kind),
            text::quote(api_version),
            ours.kind,
            ours.api_version
        )),
    }
}

/// A group without a dot is built in, so it cannot be that of a CRD which comes with the same change.
fn is_slip(group: &str, kind: &str, our_group: &str, our_kind: &str) -> bool {
    let stem = |kind: &str| kind.to_lowercase().trim_end_matches(['e', 's']).to_owned();
    let ends =
        |group: &str| [group.split('.').next(), group.rsplit('.').next()].map(|label| label.map(str::to_lowercase));
    (stem(kind) == stem(our_kind) || spelling::is_near(kind, our_kind))
        && (!group.contains('.') || spelling::is_near(group, our_group) || ends(group) == ends(our_group))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slip_is_near_in_both_group_and_kind() {
        let (ram, networking) = (("ram.services.k8s.aws", "ResourceShare"), ("networking.k8s.io", "Ingress"));
        for (group, kind, (our_group, our_kind), expected) in [
            ("ram.services.k8s.aws", "ResourceShares", ram, true),
            ("ram.service.k8s.aws", "resourceshare", ram, true),
            ("ram.k8s.aws", "ResourceShare", ram, true),
            ("", "ResourceShare", ram, true),
            ("ram.aws.upbound.io", "ResourceShare", ram, false),
            ("extensions", "Ingress", networking, true),
            ("networking.k8s.io", "Ingresses", networking, true),
            ("networking.k8s.io", "IngressClass", networking, false),
            ("serving.knative.dev", "Service", ("", "Service"), false),
            ("", "ServiceAccount", ("", "Service"), false),
            ("", "Pod", ("", "Node"), false),
        ] {
            assert_eq!(is_slip(group, kind, our_group, our_kind), expected, "{kind} in {group}");
        }
    }
}
