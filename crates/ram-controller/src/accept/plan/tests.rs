use hawser_core::{Next, Step as _, aws::AccountId};

use super::*;
use crate::{
    accept::model::{Answer, Offer, Share},
    arn::RamArn,
};

const NOW: Timestamp = Timestamp::constant(1_000_000, 0);

/// One row of a table, in words: the share's state, then the invitations, newest first.
/// `pending@role` is for a role, and the rest are facts about the object.
struct Row {
    observed: Observed,
    record: Record,
    desired: Desired,
    reported_accepted: bool,
    others: Vec<Sibling>,
}

fn row(words: &str) -> Row {
    let arn = RamArn::share("arn:aws:ram:eu-west-1:111111111111:resource-share/s").unwrap();
    let observed = Observed { arn, account: AccountId::parse("222222222222").unwrap(), offer: Offer::default() };
    let desired = Desired { is_read_only: false, adopts: false, inherits_in: Vec::new(), surroundings: String::new() };
    let mut row = Row { observed, record: Record::default(), desired, reported_accepted: false, others: Vec::new() };
    let ago = |minutes| Some(NOW - SignedDuration::from_mins(minutes));
    let sibling = |is_live, must_leave| Sibling { object: "other".into(), is_live, must_leave, account: None };
    for word in words.split_whitespace() {
        let Row { observed: Observed { offer, account, .. }, record, desired, .. } = &mut row;
        let last_invitation = format!("i{}", offer.invitations.len());
        match word {
            "visible" => offer.share = Some(Share { name: None, state: "ACTIVE".into() }),
            "deleted" => offer.share = Some(Share { name: None, state: "DELETED".into() }),
            "in-a-new-state" => offer.share = Some(Share { name: None, state: "NOVEL".into() }),
            "own" => *account = AccountId::parse("111111111111").unwrap(),
            "read-only" => desired.is_read_only = true,
            "adopting" => desired.adopts = true,
            "adopted" => record.adopted = true,
            "asked-4m-ago" => record.accept_requested_at = ago(4),
            "asked-5m-ago" => record.accept_requested_at = ago(5),
            "noticed-5m-ago" => record.acceptance_seen_at = ago(5),
            "once-seen" => record.first_visible_at = ago(1),
            "status-says-accepted" => row.reported_accepted = true,
            "(we-accepted)" => drop(record.answers.insert(last_invitation, Answer::Accepted)),
            "(refused-to-us)" => drop(record.answers.insert(last_invitation, Answer::Refused)),
            "live-heir" => row.others.push(sibling(true, true)),
            "unready-heir" => row.others.push(sibling(true, false)),
            "heir-elsewhere" => {
                row.others.push(Sibling { account: AccountId::parse("333333333333").ok(), ..sibling(true, true) });
            }
            "duty-here" => desired.inherits_in.push(account.clone()),
            "duty-elsewhere" => desired.inherits_in.extend(AccountId::parse("333333333333")),
            "dying-twin" => row.others.push(sibling(false, true)),
            invitation => {
                let (state, addressee) = invitation.split_once('@').map_or((invitation, None), |(s, a)| (s, Some(a)));
                assert!(
                    ["pending", "accepted", "rejected", "expired", "novel"].contains(&state),
                    "unknown word {word}"
                );
                offer.invitations.push(Invitation {
                    arn: format!("i{}", offer.invitations.len() + 1),
                    state: state.to_uppercase(),
                    sent: None,
                    share_name: None,
                    addressee: addressee.map(str::to_owned),
                });
            }
        }
    }
    row
}

impl Row {
    fn input(&self) -> PlanInput<'_> {
        PlanInput::new(&self.observed, &self.record, self.reported_accepted, NOW)
    }
}

fn summary(plan: &Plan) -> String {
    let outcome = match &plan.outcome {
        Ok(ready) => format!("Ready {}", ready.reason),
        Err(problem) => format!("{:?} {}", problem.next, problem.reason),
    };
    let steps = plan.steps.iter().map(|step| match step {
        Step::Accept { invitation, .. } => format!("accept {}", invitation.arn),
        Step::Reject { invitation } => format!("reject {invitation}"),
        Step::Leave { .. } => "leave".to_owned(),
        Step::ConfigMap(edit) => edit.to_string(),
    });
    let events = plan.report.events.iter().map(|event| format!("event {}", event.reason));
    steps.chain(events).chain([outcome]).collect::<Vec<_>>().join(", ")
}

