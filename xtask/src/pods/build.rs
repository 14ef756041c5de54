//! The charts, examples and debug binaries of one version of Hawser.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::Context;
use harness::{output_of, paths};

pub struct Build {
    tree: PathBuf,
    /// None for the workspace's own.
    binaries: Option<PathBuf>,
}

impl Build {
    pub fn current() -> Self {
        Self { tree: paths::repository(""), binaries: None }
    }

    /// Builds the commit's controllers in the tool cache, unless they are there.
    pub fn of(commit: &str) -> anyhow::Result<Self> {
        let hash =
            output_of(git().args(["rev-parse", "--verify", "--end-of-options", &format!("{commit}^{{commit}}")]))
                .with_context(|| format!("this repository has no commit {commit}"))?;
        let folder = cache(&format!("commit-{hash:.12}"))?;
        let (tree, binaries) = (folder.join("source"), folder.join("bin"));
        if !binaries.exists() {
            eprintln!("Building the controllers of {commit} in {}", folder.display());
            unpack(hash.trim(), &tree)?;
            // Not the workspace's target folder, where cargo would take one version's crates for the other's.
            let (target, staging) = (folder.join("target"), folder.join("staging"));
            crate::cargo::build_controllers(&tree, &target)?;
            fs::create_dir_all(&staging)?;
            for name in paths::CONTROLLERS {
                fs::copy(target.join("debug").join(name), staging.join(name))?;
            }
            fs::rename(staging, &binaries)?;
            fs::remove_dir_all(target)?;
        }
        Ok(Self { tree, binaries: Some(binaries) })
    }

    pub fn binary(&self, name: &str) -> anyhow::Result<PathBuf> {
        self.binaries.as_ref().map_or_else(|| paths::binary(name), |folder| Ok(folder.join(name)))
    }

    /// A file or folder in `deploy`.
    pub fn deployable(&self, path: &str) -> PathBuf {
        self.tree.join("deploy").join(path)
    }

    /// As one stream of documents.
    pub fn examples(&self, files: &[&str]) -> anyhow::Result<String> {
        let texts = files.iter().map(|file| fs::read_to_string(self.deployable("examples").join(file)));
        Ok(texts.collect::<Result<Vec<_>, _>>()?.join("---\n"))
    }
}

/// A folder of this name in the tool cache.
pub fn cache(name: &str) -> anyhow::Result<PathBuf> {
    let folder = dirs::cache_dir().context("there is no cache folder; set XDG_CACHE_HOME")?.join("hawser").join(name);
    fs::create_dir_all(&folder).with_context(|| format!("cannot create {}; set XDG_CACHE_HOME", folder.display()))?;
    Ok(folder)
}

fn git() -> Command {
    let mut git = Command::new("git");
    git.current_dir(paths::repository(""));
    git
}

fn unpack(commit: &str, tree: &Path) -> anyhow::Result<()> {
    let archive = tempfile::NamedTempFile::new()?;
    output_of(git().args(["archive", "--format=tar", "--output"]).arg(archive.path()).arg(commit))?;
    Ok(tar::Archive::new(archive.reopen()?).unpack(tree)?)
}
