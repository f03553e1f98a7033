//! Reading several databases at once, on as many connections as the server allows.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use regrant_core::{Error, ErrorKind, Result};
use tokio::sync::{Semaphore, SemaphorePermit};

use super::{Connection, Pool};

/// How many databases are read at once, each on a connection of its own.
pub(crate) const MOST_READERS: usize = 8;

/// Each connection that the server refuses lowers the number of readers by one. The last reader takes the place of the
/// session's own connection, so one is enough.
pub(crate) struct Readers<'a> {
    pool: &'a Pool,
    places: Semaphore,
    /// How many places there are, free or taken.
    count: AtomicUsize,
}

pub(crate) struct Reader<'a> {
    pub connection: Connection,
    /// Whether it came from the pool, and so goes back there.
    is_pooled: bool,
    _place: SemaphorePermit<'a>,
}

impl<'a> Readers<'a> {
    pub(crate) fn new(pool: &'a Pool) -> Self {
        Self {
            pool,
            places: Semaphore::new(MOST_READERS),
            count: AtomicUsize::new(MOST_READERS),
        }
    }

    pub(crate) async fn connect(&self, database: &str) -> Result<Reader<'_>> {
        loop {
            let place = self.places.acquire().await;
            let place =
                place.map_err(|closed| Error::new(ErrorKind::Failed, closed.to_string()))?;
            if self.count.load(Relaxed) == 1 {
                let connection = self.pool.take(Some(database)).await?;
                return Ok(Reader {
                    connection,
                    is_pooled: true,
                    _place: place,
                });
            }
            if let Some(connection) = self.pool.spare(database).await? {
                return Ok(Reader {
                    connection,
                    is_pooled: false,
                    _place: place,
                });
            }
            // Others may have been refused meanwhile, and the last place has to stay.
            if self.count.load(Relaxed) > 1 {
                self.count.fetch_sub(1, Relaxed);
                place.forget();
            }
        }
    }

    /// Frees the place of a reader that has ended its transaction.
    pub(crate) async fn finish(&self, reader: Reader<'_>, database: &str) {
        if reader.is_pooled {
            self.pool.put_back(Some(database), reader.connection);
        } else {
            reader.connection.close().await;
        }
    }
}
