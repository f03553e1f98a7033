//! What every part of a running operator shares.

use std::sync::{Arc, OnceLock};

use regrant_core::watch::Fleet;
use regrant_core::{Error, Result, Stop};
use regrant_service::metrics::Metrics;
use tokio::runtime::Handle;

use crate::api::Cluster;
use crate::lease::Tenure;

#[derive(Clone)]
pub struct Context {
    pub cluster: Cluster,
    pub fleet: Fleet,
    pub metrics: Metrics,
    /// The threads that plan and apply.
    pub planners: Handle,
    pub tenure: Tenure,
    pub shutdown: Shutdown,
}

/// The end of the whole process, by a signal or by a failure.
#[derive(Clone, Default)]
pub struct Shutdown {
    pub stop: Stop,
    failure: Arc<OnceLock<Error>>,
}

impl Shutdown {
    /// Stops the process, which then exits with the first such error.
    pub fn fail(&self, error: Error) {
        self.failure.get_or_init(|| error);
        self.stop.request();
    }

    pub fn outcome(&self) -> Result<()> {
        Error::all(self.failure.get().cloned())
    }
}
