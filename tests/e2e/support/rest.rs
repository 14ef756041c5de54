//! The check that a converged controller writes nothing.

use harness::Controller;

use super::until;

/// Returns once a sweep that began after this call has been acted on.
pub fn sweeps(controller: &Controller) {
    let before = controller.pulse().unwrap();
    until("sweeps", || controller.pulse().is_ok_and(|now| now.is_sweeping() && now.has_swept_since(&before)));
}

/// Lets the controller finish, then requires that further sweeps add nothing to `writes`.
pub fn check_rest(controller: &Controller, writes: impl Fn() -> Vec<String>) {
    let is_idle = || controller.pulse().unwrap().is_idle;
    until("the controller to rest", is_idle);
    sweeps(controller);
    until("the controller to rest", is_idle);

    let before = writes();
    sweeps(controller);
    assert_eq!(writes(), before, "a sweep caused a write");
}
