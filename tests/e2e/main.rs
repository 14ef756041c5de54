//! Black-box tests: the real binaries, a real API server, and cloudsim.

#![cfg(test)]

mod aga;
mod alb;
mod copies;
mod example;
mod gate;
mod layout;
mod lifecycle;
mod ram;
mod shipping;
mod simulator;
mod support;
mod upgrade;
mod zonalshift;
