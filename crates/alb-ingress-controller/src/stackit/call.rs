//! One call to STACKIT: its metrics, and its failure in words.

use std::{fmt, sync::LazyLock, time::Instant};

use hawser_core::{
    ErrorClass,
    cloud::{
        CloudError,
        reads::{self, LimitExceeded},
    },
    metrics::{self, Counter, Histogram, Labelled},
    text,
};
use http_body_util::BodyExt;
use reqwest::{Body, RequestBuilder, Response, StatusCode};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;

/// Upstream's name in metrics and the user agent, which dashboards select on.
pub const COMPONENT: &str = "application-load-balancer-controller";
const TOKEN_SERVICE: &str = "stackit-token";
/// Longer than any name or id, and as long as a line of PEM.
const SECRET_CHARS: usize = 64;
/// Parsed JSON can take many times the memory of its text.
const MAX_COMPLAINT_BYTES: usize = 256 << 10;

struct Metrics {
    requests: Labelled<Counter, 5>,
    errors: Labelled<Counter, 5>,
    seconds: Labelled<Histogram, 5>,
}

static METRICS: LazyLock<Metrics> = LazyLock::new(|| {
    let labels = ["component", "host", "method", "operation", "status_code"];
    Metrics {
        requests: metrics::counter("stackit_api_http_requests", labels, "Calls to STACKIT"),
        errors: metrics::counter("stackit_api_http_errors", labels, "Calls to STACKIT that failed"),
        seconds: metrics::histogram("stackit_api_http_request_duration_seconds", labels, "Length of a call to STACKIT"),
    }
});

#[derive(Clone, Copy, Debug)]
pub struct Operation {
    service: &'static str,
    name: &'static str,
}

impl Operation {
    pub const TOKEN: Self = Self { service: TOKEN_SERVICE, name: "CreateToken" };

    pub fn alb(name: &'static str) -> Self {
        Self { service: "alb", name }
    }

    pub fn certificates(name: &'static str) -> Self {
        Self { service: "certificates", name }
    }

    pub async fn call<T: DeserializeOwned>(self, request: RequestBuilder) -> Result<T, CallError> {
        let (client, request) = request.build_split();
        let request = request.map_err(|error| CallError::unanswered(self, error))?;
        let (method, host) =
            (request.method().clone(), request.url().authority().rsplit('@').next().map(str::to_owned));
        let began = Instant::now();
        let result = match client.execute(request).await {
            Ok(response) => self.open(response).await,
            Err(error) => Err(CallError::unanswered(self, error)),
        };

        let status = result.as_ref().map_or_else(|error| error.status, |_| Some(StatusCode::OK));
        let code = status.as_ref().map_or("network_error", StatusCode::as_str);
        let labels = [COMPONENT, host.as_deref().unwrap_or_default(), method.as_str(), self.name, code];
        METRICS.requests.with(labels).inc();
        METRICS.seconds.with(labels).observe(began.elapsed().as_secs_f64());
        if result.is_err() {
            METRICS.errors.with(labels).inc();
        }
        metrics::count_cloud_call(self.service, self.name, if result.is_ok() { "success" } else { code });
        result
    }

    async fn open<T: DeserializeOwned>(self, response: Response) -> Result<T, CallError> {
        let status = response.status();
        let trace = response.headers().get("x-trace-id").and_then(|trace| trace.to_str().ok()).map(Box::from);
        let body = reads::bounded(Body::from(response)).collect().await.map_err(|error| match error.downcast() {
            Ok(error) => CallError::unanswered(self, *error),
            Err(_) => CallError::past_limit(self, status, LimitExceeded::Reply),
        })?;
        let body = body.to_bytes();
        // A proxy's 404 must not pass for STACKIT's word that there is no such thing.
        if status == StatusCode::NOT_FOUND && !is_stackits_error(&body, trace.is_some()) {
            let why = "it is a 404 that is not STACKIT's; check the endpoint and any proxy";
            return Err(CallError { trace, ..CallError::unreadable(self, why) });
        }
        if !status.is_success() {
            return Err(CallError { operation: self, status: Some(status), message: complaint(&body), trace });
        }
        // The parser's own words could quote a token.
        serde_json::from_slice(&body)
            .map_err(|_| CallError { trace, ..CallError::unreadable(self, "it is not the expected JSON") })
    }
}

/// STACKIT's errors are JSON, or plain text under its trace id.
fn is_stackits_error(body: &[u8], has_trace: bool) -> bool {
    let is_page = body.trim_ascii_start().starts_with(b"<");
    (has_trace && !is_page) || serde_json::from_slice::<IgnoredAny>(body).is_ok()
}

/// What an error's body says, without any key or token that it repeats.
fn complaint(body: &[u8]) -> String {
    let body = body.get(..MAX_COMPLAINT_BYTES).unwrap_or(body);
    let json: Value = serde_json::from_slice(body).unwrap_or_default();
    let said = ["message", "error_description", "error"].into_iter().find_map(|key| json.get(key)?.as_str());
    let plain = String::from_utf8_lossy(body);
    let said = said.unwrap_or(&plain);
    let before_pem = said.split("-----BEGIN").next().unwrap_or_default();
    let is_secret = |word: &str| {
        word.contains("eyJ")
            || word
                .split(['-', '.'])
                .any(|part| part.len() >= SECRET_CHARS && !part.chars().all(|c| c.is_ascii_hexdigit()))
    };
    let words = before_pem.split_whitespace().map(|word| if is_secret(word) { "…" } else { word });
    text::join(words.take(60), " ")
}

