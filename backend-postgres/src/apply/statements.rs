//! Sending the statements of one transaction, and recording what became of each.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::{StreamExt, stream};
use regrant_core::backend::{Outcome, PrincipalId};
use regrant_core::{Error, ErrorKind, Event, Result, Status};
use secrecy::{ExposeSecret, SecretString};
use tokio_postgres::error::SqlState;

use super::Apply;
use super::failure::{Setback, shortened};
use super::secrets::Logging;
use crate::connect::{Connection, Fault};
use crate::script::{Command, Password, PasswordFormat, set_password_sql};

/// How many statements are sent ahead of their answers.
const IN_FLIGHT: usize = 64;

/// A step as SQL.
struct Statement {
    /// What the script shows. It is also what is sent, unless there is a `secret`.
    text: String,
    secret: Option<SecretString>,
}

/// The statements of one transaction.
pub(super) struct Statements<'a> {
    apply: Apply<'a>,
    /// The index of the transaction.
    transaction: usize,
    statements: Vec<Statement>,
    /// How many statements the earlier transactions have.
    done_before: usize,
    /// How many statements all transactions have.
    total: usize,
    /// The statement that failed in the last try, or `usize::MAX`. The next try waits for its
    /// answer, since those sent behind it would only fill the server's log with errors.
    last_failed: AtomicUsize,
}

impl<'a> Statements<'a> {
    /// Spells the steps of the transaction at index `transaction`, and hashes its passwords.
    pub fn new(apply: Apply<'a>, transaction: usize) -> Result<Self> {
        let transactions = &apply.steps.transactions;
        let mut statements = Vec::new();
        for step in &transactions[transaction].steps {
            let secret = match &step.command {
                Command::SetPassword { role, password } => {
                    Some(secret_sql(apply, *role, password)?)
                }
                _ => None,
            };
            let text = step.command.sql(apply.job.before);
            statements.push(Statement { text, secret });
        }
        let mut done_before = 0;
        let mut total = 0;
        for (index, other) in transactions.iter().enumerate() {
            if index < transaction {
                done_before += other.steps.len();
            }
            total += other.steps.len();
        }
        Ok(Self {
            apply,
            transaction,
            statements,
            done_before,
            total,
            last_failed: AtomicUsize::new(usize::MAX),
        })
    }

    pub fn has_secret(&self) -> bool {
        self.statements
            .iter()
            .any(|statement| statement.secret.is_some())
    }

    /// Sends them all. Until COMMIT, what has run counts as rolled back, since it will be if
    /// anything goes wrong.
    pub async fn send(
        &self,
        connection: &Connection,
        logging: &Logging,
        outcome: &mut Outcome,
    ) -> Result<(), Setback> {
        let last_failed = self.last_failed.load(Ordering::Relaxed);
        let mut first_unsent = 0;
        for (index, statement) in self.statements.iter().enumerate() {
            if let Some(secret) = &statement.secret {
                self.pipeline(connection, first_unsent..index, outcome)
                    .await?;
                outcome.mark(self.transaction, index, Status::RolledBack);
                let answer = logging.send_unlogged(connection, secret).await;
                self.record(index, answer, outcome)?;
                first_unsent = index + 1;
            } else if index == last_failed {
                self.pipeline(connection, first_unsent..index + 1, outcome)
                    .await?;
                first_unsent = index + 1;
            }
        }
        let rest = first_unsent..self.statements.len();
        self.pipeline(connection, rest, outcome).await
    }

    /// Sends statements that hold no secret, and returns once all have succeeded.
    async fn pipeline(
        &self,
        connection: &Connection,
        indexes: Range<usize>,
        outcome: &mut Outcome,
    ) -> Result<(), Setback> {
        let mut answers = stream::iter(indexes.clone())
            .map(|index| connection.batch_execute(&self.statements[index].text))
            .buffered(IN_FLIGHT);
        for index in indexes {
            outcome.mark(self.transaction, index, Status::RolledBack);
            let next_answer = async { answers.next().await.unwrap_or(Ok(())) };
            let answer = connection.ask(next_answer).await;
            self.record(index, answer, outcome)?;
        }
        check_warnings(connection)?;
        Ok(())
    }

    fn record(
        &self,
        index: usize,
        answer: Result<(), Fault>,
        outcome: &mut Outcome,
    ) -> Result<(), Setback> {
        if let Err(fault) = answer {
            if let Fault::Driver(error) = &fault
                && error.as_db_error().is_some()
            {
                outcome.mark(self.transaction, index, Status::Failed);
            }
            self.last_failed.store(index, Ordering::Relaxed);
            return Err(Setback::new(
                fault,
                &shortened(&self.statements[index].text),
            ));
        }
        self.apply.report(Event::Progress {
            done: self.done_before + index + 1,
            total: self.total,
        });
        Ok(())
    }
}

/// The statement that really sets a password. The salt is drawn here and not when the plan is
/// rendered, so that rendering gives the same steps every time.
fn secret_sql(apply: Apply<'_>, role: PrincipalId, password: &Password) -> Result<SecretString> {
    let Some(value) = &password.value else {
        let message = format!("{} was not read", password.source);
        return Err(Error::new(ErrorKind::Input, message));
    };
    let state = apply.job.before;
    let value = value.expose_secret();
    match password.format {
        PasswordFormat::Plain => Ok(set_password_sql(state, role, value)),
        PasswordFormat::Verifier => match apply.facts.hashing.verifier(value) {
            Ok(verifier) => Ok(set_password_sql(state, role, &verifier)),
            Err(cause) => {
                let message = format!("cannot make a salt for a password: {cause}");
                Err(Error::new(ErrorKind::Failed, message))
            }
        },
    }
}

/// The server only warns of a GRANT or REVOKE that it has no authority to carry out.
fn check_warnings(connection: &Connection) -> Result<()> {
    for warning in connection.take_warnings() {
        if *warning.code() == SqlState::WARNING_PRIVILEGE_NOT_GRANTED
            || *warning.code() == SqlState::WARNING_PRIVILEGE_NOT_REVOKED
        {
            let message = format!("the server passed over a statement: {}", warning.message());
            let help = "the transaction was rolled back; the login needs the privileges of that \
                        object's owner";
            return Err(Error::new(ErrorKind::Failed, message).help(help));
        }
    }
    Ok(())
}
