//! What a class says about its load balancer.

use std::collections::BTreeSet;

use hawser_core::{Key, Problem, check_name, text};
use k8s_openapi::jiff::Timestamp;

use super::{
    Cluster, backend, balancer, health_check,
    options::Options,
    tls::{self, Offer},
};
use crate::{
    api::annotations::{self, Layer, read_optional},
    owner::Owner,
    routing::{ANY_HOST, CHALLENGE_LISTENER, Protocol, SharedHosts, Terms},
    spec::{Balancer, Defaults},
};

pub(super) struct Class<'a> {
    pub owner: Owner,
    pub layer: Layer<'a>,
    pub options: Options,
    pub balancer: Balancer,
    pub terms: Terms,
    /// Set if it names a default certificate, even one that cannot be used.
    pub default_offer: Option<Offer>,
    pub has_responder: bool,
}

/// Any fault stops the class, since a guess could expose what was meant to be closed.
pub(super) fn read<'a>(
    class: Layer<'a>,
    defaults: Defaults,
    cluster: &Cluster<'_>,
    now: Timestamp,
    warnings: &mut Vec<String>,
) -> Result<Class<'a>, Problem> {
    let layers = &[class];
    let mut read = || {
        read_optional(layers, annotations::NETWORK_MODE, network_mode)?;
        let defaults = read_optional(layers, annotations::ROUTING_DEFAULTS, Defaults::parse)?.unwrap_or(defaults);
        // What Ingresses inherit is checked here, so that one typo does not take all their routes away.
        let options = Options::read(layers, defaults)?;
        backend::trust(layers, cluster)?;
        health_check::read(layers)?;
        let balancer = balancer::read(class, warnings)?;
        let listed = read_optional(layers, annotations::SHARED_HOSTS, shared_hosts)?;
        let usual = if cluster.policy.exclusive_hosts { SharedHosts::Only(BTreeSet::new()) } else { SharedHosts::All };
        let ports = [CHALLENGE_LISTENER, (options.http_port, Protocol::Http), (options.https_port, Protocol::Https)];
        let terms = Terms { shared: listed.unwrap_or(usual), ports: ports.into() };
        let default_offer = tls::default_offer(class, cluster, now, warnings)?;
        let owner = Owner::of(&Key::new(None, class.meta.name.as_deref().unwrap_or_default()));
        Ok(Class { owner, layer: class, options, balancer, terms, default_offer, has_responder: false })
    };
    read().map_err(|fault: String| {
        Problem::terminal("InvalidIngressClass", format!("{fault}. Until then the load balancer stays as it is"))
    })
}

fn shared_hosts(list: &str) -> Result<SharedHosts, String> {
    let hosts: BTreeSet<_> =
        annotations::words(list).map(|host| host.trim_end_matches('.').to_ascii_lowercase()).collect();
    match hosts.iter().find(|host| *host != ANY_HOST && !is_host(host)) {
        Some(other) => {
            Err(format!("write {} as it stands in a rule, and separate hosts by commas", text::quote(other)))
        }
        None if hosts.contains("all") => Ok(SharedHosts::All),
        None => Ok(SharedHosts::Only(hosts)),
    }
}

pub(super) fn is_host(host: &str) -> bool {
    host.len() <= 253 && check_name(host.strip_prefix("*.").unwrap_or(host)).is_ok()
}

fn network_mode(mode: &str) -> Result<(), &'static str> {
    if mode.eq_ignore_ascii_case("NodePort") { Ok(()) } else { Err("only NodePort is supported") }
}
