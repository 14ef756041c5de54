//! Which of a listener's certificates a client gets.

use std::sync::Arc;

use rustls::{
    server::{ClientHello, ResolvesServerCert},
    sign::CertifiedKey,
};
use tokio_rustls::TlsAcceptor;

use crate::{stackit::certificates::Certificate, tls};

#[derive(Debug)]
struct Attached(Vec<(Vec<String>, Arc<CertifiedKey>)>);

pub fn acceptor<'a>(attached: impl Iterator<Item = &'a Certificate>) -> Result<TlsAcceptor, String> {
    tls::acceptor(Attached(attached.map(|each| (each.leaf.names.clone(), each.identity.clone())).collect()))
}

impl ResolvesServerCert for Attached {
    fn resolve(&self, hello: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        let named = |name: &String| self.0.iter().find(|(names, _)| names.contains(name));
        let exact = hello.server_name().unwrap_or_default().to_ascii_lowercase();
        let wildcard = || named(&format!("*.{}", exact.split_once('.')?.1));
        named(&exact).or_else(wildcard).or(self.0.first()).map(|(_, identity)| identity.clone())
    }
}
