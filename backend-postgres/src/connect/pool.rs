//! The connections of one session: the one that it works on, and the one that holds its turn.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use regrant_core::backend::Context;
use regrant_core::{Error, ErrorKind, Event, Result};

use super::failure::Refusal;
use super::turn::{self, Arrival};
use super::{Connection, Fault, Settings};

/// How long a connection that was closed may still count against a limit.
const SLOT_LINGERS: Duration = Duration::from_millis(250);
/// A pooler that has no second server connection does not refuse. It lets the client wait.
const POOLER_WAIT: Duration = Duration::from_secs(2);
/// Brings the turn's transaction back from any error in what else it was asked.
pub(crate) const RECOVER: &str = "ROLLBACK TO turn";

/// How the session holds its turn.
enum Turn {
    /// It has not asked for one, or it is behind a pooler with a single connection for it. Each transaction of an apply
    /// then claims the turn for itself.
    InEachTransaction,
    /// The usual way: a transaction stays open on a connection of its own, which also works behind a pooler.
    Held(Box<Connection>),
    /// The server allows no second connection, so the one at work holds the turn until it closes.
    OnEachConnection,
}

struct Idle {
    /// `None` is the configured database.
    database: Option<String>,
    connection: Connection,
}

pub(crate) struct Pool {
    settings: Arc<Settings>,
    context: Context,
    /// It is between transactions.
    idle: Mutex<Option<Idle>>,
    turn: Turn,
    /// Whether another apply got in since the last read began.
    was_overtaken: AtomicBool,
}

impl Pool {
    /// Logs in to the configured database.
    pub(crate) async fn open(settings: Arc<Settings>, context: Context) -> Result<Self> {
        let pool = Self {
            settings,
            context,
            idle: Mutex::default(),
            turn: Turn::InEachTransaction,
            was_overtaken: AtomicBool::new(false),
        };
        pool.put_back(None, pool.connect(None).await?);
        Ok(pool)
    }

    /// A connection to `database`, or else to the configured one. An idle one to any other is closed to make room.
    /// One that is not put back is closed, which rolls its work back.
    pub(crate) async fn take(&self, database: Option<&str>) -> Result<Connection> {
        let idle = self
            .idle
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .take();
        if let Some(idle) = idle {
            if idle.database.as_deref() == database {
                // It may have been lost while a person was reading the plan, and only using it shows that.
                match idle.connection.run("").await {
                    Ok(()) => return Ok(idle.connection),
                    Err(Fault::Silent(silence)) => {
                        return Err(silence.error("a check of the connection"));
                    }
                    Err(Fault::Driver(_)) => {}
                }
            } else if matches!(self.turn, Turn::OnEachConnection) {
                turn::let_go(&idle.connection).await;
            }
            idle.connection.close().await;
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

    /// Keeps a connection that is between transactions for the next [`Pool::take`].
    pub(crate) fn put_back(&self, database: Option<&str>, connection: Connection) {
        let idle = Idle {
            database: database.map(str::to_owned),
            connection,
        };
        *self.idle.lock().unwrap_or_else(PoisonError::into_inner) = Some(idle);
    }

    /// One more connection, or `None` if the server has no room for it.
    pub(crate) async fn spare(&self, database: &str) -> Result<Option<Connection>> {
        // The server has refused one already, and the turn has to move with the work.
        if matches!(self.turn, Turn::OnEachConnection) {
            return Ok(None);
        }
        match self.settings.try_connect(Some(database)).await {
            Ok(connection) => Ok(Some(connection)),
            Err(Refusal::ServerFull(_) | Refusal::PoolerFull(_)) => Ok(None),
            Err(Refusal::Other(error)) => Err(error),
        }
    }

    /// Waits until no other apply is at work on the server, and keeps others waiting until this is dropped.
    pub(crate) async fn take_turn(&mut self) -> Result<()> {
        self.turn = Turn::InEachTransaction;
        // Only one connection waits, so that those who wait leave room for the one at work.
        let holder = self.take(None).await?;
        self.wait_for_turn(&holder).await?;
        let worker = match self.connect_within(None, SLOT_LINGERS).await {
            Ok(worker) => Some(worker),
            Err(Refusal::PoolerFull(_)) => None,
            // A pooler that let one client in to a database does not ask the server about the next, so there is none.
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

    /// Waits for the apply that had the turn when a transaction claimed it, and gives the error that leads to a new read.
    pub(crate) async fn wait_out(&self, connection: &Connection) -> Result<Error> {
        self.wait_for_turn(connection).await?;
        connection.run("ROLLBACK").await.map_err(turn::failed)?;
        Ok(overtaken())
    }

    /// The connection that holds the turn. It has time to look at what the working one waits for. Start with [`RECOVER`].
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
        match holder.run(RECOVER).await {
            Ok(()) => Ok(false),
            Err(Fault::Driver(_)) => Ok(true),
            Err(Fault::Silent(silence)) => Err(silence.error("a check of the connection")),
        }
    }

    async fn wait_for_turn(&self, connection: &Connection) -> Result<Arrival> {
        self.context
            .options
            .stop
            .cut_short(turn::take(connection, &self.context))
            .await
    }

    /// A connection that the session cannot do without. A free slot is waited for as a lock is.
    async fn connect(&self, database: Option<&str>) -> Result<Connection> {
        let options = &self.context.options;
        let patiently = async {
            match self.connect_within(database, SLOT_LINGERS).await {
                Err(Refusal::ServerFull(_) | Refusal::PoolerFull(_)) => {}
                outcome => return outcome.map_err(Refusal::into_error),
            }
            self.context
                .report(Event::Notice("waiting for a free connection".to_owned()));
            self.connect_within(database, options.lock_timeout)
                .await
                .map_err(Refusal::into_error)
        };
        options.stop.cut_short(patiently).await
    }

    async fn connect_within(
        &self,
        database: Option<&str>,
        limit: Duration,
    ) -> Result<Connection, Refusal> {
        let started = Instant::now();
        let mut pause = Duration::from_millis(20);
        loop {
            match self.settings.try_connect(database).await {
                Err(Refusal::ServerFull(_) | Refusal::PoolerFull(_))
                    if started.elapsed() < limit => {}
                outcome => return outcome,
            }
            tokio::time::sleep(pause.min(limit.saturating_sub(started.elapsed()))).await;
            pause = (pause * 2).min(Duration::from_millis(500));
        }
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        // Hanging up would end the turn too, but a pooler would then have to discard its connection to the server.
        // One poll hands the statement to the driver, which sends it before it closes.
        if let Turn::Held(holder) = &self.turn {
            let _ = holder.batch_execute("ROLLBACK").now_or_never();
        }
    }
}

fn overtaken() -> Error {
    Error::new(ErrorKind::Conflict, "another apply has just finished")
}
