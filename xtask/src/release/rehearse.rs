//! `release rehearse`: publishes to a registry on loopback with a throwaway key, and reads it back as a user would.

use std::{
    fs,
    io::{self, Read},
    path::Path,
    process::Command,
};

use anyhow::{Context, bail, ensure};
use flate2::read::GzDecoder;
use harness::{Process, Scratch, output_of, paths, sealed, wait};

use super::{
    ARCHITECTURES, binary,
    files::{CHECKSUMS, SIGNATURE},
    platforms,
    publish::{self, Options},
    registry::Registry,
    signer::{PROVENANCE, SBOM, password},
};
use crate::{
    image::{VERSION, read},
    tools,
};

/// Asked for by name, because `cosign verify` accepts any attestation in its place.
const SIGNED: &str = "https://sigstore.dev/cosign/sign/v1";

pub fn run() -> anyhow::Result<()> {
    let scratch = Scratch::new()?;
    let (host, _server) = serve(&scratch)?;
    let options = inputs(&host, &scratch)?;
    let registry = Registry::new(&options.registry)?;

    let refused = |options: &Options, reason: &str| {
        let error = publish::run(options).err().with_context(|| format!("it published in spite of {reason}"))?;
        ensure!(error.to_string().contains(reason), "it failed for another reason than {reason}: {error:#}");
        ensure!(output_of(registry.crane("catalog").arg(&host))?.is_empty(), "it pushed in spite of {reason}");
        Ok(())
    };
    let tag = format!("v{VERSION}1");
    refused(&Options { tag: tag.clone(), ..options.clone() }, &tag)?;
    let last = binary(&options.binaries, paths::CONTROLLERS.last().context("no controller")?, "macos", "arm64");
    let aside = scratch.path().join("aside");
    fs::rename(&last, &aside)?;
    refused(&options, "macos-arm64")?;
    fs::rename(&aside, &last)?;

    publish::run(&options)?;
    for controller in paths::CONTROLLERS {
        check_binaries(controller, &registry, &options).context(*controller)?;
        check_references(controller, &registry, &options.out).context(*controller)?;
        for repository in [registry.image(controller), registry.chart(controller)] {
            for kind in [SIGNED, SBOM, PROVENANCE] {
                let reference = format!("{repository}:{VERSION}");
                output_of(verify("verify-attestation", &scratch)?.args(["--type", kind, &reference]))?;
            }
        }
    }
    output_of(verify("verify-blob", &scratch)?.current_dir(&options.out).args(["--bundle", SIGNATURE, CHECKSUMS]))?;
    output_of(Command::new("sha256sum").current_dir(&options.out).args(["--check", CHECKSUMS]))?;
    println!("Every check passed.");
    Ok(())
}

fn serve(scratch: &Scratch) -> anyhow::Result<(String, Process)> {
    let mut crane = sealed(tools::single(&tools::CRANE)?, scratch.path());
    let mut server = Process::spawn(crane.args(["registry", "serve", "--address=127.0.0.1:0"]), scratch, "registry")?;
    let host = wait::until("the registry", || {
        server.check_running()?;
        let log = server.log();
        Ok(log
            .split_once("serving on port ")
            .and_then(|(_, rest)| rest.split_once('\n'))
            .map(|(port, _)| format!("127.0.0.1:{port}")))
    })?;
    Ok((host, server))
}

fn inputs(host: &str, scratch: &Scratch) -> anyhow::Result<Options> {
    let folder = scratch.path();
    for controller in paths::CONTROLLERS {
        for (system, architecture) in platforms() {
            fs::write(binary(folder, controller, system, architecture), [controller, system, architecture].concat())?;
        }
    }
    let mut cosign = Command::new(tools::single(&tools::COSIGN)?);
    output_of(cosign.current_dir(folder).env("COSIGN_PASSWORD", password()).arg("generate-key-pair"))?;
    Ok(Options {
        tag: format!("v{VERSION}"),
        binaries: folder.to_owned(),
        registry: format!("{host}/Owner"),
        out: folder.join("out"),
        source: "https://example.com/Owner/hawser".to_owned(),
        builder: "https://example.com/rehearsal".to_owned(),
        run: None,
        key: Some(folder.join("cosign.key")),
    })
}

fn check_binaries(controller: &str, registry: &Registry, options: &Options) -> anyhow::Result<()> {
    let built = |system, architecture| read(&binary(&options.binaries, controller, system, architecture));
    for architecture in ARCHITECTURES {
        let (image, platform) = (format!("{}:{VERSION}", registry.image(controller)), format!("linux/{architecture}"));
        let root = output_of(registry.crane("export").args(["--platform", &platform, &image, "-"]))?;
        let found = program(root.as_bytes(), &format!("usr/local/bin/{controller}"))?;
        ensure!(found == built("linux", architecture)?, "the image for {platform} has another binary");
    }
    for (system, architecture) in platforms() {
        let name = format!("{controller}-{system}-{architecture}.tar.gz");
        let found = program(GzDecoder::new(fs::File::open(options.out.join(&name))?), controller)?;
        ensure!(found == built(system, architecture)?, "{name} has another binary");
    }
    Ok(())
}

/// The content of a file in a tar archive that anyone may run.
fn program(archive: impl Read, path: &str) -> anyhow::Result<Vec<u8>> {
    for entry in tar::Archive::new(archive).entries()? {
        let entry = entry?;
        if entry.path()? == Path::new(path) && entry.header().mode()? == 0o755 {
            return Ok(io::read_to_string(entry)?.into());
        }
    }
    bail!("there is no program {path}")
}

fn check_references(controller: &str, registry: &Registry, out: &Path) -> anyhow::Result<()> {
    let image = format!("{}:{VERSION}", registry.image(controller));
    let mut helm = registry.helm("template");
    helm.args([&format!("oci://{}", registry.chart(controller)), "--version", VERSION, "--values"]);
    let chart = output_of(helm.arg(paths::repository(&format!("deploy/charts/{controller}/ci/minimal-values.yaml"))))?;
    let pinned = format!("{image}@{}", output_of(registry.crane("digest").arg(&image))?.trim());
    for (manifests, wanted) in [(chart, image), (fs::read_to_string(out.join(format!("{controller}.yaml")))?, pinned)] {
        let named: Vec<_> = manifests.lines().filter_map(|line| line.trim().strip_prefix("image: ")).collect();
        let is_right = !named.is_empty() && named.iter().all(|name| name.trim_matches('"') == wanted);
        ensure!(is_right, "the pods would run {named:?}, not {wanted}");
    }
    Ok(())
}

fn verify(verb: &str, scratch: &Scratch) -> anyhow::Result<Command> {
    let mut cosign = sealed(tools::single(&tools::COSIGN)?, scratch.path());
    cosign.args([verb, "--insecure-ignore-tlog", "--key"]).arg(scratch.path().join("cosign.pub"));
    Ok(cosign)
}
