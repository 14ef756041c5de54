//! Reads manifests as `kubectl apply -f` does: from files, folders and standard input.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, bail};
use serde::Deserialize;
use serde_json::Value;
use walkdir::WalkDir;

use super::files;
use crate::{problem::Problem, resource::controls};

pub(super) struct Manifest {
    pub object: Value,
    pub file: Arc<str>,
}

impl Manifest {
    /// Empty if it is missing.
    pub fn field(&self, pointer: &str) -> &str {
        self.object.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
    }

    /// Its labels or its annotations.
    pub fn entries(&self, field: &str) -> BTreeMap<String, String> {
        let entries = self.object.get("metadata").and_then(|metadata| metadata.get(field));
        entries.and_then(|entries| BTreeMap::deserialize(entries).ok()).unwrap_or_default()
    }

    pub fn protection(&self) -> Option<Problem> {
        controls::protection(&self.entries("annotations"))
    }
}

/// The files that `paths` name. Of a folder's files, only YAML and JSON count.
pub(super) fn expand(paths: &[PathBuf], is_recursive: bool) -> anyhow::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            if path != "-" {
                path.metadata().with_context(|| format!("cannot read {}", path.display()))?;
            }
            files.push(path.clone());
            continue;
        }
        let (before, mut has_folders) = (files.len(), false);
        for entry in WalkDir::new(path).max_depth(if is_recursive { usize::MAX } else { 1 }).sort_by_file_name() {
            let file = entry.with_context(|| format!("cannot read {}", path.display()))?.into_path();
            has_folders |= file != *path && file.is_dir();
            let is_manifest = |ending: &str| file.extension().is_some_and(|its| its.eq_ignore_ascii_case(ending));
            if ["yaml", "yml", "json"].into_iter().any(is_manifest) && !file.is_dir() {
                files.push(file);
            }
        }
        if has_folders && !is_recursive && files.len() == before {
            bail!("{} has no manifests, only folders; add -R to read those", path.display());
        }
    }
    Ok(files)
}

/// Every object in the file, in order.
pub(super) fn read(file: &Path) -> anyhow::Result<Vec<Manifest>> {
    let objects = files::read(file).and_then(|text| parse(&text));
    let objects = objects.with_context(|| format!("cannot read {}", file.display()))?;
    let file: Arc<str> = if file == "-" { "standard input".into() } else { file.to_string_lossy().into() };
    Ok(objects.into_iter().map(|object| Manifest { object, file: Arc::clone(&file) }).collect())
}

fn parse(text: &str) -> anyhow::Result<Vec<Value>> {
    let documents: Vec<Value> = files::documents(text)?;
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

#[cfg(test)]
mod tests {
    use properties::{damaged, for_all, savings};
    use proptest::prelude::Just;
    use serde_json::json;

    use super::*;

    const TWO: &str = "---\napiVersion: v1\nkind: A\n---\n# nothing\n---\napiVersion: v1\nkind: B\n";

    fn kinds(bytes: &[u8]) -> anyhow::Result<Vec<Value>> {
        Ok(parse(&files::decode(bytes)?)?.iter().map(|object| object["kind"].clone()).collect())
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
        let inputs: [(&[u8], &str); 4] = [
            (b"{}\n{}", "<document start> at line 2"),
            (b"just: text", "apiVersion"),
            (b"a: \xe9", "UTF-8"),
            (b"a: 1\n b: [", "line 2"),
        ];
        for (bytes, cause) in inputs {
            let error = kinds(bytes).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }

    const SHARE: &str = "apiVersion: v1\nkind: A\nspec:\n  list:\n    - a\n    - 'b'\n  template: |\n    {}\n  z: 1\n";

    #[test]
    fn yaml_and_json_give_the_same_objects_however_they_were_saved() {
        let read = |text: &str| parse(&files::decode(text.as_bytes()).unwrap()).map_err(|error| error.to_string());
        let object =
            json!({ "apiVersion": "v1", "kind": "A", "spec": { "list": ["a", "b"], "template": "{}\n", "z": 1 } });
        let json = format!("{object:#}\n");
        for (clean, count) in [
            (SHARE.to_owned(), 1),
            (format!("{SHARE}---\n{SHARE}"), 2),
            (json.replace("  ", "\t"), 1),
            (format!("{json}---\n{json}"), 2),
        ] {
            for (way, text) in savings(&clean) {
                assert_eq!(read(&text), Ok(vec![object.clone(); count]), "{way}: {text}");
            }
        }
    }

    #[test]
    fn a_damaged_file_gives_objects_that_read_back_or_a_place_to_look() {
        for_all(damaged(Just(format!("{SHARE}---\n{SHARE}"))), |text| match parse(&text) {
            Ok(objects) => assert_eq!(parse(&crate::text::join(&objects, "\n---\n")).unwrap(), objects),
            Err(error) => {
                assert!(["line ", "document "].iter().any(|place| error.to_string().contains(place)), "{error}");
            }
        });
    }
}
