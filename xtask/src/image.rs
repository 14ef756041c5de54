//! `image`: builds a controller on this machine, and packs it through `deploy/Dockerfile`.

use std::{
    env, fs,
    os::unix::fs::{PermissionsExt, symlink},
    path::Path,
    process::{Command, Stdio},
};

use anyhow::{Context, ensure};
use harness::{output_of, paths};

const MAX_ARCHIVE_BYTES: u64 = 10 << 20;

pub fn build(only: Option<&str>) -> anyhow::Result<()> {
    ensure!(
        env::consts::OS == "linux",
        "this builds for the machine that it runs on; use `docker build -f deploy/Dockerfile`"
    );
    let works = |engine: &&str| {
        let check = if *engine == "buildah" { "version" } else { "info" };
        Command::new(engine)
            .arg(check)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .status()
            .is_ok_and(|status| status.success())
    };
    let engine =
        ["buildah", "podman", "docker"].into_iter().find(works).context("install buildah, podman or docker")?;
    fs::create_dir_all(paths::repository("target/images"))?;

    for controller in paths::CONTROLLERS.iter().filter(|name| only.is_none_or(|only| only == **name)) {
        let scratch = tempfile::tempdir()?;
        lay_out(controller, &crate::cargo::release(controller)?, &scratch.path().join("stage/out"))?;
        let name = format!("target/images/{controller}.tar");
        let tag = format!("localhost/{controller}:{}", env!("CARGO_PKG_VERSION"));
        pack(engine, controller, &tag, scratch.path(), &paths::repository(&name))?;

        let bytes = fs::metadata(paths::repository(&name))?.len();
        println!("{name} holds {tag} in {}", indicatif::HumanBytes(bytes));
        ensure!(bytes <= MAX_ARCHIVE_BYTES, "that is over {}", indicatif::HumanBytes(MAX_ARCHIVE_BYTES));
    }
    Ok(())
}

/// What the Dockerfile's first stage would leave.
fn lay_out(controller: &str, binary: &Path, out: &Path) -> anyhow::Result<()> {
    let (bin, bundle) = (out.join("bin"), out.join("ca-certificates.crt"));
    fs::create_dir_all(&bin)?;
    fs::copy(binary, bin.join(controller))?;
    symlink(controller, bin.join("controller"))?;
    fs::write(&bundle, ca_bundle())?;
    // The image's user is not the owner, so a strict umask would lock it out.
    for (path, mode) in [(bin.join(controller), 0o755), (bin, 0o755), (bundle, 0o644)] {
        fs::set_permissions(path, fs::Permissions::from_mode(mode))?;
    }
    Ok(())
}

/// Mozilla's, since this machine's own may trust a CA that a cluster should not.
pub fn ca_bundle() -> String {
    let roots = webpki_root_certs::TLS_SERVER_ROOT_CERTS.iter().map(|root| pem::Pem::new("CERTIFICATE", root.to_vec()));
    pem::encode_many(&roots.collect::<Vec<_>>())
}

fn pack(engine: &str, controller: &str, tag: &str, scratch: &Path, archive: &Path) -> anyhow::Result<()> {
    let command = |verb: &str| {
        let mut command = Command::new(engine);
        if engine == "buildah" {
            // A store of its own needs no set-up and no privilege, and leaves nothing behind.
            command.args(["--storage-driver=vfs", "--root"]).arg(scratch.join("store"));
            command.arg("--runroot").arg(scratch.join("run")).env("BUILDAH_ISOLATION", "chroot");
        }
        command.arg(verb);
        command
    };
    let revision = output_of(Command::new("git").current_dir(paths::repository("")).args(["rev-parse", "HEAD"]));
    let (stage, archive_name) = (scratch.join("stage"), archive.display());
    let mut build = command("build");
    build.arg("--file").arg(paths::repository("deploy/Dockerfile")).args([
        format!("--tag={tag}"),
        format!("--build-context=build={}", stage.display()),
        format!("--build-arg=CONTROLLER={controller}"),
        format!("--build-arg=VERSION={}", env!("CARGO_PKG_VERSION")),
        format!("--build-arg=REVISION={}", revision.unwrap_or_default().trim()),
        format!("--build-arg=SOURCE={}", env::var("HAWSER_SOURCE_URL").unwrap_or_default()),
    ]);
    if engine == "docker" {
        return output_of(build.arg(format!("--output=type=oci,compression=gzip,dest={archive_name}")).arg(stage))
            .map(drop);
    }
    output_of(build.arg(stage))?;
    output_of(command("push").args([tag, &format!("oci-archive:{archive_name}:{tag}")])).map(drop)
}
