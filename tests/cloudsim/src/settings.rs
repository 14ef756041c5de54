//! The harder modes. On the wire, these and each provider's own are one flat object.

mod aga;
pub mod assumptions;
mod aws;
mod stackit;
mod zonal_shift;

pub use aga::{AgaSettings, DualStackConversion};
pub use aws::{AwsSettings, RefuseDisassociating};
use serde::{Deserialize, Serialize};
pub use stackit::StackitSettings;
pub use zonal_shift::ZonalShiftSettings;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Settings {
    /// How long an asynchronous state lasts.
    pub settle_ms: u32,
    /// The size of a page when the caller names none.
    pub default_page_size: usize,
    pub max_page_size: usize,
    /// Empty pages, with a token, at the start of every listing.
    pub empty_pages: u32,
    /// For each service and account. Further calls are throttled.
    pub calls_per_second: Option<u32>,
    /// Part of the `User-Agent` of those whose replies lack what AWS's examples leave out.
    pub omits_optional_fields_for: Option<String>,
    #[serde(flatten)]
    pub aws: AwsSettings,
    #[serde(flatten)]
    pub aga: AgaSettings,
    #[serde(flatten)]
    pub zonal_shift: ZonalShiftSettings,
    #[serde(flatten)]
    pub stackit: StackitSettings,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            settle_ms: 200,
            default_page_size: 10,
            max_page_size: 500,
            empty_pages: 0,
            calls_per_second: None,
            omits_optional_fields_for: None,
            aws: AwsSettings::default(),
            aga: AgaSettings::default(),
            zonal_shift: ZonalShiftSettings::default(),
            stackit: StackitSettings::default(),
        }
    }
}
