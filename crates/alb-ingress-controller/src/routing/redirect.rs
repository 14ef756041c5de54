//! Where the responder sends a request.

use std::fmt;

use derive_more::Display;
use serde::{Deserialize, Serialize};

use super::{Protocol, origin};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Redirect {
    /// To the same host and path.
    #[display("308 to HTTPS")]
    Https {
        port: u16,
    },
    #[display("{status} to {url}")]
    Url {
        status: u16,
        url: String,
        keeps_path: bool,
    },
    Edit(Box<UrlEdit>),
}

/// To the request's own URL, with some parts replaced.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UrlEdit {
    pub status: u16,
    pub protocol: Protocol,
    pub host: Option<String>,
    pub port: u16,
    pub path: Option<PathEdit>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum PathEdit {
    Whole(String),
    /// In place of the prefix that the rule matches.
    Prefix(String),
}

impl UrlEdit {
    /// The new path of a request that matched `prefix`. It starts with a slash, so it cannot add to the host.
    pub fn path(&self, request: &str, prefix: &str) -> String {
        let path = match &self.path {
            None => request.to_owned(),
            Some(PathEdit::Whole(path)) => path.clone(),
            Some(PathEdit::Prefix(new)) => {
                let rest = request.strip_prefix(prefix.trim_end_matches('/')).unwrap_or_default();
                format!("{}{rest}", new.trim_end_matches('/'))
            }
        };
        if path.starts_with('/') { path } else { format!("/{path}") }
    }
}

impl fmt::Display for UrlEdit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let origin = origin(self.protocol, self.host.as_deref().unwrap_or("<host>"), self.port);
        write!(f, "{} to {origin}{}", self.status, self.path("/<path>", "/"))
    }
}
