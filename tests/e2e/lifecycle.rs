//! What every controller has from the core, shown on ram-controller, under the sparsest replies that AWS may give.

mod command_line;
mod controls;
mod failures;
mod identity;
mod leadership;
mod observability;
