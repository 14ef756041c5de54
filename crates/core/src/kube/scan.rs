//! Reads a kind that is too large, or too seldom needed, to be watched.

use kube::api::ListParams;

use super::{Cache, Object};
use crate::problem::Problem;

/// A page is held whole while it is decoded.
const PAGE_SIZE: u32 = 250;

/// Which objects to read. By default, all.
#[derive(Clone, Copy, Default)]
pub struct Filter<'a> {
    pub namespace: Option<&'a str>,
    pub labels: &'a str,
    pub fields: &'a str,
}

impl<K: Object> Cache<K> {
    /// Calls `visit` with each object, straight from the API server, and keeps none. One that does not fit `K` is passed over.
    pub async fn scan(&self, filter: Filter<'_>, mut visit: impl FnMut(&K)) -> Result<(), Problem> {
        let (api, mut params) = (
            self.api(filter.namespace),
            ListParams::default().limit(PAGE_SIZE).labels(filter.labels).fields(filter.fields),
        );
        loop {
            let page = self.0.connection.call(api.list(&params)).await;
            let page = page.map_err(|error| error.into_problem("list them"))?;
            page.iter().filter_map(|object| object.decoded()).for_each(&mut visit);
            params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
            if params.continue_token.is_none() {
                return Ok(());
            }
        }
    }
}
