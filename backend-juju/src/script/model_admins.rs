//! The models that a plan would leave without an admin.

use std::collections::BTreeSet;

use regrant_core::backend::{ObjectId, PrincipalId, State};

use super::analysis::Analysis;
use crate::flavour::Flavour;
use crate::kinds::{self, MODEL};
use crate::state::is_disabled;

/// The models with no admin after the plan, by whom it demotes on them. A model can be in both.
#[derive(Default)]
pub(super) struct OrphanedModels {
    /// Those on which it demotes someone who is offboarded, or whose level has expired.
    pub by_overdue: BTreeSet<ObjectId>,
    /// Those on which it demotes anyone else.
    pub by_rules: BTreeSet<ObjectId>,
}

/// A model that had no working admin to begin with is not the plan's doing, and is left out. On
/// Juju 4 it counts too, since that turns down any revoke on a model with no other admin.
pub(super) fn orphaned(analysis: &Analysis<'_>) -> OrphanedModels {
    let Analysis { facts, after, .. } = analysis;
    let mut orphaned = OrphanedModels::default();
    for demotion in &analysis.demotions {
        let model = demotion.object;
        if after.object(model).kind != MODEL {
            continue;
        }
        let was_working_admin = demotion.from == Some(kinds::admin_level(MODEL))
            && !facts.is_disabled(after.name(demotion.principal));
        if !was_working_admin && facts.flavour != Flavour::Juju4 {
            continue;
        }
        if admins(after, model).any(|admin| !is_disabled(after, admin)) {
            continue;
        }
        if demotion.is_overdue {
            orphaned.by_overdue.insert(model);
        } else {
            orphaned.by_rules.insert(model);
        }
    }
    orphaned
}

/// Those who hold `admin` on the model itself. Juju does not count superusers.
pub(super) fn admins(state: &State, model: ObjectId) -> impl Iterator<Item = PrincipalId> {
    let admin = Some(kinds::admin_level(MODEL));
    let entries = state.entries(model).iter();
    entries
        .filter(move |entry| entry.privileges.highest() == admin)
        .map(|entry| entry.grantee)
}
