//! The API server's REST interface, as the administrator.

use std::{
    io::{self, BufRead, BufReader},
    time::Duration,
};

use reqwest::{Certificate, Method, blocking::Client, header::CONTENT_TYPE};
use serde_json::{Value, json};

/// The API server answered, and said no.
#[derive(Debug)]
pub struct Refusal {
    pub code: u16,
    pub message: String,
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} ({})", self.message, self.code)
    }
}

impl std::error::Error for Refusal {}

#[derive(Clone)]
pub struct Api {
    client: Client,
    pub(crate) url: String,
    token: String,
}

impl Api {
    pub(crate) fn new(url: String, authority_pem: &str, token: String) -> anyhow::Result<Self> {
        let client =
            Client::builder().no_proxy().tls_certs_only([Certificate::from_pem(authority_pem.as_bytes())?]).build()?;
        Ok(Self { client, url, token })
    }

    pub fn as_holder_of(&self, token: &str) -> Self {
        Self { token: token.to_owned(), ..self.clone() }
    }

    /// None if there is no such object.
    pub fn get(&self, path: &str) -> anyhow::Result<Option<Value>> {
        match self.send(Method::GET, path, None) {
            Err(error) if error.downcast_ref::<Refusal>().is_some_and(|refusal| refusal.code == 404) => Ok(None),
            reply => reply.map(Some),
        }
    }

    pub fn create(&self, collection: &str, object: &Value) -> anyhow::Result<Value> {
        self.send(Method::POST, collection, Some(("application/json", object)))
    }

    pub fn patch(&self, path: &str, merge_patch: &Value) -> anyhow::Result<Value> {
        self.send(Method::PATCH, path, Some(("application/merge-patch+json", merge_patch)))
    }

    /// As `kubectl replace` does: the manifest takes the place of all but the status.
    pub fn replace(&self, path: &str, manifest: &Value) -> anyhow::Result<Value> {
        loop {
            let (live, mut manifest) = (self.send(Method::GET, path, None)?, manifest.clone());
            if let Some(Value::Object(metadata)) = manifest.get_mut("metadata") {
                metadata.insert("resourceVersion".to_owned(), json!(live.pointer("/metadata/resourceVersion")));
            }
            match self.send(Method::PUT, path, Some(("application/json", &manifest))) {
                Err(error) if error.downcast_ref::<Refusal>().is_some_and(|no| no.code == 409) => {}
                reply => return reply,
            }
        }
    }

    /// Server-side apply, as the field manager `gitops`.
    pub fn apply(&self, path: &str, manifest: &Value, force: bool) -> anyhow::Result<Value> {
        let path = format!("{path}?fieldManager=gitops&force={force}");
        self.send(Method::PATCH, &path, Some(("application/apply-patch+yaml", manifest)))
    }

    /// Every state that the collection's objects have had since `version`, oldest first. It takes a second.
    pub fn history(&self, collection: &str, version: &str) -> anyhow::Result<Vec<Value>> {
        let url = format!("{}{collection}?watch=true&timeoutSeconds=1&resourceVersion={version}", self.url);
        let events = self.client.get(url).bearer_auth(&self.token).send()?.error_for_status()?.text()?;
        let object = |event| Ok(serde_json::from_str::<Value>(event)?.get("object").cloned().unwrap_or_default());
        events.lines().map(object).collect()
    }

    /// Each event since `version`, as a line of JSON. Reading fails once the watch is `patience` old.
    pub fn watch(
        &self,
        collection: &str,
        version: &str,
        patience: Duration,
    ) -> anyhow::Result<impl Iterator<Item = io::Result<String>> + use<>> {
        let url = format!("{}{collection}?watch=true&resourceVersion={version}", self.url);
        let events = self.client.get(url).bearer_auth(&self.token).timeout(patience).send()?.error_for_status()?;
        Ok(BufReader::with_capacity(1 << 16, events).lines())
    }

    pub fn delete(&self, path: &str) -> anyhow::Result<Value> {
        self.send(Method::DELETE, path, None)
    }

    /// A plain delete can overlook a finalizer that is being added. This one names the version that it has seen.
    pub fn delete_heeding_finalizers(&self, path: &str) -> anyhow::Result<()> {
        while let Some(live) = self.get(path)? {
            let options = json!({ "preconditions": { "resourceVersion": live.pointer("/metadata/resourceVersion") } });
            match self.send(Method::DELETE, path, Some(("application/json", &options))) {
                Err(error) if error.downcast_ref::<Refusal>().is_some_and(|no| [404, 409].contains(&no.code)) => {}
                reply => return reply.map(drop),
            }
        }
        Ok(())
    }

    fn send(&self, method: Method, path: &str, body: Option<(&str, &Value)>) -> anyhow::Result<Value> {
        let mut request = self.client.request(method, format!("{}{path}", self.url)).bearer_auth(&self.token);
        if let Some((content_type, body)) = body {
            request = request.header(CONTENT_TYPE, content_type).body(body.to_string());
        }
        let reply = request.send()?;
        let (status, text) = (reply.status(), reply.text()?);
        let body: Value = serde_json::from_str(&text).unwrap_or_default();
        if status.is_success() {
            return Ok(body);
        }
        let message = body.get("message").and_then(Value::as_str).unwrap_or(&text).to_owned();
        Err(Refusal { code: status.as_u16(), message }.into())
    }
}
