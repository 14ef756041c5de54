//! The custom resource. Its doc comments become the CRD's descriptions.

use hawser_core::conditions::CommonStatus;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What the file is to say.
#[derive(Clone, Debug, CustomResource, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "example.hawser.dev",
    version = "v1alpha1",
    kind = "Note",
    doc = "A line of text that is kept in a file.",
    namespaced,
    status = "NoteStatus",
    printcolumn = r#"{"name":"Ready","type":"string","jsonPath":".status.conditions[?(@.type=='Ready')].status"}"#,
    printcolumn = r#"{"name":"File","type":"string","jsonPath":".status.file"}"#
)]
pub struct NoteSpec {
    /// One line of text.
    pub text: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct NoteStatus {
    /// The name of the file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(flatten)]
    pub common: CommonStatus,
}
