//! Reading from any cloud: how often a read is tried, and how much it may bring.

use std::{cell::Cell, collections::HashSet, error::Error, time::Duration};

use backon::{ExponentialBuilder, Retryable};
use bytes::Bytes;
use http_body::Body;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use tower::BoxError;

/// A listing takes many calls, and would rarely finish under throttling if one failure ended it.
const BACKOFF: ExponentialBuilder =
    ExponentialBuilder::new().with_min_delay(Duration::from_millis(100)).with_max_times(3).with_jitter();

pub const MAX_REPLY_BYTES: usize = 16 << 20;
/// Four times RAM's default quota of associations in an account and region, the longest listing here.
const MAX_ITEMS: usize = 100_000;
/// Enough for that many items at 100 to a page, with every other page empty.
const MAX_PAGES: usize = 2000;
const MAX_LISTING_BYTES: usize = 64 << 20;

tokio::task_local! {
    /// What the replies of a listing have brought. An SDK stands between the two, and hands no size on.
    static LISTED_BYTES: Cell<usize>;
}

/// The limit that a read went past.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LimitExceeded {
    #[error("the reply is over {} MiB", MAX_REPLY_BYTES >> 20)]
    Reply,
    #[error("the same page token came twice")]
    RepeatedToken,
    #[error("the listing has over {MAX_PAGES} pages")]
    Pages,
    #[error("the listing has over {MAX_ITEMS} items")]
    Items,
    #[error("the listing is over {} MiB", MAX_LISTING_BYTES >> 20)]
    Bytes,
}

impl LimitExceeded {
    /// Whether `error` comes from a [`bounded`] body that was too long.
    pub fn behind(error: &(dyn Error + 'static)) -> Option<Self> {
        let mut causes = std::iter::successors(Some(error), |&error| error.source());
        causes.any(<dyn Error>::is::<LengthLimitError>).then_some(Self::Reply)
    }
}

/// A reply's body, which fails as soon as it is too long.
pub fn bounded<B: Body<Data = Bytes, Error: Into<BoxError>>>(body: B) -> impl Body<Data = Bytes, Error = BoxError> {
    Limited::new(body, MAX_REPLY_BYTES).map_frame(|frame| {
        let length = frame.data_ref().map_or(0, Bytes::len);
        // Outside a listing there is nothing to add to.
        _ = LISTED_BYTES.try_with(|listed| listed.update(|bytes| bytes + length));
        frame
    })
}

/// Makes `call`, and a few times more while its failure `is_transient`.
pub async fn retried<T, E, F: Future<Output = Result<T, E>>>(
    call: impl Fn() -> F,
    is_transient: impl Fn(&E) -> bool,
) -> Result<T, E> {
    call.retry(BACKOFF).when(is_transient).await
}

/// The items of every page, or an error: a part of a listing would pass for absence.
///
/// `page` gives the items at a token, and the next token. An empty page is not the end; only a missing token is.
pub async fn all_pages<T, E, F: Future<Output = Result<(Option<Vec<T>>, Option<String>), E>>>(
    page: impl Fn(Option<String>) -> F,
    refuse: impl Fn(LimitExceeded) -> E,
) -> Result<Vec<T>, E> {
    let listing = async {
        let (mut items, mut token, mut tokens) = (Vec::new(), None, HashSet::new());
        for _ in 0..MAX_PAGES {
            let (more, next) = page(token).await?;
            items.extend(more.unwrap_or_default());
            token = match next.filter(|next| !next.is_empty()) {
                _ if items.len() > MAX_ITEMS => return Err(refuse(LimitExceeded::Items)),
                _ if LISTED_BYTES.with(Cell::get) > MAX_LISTING_BYTES => return Err(refuse(LimitExceeded::Bytes)),
                None => return Ok(items),
                Some(next) if tokens.insert(next.clone()) => Some(next),
                Some(_) => return Err(refuse(LimitExceeded::RepeatedToken)),
            };
        }
        Err(refuse(LimitExceeded::Pages))
    };
    LISTED_BYTES.scope(Cell::new(0), listing).await
}

#[cfg(test)]
mod tests {
    use std::future::ready;

    use http_body_util::Full;

    use super::*;

    /// How many items a listing gives that has so many pages, each of so many items and bytes.
    async fn list(pages: usize, items: usize, bytes: usize) -> Result<usize, LimitExceeded> {
        let body = &Bytes::from(vec![0; bytes]);
        let page = |token: Option<String>| async move {
            let number = token.map_or(1, |token| token.parse().unwrap());
            bounded(Full::new(body.clone()))
                .collect()
                .await
                .map_err(|error| LimitExceeded::behind(&*error).unwrap())?;
            Ok((Some(vec![(); items]), (number < pages).then(|| (number + 1).to_string())))
        };
        all_pages(page, |exceeded| exceeded).await.map(|items| items.len())
    }

    #[tokio::test]
    async fn a_listing_is_read_up_to_each_limit_and_refused_past_it() {
        for (pages, items, bytes, expected) in [
            (MAX_PAGES, 1, 0, Ok(MAX_PAGES)),
            (MAX_PAGES + 1, 1, 0, Err(LimitExceeded::Pages)),
            (usize::MAX, 0, 0, Err(LimitExceeded::Pages)),
            (1, MAX_ITEMS, 0, Ok(MAX_ITEMS)),
            (1, MAX_ITEMS + 1, 0, Err(LimitExceeded::Items)),
            (usize::MAX, 500, 0, Err(LimitExceeded::Items)),
            (MAX_LISTING_BYTES / MAX_REPLY_BYTES, 1, MAX_REPLY_BYTES, Ok(4)),
            (64, 1, MAX_LISTING_BYTES / 64 + 1, Err(LimitExceeded::Bytes)),
            (1, 1, MAX_REPLY_BYTES + 1, Err(LimitExceeded::Reply)),
        ] {
            assert_eq!(list(pages, items, bytes).await, expected, "{pages} pages of {items} items in {bytes} bytes");
        }
    }

    #[tokio::test]
    async fn an_empty_token_is_the_end_and_a_repeated_one_an_error() {
        let list = |next: &'static str| all_pages(move |_| ready(Ok((Some(vec![1]), Some(next.into())))), |why| why);
        assert_eq!((list("").await, list("again").await), (Ok(vec![1]), Err(LimitExceeded::RepeatedToken)));
    }

    #[tokio::test(start_paused = true)]
    async fn only_a_transient_failure_is_tried_again_and_only_three_times() {
        for (failures, is_transient, expected) in [(3, true, Ok(4)), (4, true, Err(4)), (1, false, Err(1))] {
            let calls = Cell::new(0);
            let call = || {
                calls.update(|calls| calls + 1);
                ready(if calls.get() > failures { Ok(calls.get()) } else { Err(calls.get()) })
            };
            assert_eq!(retried(call, |_| is_transient).await, expected);
        }
    }
}
