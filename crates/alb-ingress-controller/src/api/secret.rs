//! A TLS Secret. The watch brings only metadata, and of one that is read whole only public facts are kept.

use std::{collections::BTreeMap, sync::Arc};

use hawser_core::impl_resource;
use k8s_openapi::ByteString;
use kube::api::ObjectMeta;
use serde::{Deserialize, Serialize};

use crate::chain::{Authority, Chain, KeyPair};

pub const TLS_SELECTOR: &str = "type=kubernetes.io/tls";
const TLS_TYPE: &str = "kubernetes.io/tls";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "WholeSecret")]
pub struct Secret {
    pub metadata: ObjectMeta,
    /// None until it is read whole, and again once it changes.
    #[serde(skip)]
    pub content: Option<Arc<Content>>,
}

/// What a Secret is good for, or why it is not.
#[derive(Debug)]
pub struct Content {
    pub chain: Result<Chain, String>,
    pub authority: Result<Authority, String>,
}

/// It has no `Debug`, so it cannot end up in a log.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct WholeSecret {
    metadata: ObjectMeta,
    /// Absent where only the metadata was asked for.
    r#type: Option<String>,
    data: BTreeMap<String, ByteString>,
    /// Only in a manifest given to `plan`.
    string_data: BTreeMap<String, String>,
}

impl WholeSecret {
    pub fn key_pair(&self) -> Result<KeyPair, String> {
        self.check_type()?;
        KeyPair::parse(self.entry("tls.crt"), self.entry("tls.key"))
    }

    fn authority(&self) -> Result<Authority, String> {
        self.check_type()?;
        let key = if self.entry("ca.crt").is_empty() { "tls.crt" } else { "ca.crt" };
        Authority::parse(self.entry(key)).map_err(|fault| format!("{key} {fault}"))
    }

    fn check_type(&self) -> Result<(), String> {
        if self.r#type.as_deref() == Some(TLS_TYPE) { Ok(()) } else { Err(format!("its type must be {TLS_TYPE}")) }
    }

    fn entry(&self, key: &str) -> &[u8] {
        let bytes = self.data.get(key).map(|bytes| bytes.0.as_slice());
        self.string_data.get(key).map(String::as_bytes).or(bytes).unwrap_or_default()
    }
}

impl From<WholeSecret> for Secret {
    fn from(whole: WholeSecret) -> Self {
        let content = || Content { chain: whole.key_pair().map(|pair| pair.chain), authority: whole.authority() };
        let content = whole.r#type.is_some().then(content).map(Arc::new);
        Self { metadata: ObjectMeta { annotations: None, ..super::slim(whole.metadata) }, content }
    }
}

impl Secret {
    /// One that was never read is one that nothing refers to.
    pub fn routes_like(&self, before: &Self) -> bool {
        self.content.is_none() && before.content.is_none()
    }
}

impl_resource!(Secret: NamespaceResourceScope, "", "v1", "secrets", metadata_api: true);
