//! Tells a scenario through the commands that a user would type, and what they print.

use std::process::Command;

use anyhow::ensure;
use harness::wait;

use crate::stack::quoted;

pub fn say(line: &str) {
    println!("\n# {line}");
}

/// Runs `command`, prints it and its output, and checks its exit code.
pub fn show(command: &mut Command, expected_code: i32) -> anyhow::Result<String> {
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
