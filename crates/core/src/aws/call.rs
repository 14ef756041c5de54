//! One call to AWS: its deadline, its metric, and its failure in words.

use std::time::Duration;

use aws_smithy_runtime_api::client::{orchestrator::HttpResponse, result::SdkError};
use aws_smithy_types::error::metadata::ProvideErrorMetadata;
use derive_more::Display;

use super::transport;
use crate::{
    check::Check,
    cloud::{
        CloudError,
        reads::{self, LimitExceeded},
    },
    metrics,
    problem::{ErrorClass, Problem},
    text,
};

const TIMEOUT: &str = "Timeout";
const NO_REPLY: &str = "NoReply";
const NO_CREDENTIALS: &str = "NoCredentials";
const UNREADABLE_REPLY: &str = "UnreadableReply";
const OVERSIZED_REPLY: &str = "OversizedReply";
const INCOMPLETE_REPLY: &str = "IncompleteReply";
const ENDLESS_LISTING: &str = "EndlessListing";

#[derive(Clone, Debug)]
pub struct Service {
    name: &'static str,
    deadline: Duration,
    observer: CallObserver,
    limiter: Option<std::sync::Arc<super::rate_limit::AdaptiveRateLimiter>>,
}

/// Is told of each call: its operation and, if it failed, the HTTP status where there was one.
pub type CallObserver = fn(&str, Result<(), Option<u16>>);

/// Anything that an SDK call fails with.
pub trait SdkFault: std::error::Error + ProvideErrorMetadata + 'static {}

impl<E: std::error::Error + ProvideErrorMetadata + 'static> SdkFault for E {}

impl Service {
    /// `name` is its prefix in IAM.
    pub fn new(name: &'static str, deadline: Duration) -> Self {
        Self { name, deadline, observer: |_, _| {}, limiter: None }
    }

    /// For an upstream controller's own metrics of its calls.
    pub fn observed_by(self, observer: CallObserver) -> Self {
        Self { observer, ..self }
    }

    /// From here on, calls through this and its clones slow down together when one is throttled.
    pub fn rate_limited(self) -> Self {
        Self { limiter: Some(std::sync::Arc::default()), ..self }
    }

    /// Sends `call` exactly once.
    pub fn write<T, E: SdkFault>(
        &self,
        operation: &'static str,
        call: impl Future<Output = Result<T, SdkError<E, HttpResponse>>>,
    ) -> impl Future<Output = Result<T, CallError>> {
        // The SDK's futures are tens of kilobytes each, and would otherwise be part of every caller's.
        self.send(operation, Box::pin(call))
    }

    async fn send<T, E: SdkFault>(
        &self,
        operation: &'static str,
        call: impl Future<Output = Result<T, SdkError<E, HttpResponse>>>,
    ) -> Result<T, CallError> {
        if let Some(limiter) = &self.limiter {
            limiter.acquire().await;
        }
        let result = match tokio::time::timeout(self.deadline, call).await {
            Ok(result) => result.map_err(|error| describe(&error)),
            Err(_) => Err((None, TIMEOUT.to_owned(), format!("no answer within {:?}", self.deadline))),
        };
        let label = result.as_ref().map_or_else(|(_, code, _)| code.as_str(), |_| "success");
        metrics::count_cloud_call(self.name, operation, label);
        (self.observer)(operation, result.as_ref().map(drop).map_err(|(status, ..)| *status));
        let service = self.name;
        let result = result.map_err(|(status, code, message)| CallError { service, operation, status, code, message });
        if let Some(limiter) = &self.limiter {
            limiter.learn(result.as_ref().is_err_and(CallError::is_throttled));
        }
        result
    }

    /// Sends `call`, and a few times more if it is throttled or fails transiently.
    pub async fn read<T, E: SdkFault, F: Future<Output = Result<T, SdkError<E, HttpResponse>>>>(
        &self,
        operation: &'static str,
        call: impl Fn() -> F,
    ) -> Result<T, CallError> {
        reads::retried(|| transport::expecting_document(self.write(operation, call())), CallError::is_transient).await
    }

    /// Whether a read is allowed, for `doctor`. AWS checks that before it looks for what was asked about.
    pub fn probe<T, E: SdkFault>(
        &self,
        operation: &'static str,
        call: impl Future<Output = Result<T, SdkError<E, HttpResponse>>>,
    ) -> impl Future<Output = Check> {
        const LOOKED: [&str; 6] =
            ["NotFound", "UnknownResource", "MalformedArn", "InvalidParameter", "InvalidArgument", "Validation"];
        let sent = self.write(operation, call);
        async move {
            let result = match sent.await {
                Err(error) if !LOOKED.iter().any(|code| error.code.contains(code)) => Err(Problem::from(error)),
                _ => Ok("allowed".to_owned()),
            };
            Check::new(format!("{}:{operation}", self.name), result)
        }
    }

    /// A field that the model calls optional, and that a decision rests on. It is never guessed.
    pub fn require<T>(&self, operation: &'static str, field: &str, value: Option<T>) -> Result<T, CallError> {
        value.ok_or_else(|| {
            let (code, message) = (INCOMPLETE_REPLY.to_owned(), format!("the reply has no {field} that can be read"));
            CallError { service: self.name, operation, status: Some(200), code, message }
        })
    }

