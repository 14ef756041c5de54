//! Refuses credentials that are set and broken. The SDK would pass over them, and end up with the node's role.

use anyhow::{Context, ensure};

pub(super) async fn check() -> anyhow::Result<()> {
    let given = |name| std::env::var(name).ok().filter(|value| !value.trim().is_empty());
    match (given("AWS_ACCESS_KEY_ID"), given("AWS_SECRET_ACCESS_KEY")) {
        (Some(_), Some(_)) => return Ok(()),
        (None, None) => {}
        _ => anyhow::bail!("only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY is set; set both or neither"),
    }
    let (file, profile) = (given("AWS_SHARED_CREDENTIALS_FILE"), given("AWS_PROFILE"));
    if let Some(file) = &file {
        std::fs::File::open(file).with_context(|| format!("AWS_SHARED_CREDENTIALS_FILE: cannot read {file}"))?;
    }
    if file.is_some() || profile.is_some() {
        let (fs, env, files) = Default::default();
        // A parse error may quote the file.
        let profiles = aws_config::profile::load(&fs, &env, &files, None).await.ok();
        let name = profile.as_deref().unwrap_or("default");
        ensure!(
            profiles.is_some_and(|profiles| profiles.get_profile(name).is_some()),
            "AWS_PROFILE or AWS_SHARED_CREDENTIALS_FILE is set, but no profile {name:?} can be read; correct the file or the name"
        );
    }
    Ok(())
}
