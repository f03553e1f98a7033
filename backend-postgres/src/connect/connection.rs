//! An open connection, and the ways in which a request on it can fail.

use std::ops::Deref;
use std::pin::pin;
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Context, Poll, Waker};
use std::time::Duration;
use std::{fmt, future, mem};

use futures_util::FutureExt;
use futures_util::future::select;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use tokio_postgres::error::{DbError, Severity, SqlState};
use tokio_postgres::tls::MakeTlsConnect;
use tokio_postgres::{AsyncMessage, Client, Config, SimpleQueryMessage, SimpleQueryRow, Socket};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::cancel;
use super::failure::Failure;
use super::silence::{Silence, Timeout, unless_silent};

/// How long a connection that is no longer wanted has to say goodbye. The driver would wait for
/// ever for an answer that is still owed, and the server would keep the transaction open for as
/// long.
const GOODBYE: Duration = Duration::from_secs(1);
/// A cancel request is a courtesy on the way out, so it does not get the whole of the timeout.
const LONGEST_CANCEL: Duration = Duration::from_secs(10);

/// The half of a connection that reads and writes the socket. It has to be polled for the
/// [`Client`] to get any answer.
type Driver =
    tokio_postgres::Connection<Socket, <MakeRustlsConnect as MakeTlsConnect<Socket>>::Stream>;
/// The server's warnings, which the driver's task adds to and the connection takes.
type Warnings = Arc<Mutex<Vec<DbError>>>;

/// Why a request did not succeed.
#[derive(Debug)]
pub(crate) enum Fault {
    /// The server stopped answering, and the connection was cut.
    Silent(Silence),
    /// The server answered with an error, or the connection broke.
    Driver(tokio_postgres::Error),
}

impl Fault {
    /// Whether the server answered with this SQLSTATE.
    pub(crate) fn is(&self, code: &SqlState) -> bool {
        matches!(self, Self::Driver(error) if error.code() == Some(code))
    }

    /// Whether the server turned the request down and the session goes on. After any other fault,
    /// the request may or may not have run.
    pub(crate) fn is_refusal(&self) -> bool {
        let Self::Driver(error) = self else {
            return false;
        };
        error.as_db_error().and_then(DbError::parsed_severity) == Some(Severity::Error)
    }
}

/// A client that keeps the server's warnings, which are the only sign that a GRANT or REVOKE did
/// nothing.
///
/// Its own methods give up when the server is silent for the whole timeout. Those of the [`Client`]
/// do so only inside [`Connection::answered`].
pub(crate) struct Connection {
    client: Client,
    warnings: Warnings,
    /// This and `connector` are kept for cancel requests, which need a socket of their own.
    config: Config,
    connector: MakeRustlsConnect,
    timeout: Timeout,
    driver: JoinHandle<()>,
    /// Dropping this tells the driver's task to end within [`GOODBYE`].
    in_use: oneshot::Sender<()>,
}

impl Connection {
    pub(super) async fn open(
        config: &Config,
        connector: MakeRustlsConnect,
        timeout: &Timeout,
    ) -> Result<Self, Failure> {
        let (client, mut driver) = config
            .connect(connector.clone())
            .await
            .map_err(Failure::Driver)?;
        // A warning at login, such as that of a changed collation, must not be blamed on the first
        // statement.
        discard_pending_messages(&mut driver).map_err(Failure::Driver)?;

        let warnings = Warnings::default();
        let (in_use, dropped) = oneshot::channel();
        let driving = drive(driver, Arc::clone(&warnings));
        let driver = tokio::spawn(async move {
            select(pin!(driving), pin!(wait_for_goodbye(dropped))).await;
        });
        Ok(Self {
            client,
            warnings,
            config: config.clone(),
            connector,
            timeout: timeout.clone(),
            driver,
            in_use,
        })
    }

    /// Runs `work`, which asks this connection one thing or many. If an answer takes too long, the
    /// connection is cut.
    pub(crate) async fn answered<T>(&self, work: impl Future<Output = T>) -> Result<T, Silence> {
        let result = unless_silent(&self.timeout, work).await;
        if result.is_err() {
            // A server process that is busy, or waits for a lock, does not notice that its client
            // has gone.
            self.cancel().await;
            self.driver.abort();
        }
        result
    }

    /// [`Connection::answered`], for work that ends in the driver's result.
    pub(crate) async fn ask<T>(
        &self,
        work: impl Future<Output = Result<T, tokio_postgres::Error>>,
    ) -> Result<T, Fault> {
        let answer = self.answered(work).await.map_err(Fault::Silent)?;
        answer.map_err(Fault::Driver)
    }

