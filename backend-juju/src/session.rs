//! One login on one controller, as the core drives it.

use std::sync::Arc;

use regrant_core::backend::{
    Context, Difference, Job, Outcome, Problems, Script, Session, State, Target, Wanted,
    async_trait,
};
use regrant_core::{Error, ErrorKind, Result};

use crate::connect::Client;
use crate::kinds::OFFER;
use crate::read::{self, Estate, Reach};
use crate::section::{Listing, Rules};
use crate::{applier, apply, names, script, wanted};

pub(crate) struct Controller(pub Arc<Rules>);

#[async_trait]
impl Target for Controller {
    async fn connect(&self, context: Context) -> Result<Box<dyn Session>> {
        let client = Client::connect(&self.0.keys, &context.options).await?;
        Ok(Box::new(Login {
            rules: self.0.clone(),
            estate: Estate::new(client.peer.clone()),
            client,
            context,
        }))
    }
}

struct Login {
    rules: Arc<Rules>,
    client: Client,
    context: Context,
    /// What the last read found.
    estate: Estate,
}

impl Login {
    /// Nothing in a listing expires, so a run that does only some removals has no use for any.
    fn listings_in_force(&self) -> &[Listing] {
        if self.context.options.only.is_empty() {
            &self.rules.listings
        } else {
            &[]
        }
    }
}

#[async_trait]
impl Session for Login {
    async fn read(&mut self) -> Result<State> {
        let Rules {
            listings,
            offboarded,
            ..
        } = &*self.rules;
        let assigned = listings
            .iter()
            .flat_map(|listing| &listing.assignments)
            .map(|assignment| &assignment.principal);
        // The server refuses a question about a name that it could not hold.
        let leavers = offboarded
            .iter()
            .map(|account| &account.value)
            .filter(|name| names::user(name).is_ok());
        let peer = &self.client.peer;
        let applier = self
            .context
            .for_login
            .as_deref()
            .map(|name| applier::parse(name, peer.flavour))
            .transpose()?;
        let bars_from_an_offer = listings.iter().any(|listing| {
            listing.name.kind == OFFER
                && listing
                    .assignments
                    .iter()
                    .any(|assignment| assignment.level.is_none())
        });
        let reach = Reach {
            is_everything: self.context.reads_everything || !offboarded.is_empty(),
            is_thorough: self.context.reads_everything
                || !offboarded.is_empty()
                || bars_from_an_offer,
            objects: listings
                .iter()
                .map(|listing| listing.name.clone())
                .collect(),
            principals: assigned
                .chain(leavers)
                .chain(&applier)
                .map(|name| peer.flavour.fold(name))
                .collect(),
        };
        self.estate = read::read(&self.client, &reach).await?;
        let unjudged = match applier.filter(|applier| *applier != peer.login) {
            Some(applier) => applier::judge_for(&applier, &mut self.estate, &reach)?,
            None => Vec::new(),
        };
        let mut state = read::to_state(&self.estate, &reach);
        state.blind_spots = unjudged;
        read::add_blind_spots(&self.estate, &reach, &mut state);
        Ok(state)
    }

    fn wanted(&self, state: &mut State, problems: &Problems) -> Wanted {
        wanted::resolve(
            &self.rules,
            self.listings_in_force(),
            &self.estate,
            state,
            problems,
        )
    }

    fn script(&self, difference: &Difference<'_>) -> Script {
        script::write(
            self.listings_in_force(),
            &self.estate,
            self.client.alias(),
            difference,
        )
    }

    async fn apply(&mut self, job: &Job<'_>, outcome: &mut Outcome) -> Result<()> {
        let calls = script::calls(self.estate.flavour(), job.before, job.changes)
            .map_err(|cause| Error::new(ErrorKind::Refused, cause))?;
        apply::Run {
            client: &self.client,
            context: &self.context,
            planned: &self.estate,
            job,
        }
        .apply(&calls, outcome)
        .await
    }
}
