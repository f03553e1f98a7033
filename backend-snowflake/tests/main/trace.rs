//! What a program that embeds the backend can come to print or log.

use std::sync::{Arc, Mutex};
use std::thread;

use regrant_core::Consent;
use regrant_testcontainers::snowflake::{Fault, Trigger};
use tracing_subscriber::fmt::writer::OptionalWriter;

use crate::account::{Account, PASSWORD};
use crate::faults::{ESTATE, POLICY};

#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<u8>>>);

impl Log {
    /// Keeps what this thread writes through `tracing` and `log`. A test's runtime is on its
    /// thread.
    ///
    /// The subscriber has to be the global one. `tracing` asks once whether a line is wanted, on
    /// whichever thread reaches it first, so with a subscriber on this thread alone another test
    /// could turn the line off.
    fn of_this_thread() -> Self {
        let (log, own) = (Self::default(), thread::current().id());
        let writer = log.clone();
        tracing_subscriber::fmt()
            .with_max_level(tracing::Level::TRACE)
            .with_writer(move || {
                OptionalWriter::from((thread::current().id() == own).then(|| writer.clone()))
            })
            .init();
        log
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.0.lock().unwrap()).into_owned()
    }
}

impl std::io::Write for Log {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

/// Everything that a retried login, a failed apply and a refused login give back.
async fn shown_by_failures() -> String {
    let mut account = Account::new(ESTATE).await;
    account.inject(Trigger::login(1), Fault::CutAfter);
    account.inject(Trigger::statement_containing("REVOKE", 1), Fault::Deny);
    let plan = account.plan(POLICY).await;
    let shown = format!(
        "{plan:?} {:?} {}",
        account.options,
        serde_json::to_string(&plan).unwrap()
    );
    let failed = plan
        .apply(&Consent::default().allow("all"))
        .await
        .unwrap_err();
    account.role = "nobody";
    let refused = account.try_plan(POLICY).await.unwrap_err();
    format!(
        "{shown} {failed:?} {refused:?} {}",
        serde_json::to_string(failed.record().unwrap()).unwrap()
    )
}

#[tokio::test]
async fn no_secret_is_in_a_plan_a_record_an_error_or_the_trace() {
    let log = Log::of_this_thread();
    // Another thread reaches every line first, as another test may.
    thread::spawn(|| {
        tokio::runtime::Runtime::new()
            .unwrap()
            .block_on(shown_by_failures())
    })
    .join()
    .unwrap();
    let shown = shown_by_failures().await;
    let trace = log.text();
    for line in ["retrying", "running", "starting new connection"] {
        assert!(trace.contains(line), "the trace lacks `{line}`:\n{trace}");
    }
    for secret in [PASSWORD, "Snowflake Token"] {
        assert!(!shown.contains(secret), "{shown}");
        assert!(!trace.contains(secret), "{trace}");
    }
}
