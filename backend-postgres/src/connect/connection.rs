//! An open connection.

use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Context, Poll, Waker};
use std::time::Duration;
use std::{fmt, future, mem};

use tokio_postgres::error::{DbError, Severity};
use tokio_postgres::{AsyncMessage, Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::cancel;
use super::failure::Failure;

/// A client that keeps the server's warnings, which are the only sign that a GRANT or REVOKE did nothing.
pub(crate) struct Connection {
    client: Client,
    warnings: Arc<Mutex<Vec<DbError>>>,
    config: Config,
    connector: MakeRustlsConnect,
    timeout: Duration,
}

impl Connection {
    pub(super) async fn open(
        config: &Config,
        connector: MakeRustlsConnect,
        timeout: Duration,
    ) -> Result<Self, Failure> {
        let (client, mut socket) = config.connect(connector.clone()).await.map_err(Failure::Driver)?;
        // A warning at login, such as that of a changed collation, must not be blamed on the first statement.
        while let Poll::Ready(Some(message)) = socket.poll_message(&mut Context::from_waker(Waker::noop())) {
            message.map_err(Failure::Driver)?;
        }
        let warnings = Arc::new(Mutex::new(Vec::new()));
        let collected = Arc::clone(&warnings);
        // This ends when the client is dropped or the connection breaks, which the client's next call reports.
        tokio::spawn(async move {
            while let Some(Ok(message)) = future::poll_fn(|context| socket.poll_message(context)).await {
                if let AsyncMessage::Notice(notice) = message
                    && notice.parsed_severity() == Some(Severity::Warning)
                {
                    collected.lock().unwrap_or_else(PoisonError::into_inner).push(notice);
                }
            }
        });
        Ok(Self { client, warnings, config: config.clone(), connector, timeout })
    }

    /// The warnings since the last call. A statement's are all here by the time it returns.
    pub(crate) fn take_warnings(&self) -> Vec<DbError> {
        mem::take(&mut self.warnings.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Asks the server to stop the running statement. The protocol has no answer to this, so only that statement's
    /// own result tells whether it worked.
    pub(crate) async fn cancel(&self) {
        let request = cancel::request(self.client.cancel_token(), &self.config, self.connector.clone());
        let _ = within(self.timeout, async { Ok(request.await) }).await;
    }
}

impl Deref for Connection {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl DerefMut for Connection {
    fn deref_mut(&mut self) -> &mut Client {
        &mut self.client
    }
}

impl fmt::Debug for Connection {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Connection").finish_non_exhaustive()
    }
}

/// A limit of zero is none.
pub(super) async fn within<T>(limit: Duration, work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    if limit.is_zero() {
        return work.await;
    }
    tokio::time::timeout(limit, work).await.unwrap_or(Err(Failure::Timeout(limit)))
}
