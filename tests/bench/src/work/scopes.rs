//! Scopes that come and go. Each has a task, a client and metric series while it lasts.

use bench::{Controller::Ram, Options};
use harness::{json::items, wait};
use serde_json::json;

use crate::{
    figure::{Figure, Unit},
    load::{self, Watch, has_condition, progress},
    objects::{self, SHARES},
    test_run::TestRun,
};

const IN_A_ROUND: usize = 20;

pub fn measure(options: &Options, figures: &mut Vec<Figure>) -> anyhow::Result<()> {
    let (test, rounds) = (TestRun::new(options, &[Ram])?, (10 / usize::from(options.shrink)).max(2));
    let (api, mut process, mut resident) = (&test.cluster.api, test.run(Ram, &[])?, Vec::new());
    for round in 0..rounds {
        progress(format_args!("scopes: round {round}"));
        let ready = Watch::new(api, SHARES, |share| has_condition(share, "Ready"))?;
        load::create(api, SHARES, IN_A_ROUND, |index| {
            let (name, letter) = (objects::share_name(index), "abcdefghij".chars().nth(round).unwrap_or('z'));
            let metadata = json!({ "name": name, "annotations": { "services.k8s.aws/region": format!("eu-far{letter}-{}", index + 1) } });
            json!({ "apiVersion": "ram.services.k8s.aws/v1alpha1", "kind": "ResourceShare", "metadata": metadata, "spec": { "name": name } })
        })?;
        ready.until(IN_A_ROUND, || process.check())?;
        api.delete(SHARES)?;
        wait::until("the shares to go", || Ok(api.get(SHARES)?.filter(|list| items(list, "/items").is_empty())))?;
        resident.push(process.resident()?);
    }
    let (first, last) = (resident.first().copied().unwrap_or_default(), resident.last().copied().unwrap_or_default());
    let name = format!("From {IN_A_ROUND} to {} scopes that came and went: growth of resident", rounds * IN_A_ROUND);
    figures.push(Figure::at_most(name, (last - first).max(0.0), 1.0, Unit::Mebibytes));
    Ok(())
}
