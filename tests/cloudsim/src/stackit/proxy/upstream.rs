//! The one way to a target, for requests and health checks alike.

use std::{
    io,
    net::SocketAddr,
    sync::{Arc, LazyLock},
};

use axum::body::Body;
use hyper::{Request, Response, body::Incoming, client::conn::http1};
use hyper_util::rt::TokioIo;
use rustls::{
    ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
    client::{
        Resumption,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_cert_signed_by_trust_anchor, verify_server_name,
    },
    crypto::{verify_tls12_signature, verify_tls13_signature},
    pki_types::{CertificateDer, ServerName, UnixTime},
    server::ParsedCertificate,
};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

use super::LiveSettings;
use crate::{
    server::Stream,
    stackit::model::TlsConfig,
    tls::{self, PROVIDER},
};

static SYSTEM_ROOTS: LazyLock<RootCertStore> = LazyLock::new(|| roots(rustls_native_certs::load_native_certs().certs));

/// Never leaves this machine, whatever addresses a load balancer was given.
pub async fn connect(address: SocketAddr) -> io::Result<TcpStream> {
    if !address.ip().is_loopback() {
        return Err(io::ErrorKind::HostUnreachable.into());
    }
    let stream = TcpStream::connect(address).await?;
    stream.set_nodelay(true)?;
    Ok(stream)
}

/// On a connection of its own.
pub async fn send(
    address: SocketAddr,
    bridge: Option<&TlsConnector>,
    request: Request<Body>,
) -> io::Result<Response<Incoming>> {
    let stream = connect(address).await?;
    let stream: Box<dyn Stream> = match bridge {
        Some(bridge) => Box::new(bridge.connect(address.ip().into(), stream).await?),
        None => Box::new(stream),
    };
    let (mut sender, connection) = http1::handshake(TokioIo::new(stream)).await.map_err(io::Error::other)?;
    tokio::spawn(connection.with_upgrades());
    sender.send_request(request).await.map_err(io::Error::other)
}

pub fn bridge(config: Option<&TlsConfig>, settings: &LiveSettings) -> Result<Option<TlsConnector>, String> {
    let Some(config) = config.filter(|config| config.enabled) else { return Ok(None) };
    let custom = tls::certificates(&config.authority().unwrap_or_default()).unwrap_or_default();
    let trust = Trust {
        trusts_all: config.skip_certificate_validation,
        roots: roots(custom.clone()),
        custom,
        settings: settings.clone(),
    };
    let builder = ClientConfig::builder_with_provider(PROVIDER.clone()).with_safe_default_protocol_versions();
    let builder = builder.map_err(|error| error.to_string())?;
    let mut client = builder.dangerous().with_custom_certificate_verifier(Arc::new(trust)).with_no_client_auth();
    // A resumed connection would skip the verifier.
    client.resumption = Resumption::disabled();
    Ok(Some(TlsConnector::from(Arc::new(client))))
}

fn roots(certificates: Vec<CertificateDer<'static>>) -> RootCertStore {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates);
    roots
}

#[derive(Debug)]
struct Trust {
    trusts_all: bool,
    custom: Vec<CertificateDer<'static>>,
    roots: RootCertStore,
    settings: LiveSettings,
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if self.trusts_all {
            return Ok(ServerCertVerified::assertion());
        }
        let parsed = ParsedCertificate::try_from(leaf)?;
        // rustls refuses a CA as a leaf, which a self-signed certificate often is. Envoy does not.
        let is_own_authority = self.custom.contains(leaf)
            && x509_parser::parse_x509_certificate(leaf).is_ok_and(|(_, leaf)| leaf.validity().is_valid());
        if !is_own_authority {
            let algorithms = PROVIDER.signature_verification_algorithms.all;
            let chains_to =
                |roots| verify_server_cert_signed_by_trust_anchor(&parsed, roots, intermediates, now, algorithms);
            chains_to(&self.roots).or_else(|_| chains_to(&SYSTEM_ROOTS))?;
        }
        if self.settings.borrow().checks_backend_name {
            verify_server_name(&parsed, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, leaf, signature, &PROVIDER.signature_verification_algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, leaf, signature, &PROVIDER.signature_verification_algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        PROVIDER.signature_verification_algorithms.supported_schemes()
    }
}
