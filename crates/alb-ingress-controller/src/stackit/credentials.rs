//! Finds the credentials, where STACKIT's SDKs look and in their order. No type here has `Debug`.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::{Context, anyhow, bail, ensure};
use hawser_core::{files, text};
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use k8s_openapi::jiff::Timestamp;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, error::Category, json};
use url::Url;

use crate::config::endpoint;

const EMAIL: &str = "STACKIT_SERVICE_ACCOUNT_EMAIL";
const KEY: &str = "STACKIT_SERVICE_ACCOUNT_KEY";
const PRIVATE_KEY: &str = "STACKIT_PRIVATE_KEY";
const TOKEN: &str = "STACKIT_SERVICE_ACCOUNT_TOKEN";
const ASSERTION_SECONDS: i64 = 3600;

type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    WorkloadIdentity,
    Key,
    StaticToken,
}

pub enum Credentials {
    /// A form that the endpoint trades for a token.
    Grant {
        flow: Flow,
        endpoint: Url,
        form: Vec<(&'static str, String)>,
    },
    Token(String),
}

#[derive(Deserialize)]
struct KeyFile {
    credentials: KeyCredentials,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct KeyCredentials {
    kid: String,
    iss: String,
    sub: String,
    aud: String,
    private_key: Option<String>,
    token_endpoint: Option<String>,
}

impl Credentials {
    /// Of the first flow that is set up. If that one is broken, no other identity is tried.
    pub fn find(variables: Variables<'_>) -> anyhow::Result<Self> {
        for flow in [Flow::WorkloadIdentity, Flow::Key, Flow::StaticToken] {
            if let Some(credentials) = Self::read(flow, variables).map_err(|fault| anyhow!("{fault:#}"))? {
                tracing::info!(?flow, "found STACKIT credentials");
                return Ok(credentials);
            }
        }
        bail!(
            "there are no STACKIT credentials; set {KEY}_PATH to a service account's key file, or {EMAIL} for workload identity"
        );
    }

    /// Reads the files anew, since they are rotated under us. None if the flow is not set up.
    pub fn read(flow: Flow, variables: Variables<'_>) -> anyhow::Result<Option<Self>> {
        match flow {
            Flow::WorkloadIdentity => variables(EMAIL).map(|email| workload_identity(email, variables)).transpose(),
            Flow::Key => find(KEY, variables)?.map(|(source, json)| key(&json, variables).context(source)).transpose(),
            Flow::StaticToken => {
                find(TOKEN, variables)?.map(|(source, text)| token(&text).map(Self::Token).context(source)).transpose()
            }
        }
    }

    pub fn identity(&self) -> String {
        let claim = |jwt: &str, key: &str| Some(super::token::claims(jwt)?.get(key)?.as_str()?.to_owned());
        let email = match self {
            Self::Token(token) => claim(token, "email"),
            Self::Grant { form, .. } => form.iter().find_map(|(field, value)| match *field {
                "client_id" => Some(value.clone()),
                "assertion" => claim(value, "iss"),
                _ => None,
            }),
        };
        email.unwrap_or_else(|| "whoever the static token is for".to_owned())
    }

