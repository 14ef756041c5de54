//! Reads the files given to `plan -f`.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use anyhow::{Context, anyhow, bail, ensure};
use serde_json::Value;

const MAX_FILE_BYTES: u64 = 32 << 20;

/// Every object in the files, in order.
pub(super) fn read(files: &[PathBuf]) -> anyhow::Result<Vec<Value>> {
    let mut objects = Vec::new();
    for file in files {
        let parsed = bytes(file).and_then(|bytes| parse(&decode(&bytes)?));
        objects.extend(parsed.with_context(|| format!("cannot read {}", file.display()))?);
    }
    Ok(objects)
}

fn bytes(file: &Path) -> anyhow::Result<Vec<u8>> {
    ensure!(!file.is_dir(), "it is a folder; give -f once for each file in it");
    let source: Box<dyn Read> = if file == "-" { Box::new(std::io::stdin()) } else { Box::new(File::open(file)?) };
    let mut bytes = Vec::new();
    let length = source.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(length as u64 <= MAX_FILE_BYTES, "it is over {} MiB; split it", MAX_FILE_BYTES >> 20);
    Ok(bytes)
}

/// UTF-8, or the UTF-16 that Windows PowerShell writes. kubectl reads both.
fn decode(bytes: &[u8]) -> anyhow::Result<String> {
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16(&rest.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>()).ok()
    };
    let text = match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        _ => String::from_utf8(bytes.to_vec()).ok(),
    };
    // Files joined with `cat` have a byte-order mark at the start of each part.
    Ok(text.context("it is not UTF-8; save it as UTF-8")?.replace('\u{feff}', ""))
}

fn parse(text: &str) -> anyhow::Result<Vec<Value>> {
    let options = serde_saphyr::options! { with_snippet: false, budget: budget() };
    let documents: Vec<Value> =
        serde_saphyr::from_multiple_with_options(text, options).map_err(|error| anyhow!("{error}"))?;
    let mut objects = Vec::new();
    for (mut document, number) in documents.into_iter().zip(1..) {
        let is_list = document.get("kind").and_then(Value::as_str).is_some_and(|kind| kind.ends_with("List"));
        let items = match document.get_mut("items") {
            Some(Value::Array(items)) if is_list => std::mem::take(items),
            _ => vec![document],
        };
        if items
            .iter()
            .any(|item| ["apiVersion", "kind"].iter().any(|key| !item.get(key).is_some_and(Value::is_string)))
        {
            bail!("document {number} is not a Kubernetes object; give it an apiVersion and a kind");
        }
        objects.extend(items);
    }
    Ok(objects)
}

/// The parser's defences against alias bombs, with room for a file of many objects.
fn budget() -> Option<serde_saphyr::Budget> {
    serde_saphyr::budget! { max_documents: 100_000, max_nodes: 5_000_000, max_events: 10_000_000 }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TWO: &str = "---\napiVersion: v1\nkind: A\n---\n# nothing\n---\napiVersion: v1\nkind: B\n";

    fn kinds(bytes: &[u8]) -> anyhow::Result<Vec<Value>> {
        Ok(parse(&decode(bytes)?)?.iter().map(|object| object["kind"].clone()).collect())
    }

    #[test]
    fn files_are_read_however_they_were_saved() {
        let windows = format!("\u{feff}{}", TWO.replace('\n', "\r\n"));
        let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let list = r#"{"kind":"List","items":[{"apiVersion":"v1","kind":"A"},{"apiVersion":"v1","kind":"B"}]}"#;
        for bytes in [TWO.as_bytes(), windows.as_bytes(), &utf16, list.as_bytes()] {
            assert_eq!(kinds(bytes).unwrap(), ["A", "B"]);
        }
    }

    #[test]
    fn a_file_may_hold_thousands_of_objects() {
        assert_eq!(kinds(TWO.repeat(1500).as_bytes()).unwrap().len(), 3000);
    }

    #[test]
    fn what_is_not_a_manifest_gets_a_message_with_the_cause() {
        let inputs: [(&[u8], &str); 3] =
            [(b"just: text", "apiVersion"), (b"a: \xe9", "UTF-8"), (b"a: 1\n b: [", "line 2")];
        for (bytes, cause) in inputs {
            let error = kinds(bytes).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
