//! Running a script: each transaction is read back before its COMMIT, and rolled back if it does not show the changes.

mod failure;
mod locks;
mod proof;

use std::pin::pin;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use futures_util::future::{Either, select};
use futures_util::{StreamExt, stream};
use regrant_core::backend::{Batch, Job, Outcome};
use regrant_core::{Error, ErrorKind, Event, Result, Status};
use secrecy::ExposeSecret;

use self::failure::{failure, shortened};
use self::locks::Watch;
use crate::connect::Connection;
use crate::session::Login;

/// How many statements are sent ahead of their answers.
const IN_FLIGHT: usize = 64;

pub(crate) async fn run(login: &mut Login, job: &Job<'_>, outcome: &mut Outcome) -> Result<()> {
    let home = login.take_home().await?;
    let login = &*login;
    let home_name = job.before.default_database.map(|id| job.before.object(id).name());
    if let [only] = &job.script.batches[..]
        && only.database.as_deref() == home_name
    {
        return Transaction { login, job, at: 0, connection: &home, takes_turn: true }.run(outcome).await;
    }
    // The turn has to last for all transactions, so a connection of its own holds it.
    home.batch_execute("BEGIN; SET LOCAL idle_in_transaction_session_timeout = 0")
        .await
        .map_err(|error| failure(&error, "BEGIN"))?;
    stoppable(login, &home, locks::take_turn(login, &home)).await?;
    for (at, batch) in job.script.batches.iter().enumerate() {
        login.context.options.stop.check()?;
        let connection =
            login.settings.connect(batch.database.as_deref().filter(|name| Some(*name) != home_name)).await?;
        Transaction { login, job, at, connection: &connection, takes_turn: false }.run(outcome).await?;
    }
    Ok(())
}

/// Gives up `work` when a stop is requested. The caller then closes the connection, which rolls back.
async fn stoppable<T>(login: &Login, connection: &Connection, work: impl Future<Output = Result<T>>) -> Result<T> {
    match select(pin!(login.context.options.stop.requested()), pin!(work)).await {
        Either::Left((stopped, _)) => {
            connection.cancel().await;
            Err(stopped)
        }
        Either::Right((result, _)) => result,
    }
}

struct Transaction<'a> {
    login: &'a Login,
    job: &'a Job<'a>,
    /// Its place among the script's batches.
    at: usize,
    connection: &'a Connection,
    takes_turn: bool,
}

impl Transaction<'_> {
    fn batch(&self) -> &Batch {
        &self.job.script.batches[self.at]
    }

    async fn run(&self, outcome: &mut Outcome) -> Result<()> {
        let done = AtomicUsize::new(0);
        let work = async {
            let process = self.begin().await?;
            let watch = Watch::new(self.login, process);
            watch.over(&done, self.execute(&done, outcome)).await?;
            proof::read_back(self.login, self.connection, self.job, self.at, outcome).await
        };
        stoppable(self.login, self.connection, work).await?;
        outcome.mark_batch(self.at, Status::Unknown);
        let committed = self.connection.batch_execute("COMMIT").await;
        // Only an ordinary error says that the commit did not happen: after a fatal one it may have.
        let is_refused = |error: &tokio_postgres::Error| {
            error
                .as_db_error()
                .is_some_and(|error| error.parsed_severity() == Some(tokio_postgres::error::Severity::Error))
        };
        match &committed {
            Ok(()) => outcome.mark_batch(self.at, Status::Done),
            Err(error) if is_refused(error) => outcome.mark_batch(self.at, Status::RolledBack),
            Err(_) => {}
        }
        committed.map_err(|error| failure(&error, "COMMIT"))
    }

    /// Opens the transaction, and gives the server's process id.
    async fn begin(&self) -> Result<i32> {
        let opening: Vec<&str> =
            self.batch().opening.iter().map(String::as_str).filter(|line| !line.starts_with('\\')).collect();
        self.connection.batch_execute(&opening.join("\n")).await.map_err(|error| failure(&error, "BEGIN"))?;
        if self.takes_turn {
            locks::take_turn(self.login, self.connection).await?;
        }
        let process = self.connection.query_typed_one("SELECT pg_catalog.pg_backend_pid()", &[]).await;
        process.and_then(|row| row.try_get(0)).map_err(|error| failure(&error, "BEGIN"))
    }

    /// Until COMMIT, what has run counts as rolled back, since it will be if anything goes wrong.
    async fn execute(&self, done: &AtomicUsize, outcome: &mut Outcome) -> Result<()> {
        let (statements, batches) = (&self.batch().statements, &self.job.script.batches);
        let count = |batches: &[Batch]| batches.iter().map(|batch| batch.statements.len()).sum::<usize>();
        let (earlier, total) = (count(&batches[..self.at]), count(batches));
        let send = |at: usize| async move {
            match &statements[at].secret {
                // The driver logs the text of a batch, and not that of a typed statement.
                Some(secret) => self.connection.execute_typed(secret.expose_secret(), &[]).await.map(drop),
                None => self.connection.batch_execute(&statements[at].text).await,
            }
        };
        let mut answers = stream::iter(0..statements.len()).map(send).buffered(IN_FLIGHT);
        for (at, statement) in statements.iter().enumerate() {
            outcome.mark(self.at, at, Status::RolledBack);
            if let Some(Err(error)) = answers.next().await {
                if error.as_db_error().is_some() {
                    outcome.mark(self.at, at, Status::Failed);
                }
                return Err(failure(&error, &shortened(&statement.text)));
            }
            done.store(at + 1, Relaxed);
            self.login.context.report(Event::Progress { done: earlier + at + 1, total });
        }
        let is_no_op = |warning: &tokio_postgres::error::DbError| matches!(warning.code().code(), "01006" | "01007");
        match self.connection.take_warnings().into_iter().find(is_no_op) {
            Some(warning) => {
                Err(Error::new(ErrorKind::Failed, format!("the server passed over a statement: {}", warning.message()))
                    .help("the transaction was rolled back; the login needs the privileges of that object's owner"))
            }
            None => Ok(()),
        }
    }
}
