//! What one release of one controller left behind, as a file.

use std::{
    fs,
    path::PathBuf,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use harness::{paths, wait};
use regex_lite::{Captures, Regex};
use serde_json::{Value, json};

use super::{RECORD, Site};

pub struct Recording {
    /// The simulator's history.
    pub cloud: Vec<Value>,
    pub objects: Vec<Value>,
    /// The nodes and pools, before a shift.
    pub unmarked: Vec<Value>,
}

fn file(format: &str, controller: &str) -> PathBuf {
    paths::repository(&format!("tests/e2e/upgrade/{format}/{controller}.json"))
}

fn seconds_now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs()
}

impl Recording {
    /// With every time put forward, as if the recording had just ended. A shift would otherwise have expired.
    pub fn read(format: &str, controller: &str) -> Self {
        let whole: Value = serde_json::from_slice(&fs::read(file(format, controller)).unwrap()).unwrap();
        let age = seconds_now() - whole["endedAt"].as_u64().unwrap();
        let later = |time: &Captures<'_>| {
            let moved = humantime::parse_rfc3339_weak(&time[0]).unwrap() + Duration::from_secs(age);
            humantime::format_rfc3339_seconds(moved).to_string().replace('Z', "")
        };
        let time = Regex::new(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d").unwrap();
        let part = |name: &str| serde_json::from_str(&time.replace_all(&whole[name].to_string(), later)).unwrap();
        let mut recording = Self { cloud: part("cloud"), objects: part("objects"), unmarked: part("unmarked") };
        for entry in &mut recording.cloud {
            entry["at"] = json!(entry["at"].as_u64().unwrap() + age * 1000);
        }
        recording
    }

    /// An entry or an object to a line.
    pub fn write(&self, format: &str, controller: &str) {
        let parts =
            [("cloud", &self.cloud), ("objects", &self.objects), ("unmarked", &self.unmarked)].map(|(name, all)| {
                format!("\"{name}\": [\n{}\n]", all.iter().map(Value::to_string).collect::<Vec<_>>().join(",\n"))
            });
        let file = file(format, controller);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, format!("{{\"endedAt\": {},\n{}}}\n", seconds_now() + 1, parts.join(",\n"))).unwrap();
    }

    pub fn play(&self, site: &Site) {
        for entry in &self.cloud {
            // A load balancer rolls out by a timer, and takes no further write meanwhile.
            let replay = || site.cloud.replay(entry);
            wait::until("a replay", || Ok(replay().ok())).or_else(|_| replay()).unwrap();
        }
        self.objects.iter().for_each(|object| site.cluster.store(object).unwrap());
    }

    /// The objects that have a record.
    pub fn managed(&self) -> impl Iterator<Item = &Value> {
        self.objects.iter().filter(|object| object["metadata"]["annotations"][RECORD].is_string())
    }
}
