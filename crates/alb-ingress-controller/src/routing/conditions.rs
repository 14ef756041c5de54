//! What a rule asks of a request, beside its path.

use std::fmt;

use hawser_core::text;
use serde::{Deserialize, Serialize};

/// A request must meet all of them. Each list is sorted.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Conditions {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub headers: Vec<Condition>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub query: Vec<Condition>,
}

/// A header or a query parameter, with its exact value.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Condition {
    pub name: String,
    pub value: String,
}

impl Conditions {
    pub fn new(mut headers: Vec<Condition>, mut query: Vec<Condition>) -> Self {
        headers.sort();
        query.sort();
        Self { headers, query }
    }

    pub fn len(&self) -> usize {
        self.headers.len() + self.query.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether each request that meets `stricter` meets these.
    pub fn follow_from(&self, stricter: &Self) -> bool {
        self.headers.iter().all(|one| stricter.headers.contains(one))
            && self.query.iter().all(|one| stricter.query.contains(one))
    }
}

/// Nothing, or such as ` if header version=2 and query debug=1`.
impl fmt::Display for Conditions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let all = [("header", &self.headers), ("query", &self.query)].into_iter().flat_map(|(part, list)| {
            list.iter().map(move |Condition { name, value }| format!("{part} {name}={}", value.escape_debug()))
        });
        if self.is_empty() { Ok(()) } else { write!(f, " if {}", text::join(all, " and ")) }
    }
}
