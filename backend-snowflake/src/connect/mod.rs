//! A login that outlasts throttling, broken connections and its own expiry.

mod address;
mod credential;
mod failure;
mod files;
mod known_settings;
mod login;
mod private_key;
mod proxy;
mod rows;
mod settings;
mod sources;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder, Retryable};
use regrant_core::{Control, Options, Result};
use snowflake_connector_rs as driver;
use tokio::sync::Mutex;

pub(crate) use self::credential::Authenticator;
pub(crate) use self::failure::Failure;
use self::failure::{MOST_RENEWALS, MOST_RETRIES};
use self::login::Login;
pub(crate) use self::rows::{Column, Row, Rows};
pub(crate) use self::sources::ConnectionKeys;

/// How many statements are in flight at once.
pub(crate) const CONCURRENCY: usize = 32;
/// The pause before the first retry. Later pauses are longer.
const FIRST_PAUSE: Duration = Duration::from_millis(100);

/// A login on one account, which many statements can use at once.
pub(crate) struct Connection {
    login: Login,
    timeout: Timeout,
    /// The current session, or why logging in again failed. A refusal is kept, or each statement in
    /// flight would try the bad credential and together they would lock the user.
    session: Mutex<Result<Arc<driver::Session>, Failure>>,
}

/// Why a statement that changes something did not succeed.
pub(crate) struct ExecuteError {
    pub failure: Failure,
    /// Whether one of the tries got no answer, and so may have taken effect all the same.
    pub may_have_run: bool,
}

impl Connection {
    /// Logs in to the account that a target's keys, or failing those the environment, name.
    pub async fn open(keys: &ConnectionKeys, options: &Options) -> Result<Self> {
        let settings = sources::resolve(keys, &options.environment)?;
        let timeout = Timeout {
            limit: options.timeout,
            setting: options.name_of(Control::Timeout),
        };
        let login = Login::new(&settings, timeout.limit)?;
        match login.start_session(&timeout).await {
            Ok(session) => Ok(Self {
                login,
                timeout,
                session: Mutex::new(Ok(session)),
            }),
            Err(failure) => Err(failure.while_logging_in(&login.description)),
        }
    }

    /// The fingerprint of the key that it logs in with, if it uses one.
    pub fn key(&self) -> Option<&str> {
        self.login.key.as_deref()
    }

    /// Runs a statement that only reads.
    pub async fn query(&self, sql: &str) -> Result<Rows, Failure> {
        self.run(sql, &AtomicBool::new(false)).await
    }

    /// Runs a statement that changes something. It must be harmless to repeat.
    pub async fn execute(&self, sql: &str) -> Result<(), ExecuteError> {
        let may_have_run = AtomicBool::new(false);
        match self.run(sql, &may_have_run).await {
            Ok(_) => Ok(()),
            Err(failure) => Err(ExecuteError {
                failure,
                may_have_run: may_have_run.into_inner(),
            }),
        }
    }

    /// Sends `sql` until it is answered, and logs in again whenever the session has expired.
    async fn run(&self, sql: &str, may_have_run: &AtomicBool) -> Result<Rows, Failure> {
        tracing::trace!(sql, "running");
        let mut expired = None;
        for _ in 0..=MOST_RENEWALS {
            let session = self.session(expired.as_ref()).await?;
            match with_retries(|| self.try_once(&session, sql, may_have_run)).await {
                Err(Failure::Expired) => expired = Some(session),
                answer => return answer,
            }
        }
        Err(Failure::Expired)
    }

    async fn try_once(
        &self,
        session: &driver::Session,
        sql: &str,
        may_have_run: &AtomicBool,
    ) -> Result<Rows, Failure> {
        let answer = self.timeout.bound(fetch(session, sql)).await;
        // Only an SQL error shows that the statement did not run. An expired session does not,
        // since it can expire between the statement and its result.
        if let Err(failure) = &answer
            && !failure.is_sql_error()
        {
            may_have_run.store(true, Ordering::Relaxed);
        }
        answer
    }

    /// The current session. Of the statements that find one expired, only the first logs in again.
    async fn session(
        &self,
        expired: Option<&Arc<driver::Session>>,
    ) -> Result<Arc<driver::Session>, Failure> {
        let mut current = self.session.lock().await;
        if let Some(expired) = expired
            && let Ok(session) = &*current
            && Arc::ptr_eq(session, expired)
        {
            *current = self.login.start_session(&self.timeout).await;
        }
        current.clone()
    }
}

/// How long Snowflake may take over one answer.
struct Timeout {
    limit: Duration,
    /// What the user knows this setting as.
    setting: String,
}

impl Timeout {
    /// Waits for `request`. A server that has been silent for all of the limit is not asked again,
    /// or the wait would be many times as long as the user allowed.
    async fn bound<T>(
        &self,
        request: impl Future<Output = driver::Result<T>>,
    ) -> Result<T, Failure> {
        let Self { limit, setting } = self;
        match tokio::time::timeout(*limit, request).await {
            Ok(Ok(answer)) => Ok(answer),
            Ok(Err(error)) => Err(Failure::from_driver(&error)),
            Err(_) => Err(Failure::Unanswered(format!(
                "no answer came in {limit:?}, which is what {setting} allows"
            ))),
        }
    }
}

async fn fetch(session: &driver::Session, sql: &str) -> driver::Result<Rows> {
    let result = session.query(sql.to_owned()).await?;
    Rows::from_table(&result.collect_table().await?)
}

/// Repeats `attempt`, with growing pauses, while it fails in a way that may pass.
async fn with_retries<T, F>(attempt: impl FnMut() -> F) -> Result<T, Failure>
where
    F: Future<Output = Result<T, Failure>>,
{
    let pauses = ExponentialBuilder::new()
        .with_min_delay(FIRST_PAUSE)
        .with_max_times(MOST_RETRIES)
        .with_jitter()
        .build();
    attempt
        .retry(pauses)
        .when(Failure::is_transient)
        .notify(log_retry)
        .await
}

fn log_retry(failure: &Failure, pause: Duration) {
    tracing::debug!(?failure, ?pause, "retrying");
}
