//! What an administrator says about roles. The names are ACK's.

use anyhow::{anyhow, ensure};

use super::RoleRules;
use crate::{
    parse::{Switch, check_name},
    text::given,
};

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "AWS")]
pub struct RoleFlags {
    /// Let namespaces' annotations choose a role from the role maps
    #[arg(long, switch = true)]
    enable_carm: bool,

    /// Namespace of the role maps [default: $ACK_SYSTEM_NAMESPACE, else ack-system]
    #[expect(clippy::doc_markdown, reason = "--help does not render Markdown")]
    #[arg(long, value_name = "NAME")]
    role_map_namespace: Option<String>,

    /// External id to give with every role that is assumed [default: none]
    #[arg(long, value_name = "ID")]
    role_external_id: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RoleGates {
    pub team_maps: bool,
    pub service_keys: bool,
    pub role_selectors: bool,
}

impl RoleGates {
    /// Each with its name in `--feature-gates`.
    pub fn named(&mut self) -> [(&'static str, &mut bool); 3] {
        [
            ("TeamLevelCARM", &mut self.team_maps),
            ("ServiceLevelCARM", &mut self.service_keys),
            ("IAMRoleSelector", &mut self.role_selectors),
        ]
    }
}

impl RoleFlags {
    pub fn rules(&self, service: &'static str, gates: RoleGates) -> anyhow::Result<RoleRules> {
        ensure!(
            !(gates.role_selectors && self.enable_carm),
            "the gate IAMRoleSelector and the role maps exclude each other; add --enable-carm=false"
        );
        let from_ack = std::env::var("ACK_SYSTEM_NAMESPACE").ok();
        let map_namespace =
            given(self.role_map_namespace.as_ref()).or(given(from_ack.as_ref())).unwrap_or("ack-system");
        check_name(map_namespace).map_err(|fault| anyhow!("--role-map-namespace or ACK_SYSTEM_NAMESPACE: {fault}"))?;
        Ok(RoleRules { gates, uses_maps: self.enable_carm, map_namespace: map_namespace.to_owned(), service })
    }

    pub fn external_id(&self) -> Option<String> {
        given(self.role_external_id.as_ref()).map(str::to_owned)
    }
}
