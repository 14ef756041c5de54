//! Signs with cosign: as the workflow's identity in Sigstore's public log, or with a key and no service at all.

use std::{
    env,
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use harness::output_of;
use serde_json::Value;

use crate::tools;

pub const SBOM: &str = "cyclonedx";
/// By its URI, because under the short name cosign rewrites the statement and misspells `invocationId`.
pub const PROVENANCE: &str = "https://slsa.dev/provenance/v1";

pub struct Signer<'a> {
    cosign: PathBuf,
    key: Option<&'a Path>,
}

impl<'a> Signer<'a> {
    pub fn new(key: Option<&'a Path>) -> anyhow::Result<Self> {
        Ok(Self { cosign: tools::single(&tools::COSIGN)?, key })
    }

    pub fn sign(&self, reference: &str, sbom: &Value, provenance: &Value) -> anyhow::Result<()> {
        // Recursive, because a mirror or an admission policy may see only one architecture's image.
        output_of(self.cosign("sign").args(["--recursive", reference]))?;
        for (kind, statement) in [(SBOM, sbom), (PROVENANCE, provenance)] {
            let file = tempfile::NamedTempFile::new()?;
            fs::write(&file, statement.to_string())?;
            output_of(self.cosign("attest").args(["--type", kind, "--predicate"]).arg(file.path()).arg(reference))?;
        }
        Ok(())
    }

    pub fn sign_file(&self, file: &Path, signature: &Path) -> anyhow::Result<()> {
        output_of(self.cosign("sign-blob").arg("--bundle").arg(signature).arg(file)).map(drop)
    }

    fn cosign(&self, verb: &str) -> Command {
        let mut cosign = Command::new(&self.cosign);
        cosign.args([verb, "--yes"]);
        if let Some(key) = self.key {
            cosign.args(["--use-signing-config=false", "--tlog-upload=false", "--key"]).arg(key);
            cosign.env("COSIGN_PASSWORD", password());
        }
        cosign
    }
}

/// Cosign would ask for it at a prompt that nobody sees.
pub fn password() -> OsString {
    env::var_os("COSIGN_PASSWORD").unwrap_or_default()
}
