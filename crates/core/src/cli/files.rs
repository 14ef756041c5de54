//! Reads the files that people write, however their editor saved them.

use std::{fs::File, io::Read, path::Path};

use anyhow::{anyhow, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::de::DeserializeOwned;

const MAX_FILE_MIB: u64 = 32;
/// These are read inside the pod, whose memory is small.
const MAX_SETTINGS_MIB: u64 = 1;

/// The text of a file, or of standard input for `-`.
pub fn read(file: &Path) -> anyhow::Result<String> {
    read_within(open(file)?, MAX_FILE_MIB, "split it")
}

/// The same for a config, a key or a token.
pub fn read_settings(file: &Path) -> anyhow::Result<String> {
    read_within(open(file)?, MAX_SETTINGS_MIB, "check that it is the right file")
}

fn open(file: &Path) -> anyhow::Result<Box<dyn Read>> {
    ensure!(!file.is_dir(), "it is a folder; name a file");
    Ok(if file == "-" { Box::new(std::io::stdin()) } else { Box::new(File::open(file)?) })
}

/// A pipe or a device has no size to ask for, and may have no end.
fn read_within(source: impl Read, mebibytes: u64, fix: &str) -> anyhow::Result<String> {
    let (limit, mut bytes) = (mebibytes << 20, Vec::new());
    let length = source.take(limit + 1).read_to_end(&mut bytes)?;
    ensure!(length as u64 <= limit, "it is over {mebibytes} MiB; {fix}");
    decode(&bytes)
}

/// UTF-8, or the UTF-16 that Windows PowerShell writes. kubectl reads both.
pub(crate) fn decode(bytes: &[u8]) -> anyhow::Result<String> {
    let decoder = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
    std::io::read_to_string(decoder).map_err(|_| anyhow!("it is not UTF-8; save it as UTF-8"))
}

/// A YAML or JSON text that holds one document, or none.
pub fn document<T: DeserializeOwned + Default>(text: &str) -> anyhow::Result<T> {
    let mut documents = documents(text)?;
    ensure!(documents.len() <= 1, "it has {} documents; merge them into one", documents.len());
    Ok(documents.pop().unwrap_or_default())
}

/// The documents of a YAML or JSON text, without the empty ones.
pub fn documents<T: DeserializeOwned>(text: &str) -> anyhow::Result<Vec<T>> {
    // What aliases expand to stays bounded. How often one anchor is used says nothing about that.
    let budget = serde_saphyr::budget! {
        max_documents: 100_000,
        max_nodes: 5_000_000,
        max_events: 10_000_000,
        enforce_alias_anchor_ratio: false,
    };
    // A snippet would quote the file, which may hold a Secret.
    let options = serde_saphyr::options! { with_snippet: false, budget: budget };
    serde_saphyr::from_multiple_with_options(text, options).map_err(|error| anyhow!("{error}"))
}

#[cfg(test)]
mod tests {
    use std::io::repeat;

    use serde_json::Value;

    use super::*;

    #[test]
    fn a_file_is_read_up_to_its_limit_and_an_endless_one_is_refused() {
        let read = |length| read_within(repeat(b'#').take(length), 1, "fix").map(|text| text.len());
        assert_eq!(read(1 << 20).unwrap(), 1 << 20);
        assert_eq!(read((1 << 20) + 1).unwrap_err().to_string(), "it is over 1 MiB; fix");

        let endless = Path::new("/dev/zero");
        assert_eq!(super::read(endless).unwrap_err().to_string(), "it is over 32 MiB; split it");
        assert!(read_settings(endless).unwrap_err().to_string().starts_with("it is over 1 MiB"));
    }

    #[test]
    fn an_anchor_may_be_used_often_and_nesting_may_be_deep() {
        let reused = format!("a: &a {{team: web}}\nb: [{}]", "*a,".repeat(1000));
        assert_eq!(documents::<Value>(&reused).unwrap()[0]["b"][999]["team"], "web");
        assert_eq!(documents::<Value>(&nested(64)).unwrap().len(), 1);
    }

    #[test]
    fn a_bomb_is_refused() {
        let level = |n: usize| format!("l{n}: &l{n} [{}]\n", format!("*l{},", n - 1).repeat(9));
        let of_aliases = format!("l0: &l0 ha\n{}", (1..12).map(level).collect::<String>());
        let of_text = format!("a: &a {}\nb: [{}]", "x".repeat(1 << 16), "*a,".repeat(40_000));
        for bomb in [of_aliases, of_text, nested(65)] {
            let fault = documents::<Value>(&bomb).map(drop).unwrap_err().to_string();
            assert!(fault.contains("budget") || fault.contains("limit"), "{fault}");
        }
    }

    fn nested(depth: usize) -> String {
        "[".repeat(depth) + &"]".repeat(depth)
    }
}
