//! Zones. An id means the same place in every account and a name does not, so neither is ever
//! worked out from the other: only a [`ZoneMap`] joins them.

use std::{collections::BTreeMap, fmt};

use hawser_core::text;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub const ID_LABEL: &str = "topology.k8s.aws/zone-id";
pub const NAME_LABEL: &str = "topology.kubernetes.io/zone";

/// Karpenter reads all of these as the first.
pub const NAME_KEYS: &[&str] = &[NAME_LABEL, "failure-domain.beta.kubernetes.io/zone", "topology.ebs.csi.aws.com/zone"];

pub type Labels = BTreeMap<String, String>;

// Such as `use1-az4`. It is what ARC speaks of.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct ZoneId(pub String);

// Such as `us-east-1a`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct ZoneName(pub String);

/// An Availability Zone.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Zone {
    /// Its id, which is the same in every account.
    pub id: ZoneId,
    /// Its name in this account, if that is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<ZoneName>,
}

impl Zone {
    /// Whether the node or claim with these labels is here.
    pub fn holds(&self, labels: &Labels) -> bool {
        match (labels.get(ID_LABEL), labels.get(NAME_LABEL), &self.name) {
            (Some(id), ..) => *id == self.id.0,
            (None, Some(label), Some(name)) => *label == name.0,
            _ => false,
        }
    }

    /// The value that a node here has for this label, if that is one that names a zone.
    pub fn label(&self, key: &str) -> Option<&str> {
        let name = self.name.as_ref().filter(|_| NAME_KEYS.contains(&key));
        if key == ID_LABEL { Some(&self.id.0) } else { name.map(|name| name.0.as_str()) }
    }

    /// Whether `value`, under either label, means this zone.
    pub fn is_called(&self, value: &str) -> bool {
        self.id.0 == value || self.name.as_ref().is_some_and(|name| name.0 == value)
    }
}

impl fmt::Display for Zone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.name {
            Some(name) => write!(f, "{} ({})", name.0, self.id.0),
            None => f.write_str(&self.id.0),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct ZoneMap(BTreeMap<ZoneId, ZoneName>);

impl ZoneMap {
    /// What is known already stands, so the best source goes first.
    pub fn learn(&mut self, id: &str, name: &str) {
        if !self.0.iter().any(|(known_id, known_name)| known_id.0 == id || known_name.0 == name) {
            self.0.insert(ZoneId(id.to_owned()), ZoneName(name.to_owned()));
        }
    }

    pub fn learn_zone(&mut self, zone: &Zone) {
        if let Some(name) = &zone.name {
            self.learn(&zone.id.0, &name.0);
        }
    }

    pub fn learn_labels(&mut self, labels: &Labels) {
        if let Some((id, name)) = labels.get(ID_LABEL).zip(labels.get(NAME_LABEL)) {
            self.learn(id, name);
        }
    }

    pub fn zones(&self) -> impl Iterator<Item = Zone> {
        self.0.keys().map(|id| self.zone(id))
    }

    pub fn zone(&self, id: &ZoneId) -> Zone {
        Zone { id: id.clone(), name: self.0.get(id).cloned() }
    }

    /// The zone that a person means by a name or an id.
    pub fn find(&self, typed: &str) -> Result<Zone, String> {
        let value = text::trim(typed).to_ascii_lowercase();
        self.zones().find(|zone| zone.is_called(&value)).ok_or_else(|| {
            let mut known: Vec<String> = self.zones().map(|zone| zone.to_string()).collect();
            known.sort();
            if known.is_empty() {
                return "no zone is known; set --aws-region, and allow ec2:DescribeAvailabilityZones".to_owned();
            }
            format!("{} is not a known zone; use a name or an id from: {}", text::quote(typed), known.join(", "))
        })
    }
}

/// What was typed, if it has the form of an id. For when no map can say more.
pub fn as_id(typed: &str) -> Option<ZoneId> {
    let value = text::trim(typed).to_ascii_lowercase();
    let (place, number) = value.rsplit_once("-az")?;
    let is_word = |word: &str| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphanumeric());
    let is_id = is_word(number) && number.parse::<u8>().is_ok() && place.split('-').all(is_word);
    is_id.then_some(ZoneId(value))
}

#[cfg(test)]
pub mod fixture {
    use super::{Zone, ZoneMap};

    /// The letters and numbers do not line up, as in a real account.
    pub fn map() -> ZoneMap {
        let mut map = ZoneMap::default();
        for (id, name) in [("use1-az4", "us-east-1a"), ("use1-az6", "us-east-1b"), ("use1-az1", "us-east-1c")] {
            map.learn(id, name);
        }
        map
    }

    pub fn zone(letter: char) -> Zone {
        map().find(&format!("us-east-1{letter}")).unwrap()
    }
}

#[cfg(test)]
mod tests {
    use properties::Parser;

    use super::{fixture::*, *};

    #[test]
    fn a_zone_is_found_as_people_type_it_and_an_unknown_one_gets_the_choices() {
        for typed in ["us-east-1a", " US-East-1A\r\n", "use1-az4"] {
            assert_eq!(map().find(typed).unwrap().to_string(), "us-east-1a (use1-az4)");
        }
        assert_eq!(
            map().find("us-east-1").unwrap_err(),
            r#""us-east-1" is not a known zone; use a name or an id from: us-east-1a (use1-az4), us-east-1b (use1-az6), us-east-1c (use1-az1)"#
        );
    }

    #[test]
    fn the_id_label_decides_and_the_name_label_stands_in() {
        let labels = |pairs: &[(&str, &str)]| pairs.iter().map(|(k, v)| ((*k).to_owned(), (*v).to_owned())).collect();
        assert!(zone('a').holds(&labels(&[(NAME_LABEL, "us-east-1a")])));
        assert!(zone('a').holds(&labels(&[(NAME_LABEL, "us-east-1c"), (ID_LABEL, "use1-az4")])));
        assert!(!zone('a').holds(&labels(&[(NAME_LABEL, "us-east-1a"), (ID_LABEL, "use1-az1")])));
        assert!(!Zone { name: None, ..zone('a') }.holds(&labels(&[])));
    }

    #[test]
    fn a_later_source_cannot_contradict_an_earlier() {
        let mut map = map();
        map.learn("use1-az4", "us-east-1f");
        map.learn("use1-az9", "us-east-1a");
        assert_eq!(map.zones().collect::<Vec<_>>(), [zone('c'), zone('a'), zone('b')]);
    }

    #[test]
    fn a_zone_keeps_the_laws_of_a_parser() {
        Parser::of("[a-z]{3}[1-9](-[a-z]{3}1)?-az[1-9]", |typed| as_id(typed).map(|id| id.0).ok_or("no id"))
            .round_trips()
            .ignores_padding()
            .ignores_case()
            .withstands_damage("([a-z0-9]+-)+az[0-9]+", &["no id"]);
        Parser::of("us-east-1[abc]|use1-az[146]", |typed| map().find(typed).map(|zone| zone.id.0))
            .ignores_padding()
            .ignores_case()
            .withstands_damage("use1-az[146]", &["use a name or an id from"]);
    }
}
