//! One login on one controller, as the core drives it.

use std::sync::Arc;

use regrant_core::backend::{
    Context, Difference, Job, Outcome, Problems, Script, Session, State, Target, Wanted, async_trait,
};
use regrant_core::{Error, ErrorKind, Result};

use crate::connect::Client;
use crate::read::{self, Estate, Reach};
use crate::section::Rules;
use crate::{apply, script, wanted};

pub(crate) struct Controller(pub Arc<Rules>);

#[async_trait]
impl Target for Controller {
    async fn connect(&self, context: Context) -> Result<Box<dyn Session>> {
        let client = Client::connect(&self.0.keys, &context.options.environment).await?;
        Ok(Box::new(Login { rules: self.0.clone(), estate: Estate::new(client.peer.clone()), client, context }))
    }
}

struct Login {
    rules: Arc<Rules>,
    client: Client,
    context: Context,
    /// What the last read found.
    estate: Estate,
}

#[async_trait]
impl Session for Login {
    async fn read(&mut self) -> Result<State> {
        let Rules { listings, offboarded, .. } = &*self.rules;
        let assigned = listings.iter().flat_map(|listing| &listing.assignments).map(|assignment| &assignment.principal);
        let named = assigned.chain(offboarded.iter().map(|account| &account.value));
        let reach = Reach {
            is_everything: self.context.reads_everything || !offboarded.is_empty(),
            is_thorough: self.context.reads_everything,
            objects: listings.iter().map(|listing| listing.name.clone()).collect(),
            principals: named.map(|name| self.client.peer.flavour.fold(name)).collect(),
        };
        self.estate = read::read(&self.client, &reach).await?;
        let mut state = read::to_state(&self.estate, &reach);
        state.blind_spots = read::blind_spots(&self.estate, &reach);
        Ok(state)
    }

    fn wanted(&self, state: &mut State, problems: &Problems) -> Wanted {
        wanted::resolve(&self.rules, &self.estate, state, problems)
    }

    fn script(&self, difference: &Difference<'_>) -> Script {
        script::write(&self.rules, &self.estate, self.client.alias(), difference)
    }

    async fn apply(&mut self, job: &Job<'_>, outcome: &mut Outcome) -> Result<()> {
        let calls = script::calls(self.estate.flavour(), job.before, job.changes)
            .map_err(|cause| Error::new(ErrorKind::Refused, cause))?;
        apply::Run { client: &self.client, context: &self.context, planned: &self.estate, job }
            .apply(&calls, outcome)
            .await
    }
}
