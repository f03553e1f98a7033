//! A login that outlasts throttling, broken connections and its own expiry.

mod files;
mod rows;
mod settings;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder, Retryable};
use regrant_core::{Error, ErrorKind, Result};
use snowflake_connector_rs as driver;
use tokio::sync::Mutex;

pub(crate) use self::rows::{Column, Row, Rows};
pub(crate) use self::settings::{AUTHENTICATORS, Keys, Settings};

/// How many statements are in flight at once.
pub(crate) const CONCURRENCY: usize = 32;
const MOST_RETRIES: usize = 6;
const FIRST_PAUSE: Duration = Duration::from_millis(100);
/// How often one statement may find its session expired.
const MOST_RENEWALS: usize = 10;

/// Why a statement gave no rows.
#[derive(Clone, Debug)]
pub(crate) enum Failure {
    /// Snowflake answered with an error.
    Sql {
        code: String,
        message: String,
    },
    /// No answer came, so the statement may have run.
    Unanswered {
        message: String,
        is_transient: bool,
    },
    /// Snowflake refused the login.
    Login(String),
    Expired,
}

impl Failure {
    fn from_driver(error: &driver::Error) -> Self {
        let message = || {
            error
                .snowflake_message()
                .unwrap_or("no reason given")
                .split_whitespace()
                .collect::<Vec<_>>()
                .join(" ")
        };
        let unanswered = |message: String, is_transient| Self::Unanswered {
            message,
            is_transient,
        };
        // The driver's own text can quote a reply, and the errors beneath it a signed address, so neither is passed on.
        let root_cause =
            std::iter::successors(std::error::Error::source(error), |cause| cause.source()).last();
        let root_cause = root_cause
            .map(ToString::to_string)
            .filter(|cause| !cause.contains("://"));
        match (error.kind(), error.snowflake_code()) {
            (driver::ErrorKind::SessionExpired, _) | (_, Some("390111" | "390114")) => Self::Expired,
            (driver::ErrorKind::Server | driver::ErrorKind::Cancelled, code) => {
                Self::Sql { code: code.unwrap_or_default().to_owned(), message: message() }
            }
            (driver::ErrorKind::Auth, _) if error.snowflake_message().is_some() => Self::Login(message()),
            (driver::ErrorKind::Auth, _) if root_cause.is_some() => {
                Self::Login("the private key cannot be read: it must be an RSA key in PKCS#8 PEM, with its passphrase if it has one".to_owned())
            }
            (driver::ErrorKind::Auth, _) => Self::Login(message()),
            (driver::ErrorKind::Timeout, _) => unanswered("the request timed out".to_owned(), true),
            (driver::ErrorKind::Network, _) => match http_status(error) {
                Some(status) => unanswered(format!("HTTP {status}"), matches!(status, 408 | 429 | 500..)),
                None => unanswered(root_cause.unwrap_or_else(|| "the connection failed".to_owned()), true),
            },
            _ => unanswered("the reply is not in Snowflake's protocol".to_owned(), false),
        }
    }

    pub fn code(&self) -> Option<&str> {
        match self {
            Self::Sql { code, .. } => Some(code),
            _ => None,
        }
    }

    /// Whether what the statement names is gone or hidden, which Snowflake does not tell apart.
    pub fn is_missing(&self) -> bool {
        matches!(self.code(), Some("002003" | "002043"))
    }

    /// The error for a statement that only reads.
    pub fn while_reading(&self, sql: &str) -> Error {
        Error::new(ErrorKind::Connection, format!("{sql} failed: {self}"))
    }
}

impl std::fmt::Display for Failure {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Sql { code, message } => write!(formatter, "{message} (error {code})"),
            Self::Unanswered {
                message,
                is_transient: true,
            } => {
                write!(formatter, "{message}, after {} tries", MOST_RETRIES + 1)
            }
            Self::Unanswered { message, .. } | Self::Login(message) => formatter.write_str(message),
            Self::Expired => write!(
                formatter,
                "the session expired {} times in a row",
                MOST_RENEWALS + 1
            ),
        }
    }
}

/// The driver gives the status only in its text.
fn http_status(error: &driver::Error) -> Option<u16> {
    error
        .to_string()
        .split_once("HTTP ")?
        .1
        .get(..3)?
        .parse()
        .ok()
}

