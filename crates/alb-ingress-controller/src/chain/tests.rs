use harness::pki::{self, Issued};
use properties::{damaged, for_all};
use proptest::{prelude::*, sample::Index};
use rcgen::{ExtendedKeyUsagePurpose, date_time_ymd};

use super::*;
use crate::fixtures::NOW;

fn pair(certificate: &str, key: &str) -> Result<KeyPair, String> {
    KeyPair::parse(certificate.as_bytes(), key.as_bytes())
}

#[test]
fn pem_is_read_however_it_was_pasted() {
    let authority = pki::Authority::new("CA").unwrap();
    let Issued { chain, key, .. } = authority.issue(&["Shop.test"]).unwrap();
    let clean = pair(&chain, &key).unwrap();
    assert_eq!((&clean.public, &clean.private, &clean.chain.names), (&chain, &key, &vec!["shop.test".to_owned()]));

    let manglings: [fn(&str) -> String; 6] = [
        |pem| pem.replace('\n', "\r\n"),
        |pem| format!("\u{feff}{pem}"),
        |pem| format!("Bag Attributes\n  friendlyName: shop\n{pem}\n# the end"),
        |pem| pem.replace('\n', "\n    "),
        |pem| pem.replace('\n', " "),
        |pem| pem.trim_end().to_owned(),
    ];
    for mangle in manglings {
        let mangled = pair(&mangle(&chain), &mangle(&key)).unwrap();
        assert_eq!((&mangled.public, &mangled.private), (&chain, &key));
        let root = authority.root();
        assert_eq!(Authority::parse(mangle(&root).as_bytes()), Authority::parse(root.as_bytes()));
    }
    let both = format!("{key}{chain}");
    assert_eq!(pair(&both, &both).unwrap().public, chain, "a key must not be sent as part of the public half");
}

#[test]
fn a_fault_names_the_entry_and_the_cause() {
    let authority = pki::Authority::new("CA").unwrap();
    let (Issued { leaf, chain, key, .. }, other) =
        (authority.issue(&["a.test"]).unwrap(), authority.issue(&["a.test"]).unwrap());
    let client = authority
        .issue_with(&["a.test"], |params| params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ClientAuth])
        .unwrap();
    let junk = |tag: &str| format!("-----BEGIN {tag}-----\nanVuaw==\n-----END {tag}-----\n");
    for (certificate, key, fault) in [
        ("", key.as_str(), "tls.crt is empty"),
        ("hello", &key, "tls.crt has no certificate"),
        (&chain.replace('\n', "\\n"), &key, "tls.crt is damaged"),
        (&(leaf.clone() + &junk("CERTIFICATE")), &key, "tls.crt is damaged in certificate 2"),
        (&chain.repeat(100), &key, "STACKIT takes 65536"),
        (&chain.repeat(1000), &key, "tls.crt is over 256 KiB"),
        (&(authority.root() + &leaf), &key, "tls.crt does not start with the server's own"),
        (&client.chain, &client.key, "tls.crt is not for servers"),
        (&chain, "\n", "tls.key is empty"),
        (&chain, &chain, "tls.key has no private key"),
        (&chain, &junk("ENCRYPTED PRIVATE KEY"), "tls.key cannot be used"),
        (&chain, &other.key, "tls.key does not belong"),
    ] {
        let said = pair(certificate, key).err().unwrap();
        assert!(said.contains(fault), "{said}");
    }
    assert!(Authority::parse(leaf.as_bytes()).unwrap_err().contains("does not start with a CA"));
}

#[test]
fn certificates_are_graded() {
    let (authority, placeholder) = (pki::Authority::new("CA").unwrap(), pki::Authority::new(TEMPORARY_ISSUER).unwrap());
    let good = authority.issue(&["a.test"]).unwrap();
    let future = authority.issue_with(&["a.test"], |params| params.not_before = date_time_ymd(2090, 1, 1)).unwrap();
    for (pem, grade, is_ordered) in [
        (good.chain.clone(), Grade::Good, true),
        (rcgen::generate_simple_self_signed(["a.test".to_owned()]).unwrap().cert.pem(), Grade::Good, true),
        (good.leaf.clone() + &authority.root() + &good.chain.replace(&good.leaf, ""), Grade::Good, false),
        (good.leaf.clone(), Grade::Incomplete, true),
        (good.leaf.clone() + &authority.root(), Grade::Incomplete, false),
        (placeholder.issue(&["a.test"]).unwrap().chain, Grade::Temporary, true),
        (authority.issue_expired(&["a.test"]).unwrap().chain, Grade::OutOfDate, true),
        (future.chain, Grade::OutOfDate, true),
    ] {
        let chain = Chain::parse(pem.as_bytes()).unwrap();
        assert_eq!((chain.grade(NOW), chain.is_ordered), (grade, is_ordered));
    }
}

#[test]
fn a_wildcard_covers_one_label() {
    let issued = pki::Authority::new("CA").unwrap().issue(&["*.a.test", "www.a.test"]).unwrap();
    let chain = Chain::parse(issued.chain.as_bytes()).unwrap();
    let covers = ["www.a.test", "b.a.test", "*.a.test", "a.test", "c.b.a.test"].map(|host| chain.cover(host));
    assert_eq!(covers, [Some(Cover::Exact), Some(Cover::Wildcard), Some(Cover::Exact), None, None]);
}

#[test]
fn damaged_text_or_bytes_give_a_pair_that_reads_back_or_a_fault_that_quotes_nothing() {
    let Issued { chain, key, .. } = pki::Authority::new("CA").unwrap().issue(&["a.test"]).unwrap();
    let both = format!("{chain}{key}");
    let check = |text: &str| match pair(text, text) {
        Ok(read) => assert_eq!(pair(&read.public, &read.private).map(|again| again.chain), Ok(read.chain)),
        Err(fault) => assert!(fault.starts_with("tls.") && fault.split(' ').all(|word| word.len() < 20), "{fault}"),
    };
    for_all(damaged(Just(both.clone())), |text| check(&text));
    for_all(any::<(Index, Index, u8)>(), |(block, at, byte)| {
        let mut blocks = pem::parse_many(&both).unwrap();
        let block = block.get_mut(&mut blocks);
        let mut bytes = block.contents().to_vec();
        *at.get_mut(&mut bytes) = byte;
        *block = Pem::new(block.tag(), bytes);
        check(&pem::encode_many(&blocks));
    });
}

#[test]
fn pem_is_taken_up_to_its_limits_and_refused_past_them() {
    let authority = pki::Authority::new("CA").unwrap();
    let (root, Issued { leaf, key, .. }) = (authority.root(), authority.issue(&["a.test"]).unwrap());
    for extra in [0, 1] {
        let roots = |room: usize| root.repeat(room / root.len() + extra);
        let commented = format!("{root}{}", "#".repeat(MAX_INPUT_BYTES - root.len() + extra));
        let verdicts = [
            pair(&format!("{leaf}{}", roots(MAX_CHAIN_BYTES - leaf.len())), &key).is_ok(),
            Authority::parse(roots(MAX_AUTHORITY_BYTES).as_bytes()).is_ok(),
            Authority::parse(commented.as_bytes()).is_ok(),
        ];
        assert_eq!(verdicts, [extra == 0; 3]);
    }
}
