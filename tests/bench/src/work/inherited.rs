//! Shares as ACK left them: with an ARN in status, and no ownership tags.

use bench::{Controller::Ram, Options};
use harness::{
    REGION,
    json::{items, text},
};
use serde_json::json;

use super::Cost;
use crate::{
    figure::Figure,
    load::{self, Watch, has_condition, progress},
    objects::{self, ACCOUNT, SHARES},
    test_run::TestRun,
};

const RESYNCS: u32 = 3;

pub fn measure(options: &Options, count: usize, _: &mut Vec<Figure>) -> anyhow::Result<Cost> {
    progress(format_args!("{count} inherited shares"));
    let test = TestRun::new(options, &[Ram])?;
    load::each(0..count, |index| {
        let (share, name) = (objects::share(index), objects::share_name(index));
        let input = json!({ "name": name, "principals": items(&share, "/spec/principals"), "resourceArns": items(&share, "/spec/resourceARNs") });
        let made = test.ram("CreateResourceShare", &input)?;
        let metadata = json!({ "arn": text(&made, "/resourceShare/resourceShareArn"), "ownerAccountID": ACCOUNT, "region": REGION });
        test.cluster.api.create(SHARES, &share)?;
        test.cluster
            .api
            .patch(&format!("{SHARES}/{name}/status"), &json!({ "status": { "ackResourceMetadata": metadata } }))
            .map(drop)
    })?;
    let ready = Watch::new(&test.cluster.api, SHARES, |share| has_condition(share, "Ready"))?;
    let (mut process, mut calls) = (test.run(Ram, &[("HAWSER_SWEEP_INTERVAL", "8s")])?, test.calls());
    ready.until(count, || process.check())?;
    calls.until_silent()?;
    calls.next_burst(&mut process)?;

    let before = process.cpu()?;
    (0..RESYNCS).try_for_each(|_| calls.next_burst(&mut process).map(drop))?;
    Ok(Cost { time: None, cpu: process.cpu()?.saturating_sub(before) / RESYNCS, peak: process.peak()? })
}
