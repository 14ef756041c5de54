//! zonalshift-controller.
