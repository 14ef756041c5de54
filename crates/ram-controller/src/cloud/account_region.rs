//! One account's RAM in one region. Each has its own client, resyncs and share of the workers.

use std::fmt;

use hawser_core::{
    aws::{Caller, Region},
    parse_url, text,
};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AccountRegion {
    pub region: Region,
    pub caller: Caller,
    /// In place of the one that the SDK would find.
    pub endpoint: Option<String>,
}

/// As the `scope` label of the resync's metrics has it.
impl fmt::Display for AccountRegion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.caller.prefix(), self.region)?;
        self.endpoint.iter().try_for_each(|endpoint| write!(f, "@{endpoint}"))
    }
}

pub fn parse_endpoint(value: &str, allows_http: bool) -> Result<String, String> {
    let url = parse_url(value)?;
    if url.starts_with("http://") && !allows_http {
        let fix = "use https, or pass --allow-unsafe-aws-endpoint-urls";
        return Err(format!("{} is not encrypted; {fix}", text::quote(value)));
    }
    Ok(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_endpoint_is_https_unless_http_is_allowed() {
        assert_eq!(parse_endpoint(" HTTPS://ram.example.test/\n", false).as_deref(), Ok("https://ram.example.test"));
        assert!(parse_endpoint("http://127.0.0.1:1", true).is_ok());
        for (typed, fix) in [
            ("http://127.0.0.1:1", "--allow-unsafe"),
            ("ram.example.test", "start with https://"),
            ("https://a b", "not a URL"),
            ("https://me:secret@ram.example.test", "remove the user"),
            ("https://me:secret@ram example", "remove the user"),
        ] {
            let fault = parse_endpoint(typed, false).unwrap_err();
            assert!(fault.contains(fix) && !fault.contains("secret"), "{fault}");
        }
    }
}
