//! The files for the release's page: binaries, plain manifests, and their checksums.

use std::{collections::BTreeMap, fs, path::Path};

use anyhow::ensure;
use harness::paths;

use super::{binary, platforms};
use crate::image::{VERSION, append, gzip, read, sha256};

pub const CHECKSUMS: &str = "SHA256SUMS";
pub const SIGNATURE: &str = "SHA256SUMS.sigstore.json";

/// Content by name.
#[derive(Default)]
pub struct Files(BTreeMap<String, Vec<u8>>);

impl Files {
    pub fn add_binaries(&mut self, controller: &str, binaries: &Path) -> anyhow::Result<()> {
        for (system, architecture) in platforms() {
            let mut archive = tar::Builder::new(Vec::new());
            append(&mut archive, controller, 0o755, &read(&binary(binaries, controller, system, architecture))?)?;
            append(&mut archive, "LICENSE", 0o644, &read(&paths::repository("LICENSE"))?)?;
            self.0.insert(format!("{controller}-{system}-{architecture}.tar.gz"), gzip(&archive.into_inner()?)?);
        }
        Ok(())
    }

    pub fn add_manifests(&mut self, controller: &str, image: &str) -> anyhow::Result<()> {
        let folder = paths::repository("deploy/manifests").join(controller);
        let (workload, local) =
            (editable(&folder.join("controller.yaml"))?, format!("localhost/{controller}:{VERSION}"));
        ensure!(workload.contains(&local), "the manifests do not name {local}; run `cargo xtask gen-crds`");
        self.0.insert(format!("{controller}.yaml"), workload.replace(&local, image).into());
        if folder.join("crds.yaml").exists() {
            self.0.insert(format!("{controller}-crds.yaml"), editable(&folder.join("crds.yaml"))?.into());
        }
        Ok(())
    }

    pub fn write(&self, out: &Path) -> anyhow::Result<()> {
        fs::create_dir_all(out)?;
        self.0.iter().try_for_each(|(name, content)| fs::write(out.join(name), content))?;
        let sums: Vec<_> = self.0.iter().map(|(name, content)| format!("{}  {name}\n", sha256(content))).collect();
        Ok(fs::write(out.join(CHECKSUMS), sums.concat())?)
    }
}

/// Without the notice against editing, since users must put in their own settings.
fn editable(generated: &Path) -> anyhow::Result<String> {
    let text = String::from_utf8(read(generated)?)?;
    Ok(text.split_inclusive('\n').skip_while(|line| line.starts_with('#')).collect())
}
