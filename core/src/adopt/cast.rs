//! Whom an import describes, and whom it takes charge of.

use std::collections::BTreeSet;

use super::Reading;
use crate::draft::{Draft, can_name};
use crate::error::Result;
use crate::model::Everyone;
use crate::model::{ObjectId, Origin, PrincipalId, State};
use crate::rules::Dialect;
use crate::words::{count, some_of};

/// Whose access the policy describes.
pub(super) struct Cast {
    pub is_whole: bool,
    /// Those whom a policy can name.
    pub named: BTreeSet<PrincipalId>,
    /// Those whose grants are written.
    pub chosen: BTreeSet<PrincipalId>,
    /// Those of them who also lose whatever else they get.
    pub managed: BTreeSet<PrincipalId>,
    /// For managed roles with access out of scope, an object on which they hold it.
    pub strays: std::collections::BTreeMap<PrincipalId, ObjectId>,
}

impl Cast {
    pub fn new(reading: &Reading<'_>, dialect: &dyn Dialect, draft: &mut Draft) -> Result<Self> {
        let state = reading.state;
        let asked = reading.matching(
            |text| dialect.principal_pattern(text),
            |part, name| part.matches_principal(dialect, name),
        )?;
        let is_asked = |id: &PrincipalId| asked.as_ref().is_none_or(|asked| asked.contains(id));
        let existing = state
            .principals()
            .filter(|(_, principal)| principal.exists)
            .map(|(id, _)| id);
        let (named, unnamed): (BTreeSet<_>, BTreeSet<_>) =
            existing.partition(|&id| can_name(dialect, state.name(id)));
        let left_out: BTreeSet<_> = unnamed
            .iter()
            .filter(|id| is_asked(id))
            .map(|&id| state.name(id))
            .collect();
        if !left_out.is_empty() {
            let (number, names) = (count(left_out.len(), "role"), some_of(left_out, usize::MAX));
            draft.note(format!(
                "{number} with a name that means something else in a policy left out: {names}"
            ));
        }
        let chosen: BTreeSet<_> = named.iter().copied().filter(is_asked).collect();
        // No service hands out a superuser, so where the login is one, the provider's roles are the user's own.
        let is_self_hosted = state
            .login
            .is_some_and(|login| state.principal(login).is("superuser"));
        let is_named_exactly = |name: &str| {
            reading
                .roles
                .iter()
                .any(|text| dialect.principal_pattern(text) == name)
        };
        let is_manageable = |id: &PrincipalId| {
            let (principal, name) = (state.principal(*id), state.name(*id));
            let may_be_declared = || dialect.check_managed(name).is_ok();
            match principal.origin {
                _ if Some(*id) == state.login => false,
                // Where everyone is a role like any other, nothing comes with a grant to it, so it can be managed.
                _ if Some(*id) == state.everyone => state.vocabulary.everyone == Everyone::Role,
                origin if principal.is_user() => origin == Origin::Ordinary && asked.is_none(),
                Origin::Ordinary => may_be_declared(),
                Origin::Reserved => (is_self_hosted || is_named_exactly(name)) && may_be_declared(),
                Origin::BuiltIn => {
                    let is_like_any_role = state.vocabulary.everyone == Everyone::Role
                        && dialect.is_external(name)
                        && may_be_declared();
                    is_like_any_role && (asked.is_none() || is_named_exactly(name))
                }
            }
        };
        let managed: BTreeSet<_> = chosen.iter().copied().filter(is_manageable).collect();
        let is_providers = |id: &&PrincipalId| {
            let principal = state.principal(**id);
            principal.origin == Origin::Reserved
                && !principal.is_user()
                && Some(**id) != state.login
        };
        let providers: BTreeSet<_> = chosen
            .difference(&managed)
            .filter(is_providers)
            .map(|&id| state.name(id))
            .collect();
        if !providers.is_empty() {
            let names = some_of(providers, 10);
            draft.note(format!(
                "the provider's roles lose nothing unless {} gives their exact names: {names}",
                reading
                    .options
                    .name_of(crate::control::Control::ImportedRoles)
            ));
        }
        let mut cast = Self {
            is_whole: asked.is_none(),
            named,
            chosen,
            managed,
            strays: Default::default(),
        };
        for row in state
            .memberships
            .iter()
            .filter(|row| !row.is_system_granted)
        {
            if !cast.named.contains(&row.role) {
                cast.release(
                    state,
                    row.member,
                    &format!("its membership in {}", state.name(row.role)),
                    draft,
                );
            }
        }
        Ok(cast)
    }

    /// Makes a role external, so that it keeps what a policy has no words for.
    pub fn release(&mut self, state: &State, id: PrincipalId, what: &str, draft: &mut Draft) {
        if self.managed.remove(&id) {
            draft.note(format!(
                "{} is not managed, since a policy cannot state {what}",
                state.name(id)
            ));
        }
    }
}
