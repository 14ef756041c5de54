//! The `responder` command. It faces the internet, so a connection gets one request, and little time and memory.

use std::{convert::Infallible, net::SocketAddr, sync::Arc, time::Duration};

use anyhow::Context;
use hawser_core::{App, Cache, Key, Stored};
use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use tokio::{
    net::{TcpListener, TcpStream},
    sync::Semaphore,
};

use super::{Directory, reply::reply};

const MAX_CONNECTIONS: usize = 512;
const MAX_HEAD_BYTES: usize = 32 << 10;
const DEADLINE: Duration = Duration::from_secs(5);
/// A failure to accept, such as a lack of file descriptors, would otherwise repeat at once.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
#[command(next_help_heading = "Responder")]
#[group(id = "responder_flags")]
pub struct Flags {
    /// With responder: the address of its first port
    #[arg(long, value_name = "IP:PORT", default_value = "0.0.0.0:8100")]
    responder_addr: SocketAddr,
    /// With responder: how many ports it opens from there on. Each serves one load balancer
    #[arg(long, value_name = "COUNT", default_value_t = 16, value_parser = clap::value_parser!(u16).range(1..=100))]
    responder_ports: u16,
}

pub async fn wire(flags: &Flags, key: Key, app: &mut App) -> anyhow::Result<()> {
    let (directory, permits) = (app.watch_named::<Directory>([key.clone()]), Arc::new(Semaphore::new(MAX_CONNECTIONS)));
    let first = flags.responder_addr;
    for port in (first.port()..=u16::MAX).take(flags.responder_ports.into()) {
        let address = SocketAddr::new(first.ip(), port);
        let bound = TcpListener::bind(address).await;
        let listener = bound.with_context(|| format!("cannot listen on {address}; change --responder-addr"))?;
        tokio::spawn(accept(
            listener,
            Arc::clone(&permits),
            Port { directory: directory.clone(), key: key.clone(), number: port },
        ));
    }
    Ok(())
}

#[derive(Clone)]
struct Port {
    directory: Cache<Directory>,
    key: Key,
    number: u16,
}

async fn accept(listener: TcpListener, permits: Arc<Semaphore>, port: Port) {
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(ACCEPT_PAUSE).await;
            continue;
        };
        let (Ok(permit), port) = (Arc::clone(&permits).acquire_owned().await, port.clone()) else { return };
        tokio::spawn(async move {
            drop(tokio::time::timeout(DEADLINE, port.serve(stream)).await);
            drop(permit);
        });
    }
}

impl Port {
    async fn serve(&self, stream: TcpStream) -> hyper::Result<()> {
        let service = service_fn(|request| {
            let stored = self.directory.get(&self.key);
            let entry =
                stored.as_deref().and_then(Stored::decoded).and_then(|directory| directory.entries.get(&self.number));
            std::future::ready(Ok::<_, Infallible>(reply(entry.map_or(&[], |entry| &entry.rules), &request)))
        });
        let mut builder = http1::Builder::new();
        builder.keep_alive(false).max_buf_size(MAX_HEAD_BYTES).serve_connection(TokioIo::new(stream), service).await
    }
}
