//! Certificates, as a CA would issue them.

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair, date_time_ymd,
};

/// A root and its intermediate.
pub struct Authority {
    root: CertifiedIssuer<'static, KeyPair>,
    intermediate: CertifiedIssuer<'static, KeyPair>,
}

/// All in PEM, but for `der`, which is the leaf as a handshake shows it.
#[derive(Clone)]
pub struct Issued {
    pub leaf: String,
    /// The leaf, then the intermediate.
    pub chain: String,
    pub key: String,
    pub der: Vec<u8>,
}

impl Authority {
    /// `name` is the issuer that its certificates show.
    pub fn new(name: &str) -> anyhow::Result<Self> {
        let params = |name: &str| {
            let mut params = CertificateParams::default();
            params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
            params.distinguished_name.push(DnType::CommonName, name);
            params
        };
        let root = CertifiedIssuer::self_signed(params(&format!("{name} root")), KeyPair::generate()?)?;
        let intermediate = CertifiedIssuer::signed_by(params(name), KeyPair::generate()?, &root)?;
        Ok(Self { root, intermediate })
    }

    pub fn root(&self) -> String {
        self.root.pem()
    }

    pub fn issue(&self, names: &[&str]) -> anyhow::Result<Issued> {
        self.issue_with(names, |_| {})
    }

    pub fn issue_expired(&self, names: &[&str]) -> anyhow::Result<Issued> {
        self.issue_with(names, |params| params.not_after = date_time_ymd(2001, 1, 1))
    }

    pub fn issue_with(&self, names: &[&str], adjust: impl FnOnce(&mut CertificateParams)) -> anyhow::Result<Issued> {
        let mut params = CertificateParams::new(names.iter().map(ToString::to_string).collect::<Vec<_>>())?;
        params.not_after = date_time_ymd(2099, 1, 1);
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        adjust(&mut params);
        let key = KeyPair::generate()?;
        let leaf = params.signed_by(&key, &self.intermediate)?;
        let chain = leaf.pem() + &self.intermediate.pem();
        Ok(Issued { leaf: leaf.pem(), chain, key: key.serialize_pem(), der: leaf.der().to_vec() })
    }
}

impl Issued {
    pub fn without_intermediate(&self) -> Self {
        Self { chain: self.leaf.clone(), ..self.clone() }
    }
}
