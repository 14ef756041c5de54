//! The service account's key, and the assertions signed with it.

use std::time::SystemTime;

use aws_lc_rs::{
    encoding::AsDer,
    error::Unspecified,
    rsa::{KeyPair, KeySize},
    signature::KeyPair as _,
};
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use serde_json::{Value, json};
use uuid::Uuid;

const EMAIL: &str = "cloudsim@sa.stackit.invalid";
const SUBJECT: &str = "5f0c7c1e-6d0b-4c5a-9a53-0c10ad51b000";
const AUDIENCE: &str = "https://service-account.stackit.invalid";

pub struct Key {
    pub id: String,
    created: SystemTime,
    private_pem: String,
    public_pem: String,
    verifier: DecodingKey,
}

impl Key {
    pub fn generate() -> Result<Self, Unspecified> {
        let pair = KeyPair::generate(KeySize::Rsa2048)?;
        let config = pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF);
        let armoured = |tag: &str, der: &[u8]| pem::encode_config(&pem::Pem::new(tag, der), config);
        Ok(Self {
            id: Uuid::new_v4().to_string(),
            created: SystemTime::now(),
            private_pem: armoured("PRIVATE KEY", pair.as_der()?.as_ref()),
            public_pem: armoured("PUBLIC KEY", pair.public_key().as_der()?.as_ref()),
            verifier: DecodingKey::from_rsa_der(pair.public_key().as_ref()),
        })
    }

    pub fn file(&self, token_endpoint: &str) -> Value {
        json!({
            "id": self.id,
            "active": true,
            "createdAt": humantime::format_rfc3339_millis(self.created).to_string(),
            "keyAlgorithm": "RSA_2048",
            "keyOrigin": "GENERATED",
            "keyType": "USER_MANAGED",
            "publicKey": self.public_pem,
            "credentials": {
                "kid": self.id,
                "iss": EMAIL,
                "sub": SUBJECT,
                "aud": AUDIENCE,
                "privateKey": self.private_pem,
                "tokenEndpoint": token_endpoint,
            },
        })
    }

    /// By the real clock, since it is the caller who sets the expiry.
    pub fn verify(&self, assertion: &str) -> Result<(), String> {
        let mut validation = Validation::new(Algorithm::RS512);
        validation.leeway = 0;
        validation.set_required_spec_claims(&["exp", "iss", "sub", "aud"]);
        validation.set_issuer(&[EMAIL]);
        validation.set_audience(&[AUDIENCE]);
        validation.sub = Some(SUBJECT.to_owned());
        let verified = jsonwebtoken::decode::<Value>(assertion, &self.verifier, &validation);
        verified.map(drop).map_err(|error| format!("the assertion is not valid: {error}"))
    }
}

#[cfg(test)]
mod tests {
    use aws_lc_rs::{rand::SystemRandom, signature::RSA_PKCS1_SHA512};
    use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};

    use super::*;

    fn sign(key: &Key, claims: &Value) -> String {
        let parts = [&json!({ "alg": "RS512", "typ": "JWT" }), claims];
        let message = parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        let pair = KeyPair::from_pkcs8(pem::parse(&key.private_pem).unwrap().contents()).unwrap();
        let mut signature = vec![0; pair.public_modulus_len()];
        pair.sign(&RSA_PKCS1_SHA512, &SystemRandom::new(), message.as_bytes(), &mut signature).unwrap();
        format!("{message}.{}", BASE64_URL_SAFE_NO_PAD.encode(signature))
    }

    #[test]
    fn only_a_current_assertion_signed_with_the_key_is_accepted() {
        let (key, other) = (Key::generate().unwrap(), Key::generate().unwrap());
        let now = jsonwebtoken::get_current_timestamp();
        let good = json!({ "iss": EMAIL, "sub": SUBJECT, "aud": AUDIENCE, "exp": now + 600 });
        assert_eq!(key.verify(&sign(&key, &good)), Ok(()));
        assert!(key.verify(&sign(&other, &good)).unwrap_err().contains("InvalidSignature"));

        for (claim, wrong) in [("iss", json!("x")), ("sub", json!("x")), ("aud", json!("x")), ("exp", json!(now - 5))] {
            for value in [wrong, Value::Null] {
                let mut claims = good.clone();
                claims[claim] = value;
                assert!(key.verify(&sign(&key, &claims)).is_err(), "{claims}");
            }
        }
    }
}
