//! The operator, as one policy's watch sees it.

use std::sync::{Mutex, MutexGuard, PoisonError};

use regrant_core::watch::{Assignment, Host, Report};
use regrant_core::{Error, ErrorKind, Stop};
use regrant_service::Reporter;
use tokio::sync::Notify;

use super::ledger::Ledger;
use crate::context::{Context, Shutdown};
use crate::lease::Tenure;

pub struct PolicyHost {
    ledger: Mutex<Ledger>,
    news: Notify,
    reporter: Reporter,
    tenure: Tenure,
    shutdown: Shutdown,
    /// Stops this policy's watch.
    stop: Stop,
}

impl PolicyHost {
    pub fn new(context: &Context, policy: &str, ledger: Ledger, stop: Stop) -> Self {
        Self {
            ledger: Mutex::new(ledger),
            news: Notify::new(),
            reporter: Reporter::new(&context.metrics, Some(policy)),
            tenure: context.tenure.clone(),
            shutdown: context.shutdown.clone(),
            stop,
        }
    }

    pub fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits until the watch has reported something.
    pub async fn news(&self) {
        self.news.notified().await;
    }

    /// Stops this watch before it goes any further, and then the whole process.
    fn fail(&self, error: Error) {
        self.shutdown.fail(error);
        self.stop.request();
    }
}

impl Host for PolicyHost {
    fn assignment(&self) -> Assignment {
        // A process that was frozen can get here before it finds that the Lease has run out.
        if let Err(lost) = self.tenure.check() {
            self.fail(lost);
        }
        self.ledger().assignment()
    }

    fn report(&self, assignment: &Assignment, report: Report<'_>) {
        if let Err(cause) = self.reporter.report(report) {
            let message = format!("cannot write an audit record to standard output: {cause}");
            self.fail(Error::new(ErrorKind::Failed, message));
        }
        self.ledger().hear(assignment, report);
        self.news.notify_one();
    }
}
