//! What a plan starts from: a read of what the policy names, and of what its changes then touch.
//!
//! Some changes reach objects that no rule names. Whoever leaves a JAAS group loses every offer that
//! the group has, and an enabled user gets all their old grants back. So where a first read leads to
//! such a change, everything is read.

use regrant_core::backend::{Action, Change, Problems, ReadRequest, Resolution, Snapshot, State};
use regrant_core::{Options, Result};

use crate::connect::Client;
use crate::facts::Facts;
use crate::flavour::Flavour;
use crate::kinds::{self, CLOUD, OFFER};
use crate::read::{self, Selection};
use crate::resolve::resolve;
use crate::script::Stakes;
use crate::section::TargetPolicy;
use crate::state::{CAN_LOG_IN, object_name};

/// Reads for one policy in one run.
#[derive(Clone, Copy)]
pub(crate) struct Observer<'a> {
    pub policy: &'a TargetPolicy,
    pub options: &'a Options,
}

/// The changes that a full plan would make, and the state that they start from.
pub(crate) struct Preview {
    pub state: State,
    pub changes: Vec<Change>,
}

impl Observer<'_> {
    pub async fn read(self, client: &Client, request: &ReadRequest) -> Result<Snapshot<Facts>> {
        let mut selection = Selection::new(self.policy, client.peer.flavour, request)?;
        let mut facts = read::facts(client, &selection).await?;
        let mut snapshot = read::snapshot(facts.clone(), &selection)?;
        let mut preview = self.preview_if_narrow(&snapshot, &selection);
        if preview
            .as_ref()
            .is_some_and(|preview| preview.reaches_further(facts.flavour))
        {
            preview = None;
            selection.include_all_objects();
            facts = read::facts(client, &selection).await?;
            snapshot = read::snapshot(facts.clone(), &selection)?;
        }
        // Juju lists an offer's relations along with its users.
        if facts.flavour != Flavour::Jaas {
            return Ok(snapshot);
        }

        let mut offers = Vec::new();
        if selection.keeps_all_answers {
            offers.extend(facts.objects.keys().cloned());
        } else {
            let Preview { state, changes } = preview.unwrap_or_else(|| self.preview(&snapshot));
            let at_stake = Stakes::of(facts.flavour, &state, &changes).by_offer;
            offers.extend(at_stake.into_keys().map(|id| object_name(&state, id)));
        }
        if offers.is_empty() {
            return Ok(snapshot);
        }
        read::add_relations(client, &offers, &mut facts).await?;
        read::snapshot(facts, &selection)
    }

    /// The same from a snapshot's facts.
    pub fn reopen(self, facts: Facts, request: &ReadRequest) -> Result<Snapshot<Facts>> {
        let mut selection = Selection::new(self.policy, facts.flavour, request)?;
        let snapshot = read::reopen(self.policy, facts.clone(), &selection, request.coverage)?;
        let preview = self.preview_if_narrow(&snapshot, &selection);
        if !preview.is_some_and(|preview| preview.reaches_further(facts.flavour)) {
            return Ok(snapshot);
        }
        selection.include_all_objects();
        read::reopen(self.policy, facts, &selection, request.coverage)
    }

    pub fn preview(self, snapshot: &Snapshot<Facts>) -> Preview {
        // The plan itself reports any mistakes.
        let Resolution { baseline, wanted } =
            resolve(self.policy, snapshot, self.options, &Problems::default());
        Preview {
            changes: wanted.preview(&baseline),
            state: baseline,
        }
    }

    /// The preview, if a change could bear on objects that were not read.
    fn preview_if_narrow(
        self,
        snapshot: &Snapshot<Facts>,
        selection: &Selection,
    ) -> Option<Preview> {
        let is_jaas = snapshot.facts().flavour == Flavour::Jaas;
        if selection.includes_all_objects || (!is_jaas && self.policy.users.is_empty()) {
            return None;
        }
        Some(self.preview(snapshot))
    }
}

impl Preview {
    /// Whether a change bears on objects that no rule names.
    fn reaches_further(&self, flavour: Flavour) -> bool {
        let Self { state, changes } = self;
        changes.iter().any(|change| match &change.action {
            Action::Create(_) | Action::Join { .. } | Action::Leave { .. } => true,
            Action::Alter { key, .. } => &**key == CAN_LOG_IN,
            // On JAAS, relations to offers can rest on being an admin of what holds them.
            Action::SetLevel { from, .. } if flavour == Flavour::Jaas => {
                let kind = state.object(change.objects[0]).kind;
                !matches!(kind, OFFER | CLOUD) && from.highest() == Some(kinds::admin_level(kind))
            }
            _ => false,
        })
    }
}
