//! One object in a cache.

use std::sync::Arc;

use super::{Object, Stored};

pub(super) enum Entry<K> {
    Plain(Arc<Stored<K>>),
    /// As JSON, a custom resource is one allocation and not fifty, and a third of the size.
    Packed(Box<[u8]>),
}

impl<K: Object> Entry<K> {
    /// Only what can be read back is packed.
    pub fn new(object: &Arc<Stored<K>>, may_pack: bool) -> Self {
        let json = object.decoded().filter(|_| may_pack).and_then(|object| serde_json::to_vec(object).ok());
        let packed = json.map(|json| Self::Packed(json.as_slice().into()));
        packed.filter(|packed| packed.object().is_some()).unwrap_or_else(|| Self::Plain(Arc::clone(object)))
    }

    pub fn object(&self) -> Option<Arc<Stored<K>>> {
        match self {
            Self::Plain(object) => Some(Arc::clone(object)),
            Self::Packed(json) => serde_json::from_slice(json).ok().map(Stored::Decoded).map(Arc::new),
        }
    }
}
