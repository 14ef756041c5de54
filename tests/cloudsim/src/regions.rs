//! The commercial partition's regions, and three zones in each.

const AREAS: [&str; 9] = ["af", "ap", "ca", "eu", "il", "me", "mx", "sa", "us"];
const DIRECTIONS: [(&str, &str); 9] = [
    ("central", "c"),
    ("east", "e"),
    ("north", "n"),
    ("northeast", "ne"),
    ("northwest", "nw"),
    ("south", "s"),
    ("southeast", "se"),
    ("southwest", "sw"),
    ("west", "w"),
];

/// The letters and the numbers do not line up, as they do not in a real account.
const ZONES: [(char, u8); 3] = [('a', 4), ('b', 6), ('c', 1)];

pub struct Zone {
    pub name: String,
    pub id: String,
}

pub fn zones(region: &str) -> Vec<Zone> {
    let Some(short) = abbreviation(region) else { return Vec::new() };
    ZONES.map(|(letter, number)| Zone { name: format!("{region}{letter}"), id: format!("{short}-az{number}") }).into()
}

pub fn exists(region: &str) -> bool {
    abbreviation(region).is_some()
}

/// `use1` for `us-east-1`.
fn abbreviation(region: &str) -> Option<String> {
    let [area, direction, number] = region.split('-').collect::<Vec<_>>()[..] else { return None };
    let (_, initials) = DIRECTIONS.iter().find(|(name, _)| *name == direction)?;
    (AREAS.contains(&area) && matches!(number.as_bytes(), [b'1'..=b'9'])).then(|| format!("{area}{initials}{number}"))
}
