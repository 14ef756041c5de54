//! PEM in, TLS out.

use std::sync::{Arc, LazyLock};

use rustls::{
    ServerConfig,
    crypto::{CryptoProvider, aws_lc_rs},
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::ResolvesServerCert,
    sign::CertifiedKey,
};
use tokio_rustls::TlsAcceptor;

pub static PROVIDER: LazyLock<Arc<CryptoProvider>> = LazyLock::new(|| Arc::new(aws_lc_rs::default_provider()));

/// At least one.
pub fn certificates(pem: &str) -> Result<Vec<CertificateDer<'static>>, String> {
    let chain = CertificateDer::pem_slice_iter(pem.as_bytes()).collect::<Result<Vec<_>, _>>().unwrap_or_default();
    if chain.is_empty() || chain.iter().any(|der| x509_parser::parse_x509_certificate(der).is_err()) {
        return Err("not a PEM-encoded certificate".to_owned());
    }
    Ok(chain)
}

/// The key must match the first certificate. The chain may be incomplete.
pub fn identity(chain: &str, key: &str) -> Result<Arc<CertifiedKey>, String> {
    let chain = certificates(chain)?;
    let key = PrivateKeyDer::from_pem_slice(key.as_bytes()).map_err(|_| "not a PEM-encoded private key")?;
    let identity = CertifiedKey::from_der(chain, key, &PROVIDER);
    identity.map(Arc::new).map_err(|error| format!("the private key does not fit the certificate: {error}"))
}

pub fn acceptor(resolver: impl ResolvesServerCert + 'static) -> Result<TlsAcceptor, String> {
    let builder = ServerConfig::builder_with_provider(PROVIDER.clone()).with_safe_default_protocol_versions();
    let builder = builder.map_err(|error| error.to_string())?;
    let mut config = builder.with_no_client_auth().with_cert_resolver(Arc::new(resolver));
    config.alpn_protocols = vec![b"http/1.1".to_vec()];
    Ok(TlsAcceptor::from(Arc::new(config)))
}
