//! Every test that needs a Kubernetes API server. The scripts skip them by this module's name where
//! they cannot install one.

// What the tests share.
mod operator;
mod release;
mod site;

mod chart;
mod failures;
mod fleet;
mod harness;
mod leadership;
mod modes;
mod requests;
mod secrets;

use std::sync::LazyLock;

use regrant_testcontainers::kubernetes::Cluster;

/// The cluster that the tests share, since one is slow to start. It has the chart's CRDs. Each test
/// keeps to its own namespaces.
pub fn cluster() -> &'static Cluster {
    static CLUSTER: LazyLock<Cluster> = LazyLock::new(start_with_crds);
    &CLUSTER
}

fn start_with_crds() -> Cluster {
    let cluster = Cluster::start().unwrap();
    let crds = format!("--filename={}/crds", release::CHART);
    cluster.kubectl(&["apply", "--server-side", &crds]).unwrap();
    cluster
        .kubectl(&["wait", "--for=condition=Established", &crds])
        .unwrap();
    cluster
}
