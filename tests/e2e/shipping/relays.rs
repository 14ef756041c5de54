//! What stands between a controller and its APIs in a company's network: a proxy, and TLS under a private CA.

use std::{
    net::SocketAddr,
    sync::{Arc, Mutex},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use harness::pki::Issued;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, copy_bidirectional},
    net::{TcpListener, TcpStream},
    runtime::Runtime,
    sync::Notify,
};

pub const LOGIN: &str = "user:hunter2";

pub struct Relays {
    runtime: Runtime,
    tunnels: Arc<Mutex<Vec<SocketAddr>>>,
    silence: Arc<Notify>,
}

impl Relays {
    pub fn new() -> Self {
        Self { runtime: Runtime::new().unwrap(), tunnels: Arc::default(), silence: Arc::default() }
    }

    fn listen<F: Future<Output: Send> + Send + 'static>(
        &self,
        serve: impl Fn(TcpStream) -> F + Send + 'static,
    ) -> SocketAddr {
        let listener = self.runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let address = listener.local_addr().unwrap();
        self.runtime.spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(serve(stream));
            }
        });
        address
    }

    /// The URL of a proxy that demands [`LOGIN`], and tunnels only to loopback.
    pub fn proxy(&self) -> String {
        let (tunnels, silence) = (Arc::clone(&self.tunnels), Arc::clone(&self.silence));
        let address = self.listen(move |stream| {
            let (tunnels, silence) = (Arc::clone(&tunnels), Arc::clone(&silence));
            async move {
                let (mut client, mut head) = (BufReader::new(stream), String::new());
                while client.read_line(&mut head).await.ok()? > 2 {}
                let target: SocketAddr = head.strip_prefix("CONNECT ")?.split(' ').next()?.parse().ok()?;
                (target.ip().is_loopback() && head.contains(&BASE64_STANDARD.encode(LOGIN))).then_some(())?;
                tunnels.lock().unwrap().push(target);
                let mut server = TcpStream::connect(target).await.ok()?;
                client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.ok()?;
                tokio::select! {
                    _ = copy_bidirectional(&mut client, &mut server) => Some(()),
                    () = silence.notified() => std::future::pending().await,
                }
            }
        });
        format!("http://{LOGIN}@{address}")
    }

    /// The `https://` URL of what `url` serves in plain HTTP.
    pub fn tls(&self, url: &str, issued: &Issued) -> String {
        let chain = CertificateDer::pem_slice_iter(issued.chain.as_bytes()).map(Result::unwrap).collect();
        let key = PrivateKeyDer::from_pem_slice(issued.key.as_bytes()).unwrap();
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let builder = rustls::ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
        let config = builder.unwrap().with_no_client_auth().with_single_cert(chain, key).unwrap();
        let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(config));
        let target: SocketAddr = url.strip_prefix("http://").unwrap().parse().unwrap();
        let address = self.listen(move |stream| {
            let accepted = acceptor.accept(stream);
            async move { copy_bidirectional(&mut accepted.await?, &mut TcpStream::connect(target).await?).await }
        });
        format!("https://{address}")
    }

    /// The URLs that the proxy has tunnelled to since the last call.
    pub fn take_tunnels(&self) -> Vec<String> {
        self.tunnels.lock().unwrap().drain(..).map(|target| format!("https://{target}")).collect()
    }

    /// The proxy's open tunnels stay open, and carry nothing more.
    pub fn silence_tunnels(&self) {
        self.silence.notify_waiters();
    }
}
