//! Runs statements against the shared account.

use std::sync::{Mutex, MutexGuard, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use super::account::{Account, Session};
use super::error::Result;
use super::sql::{self, LexedStatement, Statement};
use super::{Judge, Options, Rows};

/// Called with the text of each statement that can change the account, and the state that it left.
type Observer = Box<dyn FnMut(&str, &Judge<'_>) + Send>;

/// Locks a mutex. Poisoning is ignored throughout, so that one observer's failed assertion does not
/// become many unrelated failures.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The account behind a lock: reads run side by side, and writes one at a time.
pub struct Engine {
    account: RwLock<Account>,
    pub observer: Mutex<Option<Observer>>,
}

impl Engine {
    pub fn new(options: &Options) -> Self {
        Self {
            account: RwLock::new(Account::new(options)),
            observer: Mutex::new(None),
        }
    }

    pub fn account(&self) -> RwLockReadGuard<'_, Account> {
        self.account.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn account_mut(&self) -> RwLockWriteGuard<'_, Account> {
        self.account.write().unwrap_or_else(PoisonError::into_inner)
    }

    /// Parses and runs one statement.
    pub fn run(&self, session: &mut Session, source: &LexedStatement<'_>) -> Result<Rows> {
        let fold_quoted = self.account().folds_quoted(session);
        match sql::parse(source, fold_quoted)? {
            Statement::Read(read) => {
                let account = self.account();
                let mut rows = account.read(session, read)?;
                if let Some(limit) = account.row_limit(session) {
                    rows.cells.truncate(limit);
                }
                Ok(rows)
            }
            Statement::Write(write) => {
                let mut account = self.account_mut();
                let result = account.write(session, write);
                // The observer runs under the lock, so that no state goes unseen. It runs after a
                // failure too, since part of the statement may have taken effect.
                if let Some(observer) = lock(&self.observer).as_mut() {
                    observer(source.text, &Judge(&account));
                }
                result
            }
        }
    }
}
