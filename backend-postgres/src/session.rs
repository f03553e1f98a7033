//! One login on one server.

use std::sync::Arc;

use regrant_core::Result;
use regrant_core::backend::{
    Context, Difference, Job, Outcome, Problems, Script, Session, State, Target, Wanted,
    async_trait,
};

use crate::connect::{Pool, Settings};
use crate::facts::Facts;
use crate::read::ReadContext;
use crate::section::Server;
use crate::{apply, read, script, wanted};

pub(crate) struct Login {
    pub server: Server,
    pub settings: Arc<Settings>,
    pub context: Context,
    pub pool: Pool,
    /// What the last read found besides the state.
    pub facts: Facts,
}

#[async_trait]
impl Target for Server {
    async fn connect(&self, context: Context) -> Result<Box<dyn Session>> {
        let settings = self.settings(&context.options.environment)?;
        Ok(Box::new(
            Login::open(self.clone(), settings, context).await?,
        ))
    }
}

impl Login {
    pub fn read_context(&self) -> ReadContext<'_> {
        ReadContext {
            rules: &self.server.rules,
            settings: &self.settings,
            context: &self.context,
        }
    }

    pub async fn open(server: Server, settings: Settings, context: Context) -> Result<Self> {
        let settings = Arc::new(settings.with_timeout(context.options.timeout));
        let pool = Pool::open(Arc::clone(&settings), context.clone()).await?;
        Ok(Self {
            server,
            settings,
            context,
            pool,
            facts: Facts::default(),
        })
    }
}

#[async_trait]
impl Session for Login {
    async fn read(&mut self) -> Result<State> {
        self.pool.renew_turn().await?;
        let (state, facts) = read::everything(self.read_context(), &self.pool).await?;
        self.facts = facts;
        Ok(state)
    }

    fn wanted(&self, state: &mut State, problems: &Problems) -> Wanted {
        wanted::resolve(
            &self.server.rules,
            state,
            &self.facts,
            &self.context,
            problems,
        )
    }

    fn script(&self, difference: &Difference<'_>) -> Script {
        script::write(&script::Setup::of(self), difference)
    }

    async fn take_turn(&mut self) -> Result<()> {
        self.pool.take_turn().await
    }

    async fn apply(&mut self, job: &Job<'_>, outcome: &mut Outcome) -> Result<()> {
        apply::run(self, job, outcome).await
    }
}
