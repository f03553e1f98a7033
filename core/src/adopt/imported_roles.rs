//! Whom an import describes, and whom it takes charge of.

use std::collections::BTreeSet;

use super::Reading;
use crate::control::Control;
use crate::draft::{Draft, can_name};
use crate::error::Result;
use crate::model::{Everyone, Origin, PrincipalId, PrincipalKind, State};
use crate::rules::Dialect;
use crate::words::{count, some_of};

/// Whose access the policy describes. Each set is within the one before it.
pub(super) struct ImportedRoles {
    /// Whether the user asked for all, and not for some by name.
    pub is_everybody: bool,
    /// Those whom a policy can name.
    pub nameable: BTreeSet<PrincipalId>,
    /// Those whose grants are written.
    pub chosen: BTreeSet<PrincipalId>,
    /// Those who also lose whatever else they get.
    pub managed: BTreeSet<PrincipalId>,
}

impl ImportedRoles {
    pub fn new(reading: &Reading<'_>, dialect: &dyn Dialect, draft: &mut Draft) -> Result<Self> {
        let state = reading.state;
        let asked = reading.chosen_in(dialect)?;
        let mut imported = Self {
            is_everybody: asked.is_none(),
            nameable: BTreeSet::new(),
            chosen: BTreeSet::new(),
            managed: BTreeSet::new(),
        };

        let mut left_out = BTreeSet::new();
        let mut of_provider = BTreeSet::new();
        for (id, principal) in state.principals() {
            if !principal.exists || principal.kind == PrincipalKind::Consumer {
                continue;
            }
            let is_asked = asked.as_ref().is_none_or(|asked| asked.contains(&id));
            if !can_name(dialect, &principal.name) {
                if is_asked {
                    left_out.insert(&principal.name);
                }
                continue;
            }
            imported.nameable.insert(id);
            if !is_asked {
                continue;
            }
            imported.chosen.insert(id);
            if is_manageable(reading, dialect, id) {
                imported.managed.insert(id);
            } else if principal.origin == Origin::Reserved
                && !principal.is_user()
                && Some(id) != state.login
            {
                of_provider.insert(&principal.name);
            }
        }

        if !left_out.is_empty() {
            draft.note(format!(
                "{} with a name that means something else in a policy left out: {}",
                count(left_out.len(), "role"),
                some_of(left_out, usize::MAX),
            ));
        }
        if !of_provider.is_empty() {
            draft.note(format!(
                "the provider's roles lose nothing unless {} gives their exact names: {}",
                reading.options.name_of(Control::ImportedRoles),
                some_of(of_provider, 10),
            ));
        }
        for row in &state.memberships {
            if !row.is_system_granted && !imported.nameable.contains(&row.role) {
                let what = format!("its membership in {}", state.name(row.role));
                imported.make_external(state, row.member, &what, draft);
            }
        }
        Ok(imported)
    }

    /// The principal that stands for everyone, if its access is written.
    pub fn everyone(&self, state: &State) -> Option<PrincipalId> {
        state
            .everyone
            .filter(|everyone| self.chosen.contains(everyone))
    }

    /// Leaves a role unmanaged, so that it keeps `what`, which a policy has no words for.
    pub fn make_external(&mut self, state: &State, id: PrincipalId, what: &str, draft: &mut Draft) {
        if self.managed.remove(&id) {
            draft.note(format!(
                "{} is not managed, since a policy cannot state {what}",
                state.name(id)
            ));
        }
    }
}

fn is_manageable(reading: &Reading<'_>, dialect: &dyn Dialect, id: PrincipalId) -> bool {
    let state = reading.state;
    let principal = state.principal(id);
    let is_everybody = reading.roles.is_empty();
    // In such a system, nothing comes with a grant to everyone or to a built-in role, so those can
    // be managed like any other.
    let has_plain_built_ins = state.vocabulary.everyone == Everyone::Role;

    if Some(id) == state.login {
        return false;
    }
    if Some(id) == state.everyone {
        return has_plain_built_ins;
    }
    if principal.is_user() {
        return principal.origin == Origin::Ordinary && is_everybody;
    }
    if dialect.check_managed(&principal.name).is_err() {
        return false;
    }

    let is_named_exactly = reading
        .roles
        .iter()
        .any(|text| dialect.principal_pattern(text) == *principal.name);
    match principal.origin {
        Origin::Ordinary => true,
        // No service hands out a superuser. So where the login is one, the provider's roles are the
        // user's own.
        Origin::Reserved => {
            is_named_exactly
                || state
                    .login
                    .is_some_and(|login| state.principal(login).is("superuser"))
        }
        Origin::BuiltIn => {
            has_plain_built_ins
                && dialect.is_external(&principal.name)
                && (is_everybody || is_named_exactly)
        }
    }
}
