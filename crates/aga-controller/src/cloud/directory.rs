//! Searches for an accelerator by its tags, which AWS lets us read only one accelerator at a time.
//!
//! To keep that from growing with the square of their number, objects that wait together share one scan, and it passes
//! over the accelerators that other objects hold. The tagging API would be cheaper still, but it lags.

use std::time::Instant;

use hawser_core::{Problem, tags::Tags};
use tokio::sync::Mutex;

use super::{Cloud, Lookup, read::NOT_FOUND};

#[derive(Default)]
pub(super) struct Directory(Mutex<Option<Scan>>);

struct Scan {
    began: Instant,
    /// By ARN, with no tags for one that is held.
    accelerators: Vec<(String, Option<Tags>)>,
}

impl Cloud {
    /// The ARNs of the accelerators that had the object's tags, and of the one that it asks to adopt.
    pub(super) async fn candidates(&self, lookup: &Lookup<'_>) -> Result<Vec<String>, Problem> {
        let mut latest = self.directory.0.lock().await;
        let scan = match latest.take().filter(|scan| scan.began >= lookup.since) {
            Some(scan) => scan,
            None => self.scan(lookup.held).await?,
        };
        let is_candidate = |(arn, tags): &&(String, Option<Tags>)| {
            lookup.adopt == Some(arn)
                || lookup.known_arn.as_ref() == Some(arn)
                || tags.as_ref().is_some_and(|tags| lookup.owner.owns(tags))
        };
        Ok(latest.insert(scan).accelerators.iter().filter(is_candidate).map(|(arn, _)| arn.clone()).collect())
    }

    async fn scan(&self, is_held: &(dyn Fn(&str) -> bool + Sync)) -> Result<Scan, Problem> {
        let mut scan = Scan { began: Instant::now(), accelerators: Vec::new() };
        for arn in self.accelerators().await?.into_iter().map(|listed| listed.arn) {
            let tags = if is_held(&arn) { Ok(None) } else { self.tags(&arn).await.map(Some) };
            match tags {
                Err(error) if error.is(NOT_FOUND) => {}
                tags => scan.accelerators.push((arn, tags?)),
            }
        }
        Ok(scan)
    }
}
