//! A switch for each undocumented behaviour of ARC's zonal shifts.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(clippy::struct_excessive_bools, reason = "they are independent switches")]
pub struct ZonalShiftSettings {
    /// Whether an autoshift is listed in `zonalShifts` as well as in `autoshifts`.
    pub mirrors_autoshifts: bool,
    /// Whether an autoshift is applied once the manual shift that outranked it has ended.
    pub waiting_autoshift_resumes: bool,
    /// Otherwise an update's `expiresIn` counts from the start of the shift.
    pub extension_counts_from_now: bool,
    /// Whether the 72 hours limit a shift's whole life, not each `expiresIn`.
    pub caps_whole_shift: bool,
    /// Whether a practice run reports that it expires within a minute, for as long as it lasts.
    pub practice_expiry_rolls: bool,
    /// What `ListZonalShifts` does without a `status`. Otherwise it lists all.
    pub lists_only_active_shifts: bool,
    /// Leaves out what the model lets it: empty lists, a manual shift's type, and the shift's id in a conflict.
    pub omits_optional_shift_fields: bool,
    /// The `reason` to give for a refusal in place of the usual one, by the usual one.
    pub shift_refusal_reasons: BTreeMap<String, String>,
    /// Zone ids whose state EC2 gives as `impaired`.
    pub impaired_zones: Vec<String>,
}

impl Default for ZonalShiftSettings {
    fn default() -> Self {
        Self {
            mirrors_autoshifts: false,
            waiting_autoshift_resumes: true,
            extension_counts_from_now: true,
            caps_whole_shift: false,
            practice_expiry_rolls: true,
            lists_only_active_shifts: true,
            omits_optional_shift_fields: false,
            shift_refusal_reasons: BTreeMap::new(),
            impaired_zones: Vec::new(),
        }
    }
}
