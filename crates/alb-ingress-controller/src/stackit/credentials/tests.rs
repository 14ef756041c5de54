use std::sync::LazyLock;

use aws_lc_rs::{
    encoding::AsDer,
    rsa::{KeyPair, KeySize},
};
use pem::{EncodeConfig, LineEnding, Pem};
use properties::{Parser, damaged, for_all, savings};
use proptest::prelude::Just;

use super::*;

const KEY_PATH: &str = "STACKIT_SERVICE_ACCOUNT_KEY_PATH";
const SECRET: &str = "hush-hush";
/// `{"alg":"RS512"}.{"email":"a@b"}`
const JWT: &str = "eyJhbGciOiJSUzUxMiJ9.eyJlbWFpbCI6ImFAYiJ9.c2ln";

static PEM: LazyLock<String> = LazyLock::new(|| {
    let der = KeyPair::generate(KeySize::Rsa2048).unwrap().as_der().unwrap();
    pem::encode_config(&Pem::new("PRIVATE KEY", der.as_ref()), EncodeConfig::new().set_line_ending(LineEnding::LF))
});

fn key_file(private_key: Option<&str>) -> String {
    let credentials = json!({ "kid": "k", "iss": "a@b", "sub": "s", "aud": "a", "privateKey": private_key });
    format!("{:#}\n", json!({ "credentials": credentials }))
}

/// Whom the credentials make us, where the variable `name` is the path of a file with `text`.
fn identity(name: &str, text: &str, others: &[(&str, &str)]) -> Result<String, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let variables = [&[(name, file.path().to_str().unwrap())], others].concat();
    let variable = |name: &str| variables.iter().find(|(set, _)| *set == name).map(|(_, value)| (*value).to_owned());
    Credentials::find(&variable).map(|found| found.identity()).map_err(|error| error.to_string())
}

#[test]
fn each_file_reads_the_same_however_it_was_saved() {
    let (key, bare, token) = (key_file(Some(&PEM)), key_file(None), format!(" {JWT}\n"));
    let (credentials, indented_pem) = (format!("{:#}\n", json!({ TOKEN: JWT })), PEM.replace('\n', "\n "));
    let public = "-----BEGIN PUBLIC KEY-----\nanVuaw==\n-----END PUBLIC KEY-----\n";
    for (name, clean, several, others) in [
        (KEY_PATH, &key, None, [].as_slice()),
        ("STACKIT_CREDENTIALS_PATH", &credentials, None, &[]),
        ("STACKIT_PRIVATE_KEY_PATH", &indented_pem, Some(format!("{public}{}", *PEM)), &[(KEY, bare.as_str())]),
        ("STACKIT_SERVICE_ACCOUNT_TOKEN_PATH", &token, None, &[]),
        ("STACKIT_FEDERATED_TOKEN_FILE", &token, None, &[(EMAIL, "a@b")]),
    ] {
        for (way, text) in savings(clean).into_iter().chain(several.map(|text| ("several documents", text))) {
            assert_eq!(identity(name, &text, others).as_deref(), Ok("a@b"), "{name} with {way}");
        }
    }
}

#[test]
fn a_file_that_could_mean_two_things_or_nothing_is_refused_with_the_cause() {
    let (two_tokens, federated) = (format!("{JWT}\n{JWT}\n"), [(EMAIL, "a@b")]);
    for (name, text, others, cause) in [
        (KEY_PATH, key_file(None) + &key_file(Some(SECRET)), [].as_slice(), "it is not JSON at line"),
        (KEY_PATH, " ".repeat((1 << 20) + 1), &[], "over 1 MiB"),
        (
            "STACKIT_CREDENTIALS_PATH",
            format!("{{}}{}", json!({ TOKEN: JWT })),
            &[],
            "it is not JSON at line 1, column 3",
        ),
        (
            "STACKIT_PRIVATE_KEY_PATH",
            String::new(),
            &[(KEY, key_file(None).as_str())],
            "key in STACKIT_PRIVATE_KEY_PATH /",
        ),
        ("STACKIT_SERVICE_ACCOUNT_TOKEN_PATH", "\n".to_owned(), &[], "it is empty"),
        ("STACKIT_SERVICE_ACCOUNT_TOKEN_PATH", two_tokens.clone(), &[], "one token on one line"),
        ("STACKIT_FEDERATED_TOKEN_FILE", two_tokens, &federated, "one token on one line"),
    ] {
        let fault = identity(name, &text, others).unwrap_err();
        assert!(fault.contains(cause) && !fault.contains("eyJ"), "{fault}");
    }
}

#[test]
fn a_damaged_key_file_is_refused_without_being_quoted() {
    for_all(damaged(Just(key_file(Some(SECRET)))), |json| {
        let fault = key(&json, &|_| None).map(drop).unwrap_err().to_string();
        assert!(fault.contains("it ") && !fault.contains("hush"), "{fault}");
    });
}

#[test]
fn a_token_keeps_the_laws_of_a_parser() {
    Parser::of(r"eyJ[a-zA-Z0-9_-]{9}\.[a-zA-Z0-9_-]{9}", token)
        .round_trips()
        .ignores_padding()
        .withstands_damage("[!-~]+", &["it is empty", "one token"]);
}
