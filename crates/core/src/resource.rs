//! What every managed object carries, in Kubernetes and in the cloud.

pub(crate) mod child;
pub mod cluster;
pub mod conditions;
pub mod controls;
pub(crate) mod crd;
pub mod finalizer;
pub mod format;
pub mod ignored;
pub mod ownership;
pub mod record;
pub mod spelling;
pub mod tags;
