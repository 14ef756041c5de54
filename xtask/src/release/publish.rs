//! `release publish`: prepares everything before it pushes anything, so that a bad input publishes nothing.

use std::path::{Path, PathBuf};

use anyhow::ensure;
use harness::{paths, wait};
use serde_json::Value;

use super::{
    ARCHITECTURES, binary, chart, check_tag,
    files::{CHECKSUMS, Files, SIGNATURE},
    registry::Registry,
    signer::Signer,
    statements,
};
use crate::image::{self, Image, VERSION};

#[derive(clap::Args, Clone)]
pub struct Options {
    /// The Git tag, which must be "v" and the workspace's version
    #[arg(long)]
    pub tag: String,
    /// What `release build` wrote on all four platforms
    #[arg(long, value_name = "FOLDER")]
    pub binaries: PathBuf,
    /// Images go directly below it, and charts below its "charts"
    #[arg(long, value_name = "HOST/OWNER")]
    pub registry: String,
    /// Where the files for the release's page go
    #[arg(long, value_name = "FOLDER")]
    pub out: PathBuf,
    /// The Git repository, for the labels and the provenance
    #[arg(long, value_name = "URL")]
    pub source: String,
    /// Who built the binaries, for the provenance
    #[arg(long, value_name = "URL")]
    pub builder: String,
    /// The run that built them, for the provenance
    #[arg(long, value_name = "URL")]
    pub run: Option<String>,
    /// Sign with this cosign key, and contact no Sigstore service [default: keyless, in the public log]
    #[arg(long, value_name = "FILE")]
    pub key: Option<PathBuf>,
}

pub fn run(options: &Options) -> anyhow::Result<()> {
    check_tag(&options.tag)?;
    let (registry, signer) = (Registry::new(&options.registry)?, Signer::new(options.key.as_deref())?);
    let (work, revision) = (tempfile::tempdir()?, image::revision()?);
    let (mut files, mut prepared) = (Files::default(), Vec::new());
    for controller in paths::CONTROLLERS {
        let one = Prepared::new(controller, options, &registry, &revision, work.path())?;
        files.add_binaries(controller, &options.binaries)?;
        files.add_manifests(controller, &format!("{}:{VERSION}@{}", one.repository, one.digest))?;
        prepared.push(one);
    }
    files.write(&options.out)?;
    // First, so that nothing is pushed by a run that cannot sign.
    signer.sign_file(&options.out.join(CHECKSUMS), &options.out.join(SIGNATURE))?;

    let provenance = statements::provenance(options, &revision);
    for Prepared { controller, repository, layout, digest, sbom, package } in prepared {
        ensure!(!wait::is_interrupted(), "interrupted");
        registry.push_image(controller, &layout)?;
        let image = format!("{repository}@{digest}");
        signer.sign(&image, &sbom, &provenance)?;
        let chart = registry.push_chart(controller, &package)?;
        signer.sign(&chart, &statements::chart_sbom(controller, &repository, &digest), &provenance)?;
        println!("Published {image}\nPublished {chart}");
    }
    Ok(())
}

struct Prepared {
    controller: &'static str,
    repository: String,
    layout: PathBuf,
    digest: String,
    sbom: Value,
    package: PathBuf,
}

impl Prepared {
    fn new(
        controller: &'static str,
        options: &Options,
        registry: &Registry,
        revision: &str,
        work: &Path,
    ) -> anyhow::Result<Self> {
        let (repository, layout) = (registry.image(controller), work.join(format!("{controller}.oci")));
        let binaries = ARCHITECTURES.map(|each| (each, binary(&options.binaries, controller, "linux", each)));
        let image = Image { controller, repository: &repository, source: &options.source, revision };
        let digest = image.write(&binaries, &layout)?;
        let (sbom, package) = (statements::image_sbom(controller)?, chart::package(controller, registry, work)?);
        Ok(Self { controller, repository, layout, digest, sbom, package })
    }
}
