//! The connections of one session: the one that it works on, and the one that holds its turn.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use regrant_core::backend::Context;
use regrant_core::{Error, ErrorKind, Event, Result};

use super::failure::Refusal;
use super::silence::Timeout;
use super::turn::{self, Arrival};
use super::{Connection, Fault, Settings, login};

/// How long a connection that was closed may still count against a limit.
const SLOT_LINGERS: Duration = Duration::from_millis(250);
/// A pooler that has no second server connection does not refuse. It lets the client wait.
const POOLER_WAIT: Duration = Duration::from_secs(2);
/// The first and the longest pause between two tries to log in to a server that is full.
const FIRST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);
/// Makes the transaction that holds the turn usable again, if another query on its connection has
/// failed.
pub(crate) const RECOVER: &str = "ROLLBACK TO turn";

/// How the session holds its turn.
enum Turn {
    /// It has not asked for one, or it is behind a pooler with a single connection for it. Each
    /// transaction of an apply then claims the turn for itself.
    InEachTransaction,
    /// The usual way: a transaction stays open on a connection of its own, which also works behind
    /// a pooler.
    Held(Box<Connection>),
    /// The server allows no second connection, so the one at work holds the turn until it closes.
    OnEachConnection,
}

/// The working connection, while it is between transactions.
struct IdleConnection {
    /// `None` is the configured database.
    database: Option<String>,
    connection: Connection,
}

/// Keeps one working connection for reuse, and the session's turn among the applies to the server.
pub(crate) struct Pool {
    settings: Arc<Settings>,
    context: Context,
    timeout: Timeout,
    idle: Mutex<Option<IdleConnection>>,
    turn: Turn,
    /// Whether another apply got in since the last read began.
    was_overtaken: AtomicBool,
}

impl Pool {
    /// Logs in to the configured database.
    pub(crate) async fn open(settings: Arc<Settings>, context: Context) -> Result<Self> {
        let pool = Self {
            settings,
            timeout: Timeout::of(&context.options),
            context,
            idle: Mutex::default(),
            turn: Turn::InEachTransaction,
            was_overtaken: AtomicBool::new(false),
        };
        pool.put_back(None, pool.connect(None).await?);
        Ok(pool)
    }

    /// A connection to `database`, or else to the configured one. An idle one to any other is
    /// closed to make room. One that is not put back is closed, which rolls its work back.
    pub(crate) async fn take(&self, database: Option<&str>) -> Result<Connection> {
        if let Some(connection) = self.reuse_or_close_idle(database).await? {
            return Ok(connection);
        }
        let connection = self.connect(database).await?;
        if matches!(self.turn, Turn::OnEachConnection) {
            if self.wait_for_turn(&connection).await? == Arrival::AfterAnother {
                self.was_overtaken.store(true, Relaxed);
            }
            turn::keep_until_closed(&connection).await?;
        }
        Ok(connection)
    }

    /// The idle connection, if it is to `database` and still works. Any other is closed.
    async fn reuse_or_close_idle(&self, database: Option<&str>) -> Result<Option<Connection>> {
        let Some(idle) = self.idle().take() else {
            return Ok(None);
        };
        if idle.database.as_deref() == database {
            // It may have been lost while a person was reading the plan. Only using it shows that.
            if still_works(&idle.connection, "").await? {
                return Ok(Some(idle.connection));
            }
        } else if matches!(self.turn, Turn::OnEachConnection) {
            turn::release(&idle.connection).await;
        }
        idle.connection.close().await;
        Ok(None)
    }

    fn idle(&self) -> MutexGuard<'_, Option<IdleConnection>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Keeps a connection that is between transactions for the next [`Pool::take`].
    pub(crate) fn put_back(&self, database: Option<&str>, connection: Connection) {
        let idle = IdleConnection {
            database: database.map(str::to_owned),
            connection,
        };
        *self.idle() = Some(idle);
    }

    /// One more connection to `database`, or else to the configured one. It gives `None` if the
    /// server has no room for it.
    pub(crate) fn spare(
        &self,
        database: Option<&str>,
    ) -> impl Future<Output = Result<Option<Connection>>> + use<> {
        // The server has refused one already, and the turn has to move with the work.
        let is_full = matches!(self.turn, Turn::OnEachConnection);
        let settings = Arc::clone(&self.settings);
        let timeout = self.timeout.clone();
        let database = database.map(str::to_owned);
        async move {
            if is_full {
                return Ok(None);
            }
            match login::connect(&settings, database.as_deref(), &timeout).await {
                Ok(connection) => Ok(Some(connection)),
                Err(Refusal::ServerFull(_) | Refusal::PoolerFull(_)) => Ok(None),
                Err(Refusal::Other(error)) => Err(error),
            }
        }
    }

