//! Manifests for the permissions that the account has written.

use hawser_core::{App, Draft, FieldErrors, without_blanks};

use super::{cloud, desired::desired, plan::spec_of};
use crate::{
    api::{Permission, PermissionSpec},
    owned::{Exporter, ManagementPolicy},
};

pub fn wire(app: &mut App, exporter: Exporter<Permission>) {
    app.export::<Permission, _>(move |request| {
        let exporter = exporter.clone();
        async move {
            let scope = exporter.scope(Permission::new("", PermissionSpec::default()), &request)?;
            let found = cloud::read_all(&exporter.accounts.ram.session(&scope).await?).await?;
            let exportable = found.iter().map(|live| {
                exporter.exportable(&request, live, &live.name, live.feature_set.as_deref(), |tags| {
                    let spec = without_blanks(spec_of(live, &tags));
                    let typed = serde_json::from_value(spec.clone()).unwrap_or_default();
                    desired(&typed, tags, ManagementPolicy::default(), FieldErrors::default())?;
                    Ok(Draft { spec, ..Draft::default() })
                })
            });
            Ok(exportable.collect())
        }
    });
}
