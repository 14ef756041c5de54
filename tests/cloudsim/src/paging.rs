//! Pages: small, shuffled anew for each listing, and sometimes empty.

use std::hash::{DefaultHasher, Hash, Hasher};

use crate::{settings::Settings, world::Millis};

/// A place in the shuffled order, not an offset, so that a write between two pages neither hides nor repeats an item.
#[derive(Clone, Copy)]
pub struct Cursor {
    seed: u64,
    after: u64,
    empty_pages: u64,
    pub began: Millis,
}

impl Cursor {
    /// The place that `token` names, or the start of a new listing without one. None if the token is not ours.
    pub fn at(token: Option<&str>, settings: &Settings, now: Millis) -> Option<Self> {
        let start = Self { seed: fastrand::u64(..), after: 0, empty_pages: settings.empty_pages.into(), began: now };
        token.map_or(Some(start), Self::parse)
    }

    fn parse(token: &str) -> Option<Self> {
        let parts: Option<Vec<u64>> = token.split('-').map(|part| u64::from_str_radix(part, 16).ok()).collect();
        let [seed, after, empty_pages, began] = parts?.try_into().ok()?;
        Some(Self { seed, after, empty_pages, began })
    }

    fn token(self) -> String {
        format!("{:x}-{:x}-{:x}-{:x}", self.seed, self.after, self.empty_pages, self.began)
    }

    /// One page of `items`, each of which comes with what identifies it, and the token of the next.
    pub fn page<K: Hash, T>(
        self,
        settings: &Settings,
        asked: Option<usize>,
        items: impl IntoIterator<Item = (K, T)>,
    ) -> (Vec<T>, Option<String>) {
        let place = |key: &K| {
            let mut hasher = DefaultHasher::new();
            (self.seed, key).hash(&mut hasher);
            hasher.finish()
        };
        self.page_in_order(settings, asked, items.into_iter().map(|(key, item)| (place(&key), item)))
    }

    /// The same, where each item comes with its place, which is above zero.
    pub fn page_in_order<T>(
        self,
        settings: &Settings,
        asked: Option<usize>,
        items: impl Iterator<Item = (u64, T)>,
    ) -> (Vec<T>, Option<String>) {
        if self.empty_pages > 0 {
            return (Vec::new(), Some(Self { empty_pages: self.empty_pages - 1, ..self }.token()));
        }
        let size = asked.unwrap_or(settings.default_page_size).min(settings.max_page_size).max(1);
        let mut rest: Vec<(u64, T)> = items.filter(|(place, _)| *place > self.after).collect();
        rest.sort_unstable_by_key(|(place, _)| *place);
        let next = rest.get(size).and(rest.get(size - 1)).map(|(last, _)| Self { after: *last, ..self }.token());
        (rest.into_iter().take(size).map(|(_, item)| item).collect(), next)
    }
}
