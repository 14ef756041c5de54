//! Packs a debug binary as `deploy/Dockerfile` packs a release, with the libraries that it links to.

use std::{fs, io::Write, path::Path, process::Command};

use harness::{output_of, paths};
use serde_json::json;
use sha2::{Digest, Sha256};

pub struct Image<'a> {
    /// Under `localhost/`.
    pub name: &'a str,
    pub binary: &'a str,
    pub arguments: &'a [&'a str],
    pub user: &'a str,
}

impl<'a> Image<'a> {
    pub fn of(binary: &'a str) -> Self {
        Self { name: binary, binary, arguments: &[], user: "65532:65532" }
    }

    /// Writes it in Docker's format, and returns its tag.
    pub fn write(&self, path: &Path) -> anyhow::Result<String> {
        let (binary, entry) = (paths::binary(self.binary)?, format!("/usr/local/bin/{}", self.binary));
        let mut layer = tar::Builder::new(Vec::new());
        append(&mut layer, &entry, &fs::read(&binary)?)?;
        append(&mut layer, "/etc/ssl/certs/ca-certificates.crt", crate::image::ca_bundle().as_bytes())?;
        let linked = output_of(Command::new("ldd").arg(&binary))?;
        for library in linked.split_whitespace().filter(|word| word.starts_with('/')) {
            append(&mut layer, library, &fs::read(library)?)?;
        }
        let layer = layer.into_inner()?;

        let digest = hex::encode(Sha256::digest(&layer));
        let tag = format!("test-{}", digest.get(..12).unwrap_or_default());
        let command = [&[entry.as_str()], self.arguments].concat();
        let config = json!({
            "os": "linux",
            "architecture": if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" },
            "config": { "User": self.user, "Env": ["PATH=/usr/local/bin"], "Entrypoint": command },
            "rootfs": { "type": "layers", "diff_ids": [format!("sha256:{digest}")] },
        });
        let reference = format!("localhost/{}:{tag}", self.name);
        let manifest = json!([{ "Config": "config.json", "RepoTags": [reference], "Layers": ["layer.tar"] }]);

        let mut archive = tar::Builder::new(fs::File::create(path)?);
        append(&mut archive, "manifest.json", manifest.to_string().as_bytes())?;
        append(&mut archive, "config.json", config.to_string().as_bytes())?;
        append(&mut archive, "layer.tar", &layer)?;
        archive.finish()?;
        Ok(tag)
    }
}

fn append(archive: &mut tar::Builder<impl Write>, path: &str, content: &[u8]) -> anyhow::Result<()> {
    let mut header = tar::Header::new_gnu();
    header.set_size(content.len().try_into()?);
    header.set_mode(0o755);
    Ok(archive.append_data(&mut header, path.trim_start_matches('/'), content)?)
}