    /// Reads every page.
    pub async fn list<T, Page, E: SdkFault, F: Future<Output = Result<Page, SdkError<E, HttpResponse>>>>(
        &self,
        operation: &'static str,
        call: impl Fn(Option<String>) -> F,
        open: impl Fn(Page) -> (Option<Vec<T>>, Option<String>),
    ) -> Result<Vec<T>, CallError> {
        let (call, open) = (&call, &open);
        let page = |token: Option<String>| async move { self.read(operation, || call(token.clone())).await.map(open) };
        let refuse = |exceeded: LimitExceeded| {
            let (code, message) = (ENDLESS_LISTING.to_owned(), exceeded.to_string());
            CallError { service: self.name, operation, status: None, code, message }
        };
        reads::all_pages(page, refuse).await
    }
}

/// The status, code and message. `SdkError` itself prints as just "service error".
fn describe<E: SdkFault>(error: &SdkError<E, HttpResponse>) -> (Option<u16>, String, String) {
    let status = error.raw_response().map(|response| response.status().as_u16());
    if let Some(code) = error.code() {
        return (status, code.to_owned(), error.message().unwrap_or("no message").to_owned());
    }
    if let Some(exceeded) = LimitExceeded::behind(error) {
        return (status, OVERSIZED_REPLY.to_owned(), exceeded.to_string());
    }
    let causes = text::causes(error);
    match status {
        Some(status) => {
            (Some(status), UNREADABLE_REPLY.to_owned(), format!("HTTP {status}, with a body that can't be read"))
        }
        None if causes.contains("credential") || causes.contains("identity") => {
            let fix = "give the controller a role through IRSA or Pod Identity, or set AWS_PROFILE";
            (None, NO_CREDENTIALS.to_owned(), format!("{causes}; {fix}"))
        }
        None => (None, NO_REPLY.to_owned(), causes),
    }
}

#[derive(Clone, Debug, Display)]
#[display("{service}:{operation} failed with {code}: {}", message.trim_end_matches('.'))]
pub struct CallError {
    service: &'static str,
    operation: &'static str,
    status: Option<u16>,
    /// AWS's error code, or one of ours where there was no reply.
    pub code: String,
    pub message: String,
}

impl CallError {
    /// Whether the code is one of `codes`, which are given without the suffix `Exception`.
    pub fn is(&self, codes: &[&str]) -> bool {
        codes.contains(&self.code.trim_end_matches("Exception"))
    }

    pub fn is_denied(&self) -> bool {
        self.is(&["AccessDenied", "UnauthorizedOperation"])
    }

    pub fn is_throttled(&self) -> bool {
        self.status == Some(429) || self.is(&["Throttling", "TooManyRequests", "RequestLimitExceeded"])
    }

    /// Whether AWS understood the call and said no, so that it would say so again.
    pub fn is_refusal(&self) -> bool {
        self.status.is_some() && !self.is_throttled() && !self.may_have_happened()
    }

    /// AWS's words may name another action than the call's own, and a policy other than the role's.
    fn denial_fix(&self) -> String {
        let named = self.message.split_once("to perform: ").and_then(|(_, rest)| rest.split_whitespace().next());
        let action = named.map_or_else(|| format!("{}:{}", self.service, self.operation), str::to_owned);
        let barriers =
            ["service control policy", "resource control policy", "permissions boundary", "VPC endpoint policy"];
        match barriers.into_iter().find(|barrier| self.message.contains(barrier)) {
            Some(barrier) => format!("have the {barrier} allow {action}"),
            None if self.message.contains("explicit deny") => format!("remove the statement that denies {action}"),
            None => format!("allow {action} for the controller's IAM role"),
        }
    }

    fn is_transient(&self) -> bool {
        self.is_throttled() || (self.may_have_happened() && !self.is(&[TIMEOUT, OVERSIZED_REPLY]))
    }
}

impl CloudError for CallError {
    fn operation(&self) -> &'static str {
        self.operation
    }

    fn class(&self) -> ErrorClass {
        match self.code.as_str() {
            _ if self.is_denied() => ErrorClass::AccessDenied,
            _ if self.is_throttled() => ErrorClass::Throttled,
            _ if self.is(&["ResourceNotFound"]) => ErrorClass::NotFound,
            NO_CREDENTIALS => ErrorClass::NoCredentials,
            TIMEOUT | NO_REPLY => ErrorClass::Unreachable,
            _ => ErrorClass::Other,
        }
    }

    fn may_have_happened(&self) -> bool {
        // Global Accelerator may send its own failures with the status 400, and a 4xx without a code is a proxy's.
        self.is(&["InternalServiceError", UNREADABLE_REPLY, OVERSIZED_REPLY])
            || self.code != NO_CREDENTIALS && !self.status.is_some_and(|status| (400..500).contains(&status))
    }

    fn fix(&self) -> Option<String> {
        self.is_denied().then(|| self.denial_fix())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fix_for_a_denial_follows_what_aws_says() {
        for (words, fix) in [
            ("Access denied", "allow ram:Get for the controller's IAM role"),
            (
                "not authorized to perform: ec2:DescribeVpcs on resource: *",
                "allow ec2:DescribeVpcs for the controller's IAM role",
            ),
            (
                "to perform: ram:Get with an explicit deny in a service control policy",
                "have the service control policy allow ram:Get",
            ),
            (
                "to perform: ram:Get with an explicit deny in an identity-based policy",
                "remove the statement that denies ram:Get",
            ),
        ] {
            let (code, message) = ("AccessDeniedException".to_owned(), words.to_owned());
            let problem =
                Problem::from(CallError { service: "ram", operation: "Get", status: Some(403), code, message });
            assert!(problem.message.ends_with(fix), "{problem}");
        }
    }
}
