//! Running a script: each transaction is read back before its COMMIT, and rolled back if it does not show the changes.
//!
//! A transaction gives way to other work. There are two ways in which it could make a migration fail:
//!
//! - **A deadlock.** The migration has altered `z` and now wants `a`, while the apply has `a` and waits for `z`. The
//!   server ends whichever looks first, which each does once it has waited for `deadlock_timeout`. So an apply that holds
//!   anything waits only for a small part of that time, and then rolls back and tries again ([`patience`]).
//! - **`tuple concurrently updated`.** The apply has changed a catalog row, and the migration waits to change it too. It
//!   fails if the apply commits, and goes on if that rolls back. So an apply locks its tables first, which makes the
//!   migration wait before it reads the row ([`locks`]), and does not commit while anyone waits for a row ([`commit`]).

mod commit;
mod failure;
mod footprint;
mod locks;
mod patience;
mod proof;
mod secrets;
mod transaction;
mod watch;

use regrant_core::Result;
use regrant_core::backend::{Job, Outcome};

use self::transaction::Transaction;
use crate::session::Login;

pub(crate) async fn run(login: &Login, job: &Job<'_>, outcome: &mut Outcome) -> Result<()> {
    let home = job
        .before
        .default_database
        .map(|id| job.before.object(id).name());
    for (at, batch) in job.script.batches.iter().enumerate() {
        login.context.options.stop.check()?;
        let database = batch.database.as_deref().filter(|name| Some(*name) != home);
        let connection = login.pool.take(database).await?;
        let mut transaction = Transaction::new(login, job, at, &connection);
        let result = transaction.run(outcome).await;
        // The connection may be the one that holds the turn, so it is kept after a failure too.
        if transaction.is_open() {
            connection.close().await;
        } else {
            login.pool.put_back(database, connection);
        }
        result?;
    }
    Ok(())
}
