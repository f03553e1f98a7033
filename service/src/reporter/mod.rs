//! From a watch's reports to logs, metrics and audit records.

mod audit;
mod log;
#[cfg(test)]
mod tests;

use std::sync::{Arc, Mutex, PoisonError};
use std::{fmt, io};

use regrant_core::watch::Report;

use self::log::Log;
use crate::metrics::{Metrics, Readings};

/// Makes known what one watch reports. Its series go when it is dropped.
pub struct Reporter {
    policy: Option<String>,
    readings: Arc<Mutex<Readings>>,
    log: Mutex<Log>,
}

impl Reporter {
    /// A program that watches several policies names each. Logs and audit records then have that
    /// name as `policy`, and the label of a target's series is `POLICY/TARGET`.
    pub fn new(metrics: &Metrics, policy: Option<&str>) -> Self {
        Self {
            policy: policy.map(str::to_owned),
            readings: metrics.add_policy(policy),
            log: Mutex::new(Log::new(policy)),
        }
    }

    /// Updates the metrics, and logs what is news. The record of an apply goes to standard output,
    /// as a line of JSON.
    ///
    /// # Errors
    /// If that line cannot be written. The record is in the log instead, and the caller should
    /// stop, so that no more is applied without one.
    pub fn report(&self, report: Report<'_>) -> io::Result<()> {
        // The metrics go first, so that whoever reads a line in the log finds them up to date.
        let mut readings = self.readings.lock().unwrap_or_else(PoisonError::into_inner);
        readings.take_in(report);
        drop(readings);

        let mut written = Ok(());
        if let Report::Applied(record) = report {
            written = audit::write(self.policy.as_deref(), record);
        }
        let mut log = self.log.lock().unwrap_or_else(PoisonError::into_inner);
        log.take_in(report);
        written
    }
}

impl fmt::Debug for Reporter {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Reporter")
            .field("policy", &self.policy)
            .finish_non_exhaustive()
    }
}
