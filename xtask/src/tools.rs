//! Installs the tools from pinned, checksummed conda-forge packages.

use std::{
    env,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, ensure};
use harness::{paths, wait};
use indicatif::{ProgressBar, ProgressStyle};
use rattler_conda_types::{Channel, ChannelConfig, Subdir};

/// Names the cache folder. Change it with any pin.
const EDITION: &str = "kubernetes-1.34.3-etcd-3.4.16";

pub struct Pin {
    pub program: &'static str,
    archive: &'static str,
    sha256: &'static str,
}

const LINUX_X86_64: [Pin; 3] = [
    Pin {
        program: "etcd",
        archive: "etcd-3.4.16-ha8f183a_0.tar.bz2",
        sha256: "0ecaf7feef2caa0eb0d9f7fb5054c40a54d269167020ec870f8697617361e8a4",
    },
    Pin {
        program: "kube-apiserver",
        archive: "kubernetes-server-1.34.3-h6950dcc_0.conda",
        sha256: "631a0431adb3dde7c9599b4dc0f8b8b2c53d2c7bb3b1dc558f66adef0024c907",
    },
    Pin {
        program: "kubectl",
        archive: "kubernetes-client-1.34.3-h6950dcc_0.conda",
        sha256: "1d64241b9bc5bd6513094543b98e19ce80918b9df392cee6e001aebaafadcc8e",
    },
];

pub const HELM: Pin = Pin {
    program: "helm",
    archive: "kubernetes-helm-4.2.0-h519d9b9_0.conda",
    sha256: "3ffe57d53a8e727ac8c896efad0c2cd334bda2aa9d79332a0b63beccbbff693b",
};
/// It is in the API server's package.
pub const SCHEDULER: Pin = Pin { program: "kube-scheduler", ..LINUX_X86_64[1] };
pub const ACTIONLINT: Pin = Pin {
    program: "actionlint",
    archive: "actionlint-1.7.12-h8bc977c_0.conda",
    sha256: "1fff5ee0d83045ef90104ca83f52b4c44feb4ab2036fc7903fe9733f50721209",
};
pub const CARGO_DENY: Pin = Pin {
    program: "cargo-deny",
    archive: "cargo-deny-0.19.0-hb17b654_0.conda",
    sha256: "2fde7b941f0dbffabd1bbf73bd28bc7f68b122b3aa096fb8da26feca76000ce8",
};
pub const COSIGN: Pin = Pin {
    program: "cosign",
    archive: "cosign-3.0.4-ha1ccbab_0.conda",
    sha256: "047e710de2ebe65c847d811f9f9d8cc39fec1ecca160ef2d38522bd5e825793b",
};
pub const CRANE: Pin = Pin {
    program: "crane",
    archive: "crane-0.21.6-hfc2019e_0.conda",
    sha256: "9ea6c7b64f5599813539a0c28f8a1359efe8fc05ac32fdc30793e0d5927d6ae9",
};

/// The pinned program, unless a variable such as `HAWSER_HELM` names another.
pub fn single(pin: &Pin) -> anyhow::Result<PathBuf> {
    let (program, variable) = (pin.program, format!("HAWSER_{}", pin.program.to_uppercase().replace('-', "_")));
    if let Some(path) = env::var_os(&variable).filter(|path| !path.is_empty()) {
        return fs::canonicalize(path).with_context(|| format!("{variable} must be the path of {program}"));
    }
    let fix = format!("install {program}, then run `export {variable}=$(command -v {program})`");
    Ok(install_pins(std::slice::from_ref(pin), &fix)?.join(program))
}

/// Returns the folder that has the three programs.
pub fn install() -> anyhow::Result<PathBuf> {
    if let Some(folder) = env::var_os(paths::ASSETS_VARIABLE).filter(|folder| !folder.is_empty()) {
        LINUX_X86_64.iter().try_for_each(|pin| paths::tool(pin.program).map(drop))?;
        return Ok(fs::canonicalize(folder)?);
    }
    let fix = format!(
        "install setup-envtest, then run `export {}=$(setup-envtest use 1.34.x -p path)`",
        paths::ASSETS_VARIABLE
    );
    install_pins(&LINUX_X86_64, &fix)
}

fn install_pins(pins: &[Pin], elsewhere: &str) -> anyhow::Result<PathBuf> {
    ensure!(
        (env::consts::OS, env::consts::ARCH) == ("linux", "x86_64"),
        "no tools are pinned for this platform; {elsewhere}"
    );
    let folder =
        dirs::cache_dir().context("there is no cache folder; set XDG_CACHE_HOME")?.join("hawser").join(EDITION);
    fs::create_dir_all(&folder).with_context(|| format!("cannot create {}; set XDG_CACHE_HOME", folder.display()))?;
    for pin in pins.iter().filter(|pin| !folder.join(pin.program).exists()) {
        pin.install(&folder).with_context(|| format!("cannot install {}", pin.archive))?;
    }
    Ok(folder)
}

impl Pin {
    /// The program appears by a rename, so a run that is cut short leaves nothing half made.
    fn install(&self, folder: &Path) -> anyhow::Result<()> {
        eprintln!("Installing {} into {}", self.program, folder.display());
        let staging = tempfile::tempdir_in(folder)?;
        let (archive, unpacked) = (staging.path().join(self.archive), staging.path().join("unpacked"));
        let sha256 = self.download(&archive)?;
        ensure!(!wait::is_interrupted(), "interrupted");
        ensure!(sha256 == self.sha256, "its SHA-256 is {sha256}, not {}", self.sha256);
        rattler_package_streaming::fs::extract(&archive, &unpacked)?;
        let companion =
            (self.archive == SCHEDULER.archive && self.program != SCHEDULER.program).then_some(SCHEDULER.program);
        companion
            .into_iter()
            .chain([self.program])
            .try_for_each(|program| Ok(fs::rename(unpacked.join("bin").join(program), folder.join(program))?))
    }

    /// Returns the SHA-256 of what it wrote.
    fn download(&self, destination: &Path) -> anyhow::Result<String> {
        let channel = Channel::from_name("conda-forge", &ChannelConfig::default_with_root_dir(PathBuf::new()));
        let url = channel.platform_url(Subdir::Linux64).join(self.archive)?;
        let client = reqwest::blocking::Client::builder().timeout(Duration::from_mins(2)).build()?;
        let reply = client.get(url).send()?.error_for_status()?;
        let style = ProgressStyle::with_template("  {bar:30} {bytes} of {total_bytes}")?;
        let progress = ProgressBar::new(reply.content_length().unwrap_or_default()).with_style(style);

        io::copy(&mut progress.wrap_read(reply), &mut File::create(destination)?)?;
        progress.finish_and_clear();
        Ok(hex::encode(rattler_digest::compute_file_digest::<rattler_digest::Sha256>(destination)?))
    }
}
