//! Reads the files that people write, however their editor saved them.

use std::{fs::File, io::Read, path::Path};

use anyhow::{Context, anyhow, ensure};
use serde::de::DeserializeOwned;

const MAX_FILE_BYTES: u64 = 32 << 20;

/// The text of a file, or of standard input for `-`.
pub fn read(file: &Path) -> anyhow::Result<String> {
    ensure!(!file.is_dir(), "it is a folder; name a file");
    let source: Box<dyn Read> = if file == "-" { Box::new(std::io::stdin()) } else { Box::new(File::open(file)?) };
    let mut bytes = Vec::new();
    let length = source.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(length as u64 <= MAX_FILE_BYTES, "it is over {} MiB; split it", MAX_FILE_BYTES >> 20);
    decode(&bytes)
}

/// UTF-8, or the UTF-16 that Windows PowerShell writes. kubectl reads both.
pub(crate) fn decode(bytes: &[u8]) -> anyhow::Result<String> {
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

/// The documents of a YAML or JSON text, without the empty ones.
pub fn documents<T: DeserializeOwned>(text: &str) -> anyhow::Result<Vec<T>> {
    // The parser's defences against alias bombs stay, with room for a file of many objects.
    let budget = serde_saphyr::budget! { max_documents: 100_000, max_nodes: 5_000_000, max_events: 10_000_000 };
    // A snippet would quote the file, which may hold a Secret.
    let options = serde_saphyr::options! { with_snippet: false, budget: budget };
    serde_saphyr::from_multiple_with_options(text, options).map_err(|error| anyhow!("{error}"))
}
