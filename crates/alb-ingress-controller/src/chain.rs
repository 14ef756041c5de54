//! Certificates as people store them, and the public facts about them.

use std::{fmt, sync::Arc};

use hawser_core::text;
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use pem::{EncodeConfig, LineEnding, Pem};
use rustls::{crypto::aws_lc_rs::sign::any_supported_type, pki_types::PrivateKeyDer};
use serde::Serialize;
use sha2::{Digest, Sha256};
use x509_parser::{certificate::X509Certificate, extensions::GeneralName, time::ASN1Time, x509::X509Name};

use crate::names;

const MAX_CHAIN_BYTES: usize = 65_536;
const MAX_AUTHORITY_BYTES: usize = 8192;
/// Of what is read. Comments and other blocks are not sent, so they do not count toward the limits above.
const MAX_INPUT_BYTES: usize = 4 * MAX_CHAIN_BYTES;
/// An issuer's clock may run a little ahead of ours.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_mins(5);
const TEMPORARY_ISSUER: &str = "cert-manager.local";

/// A server's certificate and those sent along with it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[expect(clippy::struct_excessive_bools, reason = "each is a fact of its own")]
pub struct Chain {
    /// Of the whole chain, so that a repaired chain counts as a new one.
    pub digest: String,
    /// In lower case. They may be wildcards.
    pub names: Vec<String>,
    pub not_before: Timestamp,
    pub not_after: Timestamp,
    pub is_temporary: bool,
    /// The leaf is self-signed, or comes with its issuer.
    pub is_complete: bool,
    pub is_ordered: bool,
    /// The leaf says what it is for. cert-manager's own issuers leave that out.
    #[serde(skip)]
    pub has_key_usage: bool,
}

/// How well a certificate would serve, worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Grade {
    OutOfDate,
    Temporary,
    Incomplete,
    Good,
}

/// How a certificate covers a host. The load balancer prefers the greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cover {
    Wildcard,
    Exact,
}

impl Chain {
    pub fn parse(input: &[u8]) -> Result<Self, String> {
        let blocks = certificate_blocks(input)?;
        Self::of(&blocks, &decode(&blocks)?)
    }

    fn of(blocks: &[Pem], certificates: &[X509Certificate<'_>]) -> Result<Self, String> {
        let leaf = certificates.first().ok_or("has no certificate")?;
        let alternatives = leaf.subject_alternative_name().ok().flatten();
        let alternatives = alternatives.iter().flat_map(|extension| &extension.value.general_names);
        let mut names: Vec<&str> = alternatives
            .filter_map(|name| if let GeneralName::DNSName(name) = name { Some(*name) } else { None })
            .collect();
        if names.is_empty() {
            names.extend(common_name(leaf.subject()));
        }
        let time = |time: ASN1Time| Timestamp::from_second(time.timestamp()).unwrap_or(Timestamp::MAX);
        let is_issuer = |(issued, issuer): (&X509Certificate<'_>, &X509Certificate<'_>)| {
            issued.issuer().as_raw() == issuer.subject().as_raw()
        };
        Ok(Self {
            digest: digest(blocks),
            names: names.into_iter().map(str::to_ascii_lowercase).collect(),
            not_before: time(leaf.validity().not_before),
            not_after: time(leaf.validity().not_after),
            is_temporary: common_name(leaf.issuer()) == Some(TEMPORARY_ISSUER),
            is_complete: certificates.iter().any(|issuer| is_issuer((leaf, issuer))),
            is_ordered: certificates.iter().zip(certificates.iter().skip(1)).all(is_issuer),
            has_key_usage: leaf.extended_key_usage().is_ok_and(|usage| usage.is_some()),
        })
    }

    pub fn grade(&self, now: Timestamp) -> Grade {
        if now > self.not_after || self.not_before.duration_since(now) > CLOCK_SKEW {
            Grade::OutOfDate
        } else if self.is_temporary {
            Grade::Temporary
        } else if self.is_complete {
            Grade::Good
        } else {
            Grade::Incomplete
        }
    }

    /// In a certificate, unlike in a route, a wildcard stands for exactly one label.
    pub fn cover(&self, host: &str) -> Option<Cover> {
        let parent = host.split_once('.').map(|(_, parent)| parent);
        let cover = |name: &String| match name.strip_prefix("*.") {
            _ if name == host => Some(Cover::Exact),
            Some(under) if Some(under) == parent => Some(Cover::Wildcard),
            _ => None,
        };
        self.names.iter().filter_map(cover).max()
    }
}

impl fmt::Display for Chain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = text::message(&text::some_of(&self.names, ", "));
        write!(f, "{} ({names}; until {})", names::short(&self.digest), self.not_after.strftime("%F"))
    }
}

