//! Reading several databases at once, on as many connections as the server allows.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use regrant_core::{Error, ErrorKind, Result};
use tokio::sync::{Semaphore, SemaphorePermit};

use super::{Connection, Pool};

/// How many databases are read at once, each on a connection of its own.
pub(crate) const MOST_READERS: usize = 8;

/// Hands out the connections on which databases are read.
///
/// Each connection that the server refuses lowers the number of readers by one. The last reader
/// takes the place of the session's own connection, so a read works on a server that allows only
/// one.
pub(crate) struct Readers<'a> {
    pool: &'a Pool,
    permits: Semaphore,
    /// How many permits there are, free or taken.
    limit: AtomicUsize,
}

/// A connection to one database. Give it back with [`Readers::finish`].
pub(crate) struct Reader<'a> {
    pub connection: Connection,
    origin: Origin,
    _permit: SemaphorePermit<'a>,
}

enum Origin {
    /// The session's own connection, which goes back to the pool.
    Pool,
    /// An extra connection, which is closed.
    Spare,
}

impl<'a> Readers<'a> {
    pub(crate) fn new(pool: &'a Pool) -> Self {
        Self {
            pool,
            permits: Semaphore::new(MOST_READERS),
            limit: AtomicUsize::new(MOST_READERS),
        }
    }

    /// Waits until there is room for another reader, and connects it to `database`.
    pub(crate) async fn connect(&self, database: &str) -> Result<Reader<'_>> {
        loop {
            let permit = match self.permits.acquire().await {
                Ok(permit) => permit,
                Err(closed) => return Err(Error::new(ErrorKind::Failed, closed.to_string())),
            };
            if self.limit.load(Relaxed) == 1 {
                let connection = self.pool.take(Some(database)).await?;
                return Ok(Reader {
                    connection,
                    origin: Origin::Pool,
                    _permit: permit,
                });
            }
            if let Some(connection) = self.pool.spare(Some(database)).await? {
                return Ok(Reader {
                    connection,
                    origin: Origin::Spare,
                    _permit: permit,
                });
            }
            // Others may have been refused meanwhile, and the last permit has to stay.
            if self.limit.load(Relaxed) > 1 {
                self.limit.fetch_sub(1, Relaxed);
                permit.forget();
            }
        }
    }

    /// Makes room for the next reader. This one must have ended its transaction.
    pub(crate) async fn finish(&self, reader: Reader<'_>, database: &str) {
        match reader.origin {
            Origin::Pool => self.pool.put_back(Some(database), reader.connection),
            Origin::Spare => reader.connection.close().await,
        }
    }
}
