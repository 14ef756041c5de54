//! What every controller has from the core, shown on ram-controller.

mod command_line;
mod controls;
mod failures;
mod identity;
mod leadership;
mod observability;