#[test]
fn the_state_table() {
    for (words, expected) in [
        ("own pending", "Terminal OwnShare"),
        ("pending read-only", "Blocked InvitationPending"),
        ("pending", "accept i1, Waiting Accepting"),
        ("pending accepted once-seen", "accept i1, Waiting Accepting"),
        ("pending rejected expired", "accept i1, Waiting Accepting"),
        ("visible pending@role accepted", "accept i1, Waiting Accepting"),
        ("pending@role pending", "accept i1, accept i2, Waiting Accepting"),
        ("pending@role (refused-to-us) pending", "accept i2, Waiting Accepting"),
        ("visible pending@role (refused-to-us) accepted", "Ready Accepted"),
        ("pending@role (refused-to-us)", "Blocked InvitationPending"),
        ("visible accepted", "Ready Accepted"),
        ("visible status-says-accepted", "Ready Accepted"),
        ("visible asked-5m-ago", "Ready Accepted"),
        ("visible", "Ready AlreadyShared"),
        ("visible rejected", "Ready AlreadyShared"),
        ("accepted asked-4m-ago", "Waiting Propagating"),
        ("pending (we-accepted) asked-4m-ago", "Waiting Propagating"),
        ("accepted", "Waiting Propagating"),
        ("rejected accepted", "Terminal InvitationRejected"),
        ("expired rejected", "Terminal InvitationExpired"),
        ("expired asked-4m-ago", "Terminal InvitationExpired"),
        ("accepted asked-5m-ago", "Terminal AccessRevoked"),
        ("accepted noticed-5m-ago", "Terminal AccessRevoked"),
        ("accepted asked-4m-ago once-seen", "Terminal AccessRevoked"),
        ("deleted accepted asked-4m-ago", "Terminal AccessRevoked"),
        ("once-seen", "Terminal AccessRevoked"),
        ("status-says-accepted", "Terminal AccessRevoked"),
        ("in-a-new-state accepted once-seen", "Retry CloudError"),
        ("novel", "Retry CloudError"),
        ("visible novel", "Ready AlreadyShared"),
        ("", "Terminal NoInvitation"),
        ("deleted", "Terminal NoInvitation"),
    ] {
        let row = row(words);
        let plan = row.input().plan(&row.desired);
        assert_eq!(summary(&plan), expected, "given: {words}");
        let is_waiting_for_the_owner = plan.outcome.is_err() && !words.starts_with("own");
        assert_eq!(plan.resync_soon, is_waiting_for_the_owner, "given: {words}");
    }
}

#[test]
fn the_deletion_table() {
    for (words, expected) in [
        ("visible asked-5m-ago live-heir", "Ready Released"),
        ("pending unready-heir", "Ready Released"),
        ("visible asked-5m-ago unready-heir", "Waiting HandingOver"),
        ("visible asked-5m-ago dying-twin", "leave, Ready Released"),
        ("visible asked-5m-ago heir-elsewhere", "leave, Ready Released"),
        ("pending@role pending", "reject i1, reject i2, Ready Released"),
        ("visible pending@role accepted asked-5m-ago", "reject i1, leave, Ready Released"),
        ("accepted asked-4m-ago", "Waiting Propagating"),
        ("accepted asked-5m-ago", "Ready Released"),
        ("in-a-new-state asked-5m-ago", "Retry CloudError"),
        ("novel asked-4m-ago", "Retry CloudError"),
        ("", "Ready Released"),
        ("visible accepted", "event AccessKept, Ready Released"),
        ("visible asked-5m-ago", "leave, Ready Released"),
        ("visible adopted", "leave, Ready Released"),
    ] {
        let row = row(words);
        assert_eq!(summary(&row.input().plan_deletion(&row.others)), expected, "given: {words}");
    }
}

#[test]
fn adoption_takes_on_the_duty_to_leave_only_once_the_share_is_visible() {
    for (words, must_leave) in [
        ("visible adopting", true),
        ("adopting", false),
        ("visible", false),
        ("visible duty-here", true),
        ("visible duty-elsewhere", false),
    ] {
        let row = row(words);
        assert_eq!(row.input().plan(&row.desired).record.must_leave(), must_leave, "given: {words}");
    }
}

#[test]
fn propagation_is_polled_every_five_seconds_and_starts_anew_with_each_acceptance() {
    let mut row = row("pending accepted asked-5m-ago once-seen");
    let accept = row.input().plan(&row.desired).steps.remove(0);
    accept.before_send(&mut row.record, NOW);
    row.observed.offer.invitations[0].state = ACCEPTED.into();

    let problem = row.input().plan(&row.desired).outcome.unwrap_err();
    assert_eq!((problem.next, problem.reason), (Next::Waiting, "Propagating"));
    assert_eq!(problem.poll_limit, Some(Duration::from_secs(5)));
}

#[test]
fn the_stored_record_is_fixed() {
    let stored = r#"{"account":"222222222222","acceptRequestedAt":"1970-01-12T13:42:40Z","acceptanceSeenAt":"1970-01-12T13:41:40Z","firstVisibleAt":"1970-01-12T13:45:40Z","adopted":true,"answers":{"i1":"accepted","i2":"refused"}}"#;
    let mut record =
        row("asked-4m-ago noticed-5m-ago once-seen adopted pending (we-accepted) pending (refused-to-us)").record;
    record.account = AccountId::parse("222222222222").ok();
    assert_eq!(serde_json::to_string(&record).unwrap(), stored);
    assert_eq!(serde_json::from_str::<Record>(stored).unwrap(), record);
}
