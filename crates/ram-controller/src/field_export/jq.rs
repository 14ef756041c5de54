//! Runs a user's jq path.
//!
//! jq is a whole language: a path can loop, recurse or allocate without end, and nothing can stop
//! that within a process. So each runs in a child, which has limits and no environment.

use std::{
    io::{Read, Write},
    os::unix::process::ExitStatusExt,
    process::{Command, ExitCode, Stdio},
};

use hawser_core::text;
use jaq_core::{
    Compiler, Ctx, Vars,
    data::JustLut,
    load::{self, Arena, File, Loader},
};
use jaq_json::Val;
use rustix::process::{Resource, Rlimit, Signal, setrlimit};
use serde_json::Value;

/// The only argument of a child.
pub const CHILD_ARGUMENT: &str = "--evaluate-jq";

/// Of processor time, so a busy node fails no path.
const MAX_SECONDS: u64 = 2;
const MAX_MEMORY_BYTES: u64 = 48 << 20;
const MAX_VALUE_BYTES: usize = 512 << 10;

/// The path's first value as text, or the fault in the path. None if that value is null or missing.
pub type Verdict = Result<Option<String>, String>;

/// Blocks until the child has ended. An error is ours, and says nothing about the path.
pub fn evaluate(path: &str, input: &Value) -> std::io::Result<Verdict> {
    let mut command = Command::new(std::env::current_exe()?);
    command.arg(CHILD_ARGUMENT).env_clear().stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn()?;
    let request = serde_json::to_vec(&(path, input.to_string()))?;
    // A child that has died can't be written to, and its status tells why.
    drop(child.stdin.take().map(|mut pipe| pipe.write_all(&request)));
    let output = child.wait_with_output()?;
    Ok(match output.status.signal().and_then(Signal::from_named_raw) {
        _ if output.status.success() => serde_json::from_slice(&output.stdout)?,
        Some(Signal::XCPU) => Err(format!("it does not end within {MAX_SECONDS} seconds; simplify it")),
        Some(Signal::TERM | Signal::INT | Signal::KILL) => {
            return Err(std::io::Error::other(output.status.to_string()));
        }
        _ => Err(format!(
            "it does not end within {} MiB of memory, or jq fails on it; simplify it",
            MAX_MEMORY_BYTES >> 20
        )),
    })
}

/// The whole of a child's `main`.
pub fn child() -> ExitCode {
    let serve = || -> std::io::Result<()> {
        let limit = |resource, soft, hard| setrlimit(resource, Rlimit { current: Some(soft), maximum: Some(hard) });
        limit(Resource::Core, 0, 0)?;
        limit(Resource::Cpu, MAX_SECONDS, MAX_SECONDS + 1)?;
        // Only Linux counts all of the heap under this limit, and macOS refuses it.
        if cfg!(target_os = "linux") {
            limit(Resource::Data, MAX_MEMORY_BYTES, MAX_MEMORY_BYTES)?;
        }
        let mut request = Vec::new();
        std::io::stdin().read_to_end(&mut request)?;
        let (path, input): (String, String) = serde_json::from_slice(&request)?;
        std::io::stdout().write_all(&serde_json::to_vec(&run(&path, &input))?)
    };
    serve().map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn run(path: &str, input: &str) -> Verdict {
    let (arena, definitions) = (Arena::default(), jaq_core::defs().chain(jaq_std::defs()).chain(jaq_json::defs()));
    let modules = Loader::new(definitions).load(&arena, File { code: path, path: () }).map_err(|errors| {
        let cause = errors.first().and_then(|(_, error)| expectation(error)).unwrap_or_default();
        format!("it is not valid jq{cause}; write a path such as .status.ackResourceMetadata.arn")
    })?;
    let functions = jaq_core::funs().chain(jaq_std::funs()).chain(jaq_json::funs());
    let filter = Compiler::default().with_funs(functions).compile(modules).map_err(|errors| {
        let names = errors.iter().flat_map(|(_, undefined)| undefined).map(|(name, _)| text::quote(name));
        format!("jq does not know {}; a path starts with a dot, as in .status", text::some_of(names, ", "))
    })?;
    let input = jaq_json::read::parse_single(input.as_bytes()).map_err(|error| error.to_string())?;

    // As in ACK the first value counts. The rest are run too, so that a path without an end is refused.
    let mut first = None;
    for value in filter.id.run((Ctx::<JustLut<Val>>::new(&filter.lut, Vars::new([])), input)) {
        let value = value.map_err(|stop| match stop.get_err() {
            Ok(error) => format!("it fails with {}; correct it", text::quote(&error.to_string())),
            Err(_) => "it halts; correct it".to_owned(),
        })?;
        first.get_or_insert(value);
    }
    let value = match first {
        None | Some(Val::Null) => return Ok(None),
        Some(Val::TStr(bytes) | Val::BStr(bytes)) => String::from_utf8_lossy(&bytes).into_owned(),
        Some(other) => other.to_string(),
    };
    if value.len() > MAX_VALUE_BYTES {
        return Err(format!("its value is over {} KiB; export less", MAX_VALUE_BYTES >> 10));
    }
    Ok(Some(value))
}

fn expectation(error: &load::Error<&str>) -> Option<String> {
    let (expected, found) = match error {
        load::Error::Lex(errors) => errors.first().map(|(expected, found)| (expected.as_str(), *found))?,
        load::Error::Parse(errors) => errors.first().map(|(expected, found)| (expected.as_str(), *found))?,
        load::Error::Io(_) => return None,
    };
    Some(format!(
        ": expected {expected} at {}",
        if found.is_empty() { "the end".to_owned() } else { text::quote(found) }
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    const INPUT: &str = r#"{"arn":"a:b/c","on":true,"count":2,"list":["x","y"]}"#;

    #[test]
    fn a_string_is_exported_bare_and_any_other_value_as_json() {
        for (path, value) in [
            (".arn", Some("a:b/c")),
            (r#".arn | sub(".*/"; "")"#, Some("c")),
            (".on", Some("true")),
            (".count", Some("2")),
            (".list", Some(r#"["x","y"]"#)),
            (".list[]", Some("x")),
            (".missing.deeper", None),
            ("empty", None),
        ] {
            assert_eq!(run(path, INPUT), Ok(value.map(str::to_owned)), "{path}");
        }
    }

    #[test]
    fn a_fault_is_told_with_its_cause() {
        for (path, cause) in [
            (".list[", "expected closing bracket at the end"),
            ("status.arn", r#"does not know "status""#),
            ("{.arn}", "not valid jq"),
            (".arn.deeper", "cannot index"),
            ("halt", "it halts"),
            (r#"include "/etc/passwd"; ."#, "not valid jq"),
            (r#""x" * 600000"#, "over 512 KiB"),
        ] {
            let fault = run(path, INPUT).unwrap_err();
            assert!(fault.contains(cause), "{path}: {fault}");
        }
    }
}
