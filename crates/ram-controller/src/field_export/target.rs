//! Reads and writes the targets, one by one. None is listed, watched or kept.

use hawser_core::{App, Cache, Problem};
use k8s_openapi::{
    ByteString,
    api::core::v1::{ConfigMap, Secret},
};
use serde_json::json;

use super::{
    desired::Slot,
    plan::{Target, Write},
};

pub struct Targets {
    maps: Cache<ConfigMap>,
    secrets: Cache<Secret>,
}

impl Targets {
    pub fn new(app: &App) -> Self {
        Self { maps: app.unwatched(), secrets: app.unwatched() }
    }

    pub async fn read(&self, Slot { is_secret, object, key }: &Slot) -> Result<Option<Target>, Problem> {
        let target =
            |metadata, immutable: Option<bool>, held| Target { metadata, is_immutable: immutable == Some(true), held };
        Ok(if *is_secret {
            let secret: Option<Secret> = self.secrets.fetch(object).await?;
            secret.map(|one| {
                target(one.metadata, one.immutable, one.data.unwrap_or_default().remove(key).map(|held| held.0))
            })
        } else {
            let map: Option<ConfigMap> = self.maps.fetch(object).await?;
            map.map(|one| {
                target(one.metadata, one.immutable, one.data.unwrap_or_default().remove(key).map(String::into_bytes))
            })
        })
    }

    pub async fn write(&self, Write { slot, value, metadata }: &Write) -> Result<(), Problem> {
        let has_landed = if slot.is_secret {
            self.secrets.patch(metadata, json!({ "data": { &slot.key: ByteString(value.clone().into_bytes()) } })).await
        } else {
            self.maps.patch(metadata, json!({ "data": { &slot.key: value } })).await
        };
        let named = format!("{} {}", slot.kind(), slot.object);
        match has_landed {
            Ok(true) => Ok(()),
            Ok(false) => Err(Problem::waiting("Stale", format!("{named} changed during the reconcile"))),
            Err(problem) => Err(problem.reworded(format!("{named}: {problem}"))),
        }
    }
}
