//! The received resources by type, for status and for a ConfigMap.

use std::collections::BTreeMap;

use hawser_core::{aws::Arn, text};
use serde_json::{Map, Value};

use crate::api::ReceivedResource;

/// These keep a status small, and a ConfigMap within its 1 MiB.
const IN_STATUS: (usize, usize) = (100, 500);
const IN_CONFIG_MAP: (usize, usize) = (3000, 3000);

type ByType = BTreeMap<String, Vec<ReceivedResource>>;

/// Such as `ec2:transit-gateway`, as the tagging API writes it.
fn type_and_id(arn: &str) -> Option<(String, String)> {
    let Arn { service, resource, .. } = Arn::parse(arn).ok()?;
    let id = resource.rsplit(['/', ':']).next()?.to_owned();
    let type_ = resource.trim_start_matches('/').split_once(['/', ':']).map(|(type_, _)| format!("{service}:{type_}"));
    Some((type_.unwrap_or(service), id))
}

/// At most `of_each` of a type, and `in_all`. The rarest types come first, so that one large type hides no other.
fn by_type(arns: &[String], (of_each, in_all): (usize, usize)) -> ByType {
    let mut all = ByType::new();
    for (arn, (type_, id)) in arns.iter().filter_map(|arn| Some((arn, type_and_id(arn)?))) {
        all.entry(type_).or_default().push(ReceivedResource { arn: arn.clone(), id });
    }
    let (mut lists, mut room) = (all.values_mut().collect::<Vec<_>>(), in_all);
    lists.sort_by_key(|list| list.len());
    for list in lists {
        list.truncate(of_each.min(room));
        room -= list.len();
    }
    all.retain(|_, list| !list.is_empty());
    all
}

pub fn for_status(arns: &[String]) -> ByType {
    by_type(arns, IN_STATUS)
}

/// A key for one resource goes on naming it for as long as it is shared, whatever is added. `earlier` is the data so far,
/// and `named` is what outlasts a change to that.
pub fn for_config_map(arns: &[String], earlier: Option<&Value>, named: &mut BTreeMap<String, String>) -> Value {
    let mut data = Map::new();
    for (type_, resources) in by_type(arns, IN_CONFIG_MAP) {
        let key =
            |suffix: &str| format!("{}.{suffix}", type_.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "."));
        let chosen = named.get(&key("arn")).map(String::as_str).or_else(|| earlier?.get(key("arn"))?.as_str());
        let single = resources.iter().find(|one| resources.len() == 1 || chosen == Some(&one.arn));
        named.extend(single.map(|one| (key("arn"), one.arn.clone())));
        let entries = single.into_iter().flat_map(|one| [("id", one.id.clone()), ("arn", one.arn.clone())]).chain([
            ("ids", text::join(resources.iter().map(|one| &one.id), ",")),
            ("arns", text::join(resources.iter().map(|one| &one.arn), ",")),
        ]);
        data.extend(entries.map(|(suffix, value)| (key(suffix), value.into())));
    }
    data.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn arns(resources: impl IntoIterator<Item = String>) -> Vec<String> {
        resources.into_iter().map(|resource| format!("arn:aws:ec2:eu-west-1:111111111111:{resource}")).collect()
    }

    #[test]
    fn a_key_for_one_resource_never_moves_to_another_while_that_one_is_shared() {
        let mut data = None;
        for (ids, single) in [("b", Some("b")), ("a b", Some("b")), ("a c", None), ("c", Some("c"))] {
            let next = for_config_map(
                &arns(ids.split(' ').map(|id| format!("prefix-list/{id}"))),
                data.as_ref(),
                &mut BTreeMap::new(),
            );
            assert_eq!(
                (next["ec2.prefix-list.id"].as_str(), &next["ec2.prefix-list.ids"]),
                (single, &ids.replace(' ', ",").into())
            );
            data = Some(next);
        }
    }

    #[test]
    fn status_is_bounded_and_keeps_the_rare_types() {
        let many = (0..5000).map(|number| format!("type{}/r{number}", number % 9));
        let shown = for_status(&arns(many.chain(["zone:z".to_owned()])));
        assert_eq!((shown.values().map(Vec::len).sum::<usize>(), shown["ec2:zone"][0].id.as_str()), (500, "z"));
    }
}
