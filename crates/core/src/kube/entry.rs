//! One object in a cache.

use std::sync::Arc;

use miniz_oxide::{deflate::compress_to_vec, inflate::decompress_to_vec};

use super::{Object, Stored};

const FASTEST: u8 = 1;

pub(super) enum Entry<K> {
    Plain(Arc<Stored<K>>),
    /// As compressed JSON, a custom resource is one allocation and not fifty, and a fraction of the size.
    Packed(Box<[u8]>),
}

impl<K: Object> Entry<K> {
    /// Only what can be read back is packed.
    pub fn new(object: &Arc<Stored<K>>, may_pack: bool) -> Self {
        let json = object.decoded().filter(|_| may_pack).and_then(|object| serde_json::to_vec(object).ok());
        let packed = json.map(|json| Self::Packed(compress_to_vec(&json, FASTEST).as_slice().into()));
        packed.filter(|packed| packed.object().is_some()).unwrap_or_else(|| Self::Plain(Arc::clone(object)))
    }

    pub fn object(&self) -> Option<Arc<Stored<K>>> {
        match self {
            Self::Plain(object) => Some(Arc::clone(object)),
            Self::Packed(packed) => {
                Some(Arc::new(Stored::Decoded(serde_json::from_slice(&decompress_to_vec(packed).ok()?).ok()?)))
            }
        }
    }
}
