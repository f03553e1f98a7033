//! One login on one server. All of this backend's I/O starts here.

use std::sync::Arc;

use regrant_core::Result;
use regrant_core::backend::{
    Context, Job, Outcome, ReadRequest, Rules, Session, Snapshot, async_trait,
};

use crate::apply::Apply;
use crate::attributes::References;
use crate::connect::{Pool, Settings};
use crate::facts::Facts;
use crate::read::{self, ReadContext};
use crate::script::Steps;
use crate::section::Server;

/// The connections to a server, with what reading and applying need to know of its target.
pub(crate) struct Login {
    rules: Arc<Rules>,
    references: Arc<References>,
    settings: Arc<Settings>,
    context: Context,
    pool: Pool,
}

impl Login {
    /// Logs in to the configured database of `server`.
    pub async fn open(server: &Server, context: Context) -> Result<Self> {
        let settings = Arc::new(server.settings(&context.options.environment)?);
        let pool = Pool::open(Arc::clone(&settings), context.clone()).await?;
        Ok(Self {
            rules: Arc::clone(&server.rules),
            references: Arc::clone(&server.references),
            settings,
            context,
            pool,
        })
    }

    fn read_context<'a>(&'a self, request: &'a ReadRequest) -> ReadContext<'a> {
        ReadContext {
            rules: &self.rules,
            passwords: &self.references.passwords,
            settings: &self.settings,
            context: &self.context,
            request,
        }
    }
}

#[async_trait]
impl Session for Login {
    type Facts = Facts;
    type Steps = Steps;

    async fn read(&mut self, request: &ReadRequest) -> Result<Snapshot<Facts>> {
        self.pool.renew_turn().await?;
        read::everything(self.read_context(request), &self.pool).await
    }

    async fn take_turn(&mut self) -> Result<()> {
        self.pool.take_turn().await
    }

    async fn apply(
        &mut self,
        job: &Job<'_>,
        facts: &Facts,
        steps: &Steps,
        outcome: &mut Outcome,
    ) -> Result<()> {
        // Reading back is always for the policy, and for this login.
        let request = ReadRequest::default();
        let apply = Apply {
            pool: &self.pool,
            reading: self.read_context(&request),
            facts,
            job,
            steps,
        };
        apply.run(outcome).await
    }
}
