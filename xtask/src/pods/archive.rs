//! Packs a debug binary as `deploy/Dockerfile` packs a release, with the libraries that it links to.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::Context;
use harness::{output_of, paths};
use serde_json::json;

pub struct Image<'a> {
    pub repository: String,
    /// By default it follows from the content.
    pub tag: Option<&'a str>,
    pub binary: PathBuf,
    pub arguments: &'a [&'a str],
    pub user: &'a str,
}

impl Image<'_> {
    /// One of the workspace's binaries.
    pub fn of(name: &str) -> anyhow::Result<Self> {
        Ok(Self::new(name, paths::binary(name)?))
    }

    pub fn new(name: &str, binary: PathBuf) -> Self {
        Self { repository: format!("localhost/{name}"), tag: None, binary, arguments: &[], user: "65532:65532" }
    }

    /// Writes it in Docker's format, and returns its tag.
    pub fn write(&self, path: &Path) -> anyhow::Result<String> {
        let entry = format!("/usr/local/bin/{}", self.binary.file_name().unwrap_or_default().display());
        let layer = path.with_extension("layer");
        self.write_layer(&entry, &layer)?;
        // Unoptimized, as xtask is, the hash would take longer than all the rest.
        let sum = output_of(Command::new("sha256sum").stdin(fs::File::open(&layer)?))?;
        let digest = sum.get(..64).context("sha256sum printed no hash")?;
        let tag = self.tag.map_or_else(|| format!("test-{digest:.12}"), str::to_owned);

        let command = [&[entry.as_str()], self.arguments].concat();
        let config = json!({
            "os": "linux",
            "architecture": if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" },
            "config": { "User": self.user, "Env": ["PATH=/usr/local/bin"], "Entrypoint": command },
            "rootfs": { "type": "layers", "diff_ids": [format!("sha256:{digest}")] },
        });
        let reference = format!("{}:{tag}", self.repository);
        let manifest = json!([{ "Config": "config.json", "RepoTags": [reference], "Layers": ["layer.tar"] }]);

        let mut archive = tar::Builder::new(fs::File::create(path)?);
        append(&mut archive, "manifest.json", manifest.to_string().as_bytes())?;
        append(&mut archive, "config.json", config.to_string().as_bytes())?;
        archive.append_path_with_name(&layer, "layer.tar")?;
        archive.finish()?;
        Ok(tag)
    }

    fn write_layer(&self, entry: &str, path: &Path) -> anyhow::Result<()> {
        let mut layer = tar::Builder::new(fs::File::create(path)?);
        append(&mut layer, entry, &fs::read(&self.binary)?)?;
        append(&mut layer, "/etc/ssl/certs/ca-certificates.crt", crate::image::ca_bundle().as_bytes())?;
        // It fails on a static binary, which needs no library.
        let linked = Command::new("ldd").arg(&self.binary).output().context("cannot run ldd")?.stdout;
        for library in String::from_utf8(linked)?.split_whitespace().filter(|word| word.starts_with('/')) {
            append(&mut layer, library, &fs::read(library)?)?;
        }
        Ok(layer.finish()?)
    }
}

fn append(archive: &mut tar::Builder<impl Write>, path: &str, content: &[u8]) -> anyhow::Result<()> {
    let mut header = tar::Header::new_gnu();
    header.set_size(content.len().try_into()?);
    header.set_mode(0o755);
    Ok(archive.append_data(&mut header, path.trim_start_matches('/'), content)?)
}
