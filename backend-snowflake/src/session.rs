//! The core's traits for one account and for a login on it. The work is done in other modules.

use std::sync::Arc;

use regrant_core::backend::{
    Context, Difference, Draft, Job, Outcome, Problems, ReadRequest, Reading, Rendered, Resolution,
    Session, Snapshot, Target, Vocabulary, async_trait,
};
use regrant_core::{Options, Result};

use crate::connect::Connection;
use crate::facts::Facts;
use crate::read::{self, Applier, ReadContext};
use crate::section::Account;
use crate::steps::Steps;
use crate::{apply, import, resolve, script, self_grants};

#[async_trait]
impl Target for Account {
    type Facts = Facts;
    type Steps = Steps;
    type Session = AccountSession;

    async fn connect(&self, context: Context) -> Result<AccountSession> {
        let connection = Connection::open(&self.keys, &context.options).await?;
        Ok(AccountSession {
            account: self.clone(),
            connection,
            context,
            request: ReadRequest::default(),
        })
    }

    fn vocabulary(&self, _: &Facts) -> Arc<Vocabulary> {
        self_grants::vocabulary(&self.extra_privileges.clone().unwrap_or_default())
    }

    fn reopen(
        &self,
        stored: Snapshot<Facts>,
        request: &ReadRequest,
        options: &Options,
    ) -> Result<Snapshot<Facts>> {
        let applier = request.for_login.as_deref().map(|name| Applier {
            name,
            stated_role: self.keys.role(),
            options,
        });
        read::reopen(&self.rules, applier, stored, request)
    }

    fn resolve(
        &self,
        snapshot: &Snapshot<Facts>,
        options: &Options,
        problems: &Problems,
    ) -> Resolution {
        resolve::resolve(&self.rules, snapshot, options, problems)
    }

    fn render(&self, facts: &Facts, difference: &Difference<'_>, _: &Options) -> Rendered<Steps> {
        script::render(self, facts, difference)
    }

    fn import(&self, facts: &Facts, reading: &Reading<'_>, draft: &mut Draft) -> Result<()> {
        import::write(facts, reading, draft)
    }
}

/// A login on one account.
pub(crate) struct AccountSession {
    account: Account,
    connection: Connection,
    context: Context,
    /// What the latest read was asked for. An apply reads back just as much.
    request: ReadRequest,
}

impl AccountSession {
    fn read_context(&self) -> ReadContext<'_> {
        ReadContext {
            connection: &self.connection,
            rules: &self.account.rules,
            extra_privileges: self.account.extra_privileges.as_ref(),
            stated_role: self.account.keys.role(),
            options: &self.context.options,
            request: &self.request,
        }
    }
}

#[async_trait]
impl Session for AccountSession {
    type Facts = Facts;
    type Steps = Steps;

    async fn read(&mut self, request: &ReadRequest) -> Result<Snapshot<Facts>> {
        self.request = request.clone();
        read::read(self.read_context()).await
    }

    async fn apply(
        &mut self,
        job: &Job<'_>,
        facts: &Facts,
        steps: &Steps,
        outcome: &mut Outcome,
    ) -> Result<()> {
        let reading = self.read_context();
        apply::Run::new(reading, &self.context, job, facts, steps)
            .run(outcome)
            .await
    }
}