    /// Runs one statement or several.
    pub(crate) async fn run(&self, sql: &str) -> Result<(), Fault> {
        self.ask(self.client.batch_execute(sql)).await
    }

    /// Runs one statement or several, and gives the rows of all.
    pub(crate) async fn rows(&self, sql: &str) -> Result<Vec<SimpleQueryRow>, Fault> {
        let mut rows = Vec::new();
        for message in self.ask(self.client.simple_query(sql)).await? {
            if let SimpleQueryMessage::Row(row) = message {
                rows.push(row);
            }
        }
        Ok(rows)
    }

    /// Like [`Connection::rows`], but gives `None` if the login lacks a privilege for `sql`. The
    /// open transaction goes on.
    pub(crate) async fn rows_if_allowed(
        &self,
        sql: &str,
    ) -> Result<Option<Vec<SimpleQueryRow>>, Fault> {
        match self.under_savepoint(sql).await {
            Ok(rows) => Ok(Some(rows)),
            Err(fault) if fault.is(&SqlState::INSUFFICIENT_PRIVILEGE) => Ok(None),
            Err(fault) => Err(fault),
        }
    }

    /// Runs what the open transaction can do without, and gives whether the server took it.
    pub(crate) async fn try_run(&self, sql: &str) -> Result<bool, Fault> {
        match self.under_savepoint(sql).await {
            Ok(_) => Ok(true),
            Err(fault) if fault.is_refusal() => Ok(false),
            Err(fault) => Err(fault),
        }
    }

    /// Runs `sql` so that a refusal undoes it alone, and not the open transaction.
    pub(crate) async fn under_savepoint(&self, sql: &str) -> Result<Vec<SimpleQueryRow>, Fault> {
        let result = self
            .rows(&format!("SAVEPOINT optional; {sql}; RELEASE optional"))
            .await;
        if result.as_ref().is_err_and(Fault::is_refusal) {
            self.run("ROLLBACK TO optional; RELEASE optional").await?;
        }
        result
    }

    /// The warnings since the last call. A statement's are all here by the time it returns.
    pub(crate) fn take_warnings(&self) -> Vec<DbError> {
        mem::take(&mut self.warnings.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Asks the server to stop the running statement. The protocol has no answer to this, so only
    /// that statement's own result tells whether it worked.
    pub(crate) async fn cancel(&self) {
        let request = cancel::request(
            self.client.cancel_token(),
            &self.config,
            self.connector.clone(),
        );
        let _ = tokio::time::timeout(self.timeout.limit.min(LONGEST_CANCEL), request).await;
    }

    /// Ends the open transaction and hangs up. Hanging up alone would end it too, but a pooler would
    /// then have to discard its connection to the server.
    pub(crate) async fn roll_back_and_close(self) {
        // One poll hands the statement to the driver, which sends it before it closes.
        let _ = self.client.batch_execute("ROLLBACK").now_or_never();
        self.close().await;
    }

    /// Hangs up, and returns once the server has been told. The server frees the connection's slot
    /// a moment later.
    pub(crate) async fn close(self) {
        drop(self.client);
        drop(self.in_use);
        let _ = self.driver.await;
    }
}

impl Deref for Connection {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl fmt::Debug for Connection {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Connection").finish_non_exhaustive()
    }
}

fn discard_pending_messages(driver: &mut Driver) -> Result<(), tokio_postgres::Error> {
    let mut context = Context::from_waker(Waker::noop());
    while let Poll::Ready(Some(message)) = driver.poll_message(&mut context) {
        message?;
    }
    Ok(())
}

/// Polls the driver and keeps the server's warnings. It ends when the client is dropped or the
/// connection breaks, which the client's next call reports.
async fn drive(mut driver: Driver, warnings: Warnings) {
    while let Some(Ok(message)) = future::poll_fn(|context| driver.poll_message(context)).await {
        if let AsyncMessage::Notice(notice) = message
            && notice.parsed_severity() == Some(Severity::Warning)
        {
            warnings
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .push(notice);
        }
    }
}

/// Ends when the connection has been dropped and has had its time to say goodbye.
async fn wait_for_goodbye(dropped: oneshot::Receiver<()>) {
    let _ = dropped.await;
    tokio::time::sleep(GOODBYE).await;
}

/// A time as the server's settings take it. It is at least 1, since zero would mean no limit.
pub(crate) fn milliseconds(time: Duration) -> u128 {
    time.as_millis().clamp(1, i32::MAX as u128)
}
