//! A client for STACKIT's load balancer and certificate APIs.

mod call;
mod credentials;
mod token;
pub mod wire;

use std::time::Duration;

use anyhow::Context;
pub use call::CallError;
use hawser_core::cloud::reads;
use reqwest::{Client, Method, RequestBuilder, StatusCode, Url, redirect};
use serde::de::{DeserializeOwned, IgnoredAny};

use self::{
    call::{COMPONENT, Operation},
    credentials::Credentials,
    token::Tokens,
    wire::{Certificate, LoadBalancer, NewCertificate, Page},
};
use crate::config::{Config, variable};

const PAGE_SIZE: &str = "100";

pub struct Stackit {
    http: Client,
    tokens: Tokens,
    identity: String,
    load_balancers: Url,
    certificates: Url,
}

impl Stackit {
    pub fn new(config: &Config, deadline: Duration) -> anyhow::Result<Self> {
        let agent = format!("{COMPONENT} hawser/{}", env!("CARGO_PKG_VERSION"));
        // A redirect would carry a private key to wherever it points.
        let http = Client::builder().user_agent(agent).timeout(deadline).redirect(redirect::Policy::none());
        let http = http.build().context("cannot set up TLS")?;
        let place = ["v2", "projects", &config.project.id, "regions", &config.project.region];
        let credentials = Credentials::find(&variable)?;
        Ok(Self {
            tokens: Tokens::new(http.clone(), credentials.flow()),
            identity: credentials.identity(),
            http,
            load_balancers: below(&below(&config.load_balancer_api, &place), &["load-balancers"]),
            certificates: below(&below(&config.certificate_api, &place), &["certificates"]),
        })
    }

    /// Whom the credentials make us, once they have given a token.
    pub async fn identity(&self) -> Result<String, CallError> {
        self.tokens.current(None).await.map(|_| format!("acts as {}", self.identity))
    }

    pub async fn load_balancer(&self, name: &str) -> Result<Option<LoadBalancer>, CallError> {
        let operation = Operation::alb("GetLoadBalancer");
        match self.read::<LoadBalancer>(operation, &below(&self.load_balancers, &[name])).await {
            Err(error) if error.is(StatusCode::NOT_FOUND) => Ok(None),
            // Every field is optional, so any JSON object would pass for an empty load balancer.
            Ok(found) if found.name != name => Err(CallError::unreadable(operation, "it has another name, or none")),
            found => found.map(Some),
        }
    }

    pub async fn load_balancers(&self) -> Result<Vec<LoadBalancer>, CallError> {
        self.list(Operation::alb("ListLoadBalancers"), &self.load_balancers).await
    }

    pub async fn create_load_balancer(&self, body: &LoadBalancer) -> Result<(), CallError> {
        let request = || self.http.post(self.load_balancers.clone()).json(body);
        self.send::<IgnoredAny>(Operation::alb("CreateLoadBalancer"), request).await.map(drop)
    }

    /// Fails with 409 unless `body.version` is the live one.
    pub async fn update_load_balancer(&self, body: &LoadBalancer) -> Result<(), CallError> {
        let request = || self.http.put(below(&self.load_balancers, &[&body.name])).json(body);
        self.send::<IgnoredAny>(Operation::alb("UpdateLoadBalancer"), request).await.map(drop)
    }

    pub async fn delete_load_balancer(&self, name: &str) -> Result<(), CallError> {
        self.delete(Operation::alb("DeleteLoadBalancer"), &below(&self.load_balancers, &[name])).await
    }

    pub async fn certificates(&self) -> Result<Vec<Certificate>, CallError> {
        self.list(Operation::certificates("ListCertificates"), &self.certificates).await
    }

    pub async fn create_certificate(&self, body: &NewCertificate<'_>) -> Result<Certificate, CallError> {
        let operation = Operation::certificates("CreateCertificate");
        let created: Certificate =
            self.send(operation, || self.http.post(self.certificates.clone()).json(body)).await?;
        if created.id.is_empty() { Err(CallError::unreadable(operation, "it has no id")) } else { Ok(created) }
    }

    pub async fn delete_certificate(&self, id: &str) -> Result<(), CallError> {
        self.delete(Operation::certificates("DeleteCertificate"), &below(&self.certificates, &[id])).await
    }

    async fn delete(&self, operation: Operation, url: &Url) -> Result<(), CallError> {
        match self.send::<IgnoredAny>(operation, || self.http.request(Method::DELETE, url.clone())).await {
            Err(error) if !error.is(StatusCode::NOT_FOUND) => Err(error),
            _ => Ok(()),
        }
    }

    async fn list<T: DeserializeOwned>(&self, operation: Operation, url: &Url) -> Result<Vec<T>, CallError> {
        let page = |token: Option<String>| async move {
            let mut url = url.clone();
            url.query_pairs_mut().append_pair("pageSize", PAGE_SIZE).extend_pairs(token.map(|token| ("pageId", token)));
            self.read(operation, &url).await.map(|page: Page<T>| (page.items, page.next_page_id))
        };
        reads::all_pages(page, |exceeded| CallError::past_limit(operation, StatusCode::OK, exceeded)).await
    }

    async fn read<T: DeserializeOwned>(&self, operation: Operation, url: &Url) -> Result<T, CallError> {
        reads::retried(|| self.send(operation, || self.http.get(url.clone())), CallError::is_transient).await
    }

    /// Sends the request once, or twice if the token turns out to be dead.
    async fn send<T: DeserializeOwned>(
        &self,
        operation: Operation,
        request: impl Fn() -> RequestBuilder,
    ) -> Result<T, CallError> {
        let token = self.tokens.current(None).await?;
        match operation.call(request().bearer_auth(&token)).await {
            Err(error) if error.is(StatusCode::UNAUTHORIZED) => {
                operation.call(request().bearer_auth(self.tokens.current(Some(&token)).await?)).await
            }
            result => result,
        }
    }
}

/// Each segment is escaped, so none can lead elsewhere.
fn below(base: &Url, segments: &[&str]) -> Url {
    let mut url = base.clone();
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(segments);
    }
    url
}

#[cfg(test)]
mod tests;
