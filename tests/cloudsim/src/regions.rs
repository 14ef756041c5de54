//! The commercial partition's regions.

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

pub fn exists(region: &str) -> bool {
    abbreviation(region).is_some()
}

/// `use1` for `us-east-1`.
fn abbreviation(region: &str) -> Option<String> {
    let [area, direction, number] = region.split('-').collect::<Vec<_>>()[..] else { return None };
    let (_, initials) = DIRECTIONS.iter().find(|(name, _)| *name == direction)?;
    (AREAS.contains(&area) && matches!(number.as_bytes(), [b'1'..=b'9'])).then(|| format!("{area}{initials}{number}"))
}