/// A chain and its private key, as clean PEM. It has no `Debug`, so it cannot end up in a log.
pub struct KeyPair {
    pub chain: Chain,
    pub public: String,
    pub private: String,
}

impl KeyPair {
    /// A fault names the entry of the Secret, and never quotes it.
    pub fn parse(certificate: &[u8], key: &[u8]) -> Result<Self, String> {
        let in_certificate = |fault: String| format!("tls.crt {fault}");
        let blocks = certificate_blocks(certificate).map_err(in_certificate)?;
        let public = encode(&blocks, MAX_CHAIN_BYTES).map_err(in_certificate)?;
        let certificates = decode(&blocks).map_err(in_certificate)?;
        let (private, public_key) = private_key(key).map_err(|fault| format!("tls.key {fault}"))?;

        match certificates.iter().enumerate().find(|(_, certificate)| certificate.public_key().raw == public_key) {
            None => Err("tls.key does not belong to tls.crt; store the key that the certificate was issued for".into()),
            Some((1.., _)) => Err("tls.crt does not start with the server's own certificate; put that first".into()),
            Some((_, leaf))
                if leaf.extended_key_usage().ok().flatten().is_some_and(|usage| !usage.value.server_auth) =>
            {
                Err("tls.crt is not for servers; have it issued with the usage \"server auth\"".into())
            }
            Some(_) => Ok(Self { chain: Chain::of(&blocks, &certificates)?, public, private }),
        }
    }
}

/// The certificates that a backend's must be signed by.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Authority {
    pub digest: String,
    #[serde(skip)]
    pub pem: Arc<str>,
}

impl Authority {
    pub fn parse(input: &[u8]) -> Result<Self, String> {
        let blocks = certificate_blocks(input)?;
        let pem = encode(&blocks, MAX_AUTHORITY_BYTES)?.into();
        if !decode(&blocks)?.first().is_some_and(|first| first.is_ca()) {
            return Err("does not start with a CA's certificate; give the one that signed the backend's".into());
        }
        Ok(Self { digest: digest(&blocks), pem })
    }
}

fn blocks(input: &[u8]) -> Result<Vec<Pem>, String> {
    if input.len() > MAX_INPUT_BYTES {
        return Err(format!("is over {} KiB; keep only what is needed", MAX_INPUT_BYTES >> 10));
    }
    if input.trim_ascii().is_empty() {
        return Err("is empty".into());
    }
    pem::parse_many(input).map_err(|_| "is damaged; copy it again, with its line breaks".into())
}

fn certificate_blocks(input: &[u8]) -> Result<Vec<Pem>, String> {
    let mut blocks = blocks(input)?;
    blocks.retain(|block| block.tag() == "CERTIFICATE");
    if blocks.is_empty() {
        return Err("has no certificate; it must be PEM, with a line \"BEGIN CERTIFICATE\"".into());
    }
    Ok(blocks)
}

fn decode(blocks: &[Pem]) -> Result<Vec<X509Certificate<'_>>, String> {
    let certificates = blocks.iter().zip(1..).map(|(block, number)| {
        let parsed = x509_parser::parse_x509_certificate(block.contents());
        parsed
            .map(|(_, certificate)| certificate)
            .map_err(|_| format!("is damaged in certificate {number}; copy it again"))
    });
    certificates.collect()
}

fn encode(blocks: &[Pem], limit: usize) -> Result<String, String> {
    let config = EncodeConfig::new().set_line_ending(LineEnding::LF);
    let text: String = blocks.iter().map(|block| pem::encode_config(block, config)).collect();
    if text.len() > limit {
        return Err(format!("has {} characters, and STACKIT takes {limit}; keep only what is needed", text.len()));
    }
    Ok(text)
}

/// The key as clean PEM, and its public half as DER.
fn private_key(input: &[u8]) -> Result<(String, Vec<u8>), String> {
    let block = blocks(input)?.into_iter().find(|block| block.tag().ends_with("PRIVATE KEY"));
    let block = block.ok_or("has no private key; it must be PEM")?;
    let key = PrivateKeyDer::try_from(block.contents()).ok().and_then(|key| any_supported_type(&key).ok());
    let public = key.and_then(|key| Some(key.public_key()?.to_vec()));
    let public = public.ok_or("cannot be used; store an unencrypted RSA (2048 bits or more), ECDSA or Ed25519 key")?;
    Ok((encode(&[block], MAX_CHAIN_BYTES)?, public))
}

fn digest(blocks: &[Pem]) -> String {
    hex::encode(blocks.iter().fold(Sha256::new(), |hash, block| hash.chain_update(block.contents())).finalize())
}

fn common_name<'a>(name: &'a X509Name<'_>) -> Option<&'a str> {
    name.iter_common_name().next()?.as_str().ok()
}

#[cfg(test)]
mod tests;
