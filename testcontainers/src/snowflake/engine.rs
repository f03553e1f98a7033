//! Runs statements against the shared account.

use std::sync::{Mutex, MutexGuard, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use super::account::{Account, Session};
use super::error::Result;
use super::sql::{self, Source, Statement};
use super::{Judge, Options, Rows};

type Observer = Box<dyn FnMut(&str, &Judge<'_>) + Send>;

/// Poisoning is ignored throughout: one observer's failed assertion should not become many unrelated failures.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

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

    pub fn run(&self, session: &mut Session, source: &Source<'_>) -> Result<Rows> {
        match sql::parse(source, session.fold_quoted)? {
            Statement::Read(read) => self.account().read(session, read),
            Statement::Write(write) => {
                let mut account = self.account_mut();
                let result = account.write(session, write);
                // Under the lock, so that no state goes unseen; on failure too, since part may have taken effect.
                if let Some(observer) = lock(&self.observer).as_mut() {
                    observer(source.text, &Judge(&account));
                }
                result
            }
        }
    }
}