    /// Waits until no other apply is at work on the server, and keeps others waiting until this is
    /// dropped.
    pub(crate) async fn take_turn(&mut self) -> Result<()> {
        self.turn = Turn::InEachTransaction;
        // Only one connection waits, so that those who wait leave room for the one at work.
        let holder = self.take(None).await?;
        self.wait_for_turn(&holder).await?;
        let worker = match self.connect_within(None, SLOT_LINGERS).await {
            Ok(worker) => Some(worker),
            Err(Refusal::PoolerFull(_)) => None,
            // This refusal shows that there is no pooler, so a lock may outlast its transaction. A
            // pooler that has let one client in to a database does not ask the server about the
            // next.
            Err(Refusal::ServerFull(_)) => {
                turn::keep_until_closed(&holder).await?;
                self.turn = Turn::OnEachConnection;
                self.put_back(None, holder);
                return Ok(());
            }
            Err(Refusal::Other(error)) => return Err(error),
        };
        if let Some(worker) = worker
            && let Ok(answer) = tokio::time::timeout(POOLER_WAIT, worker.batch_execute("")).await
        {
            answer.map_err(Fault::Driver).map_err(turn::failed)?;
            holder.run("SAVEPOINT turn").await.map_err(turn::failed)?;
            self.turn = Turn::Held(Box::new(holder));
            self.put_back(None, worker);
        } else {
            holder.run("ROLLBACK").await.map_err(turn::failed)?;
            self.put_back(None, holder);
        }
        Ok(())
    }

    /// Takes the turn again if its connection was lost. Call it before each read.
    pub(crate) async fn renew_turn(&mut self) -> Result<()> {
        if self.has_lost_turn().await? {
            self.take_turn().await?;
        }
        self.was_overtaken.store(false, Relaxed);
        Ok(())
    }

    /// A conflict, if another apply may have been at work since the last read.
    pub(crate) async fn check_turn(&self) -> Result<()> {
        if self.has_lost_turn().await? {
            return Err(Error::new(
                ErrorKind::Conflict,
                "the connection that keeps other applies waiting was lost",
            ));
        }
        if self.was_overtaken.load(Relaxed) {
            return Err(overtaken());
        }
        Ok(())
    }

    /// Whether a transaction has to [claim](turn::claim) the turn before it changes anything.
    pub(crate) fn claims_in_each_transaction(&self) -> bool {
        matches!(self.turn, Turn::InEachTransaction)
    }

    /// Waits for the apply that had the turn when a transaction claimed it, and gives the error
    /// that leads to a new read.
    pub(crate) async fn wait_out(&self, connection: &Connection) -> Result<Error> {
        self.wait_for_turn(connection).await?;
        connection.run("ROLLBACK").await.map_err(turn::failed)?;
        Ok(overtaken())
    }

    /// The connection that holds the turn, if that is one of its own. It is free to look at what
    /// the working one waits for. Start each use of it with [`RECOVER`].
    pub(crate) fn onlooker(&self) -> Option<&Connection> {
        match &self.turn {
            Turn::Held(holder) => Some(holder),
            Turn::InEachTransaction | Turn::OnEachConnection => None,
        }
    }

    async fn has_lost_turn(&self) -> Result<bool> {
        let Turn::Held(holder) = &self.turn else {
            return Ok(false);
        };
        Ok(!still_works(holder, RECOVER).await?)
    }

    async fn wait_for_turn(&self, connection: &Connection) -> Result<Arrival> {
        let waiting = turn::take(connection, &self.context);
        self.context.options.stop.cut_short(waiting).await
    }

    /// A connection that the session cannot do without. A request to stop ends the wait for it.
    async fn connect(&self, database: Option<&str>) -> Result<Connection> {
        let connecting = self.connect_when_free(database);
        self.context.options.stop.cut_short(connecting).await
    }

    /// If the server is full, this says so, and waits for a free slot as long as for a lock.
    async fn connect_when_free(&self, database: Option<&str>) -> Result<Connection> {
        let mut outcome = self.connect_within(database, SLOT_LINGERS).await;
        if outcome.as_ref().is_err_and(Refusal::is_full) {
            self.context
                .report(Event::Notice("waiting for a free connection".to_owned()));
            let limit = self.context.options.lock_timeout;
            outcome = self.connect_within(database, limit).await;
        }
        outcome.map_err(Refusal::into_error)
    }

    /// Logs in, and keeps trying for `limit` while the server is full.
    async fn connect_within(
        &self,
        database: Option<&str>,
        limit: Duration,
    ) -> Result<Connection, Refusal> {
        let started = Instant::now();
        let mut pause = FIRST_PAUSE;
        loop {
            match login::connect(&self.settings, database, &self.timeout).await {
                Err(refusal) if refusal.is_full() && started.elapsed() < limit => {}
                outcome => return outcome,
            }
            let time_left = limit.saturating_sub(started.elapsed());
            tokio::time::sleep(pause.min(time_left)).await;
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        // Hanging up would end the turn too, but a pooler would then have to discard its connection
        // to the server. One poll hands the statement to the driver, which sends it before it
        // closes.
        if let Turn::Held(holder) = &self.turn {
            let _ = holder.batch_execute("ROLLBACK").now_or_never();
        }
    }
}

/// Whether the connection can run `sql`. A server that does not answer at all is an error.
async fn still_works(connection: &Connection, sql: &str) -> Result<bool> {
    match connection.run(sql).await {
        Ok(()) => Ok(true),
        Err(Fault::Driver(_)) => Ok(false),
        Err(Fault::Silent(silence)) => Err(silence.error("a check of the connection")),
    }
}

/// The conflict that makes an apply read again, since what it read may be stale.
fn overtaken() -> Error {
    Error::new(ErrorKind::Conflict, "another apply has just finished")
}
