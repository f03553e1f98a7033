//! Every test that needs a Kubernetes API server. The scripts skip them by this module's name where
//! they cannot install one.

mod harness;

use std::sync::LazyLock;

use regrant_testcontainers::kubernetes::Cluster;

/// The cluster that the tests share, since one is slow to start. Each keeps to its own namespaces.
pub fn cluster() -> &'static Cluster {
    static CLUSTER: LazyLock<Cluster> = LazyLock::new(|| Cluster::start().unwrap());
    &CLUSTER
}
