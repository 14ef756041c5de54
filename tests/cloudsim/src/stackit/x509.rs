//! What the service reads out of an uploaded certificate.

use std::time::{Duration, UNIX_EPOCH};

use aws_lc_rs::digest::{SHA1_FOR_LEGACY_USE_ONLY, SHA256, digest};
use serde_json::{Value, json};
use x509_parser::{extensions::GeneralName, time::ASN1Time, x509::X509Name};

/// The end of the year 9999, past which RFC 3339 has no form.
const LAST_SECOND: u64 = 253_402_300_799;

#[derive(Clone)]
pub struct Leaf {
    /// The hosts that it serves, in lower case.
    pub names: Vec<String>,
    /// None if it has no extended key usage.
    pub is_for_servers: Option<bool>,
    fingerprints: [(&'static str, String); 2],
    facts: Value,
}

impl Leaf {
    pub fn read(der: &[u8]) -> Option<Self> {
        let (_, certificate) = x509_parser::parse_x509_certificate(der).ok()?;
        let alternatives = certificate.subject_alternative_name().ok()?;
        let dns_names: Vec<&str> = (alternatives.iter().flat_map(|extension| &extension.value.general_names))
            .filter_map(|name| if let GeneralName::DNSName(name) = name { Some(*name) } else { None })
            .collect();
        let subject = common_name(certificate.subject()).or(dns_names.first().copied());
        let usage = certificate.extended_key_usage().ok()?.map(|extension| extension.value);
        let facts = json!({
            "dnsNames": dns_names.join(","),
            "subjectCn": subject.map_or_else(|| certificate.subject().to_string(), str::to_owned),
            "issuerCn": common_name(certificate.issuer()),
            "notBefore": timestamp(certificate.validity().not_before),
            "notAfter": timestamp(certificate.validity().not_after),
            "serialNumber": format!("{:X}", certificate.serial),
            "isCa": certificate.is_ca(),
            "isSelfSigned": certificate.subject() == certificate.issuer(),
            "extendedKeyUsage": usage.filter(|usage| usage.server_auth).map(|_| "Server Auth"),
        });
        let names = if dns_names.is_empty() { Vec::from_iter(subject) } else { dns_names };
        Some(Self {
            names: names.into_iter().map(str::to_ascii_lowercase).collect(),
            is_for_servers: usage.map(|usage| usage.server_auth || usage.any),
            fingerprints: [("fingerprintSha1", &SHA1_FOR_LEGACY_USE_ONLY), ("fingerprintSha256", &SHA256)]
                .map(|(field, algorithm)| (field, hex::encode(digest(algorithm, der)))),
            facts,
        })
    }

    pub fn data(&self, upper_case: bool) -> Value {
        let mut data = self.facts.as_object().cloned().unwrap_or_default();
        for (field, hash) in &self.fingerprints {
            data.insert((*field).to_owned(), json!(if upper_case { hash.to_uppercase() } else { hash.clone() }));
        }
        Value::Object(data)
    }
}

fn common_name<'a>(name: &'a X509Name<'_>) -> Option<&'a str> {
    name.iter_common_name().next()?.as_str().ok()
}

fn timestamp(time: ASN1Time) -> String {
    let seconds = u64::try_from(time.timestamp()).unwrap_or_default().min(LAST_SECOND);
    humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_secs(seconds)).to_string()
}
