//! Running the steps. Each transaction is read back before its COMMIT, and is rolled back if it
//! does not show the changes ([`proof`]).
//!
//! A transaction gives way to other work. There are two ways in which it could make a migration
//! fail:
//!
//! - **A deadlock.** The migration has altered `z` and now wants `a`, while the apply has `a` and
//!   waits for `z`. The server ends whichever looks for the deadlock first, which each does once it
//!   has waited for `deadlock_timeout`. So an apply that holds anything waits only for a small part
//!   of that time, and then rolls back and tries again ([`retry`]).
//! - **`tuple concurrently updated`.** The apply has changed a catalog row, and the migration waits
//!   to change it too. The migration fails if the apply commits, and goes on if that rolls back. So
//!   an apply locks its tables first, which makes the migration wait before it reads the row
//!   ([`locks`]), and does not commit while anyone waits for a row ([`commit`]).

mod commit;
mod failure;
mod footprint;
mod lock_mode;
mod locks;
mod proof;
mod retry;
mod secrets;
mod statements;
mod transaction;
mod watch;

use regrant_core::backend::{Job, Outcome};
use regrant_core::{Event, Options, Result};

use self::statements::Statements;
use self::transaction::TransactionRunner;
use crate::connect::Pool;
use crate::facts::Facts;
use crate::read::ReadContext;
use crate::script::Steps;

/// One apply on one server, with all that it needs.
#[derive(Clone, Copy)]
pub(crate) struct Apply<'a> {
    pub pool: &'a Pool,
    /// For reading back. It also has the options and the listener for events.
    pub reading: ReadContext<'a>,
    pub facts: &'a Facts,
    pub job: &'a Job<'a>,
    pub steps: &'a Steps,
}

impl<'a> Apply<'a> {
    /// Runs the transactions in order, and stops at the first that fails.
    pub async fn run(self, outcome: &mut Outcome) -> Result<()> {
        for index in 0..self.steps.transactions.len() {
            self.options().stop.check()?;
            let statements = Statements::new(self, index)?;
            let database = self.other_database(index);
            let connection = self.pool.take(database).await?;
            let mut runner = TransactionRunner::new(self, index, statements, &connection);
            let result = runner.run(outcome).await;
            // The connection may be the one that holds the turn, so it is kept after a failure too.
            if runner.may_be_open() {
                connection.close().await;
            } else {
                self.pool.put_back(database, connection);
            }
            result?;
        }
        Ok(())
    }

    /// The database of the transaction at `index`, unless it is the configured one.
    fn other_database(self, index: usize) -> Option<&'a str> {
        let state = self.job.before;
        let database = self.steps.transactions[index].database;
        if Some(database) == state.default_database {
            return None;
        }
        Some(state.object(database).name())
    }

    fn options(self) -> &'a Options {
        &self.reading.context.options
    }

    fn report(self, event: Event) {
        self.reading.context.report(event);
    }
}
