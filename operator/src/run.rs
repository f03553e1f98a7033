//! The command `run`: starting up, leading, and shutting down.

use std::net::SocketAddr;
use std::pin::pin;
use std::time::Duration;

use kube::api::ListParams;
use kube::{Api, Client};
use regrant_core::backend::hexadecimal;
use regrant_core::watch::{Fleet, parse_duration};
use regrant_core::{Error, ErrorKind, Result};
use regrant_service::metrics::Metrics;
use regrant_service::{Listener, signals};
use sha2::{Digest, Sha256};
use tokio::runtime::{self, Handle};
use tokio::time::timeout;

use crate::api::{Cluster, call};
use crate::context::{Context, Shutdown};
use crate::dispatch::{self, Share};
use crate::lease::Candidate;
use crate::resources::{AccessPolicy, AccessRequest};

#[derive(clap::Args)]
pub struct Arguments {
    /// Watch only this namespace [default: all]
    #[arg(short, long, value_name = "NAME", value_parser = parse_name)]
    namespace: Option<String>,
    /// Run only the policies with these labels, such as share=eu
    #[arg(short = 'l', long, value_name = "LABELS")]
    selector: Option<String>,
    /// Serve /healthz and /metrics there, such as 0.0.0.0:9090
    #[arg(long, value_name = "ADDRESS")]
    listen: Option<SocketAddr>,
    /// How many targets to work on at once, across all policies
    #[arg(short, long, value_name = "N", default_value_t = 8)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=256))]
    jobs: u16,
    /// The Lease's namespace [default: the pod's, or the kubeconfig's]
    #[arg(long, value_name = "NAME", value_parser = parse_name)]
    lease_namespace: Option<String>,
    /// The Lease's name [default: one for each --namespace and --selector]
    #[arg(long, value_name = "NAME", value_parser = parse_name)]
    lease_name: Option<String>,
    /// How long a standby waits for a leader that has gone silent
    #[arg(long, value_name = "TIME", default_value = "15s", value_parser = parse_duration)]
    lease_duration: Duration,
}

/// Kubernetes is spoken to on this thread alone. Plans are made on others, so that a large one
/// cannot hold up the Lease's renewal or a health check.
pub fn run(arguments: &Arguments) -> Result<()> {
    let cannot_start = |cause| Error::new(ErrorKind::Failed, format!("cannot start: {cause}"));
    let main = runtime::Builder::new_current_thread().enable_all().build();
    let main = main.map_err(cannot_start)?;
    let planners = runtime::Builder::new_multi_thread()
        .worker_threads(arguments.jobs.into())
        .enable_all()
        .build()
        .map_err(cannot_start)?;

    let shutdown = Shutdown::default();
    signals::forward_to(shutdown.stop.clone(), || tracing::info!("stopping"))?;
    let outcome = main.block_on(serve(arguments, planners.handle(), &shutdown));
    // To wait for the threads would be to go on working without the Lease.
    planners.shutdown_background();
    main.shutdown_background();
    match outcome {
        Err(error) if error.kind() != ErrorKind::Stopped => Err(error),
        _ => shutdown.outcome(),
    }
}

async fn serve(arguments: &Arguments, planners: &Handle, shutdown: &Shutdown) -> Result<()> {
    let metrics = Metrics::new()?;
    if let Some(address) = arguments.listen {
        let listener = Listener::bind(address).await?;
        tokio::spawn(listener.serve(metrics.clone()));
    }

    let client = connect().await?;
    let share = Share {
        namespace: arguments.namespace.clone(),
        selector: arguments.selector.clone().filter(|it| !it.is_empty()),
    };
    let mut candidate = candidate(arguments, &share, &client);
    let starting = async {
        check_access(&client, &share).await?;
        candidate.acquire().await
    };
    shutdown.stop.cut_short(starting).await?;

    let context = Context {
        cluster: Cluster { client },
        fleet: Fleet::new(arguments.jobs.into()),
        metrics,
        planners: planners.clone(),
        tenure: candidate.tenure(),
        shutdown: shutdown.clone(),
    };
    let mut work = pin!(dispatch::run(context, &share));
    tokio::select! {
        biased;
        lost = candidate.keep() => {
            shutdown.fail(lost);
            let _ = timeout(candidate.grace(), work).await;
        }
        () = &mut work => {
            if let Err(error) = candidate.release().await {
                tracing::warn!("{}", error.headline());
            }
        }
    }
    Ok(())
}

async fn connect() -> Result<Client> {
    Client::try_default().await.map_err(|cause| {
        // Later lines quote the kubeconfig, which holds a token.
        let cause = cause.to_string();
        let cause = cause.lines().next().unwrap_or_default();
        Error::new(ErrorKind::Input, format!("cannot find a cluster: {cause}"))
            .help("run it in a pod, or set KUBECONFIG")
    })
}

/// A standby that could not do the work must say so now, and not when its turn comes.
async fn check_access(client: &Client, share: &Share) -> Result<()> {
    let first = ListParams::default().limit(1);
    let mut first_of_share = first.clone();
    first_of_share.label_selector = share.selector.clone();
    let policies = share.api::<AccessPolicy>(client);
    let requests = share.api::<AccessRequest>(client);
    let listing = async {
        call("list policies", policies.list_metadata(&first_of_share)).await?;
        call("list requests", requests.list_metadata(&first)).await
    };
    match listing.await {
        Ok(_) => Ok(()),
        Err(error) if error.kind() == ErrorKind::Refused => Err(error.help(
            "it needs the CRDs that `regrant-operator crd` prints, the chart's roles, and a valid \
             --namespace and --selector",
        )),
        Err(error) => Err(error),
    }
}

fn candidate(arguments: &Arguments, share: &Share, client: &Client) -> Candidate {
    let leases = match &arguments.lease_namespace {
        Some(namespace) => Api::namespaced(client.clone(), namespace),
        None => Api::default_namespaced(client.clone()),
    };
    let name = arguments.lease_name.clone();
    let name = name.unwrap_or_else(|| default_lease_name(share));
    Candidate::new(leases, name, arguments.lease_duration)
}

fn default_lease_name(share: &Share) -> String {
    let namespace = share.namespace.as_deref().unwrap_or_default();
    let selector = share.selector.as_deref().unwrap_or_default();
    if namespace.is_empty() && selector.is_empty() {
        return "regrant-operator".to_owned();
    }
    let hash = Sha256::digest(format!("{namespace}/{selector}"));
    format!("regrant-operator-{}", hexadecimal(&hash[..5]))
}

/// The name goes into a URL as it is.
fn parse_name(text: &str) -> Result<String, &'static str> {
    let is_plain = |it: char| it.is_ascii_lowercase() || it.is_ascii_digit();
    if text.starts_with(is_plain) && text.chars().all(|it| is_plain(it) || "-.".contains(it)) {
        return Ok(text.to_owned());
    }
    Err("a name has lowercase letters, digits, dashes and dots")
}