async fn with_retries<T, F: Future<Output = Result<T, Failure>>>(
    attempt: impl FnMut() -> F,
) -> Result<T, Failure> {
    let pauses = ExponentialBuilder::new()
        .with_min_delay(FIRST_PAUSE)
        .with_max_times(MOST_RETRIES)
        .with_jitter()
        .build();
    let retrying = attempt.retry(pauses).when(|failure| {
        matches!(
            failure,
            Failure::Unanswered {
                is_transient: true,
                ..
            }
        )
    });
    retrying
        .notify(|failure, pause| tracing::debug!(?failure, ?pause, "retrying"))
        .await
}

/// A server that has been silent for all of `--timeout` is not asked again, or the wait would be many times as long.
async fn within<T>(
    timeout: Duration,
    request: impl Future<Output = Result<T, driver::Error>>,
) -> Result<T, Failure> {
    match tokio::time::timeout(timeout, request).await {
        Ok(answer) => answer.map_err(|error| Failure::from_driver(&error)),
        Err(_) => {
            let message = format!("no answer came in {timeout:?}, which is what --timeout allows");
            Err(Failure::Unanswered {
                message,
                is_transient: false,
            })
        }
    }
}

pub(crate) struct Connection {
    client: driver::Client,
    timeout: Duration,
    /// A refusal is kept, so that statements in flight do not each try a bad credential and lock the user.
    session: Mutex<Result<Arc<driver::Session>, Failure>>,
}

impl Connection {
    pub async fn open(settings: &Settings, timeout: Duration) -> Result<Self> {
        // The driver's own limit leaves out the download of a result, so it is only kept out of the way.
        let queries =
            driver::QueryConfig::default().with_query_response_timeout(timeout.saturating_mul(2));
        let client = driver::Client::new(settings.driver_config()?.with_query(queries)).map_err(
            |error| {
                Error::new(
                    ErrorKind::Input,
                    format!("cannot set up a connection to Snowflake: {error}"),
                )
            },
        )?;
        let session = log_in(&client, timeout).await.map_err(|failure| {
            let help = match failure {
                Failure::Login(_) => "check the user, the role and the credential",
                _ => "check the account's name, the network, and the account's network policy",
            };
            Error::new(
                ErrorKind::Connection,
                format!("cannot log in to {}: {failure}", settings.describe()),
            )
            .help(help)
        })?;
        Ok(Self {
            client,
            timeout,
            session: Mutex::new(Ok(session)),
        })
    }

    pub async fn query(&self, sql: &str) -> Result<Rows, Failure> {
        self.run(sql, &AtomicBool::new(false)).await
    }

    /// Runs a statement that is harmless to repeat. A failure comes with whether some try may have run all the same.
    pub async fn execute(&self, sql: &str) -> Result<(), (Failure, bool)> {
        let may_have_run = AtomicBool::new(false);
        self.run(sql, &may_have_run)
            .await
            .map(drop)
            .map_err(|failure| (failure, may_have_run.into_inner()))
    }

    async fn run(&self, sql: &str, may_have_run: &AtomicBool) -> Result<Rows, Failure> {
        tracing::trace!(sql, "running");
        let mut expired = None;
        for _ in 0..=MOST_RENEWALS {
            let session = self.session(expired.as_ref()).await?;
            let attempt = || async {
                let fetch = async {
                    Rows::from_table(&session.query(sql.to_owned()).await?.collect_table().await?)
                };
                within(self.timeout, fetch).await.inspect_err(|failure| {
                    // A session can also expire between the statement and its result.
                    may_have_run.fetch_or(failure.code().is_none(), Ordering::Relaxed);
                })
            };
            match with_retries(attempt).await {
                Err(Failure::Expired) => expired = Some(session),
                outcome => return outcome,
            }
        }
        Err(Failure::Expired)
    }

    /// The current session. Of the statements that find one expired, only the first logs in again.
    async fn session(
        &self,
        expired: Option<&Arc<driver::Session>>,
    ) -> Result<Arc<driver::Session>, Failure> {
        let mut current = self.session.lock().await;
        if current
            .as_ref()
            .is_ok_and(|current| expired.is_some_and(|expired| Arc::ptr_eq(current, expired)))
        {
            *current = log_in(&self.client, self.timeout).await;
        }
        current.clone()
    }
}

async fn log_in(
    client: &driver::Client,
    timeout: Duration,
) -> Result<Arc<driver::Session>, Failure> {
    with_retries(|| within(timeout, client.create_session()))
        .await
        .map(Arc::new)
}
