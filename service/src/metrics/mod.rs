//! Metrics for Prometheus. `docs/watching.md` lists them.

mod families;
mod readings;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use regrant_core::{Error, ErrorKind, Result};

use self::families::Families;
pub(crate) use self::readings::Readings;

/// Each policy's readings, by its name. They belong to its reporter, and end with it.
type Policies = BTreeMap<Option<String>, Weak<Mutex<Readings>>>;

/// The metrics of every [`Reporter`](crate::Reporter) that was made with it, or with a clone.
#[derive(Clone)]
pub struct Metrics {
    policies: Arc<Mutex<Policies>>,
}

impl Metrics {
    /// Metrics with no series yet.
    pub fn new() -> Result<Self> {
        // A name that the library refuses should stop the start, and not fail each scrape.
        Families::new().map_err(failure)?;
        Ok(Self {
            policies: Arc::default(),
        })
    }

    /// Every series, in Prometheus's text format.
    pub fn text(&self) -> Result<String> {
        let families = Families::new().map_err(failure)?;
        let policies = self.policies.lock().unwrap_or_else(PoisonError::into_inner);
        for (name, readings) in policies.iter() {
            if let Some(readings) = readings.upgrade() {
                let readings = readings.lock().unwrap_or_else(PoisonError::into_inner);
                families.add_policy(name.as_deref(), &readings);
            }
        }
        families.text().map_err(failure)
    }

    /// Shows the readings that it returns for as long as they are kept, in place of any earlier
    /// ones of the same name.
    pub(crate) fn add_policy(&self, name: Option<&str>) -> Arc<Mutex<Readings>> {
        let readings = Arc::default();
        let mut policies = self.policies.lock().unwrap_or_else(PoisonError::into_inner);
        policies.retain(|_, readings| readings.strong_count() > 0);
        policies.insert(name.map(str::to_owned), Arc::downgrade(&readings));
        readings
    }
}

impl fmt::Debug for Metrics {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Metrics").finish_non_exhaustive()
    }
}

fn failure(cause: prometheus::Error) -> Error {
    let message = format!("cannot make the metrics: {cause}");
    Error::new(ErrorKind::Failed, message)
}
