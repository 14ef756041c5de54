//! Child processes and scratch folders that never outlive their owner.

use std::{
    ffi::OsStr,
    fs::{self, File},
    io::Write,
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Stdio},
};

use anyhow::{Context, bail, ensure};
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

/// A command with nothing of the user's environment, so that no real kubeconfig, AWS profile or
/// proxy can reach it.
pub fn sealed(program: impl AsRef<OsStr>, home: &Path) -> Command {
    let mut command = Command::new(program);
    command.env_clear().env("HOME", home).env("AWS_EC2_METADATA_DISABLED", "true").stdin(Stdio::null());
    command
}

/// The standard output of a command that must succeed.
pub fn output_of(command: &mut Command) -> anyhow::Result<String> {
    let program = Path::new(command.get_program()).file_name().unwrap_or_default().display().to_string();
    let output = command.output().with_context(|| format!("cannot run {program}"))?;
    ensure!(output.status.success(), "{program} failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8(output.stdout)?)
}

/// Runs a script if this process ends without dropping it: killed, or with its owner in a static.
struct Lifeline(Child);

impl Lifeline {
    fn new(script: &str, argument: impl AsRef<OsStr>) -> anyhow::Result<Self> {
        let mut shell = Command::new("/bin/sh");
        shell.arg("-c").arg(format!("read -r _ || {{ {script}; }}")).arg(argument).process_group(0);
        Ok(Self(shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?))
    }
}

impl Drop for Lifeline {
    fn drop(&mut self) {
        drop(self.0.stdin.take().map(|mut line| line.write_all(b"\n")));
        drop(self.0.wait());
    }
}

pub struct Scratch {
    folder: TempDir,
    _lifeline: Lifeline,
}

impl Scratch {
    pub fn new() -> anyhow::Result<Self> {
        let folder = TempDir::with_prefix("hawser-")?;
        // Twice, because a process that is still dying may write in between.
        Ok(Self { _lifeline: Lifeline::new(r#"rm -rf -- "$0"; sleep 1; rm -rf -- "$0""#, folder.path())?, folder })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> anyhow::Result<PathBuf> {
        let path = self.path().join(name);
        fs::write(&path, content)?;
        Ok(path)
    }
}

pub struct Process {
    child: Child,
    log: PathBuf,
    /// None once the child is reaped, when its id may become another process's.
    lifeline: Option<Lifeline>,
}

impl Process {
    pub fn spawn(command: &mut Command, scratch: &Scratch, name: &str) -> anyhow::Result<Self> {
        let log = scratch.path().join(format!("{name}.log"));
        let file = File::create(&log)?;
        // In a group of its own, so that Ctrl-C reaches the owner alone, who then stops things in order.
        let child = command.stdout(file.try_clone()?).stderr(file).process_group(0).spawn();
        let mut process = Self { child: child.with_context(|| format!("cannot start {name}"))?, log, lifeline: None };
        process.lifeline = Some(Lifeline::new(r#"kill -KILL "$0""#, process.child.id().to_string())?);
        Ok(process)
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap_or_default()
    }

    pub fn exit_status(&mut self) -> anyhow::Result<Option<ExitStatus>> {
        let status = self.child.try_wait()?;
        self.lifeline.take_if(|_| status.is_some());
        Ok(status)
    }

    pub fn check_running(&mut self) -> anyhow::Result<()> {
        let Some(status) = self.exit_status()? else { return Ok(()) };
        let log = self.log();
        let lines: Vec<&str> = log.lines().collect();
        let last = lines.rchunks(10).next().unwrap_or_default().join("\n");
        bail!("{} ended early, with {status}:\n{last}", self.log.file_stem().unwrap_or_default().display())
    }

    pub fn signal(&mut self, signal: Signal) -> anyhow::Result<()> {
        self.check_running()?;
        Ok(kill_process(Pid::from_child(&self.child), signal)?)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        drop(self.child.kill());
        self.lifeline = None;
        drop(self.child.wait());
    }
}
