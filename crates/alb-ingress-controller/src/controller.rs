//! The binary's flags and watches.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, ensure};
use hawser_core::{
    Access, App, Controller, Key, Kind, Object, Settings, Switch, UpstreamController, check_name, parse_duration, text,
};

use kube::Resource;

use crate::{
    api::{EndpointSlice, GatewayClass, SLICE_SELECTOR, Service},
    cloud::Cloud,
    config::Config,
    desired::Policy,
    migration, names, node_ports,
    owner::Owner,
    reconcile::{self, Balancers, GatewayReconciler, GatewayWatches, IngressClassReconciler, Watches},
    responder::{self, Directory},
    review,
    stackit::Stackit,
};

/// Upstream's, so that the two never lead at once.
const LEASE: &str = "application-load-balancer-controller.stackit.cloud";

pub struct AlbController;

#[derive(clap::Args)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag of its own")]
#[command(next_help_heading = "Load balancer")]
pub struct Flags {
    /// File with the project, region and network [default: cloud.yaml]
    #[arg(long, value_name = "FILE")]
    cloud_config: Option<PathBuf>,
    /// How long changes are gathered into one update
    #[arg(long, value_name = "DURATION", default_value = "1s", value_parser = parse_duration)]
    debounce: Duration,
    /// Serve Ingresses that name their class in the annotation kubernetes.io/ingress.class
    #[arg(long, switch = true)]
    legacy_class_annotation: bool,
    /// Serve Ingresses that name no class through the default one
    #[arg(long, switch = false)]
    default_class: bool,
    /// Give each host to the first namespace that serves it, unless its class shares it
    #[arg(long, switch = true)]
    exclusive_hosts: bool,
    /// Keep a NodePort Service beside each backend that has no node port
    #[arg(long, switch = true)]
    node_port_services: bool,
    /// Serve Gateways too, whenever Gateway API is installed and the controller's role covers it
    #[arg(long, switch = true)]
    gateway_api: bool,
    /// The responder's Service and ConfigMap, which have one name [default: none, so nothing is redirected]
    #[arg(long, value_name = "NAMESPACE/NAME", value_parser = parse_key)]
    responder: Option<Key>,
    /// With plan: report what would become of this other class's Ingresses on a new class
    #[arg(long, value_name = "CLASS")]
    from_class: Option<String>,

    #[arg(long, hide = true, aliases = ["zap-stacktrace-level", "zap-time-encoding"])]
    zap_ignored: Vec<String>,
    #[arg(long, hide = true, default_missing_value = "true", num_args = 0..=1, require_equals = true)]
    zap_devel: Option<String>,

    #[command(flatten)]
    server: responder::Flags,
}

fn parse_key(value: &str) -> Result<Key, String> {
    let value = value.to_ascii_lowercase();
    let (namespace, name) = value.split_once('/').ok_or("write NAMESPACE/NAME")?;
    let (namespace, name) = (text::trim(namespace), text::trim(name));
    check_name(namespace).and(check_name(name)).map(|()| Key::new(Some(namespace), name))
}

impl Controller for AlbController {
    const NAME: &str = env!("CARGO_PKG_NAME");
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    const ABOUT: &str = env!("CARGO_PKG_DESCRIPTION");

    const UPSTREAM: Option<UpstreamController> = Some(UpstreamController {
        name: "STACKIT's controller",
        image: "application-load-balancer-controller",
        settings: &[],
        // The second is that of SKE's managed extension, which runs outside the cluster.
        leases: &[("kube-system", LEASE), ("kube-system", "stackit-application-load-balancer-controller")],
        fix: "scale it to 0, or on SKE turn the extension off",
    });

    const SERVER: Option<(&str, &str)> =
        Some(("responder", "Answer the load balancer's requests for redirects and 503s"));

    type Flags = Flags;

    fn adapt(command: clap::Command) -> clap::Command {
        command.mut_args(|flag| match flag.get_id().as_str() {
            "healthz_addr" => flag.alias("health-probe-bind-address"),
            "metrics_addr" => flag.alias("metrics-bind-address"),
            "log_level" => flag.alias("zap-log-level"),
            "log_format" => flag.alias("zap-encoder"),
            "leader_election_id" => flag.default_value(LEASE).help("Name of the Lease"),
            "watch_namespace" => flag.hide(true),
            "watch_selectors" => {
                flag.help("Label selector for the IngressClasses and Gateways to serve [default: all]")
            }
            _ => flag,
        })
    }

    /// Released Ingresses keep their address, since the load balancer goes on serving and DNS may follow it.
    fn kinds() -> Vec<Kind> {
        vec![Kind::foreign::<IngressClassReconciler>(|_| true)]
    }

