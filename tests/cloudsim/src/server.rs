//! A port that serves HTTP, and whose behaviour can be replaced without dropping a connection.

use std::{
    io,
    net::{IpAddr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use axum::response::Response;
use hyper::{Request, body::Incoming, header, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpStream},
    sync::watch,
};
use tokio_rustls::TlsAcceptor;

pub trait Site: Send + Sync + 'static {
    fn tls(&self) -> Option<TlsAcceptor>;

    fn admits(&self, _client: IpAddr) -> bool {
        true
    }

    fn answer(&self, request: Request<Incoming>, client: IpAddr) -> impl Future<Output = Response> + Send;
}

/// A connection, with or without TLS.
pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

/// Dropping it closes the port and its connections.
pub struct Server<S> {
    pub port: u16,
    site: watch::Sender<Arc<S>>,
}

impl<S: Site> Server<S> {
    pub fn bind(address: SocketAddr, site: S) -> io::Result<Self> {
        let listener = std::net::TcpListener::bind(address)?;
        listener.set_nonblocking(true)?;
        let port = listener.local_addr()?.port();
        let (site, current) = watch::channel(Arc::new(site));
        spawn_until_closed(current.clone(), accept(TcpListener::from_std(listener)?, current));
        Ok(Self { port, site })
    }

    /// Requests in flight finish with the old one.
    pub fn replace(&self, site: S) {
        self.site.send_replace(Arc::new(site));
    }
}

pub fn wants_websocket<B>(request: &Request<B>) -> bool {
    request.headers().get(header::UPGRADE).is_some_and(|value| value.as_bytes().eq_ignore_ascii_case(b"websocket"))
}

type Current<S> = watch::Receiver<Arc<S>>;

fn spawn_until_closed<S: Site>(mut current: Current<S>, work: impl Future + Send + 'static) {
    tokio::spawn(async move {
        tokio::select! {
            _ = work => {}
            () = async { while current.changed().await.is_ok() {} } => {}
        }
    });
}

async fn accept<S: Site>(listener: TcpListener, current: Current<S>) {
    loop {
        match listener.accept().await {
            Ok((stream, client)) => spawn_until_closed(current.clone(), converse(stream, client.ip(), current.clone())),
            // Most likely out of file descriptors, which only time cures.
            Err(_) => tokio::time::sleep(Duration::from_millis(10)).await,
        }
    }
}

async fn converse<S: Site>(stream: TcpStream, client: IpAddr, current: Current<S>) -> io::Result<()> {
    let admitted = move || {
        let site = current.borrow().clone();
        if site.admits(client) { Ok(site) } else { Err(io::Error::from(io::ErrorKind::PermissionDenied)) }
    };
    stream.set_nodelay(true)?;
    let tls = admitted()?.tls();
    let stream: Box<dyn Stream> = match tls {
        Some(tls) => Box::new(tls.accept(stream).await?),
        None => Box::new(stream),
    };
    let service = service_fn(move |request| {
        let site = admitted();
        async move { io::Result::Ok(site?.answer(request, client).await) }
    });
    let connection = http1::Builder::new().serve_connection(TokioIo::new(stream), service);
    connection.with_upgrades().await.map_err(io::Error::other)
}
