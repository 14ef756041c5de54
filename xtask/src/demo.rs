//! `demo`: each controller's main job, told through the commands that a user would type.

mod aga;
mod alb;
mod ram;
mod zonalshift;

use std::process::Command;

use anyhow::{bail, ensure};
use harness::{paths, wait};

use crate::stack::{Stack, quoted};

pub fn run(only: Option<&str>) -> anyhow::Result<()> {
    let stack = Stack::start()?;
    for controller in paths::CONTROLLERS.iter().filter(|name| only.is_none_or(|only| only == **name)) {
        match *controller {
            "ram-controller" => ram::tell(&stack)?,
            "aga-controller" => aga::tell(&stack)?,
            "alb-ingress-controller" => alb::tell(&stack)?,
            "zonalshift-controller" => zonalshift::tell(&stack)?,
            _ => bail!("{controller} has no demo"),
        }
    }
    drop(stack);
    println!("\nEvery check passed, and the stack is stopped. `cargo xtask up` starts one to play with.");
    Ok(())
}

fn say(line: &str) {
    println!("\n# {line}");
}

/// Runs `command`, prints it and its output, and checks its exit code.
fn show(command: &mut Command, expected_code: i32) -> anyhow::Result<String> {
    ensure!(!wait::is_interrupted(), "interrupted");
    let program = std::path::Path::new(command.get_program()).file_name().unwrap_or_default();
    let words: Vec<_> = [program].into_iter().chain(command.get_args()).map(|word| quoted(&word.display())).collect();
    let line = words.join(" ");
    println!("$ {line}");

    let output = command.output()?;
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    print!("{text}");
    ensure!(output.status.code() == Some(expected_code), "`{line}` ended with {}, not {expected_code}", output.status);
    Ok(text)
}