    fn validate(flags: &Flags, settings: &Settings) -> anyhow::Result<()> {
        ensure!(flags.from_class.is_none() || settings.is_plan, "--from-class only reports, so it goes with plan");
        ensure!(
            settings.watch_namespace.is_empty(),
            "--watch-namespace would take the other namespaces' routes off the load balancer; \
             split IngressClasses and Gateways between releases with --watch-selectors"
        );
        let cluster = settings.cluster_name().unwrap_or_default();
        ensure!(names::is_label_value(cluster), "--cluster-name {}: {}", text::quote(cluster), names::LABEL_FORM);
        Ok(())
    }

    async fn wire(flags: Flags, app: &mut App) -> anyhow::Result<()> {
        if flags.zap_devel.is_some() || !flags.zap_ignored.is_empty() {
            tracing::warn!("--zap-devel, --zap-stacktrace-level and --zap-time-encoding have no effect here");
        }
        let Flags { legacy_class_annotation, default_class, exclusive_hosts, node_port_services, .. } = flags;
        let sees_endpoint_slices = node_port_services && may_see::<EndpointSlice>(app).await;
        let policy = Policy {
            legacy_class_annotation,
            default_class,
            exclusive_hosts,
            node_port_services,
            sees_endpoint_slices,
        };
        if let Some(class) = flags.from_class {
            migration::wire(app, &class, policy, flags.responder);
            return Ok(());
        }
        let config = Config::load(flags.cloud_config.as_deref())?;
        let cloud = Cloud::new(Stackit::new(&config, app.settings().call_timeout)?);
        if let Some(key) = &flags.responder {
            app.needs_on(key, Access::to::<Directory>(&["get", "patch"]));
        }
        let watches = Watches::new(app, policy, flags.responder);
        let gateways = serves_gateways(flags.gateway_api, app).await.then(|| GatewayWatches::new(app));
        review::wire(app, &watches, gateways.as_ref());
        let (project, debounce, cluster) =
            (config.project, flags.debounce, app.settings().cluster_name().map(str::to_owned));
        reconcile::wire(
            app,
            Balancers { watches: watches.clone(), cloud: cloud.clone(), project, debounce, cluster },
            gateways.as_ref(),
        );
        if node_port_services {
            wire_node_ports(app, &watches, gateways, sees_endpoint_slices);
        }
        app.probe(move || cloud.clone().check());
        Ok(())
    }

    async fn wire_release(flags: Flags, app: &mut App) -> anyhow::Result<Vec<Kind>> {
        Ok(Vec::from_iter(
            serves_gateways(flags.gateway_api, app).await.then(|| Kind::foreign::<GatewayReconciler>(|_| true)),
        ))
    }

    async fn wire_server(flags: Flags, app: &mut App) -> anyhow::Result<()> {
        let key = flags.responder.context("--responder is missing; name the ConfigMap that holds the rules")?;
        responder::wire(&flags.server, key, app).await
    }
}

/// False under a role that was made for STACKIT's controller.
async fn may_see<K: Object>(app: &App) -> bool {
    app.may(&Access::to::<K>(if app.settings().is_plan { &["list"] } else { &["list", "watch"] })).await
}

async fn serves_gateways(is_asked: bool, app: &App) -> bool {
    let may = is_asked && may_see::<GatewayClass>(app).await;
    if is_asked && !may {
        tracing::info!("Gateways are not served, since the role does not cover GatewayClasses");
    }
    may
}

fn wire_node_ports(app: &mut App, watches: &Watches, gateways: Option<GatewayWatches>, sees_endpoint_slices: bool) {
    app.needs(&Access::to::<Service>(&["get", "create", "patch", "delete"]));
    app.needs(&Access::to::<EndpointSlice>(&["list", "watch", "get", "create", "patch", "delete"]));
    let slices = if sees_endpoint_slices { app.watch_labelled(SLICE_SELECTOR) } else { app.unwatched() };
    let classes = watches.classes.clone();
    let owners = move || {
        let mut owners = classes.select(|key, class| Some((Owner::of(key), class.decoded()?.owner_ref(&())?)));
        if let Some(read) = &gateways {
            owners
                .extend(read.gateways.select(|key, one| Some((Owner::of(key), read.class_reference(one.decoded()?)?))));
        }
        owners
    };
    let trigger = node_ports::wire(app, Box::new(owners), &watches.services, &slices);
    // Not on Gateway API's kinds, or a fault in listing those would stop this for Ingresses too.
    trigger.watch_all(&watches.classes, |class, before| class.metadata.uid == before.metadata.uid);
}
