//! One login on one server.

use regrant_core::Result;
use regrant_core::backend::{Context, Difference, Job, Outcome, Problems, Script, Session, State, Wanted, async_trait};

use crate::connect::{Connection, Settings};
use crate::read::Facts;
use crate::section::Server;
use crate::{apply, read, script, wanted};

pub(crate) struct Login {
    pub server: Server,
    pub settings: Settings,
    pub context: Context,
    /// To the configured database. It is between transactions whenever it is here.
    pub home: Option<Connection>,
    /// What the last read found besides the state.
    pub facts: Facts,
}

impl Login {
    pub async fn open(server: Server, settings: Settings, context: Context) -> Result<Self> {
        let home = Some(settings.connect(None).await?);
        Ok(Self { server, settings, context, home, facts: Facts::default() })
    }

    /// The connection to the configured database. One that is not put back is closed, which rolls its work back.
    pub async fn take_home(&mut self) -> Result<Connection> {
        match self.home.take().filter(|home| !home.is_closed()) {
            Some(home) => Ok(home),
            None => self.settings.connect(None).await,
        }
    }
}

#[async_trait]
impl Session for Login {
    async fn read(&mut self) -> Result<State> {
        // A connection may have been lost while a person was reading the plan, and only using it shows that.
        let is_old = self.facts.major != 0 && self.home.is_some();
        let home = if is_old { self.settings.connect(None).await? } else { self.take_home().await? };
        let (state, facts) = read::everything(self, &home).await?;
        (self.home, self.facts) = (Some(home), facts);
        Ok(state)
    }

    fn wanted(&self, state: &mut State, problems: &Problems) -> Wanted {
        wanted::resolve(self, state, problems)
    }

    fn script(&self, difference: &Difference<'_>) -> Script {
        script::write(&script::Setup::of(self), difference)
    }

    async fn apply(&mut self, job: &Job<'_>, outcome: &mut Outcome) -> Result<()> {
        apply::run(self, job, outcome).await
    }
}
