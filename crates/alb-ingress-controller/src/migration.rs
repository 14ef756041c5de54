//! `plan --from-class`: what would become of another class's Ingresses on a new class of ours. It asks nothing of STACKIT.

use std::collections::BTreeSet;

use anyhow::ensure;
use hawser_core::{App, Key, Printout, text};
use k8s_openapi::jiff::Timestamp;
use kube::api::ObjectMeta;
use serde::Serialize;
use serde_json::json;

use crate::{
    api::IngressClass,
    desired::{Cluster, Desired, Inputs, Member, Policy},
    model::Record,
    reconcile::Watches,
    routing::{Incumbents, MAX_BACKENDS, Protocol},
    spec::{Defaults, ProjectConfig},
};

pub fn wire(app: &mut App, class: &str, policy: Policy, responder: Option<Key>) {
    // The other controller serves these too.
    let watches = Watches::new(app, Policy { legacy_class_annotation: true, default_class: true, ..policy }, responder);
    let metadata = ObjectMeta { name: Some(text::trim(class).to_ascii_lowercase()), ..ObjectMeta::default() };
    let class = IngressClass { metadata, spec: None };
    app.plan_instead(move || {
        let (watches, class) = (watches.clone(), class.clone());
        async move {
            let secrets = watches.read_secrets(|cluster| cluster.secrets_for(&class, &Record::default())).await?;
            watches.with_cluster(&secrets, |cluster| report(&class, cluster, Timestamp::now()))
        }
    });
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Verdict {
    Served,
    Changed,
    Refused,
}

impl Verdict {
    fn word(self) -> &'static str {
        match self {
            Self::Served => "served",
            Self::Changed => "changed",
            Self::Refused => "refused",
        }
    }
}

struct Entry<'a> {
    key: &'a Key,
    verdict: Verdict,
    reasons: Vec<&'a str>,
}

impl<'a> Entry<'a> {
    fn of(member: &'a Member) -> Self {
        let mut reasons: Vec<&str> = member.warnings.iter().chain(&member.advice).map(String::as_str).collect();
        let is_served = member.is_served();
        if is_served && member.protocols.contains(&Protocol::Https) && !member.redirects_to_https {
            reasons.push(if member.protocols.contains(&Protocol::Http) {
                "plain HTTP is served too, and is not redirected to HTTPS"
            } else {
                "plain HTTP is not served, and is not redirected to HTTPS"
            });
        }
        let verdict = match (is_served, reasons.is_empty()) {
            (true, true) => Verdict::Served,
            (true, false) => Verdict::Changed,
            (false, _) => Verdict::Refused,
        };
        Self { key: &member.key, verdict, reasons }
    }
}

fn report(class: &IngressClass, cluster: &Cluster<'_>, now: Timestamp) -> anyhow::Result<Printout> {
    let inputs = Inputs::read(class, Defaults::Standard, &Record::default(), cluster, &ProjectConfig::default(), now)?;
    let Desired { mut members, pools_wanted, .. } = inputs.resolve(&Incumbents::default(), &[].into());
    let name = class.metadata.name.as_deref().unwrap_or_default();
    let named =
        cluster.ingresses.iter().filter_map(|one| one.spec.ingress_class_name.as_ref().or(one.legacy_class.as_ref()));
    let in_use = text::some_of(named.collect::<BTreeSet<_>>(), ", ");
    ensure!(
        !members.is_empty(),
        "--from-class: no Ingress has the class {}; those in use are [{in_use}]",
        text::quote(name)
    );

    members.sort_by(|one, other| one.key.cmp(&other.key));
    let entries: Vec<Entry<'_>> = members.iter().map(Entry::of).collect();
    let mut lines = Vec::new();
    for Entry { key, verdict, reasons } in &entries {
        lines.push(format!("Ingress {key}: {}", verdict.word()));
        lines.extend(reasons.iter().map(|reason| format!("  {}", text::message(reason))));
    }
    let counts = [Verdict::Served, Verdict::Changed, Verdict::Refused].map(|verdict| {
        format!("{} {}", entries.iter().filter(|entry| entry.verdict == verdict).count(), verdict.word())
    });
    let most = MAX_BACKENDS;
    let advice = if pools_wanted > most { ", so split them between classes" } else { "" };
    lines.push(format!("\nOn a new class: {}.", counts.join(", ")));
    lines.push(format!("They need {pools_wanted} of a class's {most} backend pools{advice}. Nothing was written.\n"));

    let ingresses = entries.iter().map(|Entry { key, verdict, reasons }| {
        json!({ "namespace": key.namespace.as_deref(), "name": &*key.name, "verdict": verdict, "reasons": reasons })
    });
    let pools = json!({ "needed": pools_wanted, "limit": most });
    Ok(Printout {
        text: lines.join("\n"),
        warnings: entries.iter().filter(|entry| entry.verdict != Verdict::Served).count(),
        json: json!({ "class": name, "pools": pools, "ingresses": ingresses.collect::<Vec<_>>() }),
    })
}
