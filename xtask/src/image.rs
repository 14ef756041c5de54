//! `image`: packs static binaries as an OCI image, with the same files and settings as `deploy/Dockerfile` gives it.

use std::{
    env,
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, ensure};
use flate2::{Compression, write::GzEncoder};
use harness::{output_of, paths};
use indicatif::HumanBytes;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
/// This machine's, as images name it.
pub const ARCHITECTURE: &str = if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" };

const MAX_LAYER_BYTES: u64 = 10 << 20;
const INDEX: &str = "application/vnd.oci.image.index.v1+json";
const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";

pub fn build(only: Option<&str>) -> anyhow::Result<()> {
    ensure!(
        env::consts::OS == "linux",
        "this builds for the machine that it runs on; use `docker build -f deploy/Dockerfile`"
    );
    fs::create_dir_all(paths::repository("target/images"))?;
    let (source, revision) = (env::var("HAWSER_SOURCE_URL").unwrap_or_default(), revision().unwrap_or_default());
    for controller in paths::CONTROLLERS.iter().filter(|name| only.is_none_or(|only| only == **name)) {
        let (layout, repository) = (tempfile::tempdir()?, format!("localhost/{controller}"));
        let image = Image { controller, repository: &repository, source: &source, revision: &revision };
        image.write(&[(ARCHITECTURE, crate::cargo::release(controller)?)], layout.path())?;

        let name = format!("target/images/{controller}.tar");
        let mut archive = tar::Builder::new(File::create(paths::repository(&name))?);
        archive.append_dir_all("", layout.path())?;
        println!("{name} holds {repository}:{VERSION} in {}", HumanBytes(archive.into_inner()?.metadata()?.len()));
    }
    Ok(())
}

pub struct Image<'a> {
    pub controller: &'a str,
    pub repository: &'a str,
    pub source: &'a str,
    pub revision: &'a str,
}

impl Image<'_> {
    /// Writes an OCI layout with a binary for each architecture, and returns the digest of their index.
    /// No time goes into it, so the same binaries give the same digest.
    pub fn write(&self, binaries: &[(&str, PathBuf)], layout: &Path) -> anyhow::Result<String> {
        fs::create_dir_all(layout.join("blobs/sha256"))?;
        let manifests = binaries.iter().map(|(architecture, binary)| self.manifest(architecture, binary, layout));
        let manifests = manifests.collect::<anyhow::Result<Value>>()?;
        let index =
            json!({ "schemaVersion": 2, "mediaType": INDEX, "manifests": manifests, "annotations": self.labels() });
        let index = index.to_string();

        let name = json!({ "org.opencontainers.image.ref.name": format!("{}:{VERSION}", self.repository) });
        let mut entry = store(layout, INDEX, index.as_bytes())?;
        json_patch::merge(&mut entry, &json!({ "annotations": name }));
        fs::write(layout.join("index.json"), json!({ "schemaVersion": 2, "manifests": [entry] }).to_string())?;
        fs::write(layout.join("oci-layout"), json!({ "imageLayoutVersion": "1.0.0" }).to_string())?;
        Ok(format!("sha256:{}", sha256(index.as_bytes())))
    }

    fn manifest(&self, architecture: &str, binary: &Path, layout: &Path) -> anyhow::Result<Value> {
        let layer = self.layer(binary)?;
        let packed = gzip(&layer)?;
        let (size, limit) = (HumanBytes(packed.len().try_into()?), HumanBytes(MAX_LAYER_BYTES));
        ensure!(size.0 <= limit.0, "{} makes an image of {size}, which is over {limit}", binary.display());
        let config = json!({
            "os": "linux",
            "architecture": architecture,
            "config": {
                "User": "65532:65532",
                "Env": ["PATH=/usr/local/bin"],
                "Entrypoint": ["/usr/local/bin/controller"],
                "Labels": self.labels(),
            },
            "rootfs": { "type": "layers", "diff_ids": [format!("sha256:{}", sha256(&layer))] },
        });
        let manifest = json!({
            "schemaVersion": 2,
            "mediaType": MANIFEST,
            "config": store(layout, "application/vnd.oci.image.config.v1+json", config.to_string().as_bytes())?,
            "layers": [store(layout, "application/vnd.oci.image.layer.v1.tar+gzip", &packed)?],
        });
        let mut entry = store(layout, MANIFEST, manifest.to_string().as_bytes())?;
        json_patch::merge(&mut entry, &json!({ "platform": { "os": "linux", "architecture": architecture } }));
        Ok(entry)
    }

    fn layer(&self, binary: &Path) -> anyhow::Result<Vec<u8>> {
        let mut layer = tar::Builder::new(Vec::new());
        for folder in ["etc", "etc/ssl", "etc/ssl/certs", "usr", "usr/local", "usr/local/bin"] {
            layer.append_data(&mut header(tar::EntryType::Directory, 0o755, 0), folder, io::empty())?;
        }
        append(&mut layer, "etc/ssl/certs/ca-certificates.crt", 0o644, ca_bundle().as_bytes())?;
        append(&mut layer, &format!("usr/local/bin/{}", self.controller), 0o755, &read(binary)?)?;
        let mut link = header(tar::EntryType::Symlink, 0o777, 0);
        layer.append_link(&mut link, "usr/local/bin/controller", self.controller)?;
        Ok(layer.into_inner()?)
    }

    fn labels(&self) -> Value {
        let Self { controller, source, revision, .. } = self;
        json!({
            "org.opencontainers.image.title": controller,
            "org.opencontainers.image.description": format!("{controller}, one of Hawser's Kubernetes controllers"),
            "org.opencontainers.image.version": VERSION,
            "org.opencontainers.image.revision": revision,
            "org.opencontainers.image.source": source,
            "org.opencontainers.image.licenses": env!("CARGO_PKG_LICENSE"),
        })
    }
}

/// Returns the blob's descriptor.
fn store(layout: &Path, media_type: &str, blob: &[u8]) -> anyhow::Result<Value> {
    let hash = sha256(blob);
    fs::write(layout.join("blobs/sha256").join(&hash), blob)?;
    Ok(json!({ "mediaType": media_type, "digest": format!("sha256:{hash}"), "size": blob.len() }))
}

/// Mozilla's, since this machine's own may trust a CA that a cluster should not.
pub fn ca_bundle() -> String {
    let roots = webpki_root_certs::TLS_SERVER_ROOT_CERTS.iter().map(|root| pem::Pem::new("CERTIFICATE", root.to_vec()));
    pem::encode_many(&roots.collect::<Vec<_>>())
}

pub fn revision() -> anyhow::Result<String> {
    let commit = output_of(Command::new("git").current_dir(paths::repository("")).args(["rev-parse", "HEAD"]))?;
    Ok(commit.trim().to_owned())
}

pub fn append(archive: &mut tar::Builder<Vec<u8>>, path: &str, mode: u32, content: &[u8]) -> anyhow::Result<()> {
    Ok(archive.append_data(&mut header(tar::EntryType::Regular, mode, content.len().try_into()?), path, content)?)
}

fn header(kind: tar::EntryType, mode: u32, size: u64) -> tar::Header {
    let mut header = tar::Header::new_ustar();
    header.set_entry_type(kind);
    header.set_mode(mode);
    header.set_size(size);
    header.set_uid(0);
    header.set_gid(0);
    header
}

pub fn gzip(content: &[u8]) -> io::Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(content)?;
    encoder.finish()
}

pub fn sha256(content: &[u8]) -> String {
    hex::encode(Sha256::digest(content))
}

pub fn read(path: &Path) -> anyhow::Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}