    pub fn flow(&self) -> Flow {
        match self {
            Self::Grant { flow, .. } => *flow,
            Self::Token(_) => Flow::StaticToken,
        }
    }
}

fn workload_identity(email: String, variables: Variables<'_>) -> anyhow::Result<Credentials> {
    let path = variables("STACKIT_FEDERATED_TOKEN_FILE");
    let path = path.as_deref().unwrap_or("/var/run/secrets/stackit.cloud/serviceaccount/token");
    let assertion = files::read_settings(Path::new(path)).and_then(|text| {
        let assertion = token(&text)?;
        super::token::claims(&assertion).map(|_| assertion).context("it is not a JWT")
    });
    let url = variables("STACKIT_IDP_TOKEN_ENDPOINT");
    Ok(Credentials::Grant {
        flow: Flow::WorkloadIdentity,
        endpoint: endpoint(url.as_deref().unwrap_or("https://accounts.stackit.cloud/oauth/v2/token"))
            .context("STACKIT_IDP_TOKEN_ENDPOINT")?,
        form: vec![
            ("grant_type", "client_credentials".to_owned()),
            ("client_assertion_type", "urn:schwarz:params:oauth:client-assertion-type:workload-jwt".to_owned()),
            ("client_assertion", assertion.with_context(|| format!("the workload identity token {path}"))?),
            ("client_id", email),
        ],
    })
}

/// It goes into a header as it is.
fn token(text: &str) -> anyhow::Result<String> {
    let token = text::trim(text);
    ensure!(!token.is_empty(), "it is empty; it must be a token");
    ensure!(token.chars().all(|c| c.is_ascii_graphic()), "it must be one token on one line, and nothing else");
    Ok(token.to_owned())
}

/// The first private key among the blocks, since its certificate or public half is often stored with it.
fn signing_key(pem: &str) -> Option<EncodingKey> {
    let key = pem::parse_many(pem).ok()?.into_iter().find(|block| block.tag().ends_with("PRIVATE KEY"))?;
    EncodingKey::from_rsa_pem(pem::encode(&key).as_bytes()).ok()
}

fn key(json: &str, variables: Variables<'_>) -> anyhow::Result<Credentials> {
    let KeyCredentials { kid, iss, sub, aud, private_key, token_endpoint } =
        parse::<KeyFile>(json, "a service account's key, with credentials.kid, iss, sub and aud")?.credentials;
    let pem = find(PRIVATE_KEY, variables)?.or_else(|| Some(("credentials.privateKey".to_owned(), private_key?)));
    let (source, pem) = pem
        .with_context(|| format!("it holds no private key; set {PRIVATE_KEY}_PATH to the one that it was made with"))?;

    let now = Timestamp::now().as_second();
    let jti = uuid::Uuid::new_v4().to_string();
    let claims = json!({ "iss": iss, "sub": sub, "aud": aud, "jti": jti, "iat": now, "exp": now + ASSERTION_SECONDS });
    let header = Header { kid: Some(kid), ..Header::new(Algorithm::RS512) };
    let assertion = signing_key(&pem).and_then(|key| jsonwebtoken::encode(&header, &claims, &key).ok());
    let assertion = assertion.with_context(|| {
        format!("the private key in {source} cannot sign; it must be an unencrypted RSA key in PEM")
    })?;

    let url = variables("STACKIT_TOKEN_BASEURL").or(token_endpoint).filter(|url| !url.is_empty());
    Ok(Credentials::Grant {
        flow: Flow::Key,
        endpoint: endpoint(url.as_deref().unwrap_or("https://service-account.api.stackit.cloud/token"))
            .context("the token endpoint")?,
        form: vec![("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer".to_owned()), ("assertion", assertion)],
    })
}

/// Where an item was found, and its text: by path or by value, in the environment or in the credentials file.
fn find(name: &str, variables: Variables<'_>) -> anyhow::Result<Option<(String, String)>> {
    let look = |lookup: Variables<'_>| match lookup(&format!("{name}_PATH")) {
        Some(path) => {
            // The wrong variable is an easy mistake, and its value must not be printed then.
            let is_content = path.contains(['{', '\n']) || path.contains("-----") || path.starts_with("eyJ");
            ensure!(!is_content, "{name}_PATH holds the secret itself; put that in {name}");
            let source = format!("{name}_PATH {path}");
            files::read_settings(Path::new(&path)).context(source.clone()).map(|text| Some((source, text)))
        }
        None => Ok(lookup(name).map(|value| (name.to_owned(), value))),
    };
    if let Some(found) = look(variables)? {
        return Ok(Some(found));
    }
    let entries = credentials_file(variables)?;
    look(&|name| entries.get(name)?.as_str().map(text::trim).filter(|value| !value.is_empty()).map(str::to_owned))
}

fn credentials_file(variables: Variables<'_>) -> anyhow::Result<BTreeMap<String, Value>> {
    let by_default =
        || Some(Path::new(&variables("HOME")?).join(".stackit/credentials.json")).filter(|path| path.exists());
    let Some(path) = variables("STACKIT_CREDENTIALS_PATH").map(PathBuf::from).or_else(by_default) else {
        return Ok(BTreeMap::new());
    };
    let entries =
        files::read_settings(&path).and_then(|json| parse(&json, "an object with the variables' names as keys"));
    entries.with_context(|| format!("the credentials file {}", path.display()))
}

/// The parser's own words could quote the secret.
fn parse<T: DeserializeOwned>(json: &str, expected: &str) -> anyhow::Result<T> {
    serde_json::from_str(text::trim(json)).map_err(|error| match error.classify() {
        Category::Data => anyhow!("it must be {expected}"),
        _ => anyhow!("it is not JSON at line {}, column {}; it must be {expected}", error.line(), error.column()),
    })
}

#[cfg(test)]
mod tests;
