//! The core's traits for one account and for a login on it. The work is done in other modules.

use std::sync::{Arc, Mutex, PoisonError};

use regrant_core::Result;
use regrant_core::backend::{
    Context, Difference, Job, Outcome, Problems, Script, Session, State, Target, Wanted,
    async_trait,
};

use crate::connect::Connection;
use crate::facts::Facts;
use crate::read::{self, ReadContext};
use crate::section::Account;
use crate::steps::Steps;
use crate::{apply, resolve, script};

#[async_trait]
impl Target for Account {
    async fn connect(&self, context: Context) -> Result<Box<dyn Session>> {
        let connection = Connection::open(&self.keys, &context.options).await?;
        Ok(Box::new(AccountSession {
            account: self.clone(),
            connection,
            context,
            facts: Facts::default(),
            steps: Mutex::default(),
        }))
    }
}

/// A login on one account.
struct AccountSession {
    account: Account,
    connection: Connection,
    context: Context,
    /// From the latest read.
    facts: Facts,
    /// Those of the latest script.
    steps: Mutex<Arc<Steps>>,
}

impl AccountSession {
    fn read_context(&self) -> ReadContext<'_> {
        ReadContext {
            connection: &self.connection,
            rules: &self.account.rules,
            stated_role: self.account.keys.role(),
            options: &self.context.options,
            reads_everything: self.context.reads_everything,
            for_login: self.context.for_login.as_deref(),
        }
    }
}

#[async_trait]
impl Session for AccountSession {
    async fn read(&mut self) -> Result<State> {
        let snapshot = read::read(self.read_context()).await?;
        self.facts = snapshot.facts;
        Ok(snapshot.state)
    }

    fn wanted(&self, state: &mut State, problems: &Problems) -> Wanted {
        resolve::resolve(
            &self.account.rules,
            state,
            &self.facts,
            &self.context,
            problems,
        )
    }

    fn script(&self, difference: &Difference<'_>) -> Script {
        let rendered = script::render(&self.account.rules, &self.facts, difference);
        *self.steps.lock().unwrap_or_else(PoisonError::into_inner) = Arc::new(rendered.steps);
        rendered.script
    }

    async fn apply(&mut self, job: &Job<'_>, outcome: &mut Outcome) -> Result<()> {
        let steps = self
            .steps
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone();
        apply::apply(self.read_context(), &self.context, job, &steps, outcome).await
    }
}
