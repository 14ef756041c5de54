//! A stateful simulator of the cloud APIs that Hawser calls, on their real wire protocols.
//!
//! It shares no types or logic with the controllers, so that one mistake can't hide in both.
//! The README describes the `/_sim/` interface.

mod aga;
mod arn;
mod backends;
mod codes;
mod control;
mod ec2;
mod elb;
mod faults;
mod history;
mod iam;
mod ids;
mod input;
mod inventory;
mod lag;
mod organizations;
mod paging;
mod protocol;
mod ram;
mod rate_limit;
mod regions;
mod replays;
mod server;
mod services;
mod settings;
mod sparse;
mod stackit;
mod sts;
mod tagging;
mod tags;
mod tls;
mod truth;
mod wire;
mod world;
mod zonal_shift;

use std::net::SocketAddr;

use anyhow::Context;
use axum::extract::DefaultBodyLimit;
use clap::Parser;
use tokio::net::TcpListener;

/// A load balancer at its limits is larger than the usual 2 MB.
const MAX_BODY_BYTES: usize = 64 << 20;

#[derive(Parser)]
#[command(version, about = env!("CARGO_PKG_DESCRIPTION"))]
struct Flags {
    /// Where to serve. Port 0 picks a free one; the first line of output has the address
    #[arg(long, value_name = "IP:PORT", default_value = "127.0.0.1:4566")]
    listen: SocketAddr,
    /// Be only an echo server of this name, as an application in a pod
    #[arg(long, value_name = "NAME")]
    echo: Option<String>,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> std::process::ExitCode {
    let served = match Flags::parse() {
        Flags { listen, echo: Some(name) } => backends::serve_alone(name, listen).await,
        Flags { listen, echo: None } => serve(listen).await,
    };
    match served {
        Ok(()) => std::process::ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("cloudsim: {error:#}");
            std::process::ExitCode::FAILURE
        }
    }
}

async fn serve(address: SocketAddr) -> anyhow::Result<()> {
    let listener = TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
    println!("listening on http://{}", listener.local_addr()?);
    let world = world::Shared::default();
    tokio::spawn(stackit::rollout::run(world.clone()));
    let routes = control::routes().fallback(wire::serve).layer(DefaultBodyLimit::max(MAX_BODY_BYTES)).with_state(world);
    Ok(axum::serve(listener, routes).await?)
}
