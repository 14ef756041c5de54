//! The three ways to authenticate, and what is said when none works.

use std::{fs, process::Command};

use serde_json::{Value, json};

use super::{Scenario, scenario, scenario::published, stopped};
use crate::support::{assert_mentions, output, text, until};

const KEY_PATH: &str = "STACKIT_SERVICE_ACCOUNT_KEY_PATH";
/// `{"alg":"RS256"}.{"sub":"a"}`, as a cluster would project it.
const PROJECTED: &str = "eyJhbGciOiJSUzI1NiJ9.eyJzdWIiOiJhIn0.c2ln";

fn plan_with(s: &Scenario, variables: &[(&str, &str)]) -> Command {
    let mut command = s.command(&["plan"]);
    command.env_remove(KEY_PATH).envs(variables.iter().copied());
    command
}

fn file(s: &Scenario, name: &str, content: &str) -> String {
    let path = s.project.key.with_file_name(name);
    fs::write(&path, content).unwrap();
    path.display().to_string()
}

#[test]
fn each_flow_works_and_the_first_that_is_set_up_wins() {
    stopped(&[], |s| {
        let key = fs::read_to_string(&s.project.key).unwrap();
        let mut bare: Value = serde_json::from_str(&key).unwrap();
        let (private, bare) = (text(&bare["credentials"]["privateKey"].take()), bare.to_string());
        let pasted = file(s, "pasted.json", &format!("\u{feff}{key}\r\n"));
        let (pem, projected) =
            (file(s, "key.pem", &private.replace('\n', "\r\n")), file(s, "projected", &format!("{PROJECTED}\n")));
        let credentials =
            file(s, "credentials.json", &json!({ KEY_PATH: pasted, "STACKIT_SERVICE_ACCOUNT_TOKEN": "" }).to_string());
        let (token, idp) = (format!("{}\n", s.project.token), format!("{}/oauth/v2/token", s.cloud.url));
        let identity = |file| {
            [
                ("STACKIT_SERVICE_ACCOUNT_EMAIL", "a@example.test"),
                ("STACKIT_FEDERATED_TOKEN_FILE", file),
                ("STACKIT_IDP_TOKEN_ENDPOINT", idp.as_str()),
                (KEY_PATH, &pasted),
            ]
        };

        let by_key = Some("urn:ietf:params:oauth:grant-type:jwt-bearer");
        let cases: [(&[(&str, &str)], _); 6] = [
            (&[(KEY_PATH, &pasted), ("STACKIT_SERVICE_ACCOUNT_TOKEN", &token)], by_key),
            (&[("STACKIT_SERVICE_ACCOUNT_KEY", &key), (KEY_PATH, "")], by_key),
            (&[("STACKIT_SERVICE_ACCOUNT_KEY", &bare), ("STACKIT_PRIVATE_KEY_PATH", &pem)], by_key),
            (&[("STACKIT_CREDENTIALS_PATH", &credentials)], by_key),
            (&identity(projected.as_str()), Some("client_credentials")),
            (&[("STACKIT_SERVICE_ACCOUNT_TOKEN", &token)], None),
        ];
        for (variables, grant) in cases {
            s.cloud.clear("calls").unwrap();
            let plan = output(&mut plan_with(s, variables));
            let grants: Vec<String> =
                s.calls("CreateToken").iter().map(|call| text(&call.input["grant_type"])).collect();
            assert_eq!((plan.code, grants), (2, Vec::from_iter(grant.map(str::to_owned))), "{plan:?}");
        }
        assert_eq!(output(&mut plan_with(s, &identity("no-such-file"))).code, 1, "the key is no fallback");
    });
}

#[test]
fn an_expired_token_and_a_rotated_key_need_no_restart() {
    scenario(|s| {
        published(&s.serve("web/shop", &["shop.test / echo"]));
        assert_eq!(s.calls("CreateToken").len(), 1);
        s.steer("clock", &json!({ "advanceSeconds": 7200 }));
        published(&s.serve("web/blog", &["blog.test / echo"]));
        assert_eq!(s.calls("CreateToken").len(), 2);
        assert!(!s.controller().log().contains("ERROR"));

        s.steer("stackit/key", &json!({}));
        s.steer("clock", &json!({ "advanceSeconds": 7200 }));
        let ingress = s.serve("web/news", &["news.test / echo"]);
        assert_mentions(&s.class.event("Warning Unauthenticated"), &["was not found", "credentials"]);
        s.steer("settings", &json!({ "accessTokenSeconds": 2 }));
        fs::write(&s.project.key, s.cloud.inspect("stackit/key").unwrap().to_string()).unwrap();
        published(&ingress);

        let granted = || s.calls("CreateToken").iter().filter(|call| call.status == 200).count();
        let before = granted();
        until("a renewal", || granted() > before);
    });
}

#[test]
fn bad_settings_end_with_one_line_that_names_the_fix_and_holds_no_secret() {
    stopped(&[], |s| {
        let key = fs::read_to_string(&s.project.key).unwrap();
        let (cut, other) = (
            file(s, "cut.json", key.get(..key.len() / 2).unwrap()),
            file(s, "other.json", r#"{"credentials":"hunter2"}"#),
        );
        let config = file(s, "short.yaml", "global: {projectId: a, region: b}");
        let cases: [(&[(&str, &str)], &str); 8] = [
            (&[], "there are no STACKIT credentials; set STACKIT_SERVICE_ACCOUNT_KEY_PATH"),
            (&[(KEY_PATH, "no-such-file")], "no-such-file: No such file"),
            (&[(KEY_PATH, &cut)], "it is not JSON at line 1"),
            (&[(KEY_PATH, &other)], "it must be a service account's key"),
            (&[(KEY_PATH, &key)], "holds the secret itself"),
            (&[("HAWSER_CLOUD_CONFIG", &config)], "applicationLoadBalancer.networkId is missing"),
            (&[("HAWSER_WATCH_NAMESPACE", "web")], "--watch-selectors"),
            (&[("HAWSER_CLUSTER_NAME", "my cluster")], "--cluster-name"),
        ];
        for (variables, cause) in cases {
            let plan = output(&mut plan_with(s, variables));
            assert_mentions(&plan.stderr, &[cause]);
            assert!(
                plan.code == 1
                    && plan.stderr.lines().count() == 1
                    && !plan.stderr.contains("hunter2")
                    && !plan.stderr.contains("BEGIN"),
                "{plan:?}"
            );
        }
    });
}
