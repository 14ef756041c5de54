//! RAM's paging parameters.

use std::hash::Hash;

use serde_json::{Value, json};

use super::{Reply, Request};
use crate::{paging::Cursor, wire::Error};

/// One page of `items`, each of which comes with what identifies it. Only the page is rendered.
pub fn page<K: Hash, T>(
    request: &Request<'_>,
    field: &str,
    items: impl IntoIterator<Item = (K, T)>,
    render: impl Fn(T) -> Value,
) -> Reply {
    let asked =
        match request.input.get("maxResults").map(|size| size.as_u64().and_then(|size| usize::try_from(size).ok())) {
            None => None,
            Some(size @ Some(1..=500)) => size,
            Some(_) => return Err(Error::new("InvalidMaxResults", "maxResults must be from 1 to 500")),
        };
    let cursor = Cursor::at(request.text("nextToken"), request.settings, request.now)
        .ok_or_else(|| Error::new("InvalidNextToken", "The specified value for nextToken is not valid"))?;
    let (page, next) = cursor.page(request.settings, asked, items);
    Ok(json!({ field: page.into_iter().map(render).collect::<Value>(), "nextToken": next }))
}