#[derive(Clone, Debug)]
pub struct CallError {
    operation: Operation,
    /// None if no reply came.
    status: Option<StatusCode>,
    message: String,
    trace: Option<Box<str>>,
}

impl CallError {
    fn unanswered(operation: Operation, error: reqwest::Error) -> Self {
        let host = error.url().and_then(|url| url.host_str()).unwrap_or("STACKIT").to_owned();
        let message = if error.is_timeout() {
            "no answer within --call-timeout".to_owned()
        } else {
            text::causes(&error.without_url())
        };
        Self { operation, status: None, message: format!("{host}: {message}"), trace: None }
    }

    pub(super) fn unreadable(operation: Operation, why: &str) -> Self {
        Self {
            operation,
            status: Some(StatusCode::OK),
            message: format!("the reply cannot be read: {why}"),
            trace: None,
        }
    }

    pub(super) fn past_limit(operation: Operation, status: StatusCode, exceeded: LimitExceeded) -> Self {
        Self { operation, status: Some(status), message: exceeded.to_string(), trace: None }
    }

    pub(super) fn no_credentials(error: &anyhow::Error) -> Self {
        Self { operation: Operation::TOKEN, status: None, message: format!("{error:#}"), trace: None }
    }

    fn is_about_token(&self) -> bool {
        self.operation.service == TOKEN_SERVICE
    }

    /// Whether the API itself said so. The token endpoint's 404 says nothing about a load balancer.
    pub fn is(&self, status: StatusCode) -> bool {
        self.status == Some(status) && !self.is_about_token()
    }

    pub(super) fn is_transient(&self) -> bool {
        self.is(StatusCode::TOO_MANY_REQUESTS) || self.status.is_some_and(|status| status.is_server_error())
    }
}

impl CloudError for CallError {
    fn operation(&self) -> &'static str {
        self.operation.name
    }

    fn class(&self) -> ErrorClass {
        match self.status.map(|status| status.as_u16()) {
            Some(400..=404) if self.is_about_token() => ErrorClass::Unauthenticated,
            Some(401) => ErrorClass::Unauthenticated,
            Some(403) => ErrorClass::AccessDenied,
            Some(404) => ErrorClass::NotFound,
            Some(429) => ErrorClass::Throttled,
            Some(_) => ErrorClass::Other,
            None => ErrorClass::Unreachable,
        }
    }

    fn may_have_happened(&self) -> bool {
        !self.is_about_token() && !self.status.is_some_and(|status| status.is_client_error())
    }

    fn fix(&self) -> Option<String> {
        let fix = match (self.class(), self.operation.service) {
            (ErrorClass::Unauthenticated, _) => "check the controller's STACKIT credentials",
            (ErrorClass::AccessDenied, "alb") => "give the service account the permissions alb.loadbalancer.*",
            (ErrorClass::AccessDenied, _) => "give the service account alb.certificateservice.certificate.*",
            (ErrorClass::NotFound, _) => "check the project and region, and that load balancing is enabled there",
            _ => return None,
        };
        Some(fix.to_owned())
    }

    fn trace(&self) -> Option<&str> {
        self.trace.as_deref()
    }
}

impl fmt::Display for CallError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let status = self.status.filter(|status| !status.is_success());
        let status = status.map(|status| format!(" with {}", status.as_u16())).unwrap_or_default();
        write!(f, "{} failed{status}: {}", self.operation.name, self.message.trim_end_matches('.'))
    }
}

#[cfg(test)]
mod tests {
    use properties::{damaged, for_all, matching};

    use super::*;

    #[test]
    fn an_error_keeps_its_words_and_loses_its_secrets() {
        let line = "Zm9v".repeat(16);
        for (body, said) in [
            (r#"{"code":3,"message":"name: too long"}"#.to_owned(), "name: too long"),
            (r#"{"error":"invalid_grant","error_description":"no such key"}"#.to_owned(), "no such key"),
            ("upstream connect\r\nerror".to_owned(), "upstream connect error"),
            (format!("bad key: -----BEGIN PRIVATE KEY-----\n{line}\nYQ=="), "bad key:"),
            (format!("bad line {line} and assertion=eyJh.eyJi.c"), "bad line … and …"),
        ] {
            assert_eq!(complaint(body.as_bytes()), said);
        }
    }

    #[test]
    fn a_proxys_404_is_told_from_stackits() {
        for (body, has_trace, is_stackits) in [
            (r#"{"code":5,"message":"not found"}"#, false, true),
            ("load balancer not found", true, true),
            ("", true, true),
            ("404 page not found", false, false),
            ("", false, false),
            ("\n<html>Sign in</html>", true, false),
        ] {
            assert_eq!(is_stackits_error(body.as_bytes(), has_trace), is_stackits, "{body:?}");
        }
    }

    #[test]
    fn no_damage_to_an_error_lets_a_token_or_a_line_break_through() {
        let body = r#"\{"message":"bad assertion=eyJ[a-z]{9}\.eyJ[a-z]{9}\.[a-z]{9}(\\n| )again"\}"#;
        for_all(damaged(matching(body)), |body| {
            let said = complaint(body.as_bytes());
            assert!(!said.contains("eyJ") && !said.contains('\n'), "{said}");
        });
    }
}
