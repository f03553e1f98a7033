//! What a policy's `logins` wants, beyond each account and its memberships.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::Wanted;
use crate::model::{PrincipalId, State};
use crate::source::{Span, Spanned};

#[derive(Clone, Debug)]
pub(crate) struct WantedLogins {
    /// Where the policy has `logins`.
    pub span: Span,
    /// The role that all the accounts are in.
    pub role: PrincipalId,
    /// The role that they move to when they drop out.
    pub former_role: PrincipalId,
    pub accounts: FxHashSet<PrincipalId>,
    /// Those in either role whom the list does not have. They lose their login and their
    /// connections.
    pub dropouts: BTreeSet<PrincipalId>,
}

impl Wanted {
    /// Until now the account was managed if it is a role. It is so once more, and thus keeps only
    /// what the policy still gives it by name.
    pub(crate) fn drop_out(&mut self, state: &State, account: PrincipalId) {
        let Some(logins) = &mut self.logins else {
            return;
        };
        logins.dropouts.insert(account);
        let span = logins.span;
        if let Some(attributes) = self.attributes.get_mut(&account) {
            attributes.remove("login");
        }
        if !state.principal(account).is_user() {
            self.manage_unless_declared(account, span);
        }
    }

    /// Those who have dropped out of `logins`, each with the place of that key.
    pub(crate) fn dropouts(&self) -> impl Iterator<Item = Spanned<PrincipalId>> {
        self.logins.iter().flat_map(|logins| {
            let span = logins.span;
            logins
                .dropouts
                .iter()
                .map(move |&value| Spanned { value, span })
        })
    }

    pub(crate) fn is_in_logins(&self, principal: PrincipalId) -> bool {
        let logins = self.logins.as_ref();
        logins.is_some_and(|logins| logins.accounts.contains(&principal))
    }

    pub(crate) fn has_dropped_out(&self, principal: PrincipalId) -> bool {
        let logins = self.logins.as_ref();
        logins.is_some_and(|logins| logins.dropouts.contains(&principal))
    }

    /// Whether the person is offboarded, or has dropped out of `logins`.
    pub fn has_left(&self, principal: PrincipalId) -> bool {
        self.is_offboarded(principal) || self.has_dropped_out(principal)
    }

    /// Whether being in `role` is only how `logins` finds its accounts again.
    pub(crate) fn marks_logins(&self, role: PrincipalId) -> bool {
        let logins = self.logins.as_ref();
        logins.is_some_and(|logins| role == logins.role || role == logins.former_role)
    }

    /// Whether the policy decides if `principal` can log in.
    pub(crate) fn manages_login_of(&self, principal: PrincipalId) -> bool {
        self.is_managed(principal)
            || self.has_dropped_out(principal)
            || self.is_in_logins(principal)
    }
}
