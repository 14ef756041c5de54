//! Pages: small, shuffled anew for each listing, and sometimes empty.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Value, json};

use super::{Reply, Request};
use crate::wire::Error;

/// One page of `items`, each of which comes with what identifies it. Only the page is rendered.
pub fn page<K: Hash, T>(
    request: &Request<'_>,
    field: &str,
    items: impl IntoIterator<Item = (K, T)>,
    render: impl Fn(T) -> Value,
) -> Reply {
    let settings = request.settings;
    let asked =
        match request.input.get("maxResults").map(|size| size.as_u64().and_then(|size| usize::try_from(size).ok())) {
            None => settings.default_page_size,
            Some(Some(size @ 1..=500)) => size,
            Some(_) => return Err(Error::new("InvalidMaxResults", "maxResults must be from 1 to 500")),
        };
    let size = asked.min(settings.max_page_size).max(1);

    // The token holds a place in the shuffled order, not an offset, so that a write between two
    // pages neither hides nor repeats an item.
    let [seed, after, empty_pages] = match request.text("nextToken") {
        None => [fastrand::u64(..), 0, settings.empty_pages.into()],
        Some(token) => parse(token)
            .ok_or_else(|| Error::new("InvalidNextToken", "The specified value for nextToken is not valid"))?,
    };
    if empty_pages > 0 {
        return Ok(json!({ field: [], "nextToken": format!("{seed}.{after}.{}", empty_pages - 1) }));
    }
    let place = |key: &K| {
        let mut hasher = DefaultHasher::new();
        (seed, key).hash(&mut hasher);
        hasher.finish()
    };
    let mut rest: Vec<(u64, T)> =
        items.into_iter().map(|(key, item)| (place(&key), item)).filter(|(place, _)| *place > after).collect();
    rest.sort_unstable_by_key(|(place, _)| *place);
    let next = rest.get(size).and(rest.get(size - 1)).map(|(last, _)| format!("{seed}.{last}.0"));
    let page: Vec<Value> = rest.into_iter().take(size).map(|(_, item)| render(item)).collect();
    Ok(json!({ field: page, "nextToken": next }))
}

fn parse(token: &str) -> Option<[u64; 3]> {
    token.split('.').map(|part| part.parse().ok()).collect::<Option<Vec<u64>>>()?.try_into().ok()
}
