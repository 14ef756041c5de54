//! The check that a converged controller writes nothing.

use harness::Controller;

use super::until;

/// Returns once a resync that began after this call has been acted on.
pub fn resyncs(controller: &Controller) {
    let before = controller.activity().unwrap();
    until("resyncs", || controller.activity().is_ok_and(|now| now.is_resyncing() && now.has_resynced_since(&before)));
}

/// Lets the controller finish, then requires that further resyncs add nothing to `writes`.
pub fn check_rest(controller: &Controller, writes: impl Fn() -> Vec<String>) {
    let is_idle = || controller.activity().unwrap().is_idle;
    until("the controller to rest", is_idle);
    resyncs(controller);
    until("the controller to rest", is_idle);

    let before = writes();
    resyncs(controller);
    assert_eq!(writes(), before, "a resync caused a write");
}
