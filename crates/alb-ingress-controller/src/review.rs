//! What `plan -f` says of an object that no load balancer's plan would mention.

mod gateway;

use hawser_core::{App, Key, Review, Reviewer, check_fields, check_name, resource::spelling, text};
use k8s_openapi::api::networking::v1;
use kube::ResourceExt;
use serde_json::{Value, json};

use crate::{
    api::{CONTROLLER, Ingress, IngressClass, controller_of},
    desired::Cluster,
    reconcile::{GatewayWatches, Watches},
};

pub fn wire(app: &mut App, watches: &Watches, gateways: Option<&GatewayWatches>) {
    if let Some(gateways) = gateways {
        gateway::wire(app, gateways);
    }
    let sees_all_classes = app.settings().selector().is_none();
    app.review::<Ingress>(Ingresses { watches: watches.clone(), sees_all_classes });
    app.review::<IngressClass>(Classes(watches.clone()));
}

struct Ingresses {
    watches: Watches,
    sees_all_classes: bool,
}

impl Reviewer for Ingresses {
    fn admit(&self, object: &mut Value, is_new: bool) -> Result<(), String> {
        check_fields::<v1::Ingress>(object)?;
        // What does not decode is reported later, with its place.
        let Ok(ingress) = serde_json::from_value::<Ingress>(object.clone()) else { return Ok(()) };
        check_rules(&ingress)?;
        if is_new
            && named_class(&ingress).is_none()
            && let Some(Value::Object(spec)) = object.get_mut("spec")
        {
            spec.insert(
                "ingressClassName".to_owned(),
                self.watches.with_cluster(&[].into(), |cluster| json!(cluster.default_class())),
            );
        }
        Ok(())
    }

    fn review(&self, key: &Key) -> Option<Review> {
        let ingress = self.watches.ingresses.get(key)?;
        let review = self.watches.with_cluster(&[].into(), |cluster| Some(review(ingress.decoded()?, cluster)))?;
        Some(match review {
            Review::Warning(_) if !self.sees_all_classes => {
                Review::Note("no IngressClass within --watch-selectors serves it".to_owned())
            }
            review => review,
        })
    }
}

fn named_class(ingress: &Ingress) -> Option<&String> {
    ingress.spec.ingress_class_name.as_ref().or(ingress.legacy_class.as_ref())
}

fn review(ingress: &Ingress, cluster: &Cluster<'_>) -> Review {
    let unserved = |why: String| Review::Warning(format!("spec.ingressClassName: no class will serve it, since {why}"));
    let ours = cluster.classes.iter().filter(|class| controller_of(class) == Some(CONTROLLER));
    let choices = format!("name one of [{}]", text::some_of(ours.map(|class| class.name_any()), ", "));
    let Some(name) = named_class(ingress).or(cluster.default_class()) else {
        return unserved(format!("it names none, and none is the default; {choices}"));
    };
    let Some(class) = cluster.classes.iter().find(|class| class.name_any() == *name) else {
        return unserved(format!("there is no IngressClass {}; create it, or {choices}", text::quote(name)));
    };
    match controller_of(class).unwrap_or_default() {
        CONTROLLER if cluster.members(class).any(|member| Key::of(member) == Key::of(ingress)) => {
            Review::ServedBy(Key::of(*class))
        }
        CONTROLLER => unserved(format!("the field is not set; set it to {name}")),
        _ if let Some(fault) = misspelt_controller(class) => unserved(format!("in IngressClass {name}, {fault}")),
        other => Review::Note(format!("it is left to {}, the controller of IngressClass {name}", text::quote(other))),
    }
}

fn misspelt_controller(class: &IngressClass) -> Option<String> {
    let given = controller_of(class).filter(|given| *given != CONTROLLER)?;
    let is_meant = spelling::is_near(given, CONTROLLER) || given.to_ascii_lowercase().contains("stackit");
    is_meant.then(|| format!("spec.controller is {}; write {CONTROLLER}", text::quote(given)))
}

/// The slips that people make most, of those that the API server refuses.
fn check_rules(ingress: &Ingress) -> Result<(), String> {
    for (index, rule) in ingress.spec.rules.iter().flatten().enumerate() {
        if let Some(host) = rule.host.as_deref().filter(|host| !host.is_empty()) {
            check_name(host.strip_prefix("*.").unwrap_or(host))
                .map_err(|fault| format!("spec.rules[{index}].host: {fault}"))?;
        }
        for (place, path) in rule.http.iter().flat_map(|http| &http.paths).enumerate() {
            let (field, text) =
                (format!("spec.rules[{index}].http.paths[{place}]"), path.path.as_deref().unwrap_or_default());
            match path.path_type.as_str() {
                "ImplementationSpecific" if text.is_empty() => {}
                "Exact" | "Prefix" | "ImplementationSpecific" if text.starts_with('/') => {}
                "Exact" | "Prefix" | "ImplementationSpecific" => {
                    return Err(format!("{field}.path: start it with a slash"));
                }
                _ => return Err(format!("{field}.pathType: use Exact, Prefix or ImplementationSpecific")),
            }
        }
    }
    Ok(())
}

struct Classes(Watches);

impl Reviewer for Classes {
    fn review(&self, key: &Key) -> Option<Review> {
        misspelt_controller(self.0.classes.get(key)?.decoded()?).map(Review::Warning)
    }
}
