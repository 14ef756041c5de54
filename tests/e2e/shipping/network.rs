//! Proxies, private CAs, and the ways to reach AWS.

use std::fs;

use harness::{Controller, manifests, pki::Authority};
use serde_json::json;

use super::{
    helm::{AGA, ALB, RAM, ZONALSHIFT},
    relays::{LOGIN, Relays},
    stack::{ACCOUNT, Stack},
};
use crate::support::{Object, assert_mentions, metric, output, until};

const SHARES: &str = "ram.services.k8s.aws/v1alpha1/namespaces/default/resourceshares";

#[test]
fn every_command_works_through_a_proxy_and_under_a_private_ca() {
    let (stack, relays, authority) = (Stack::start().install_crds(), Relays::new(), Authority::new("Ours").unwrap());
    let (proxy, cloud) = (relays.proxy(), relays.tls(&stack.cloud.url, &authority.issue(&["127.0.0.1"]).unwrap()));
    let roots = stack.cluster.folder().join("roots.pem");
    fs::write(&roots, authority.root()).unwrap();
    stack.create(SHARES, "ResourceShare", &json!({ "name": "shop" }));
    stack.create("aga.k8s.aws/v1beta1/namespaces/default/globalaccelerators", "GlobalAccelerator", &json!({}));
    Object::create(&stack.cluster, "/apis/networking.k8s.io/v1/ingressclasses", &manifests::class("shop", &[]));
    stack.follow_shop();

    for controller in [RAM, AGA, ZONALSHIFT, ALB] {
        let command = |proxy: &str| {
            let mut command = stack.command(controller, &json!({}));
            command.env("HTTPS_PROXY", proxy).env("SSL_CERT_FILE", &roots).env("AWS_ENDPOINT_URL", &cloud);
            command.env("HAWSER_CLOUD_CONFIG", stack.project.config_through(&cloud).unwrap());
            command
        };
        let assert_tunnelled = |name, urls: &[&str]| {
            let tunnels = relays.take_tunnels();
            assert!(urls.iter().all(|url| tunnels.contains(&(*url).to_owned())), "{controller} {name}: {tunnels:?}");
        };
        let mut running = Controller::start(&mut command(&proxy)).unwrap();
        until("the object to be ready", || metric(&running, &["hawser_objects", "ready"]) > 0);
        running.terminate().unwrap();
        running.wait_for_exit().unwrap();
        assert_tunnelled("run", &[stack.cluster.url(), &cloud]);
        for name in ["plan", "doctor"] {
            let ran = output(command(&proxy).arg(name));
            assert_eq!(ran.code, 0, "{ran:#?}");
            assert_tunnelled(name, &[stack.cluster.url(), &cloud]);
        }
        assert_eq!(output(command(&proxy).arg("doctor").env("NO_PROXY", "127.0.0.1")).code, 0);
        assert_eq!(relays.take_tunnels(), [""; 0]);
        assert_eq!(output(command(&proxy).arg("release")).code, 0);
        assert_tunnelled("release", &[stack.cluster.url()]);

        for wrong in [proxy.replace("http:", "gopher:"), proxy.replace("user", "stranger"), format!("http://{LOGIN}@[")]
        {
            let ran = output(command(&wrong).arg("doctor"));
            assert!(ran.code == 1 && !format!("{ran:?}").contains("hunter2"), "{wrong}: {ran:#?}");
        }
    }
}

#[test]
fn a_leader_outlives_the_silence_of_every_connection_that_it_has() {
    let (stack, relays) = (Stack::start().install_crds(), Relays::new());
    let mut leader = Controller::start(stack.command(RAM, &json!({})).env("HTTPS_PROXY", relays.proxy())).unwrap();
    // Passes side by side leave idle connections behind.
    for name in ["a", "b", "c", "d", "e", "f"] {
        let share = json!({ "apiVersion": "ram.services.k8s.aws/v1alpha1", "kind": "ResourceShare", "metadata": { "name": name }, "spec": { "name": name } });
        stack.cluster.api.create(&format!("/apis/{SHARES}"), &share).unwrap();
    }
    until("the shares to be ready", || metric(&leader, &["hawser_objects", "ready"]) == 6);

    relays.silence_tunnels();
    let renewed = || {
        stack.cluster.api.get("/apis/coordination.k8s.io/v1/namespaces/hawser/leases").unwrap().unwrap()["items"][0]["spec"]["renewTime"].take()
    };
    for _ in 0..2 {
        let before = renewed();
        until("a renewal", || {
            leader.check_running().unwrap();
            renewed() != before
        });
    }
}

#[test]
fn aws_is_reached_under_fips_by_a_login_profile_and_past_a_hiccup_of_sts() {
    let stack = Stack::start().install_crds();
    stack.follow_shop();
    let doctor = |variables: &[(&str, &str)]| {
        let mut command = stack.command(ZONALSHIFT, &json!({}));
        command.env_remove("AWS_ACCESS_KEY_ID").env_remove("AWS_SECRET_ACCESS_KEY");
        output(command.envs(variables.to_vec()).arg("doctor"))
    };
    let write = |name: &str, text: &str| {
        let path = stack.cluster.folder().join(name);
        fs::write(&path, text).unwrap();
        path.display().to_string()
    };

    let fips = output(stack.command(ZONALSHIFT, &json!({})).env("AWS_USE_FIPS_ENDPOINT", "true").arg("doctor"));
    assert_eq!(fips.code, 0, "{fips:#?}");

    let (role, token) = (format!("arn:aws:iam::{ACCOUNT}:role/shift"), write("token", "any"));
    stack
        .cloud
        .steer("faults", &json!({ "operation": "AssumeRoleWithWebIdentity", "status": 503, "count": 1 }))
        .unwrap();
    let irsa = doctor(&[("AWS_ROLE_ARN", &role), ("AWS_WEB_IDENTITY_TOKEN_FILE", &token)]);
    assert_eq!(irsa.code, 0, "{irsa:#?}");

    let config = write("config", &format!("[default]\nlogin_session = arn:aws:iam::{ACCOUNT}:user/me\n"));
    assert_mentions(&doctor(&[("AWS_CONFIG_FILE", &config)]).stdout, &[".aws/login/cache"]);
}
