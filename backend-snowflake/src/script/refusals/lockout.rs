//! Whether a plan would keep its own login from running the next one.

use std::collections::BTreeSet;

use regrant_core::backend::{PrincipalId, State};

use super::{Checker, Refusal};
use crate::authority::can_use_role;
use crate::users::{self, KEY_SLOTS, TYPE};

impl Checker<'_> {
    pub(super) fn check_lockout(&self) -> Result<(), Refusal> {
        match self.what_the_login_loses() {
            Some(loss) => Err(Refusal {
                cause: format!("the plan would lock its own login out: {loss}"),
                help: "keep that access in the policy, or apply with another login",
            }),
            None => Ok(()),
        }
    }

    fn what_the_login_loses(&self) -> Option<String> {
        let role_name = self.facts.primary_role.as_str();
        let role = self.before.find_principal(role_name)?;
        // A plan for another role knows no user.
        let login = self.before.login.unwrap_or(role);
        let user_name = match self.before.login {
            Some(user) => self.before.name(user),
            None => "its user",
        };

        if self.before.principal(login).is("login") && !self.after.principal(login).is("login") {
            return Some(format!("it would disable {user_name}"));
        }
        if self.loses_its_key(login) {
            return Some(format!(
                "{user_name} would lose the key that it logs in with; put the new one in the \
                 other slot, and log in with that first"
            ));
        }
        if self.loses_its_password(login) {
            return Some(format!(
                "{user_name} would become a service user, which has no password; log in with a \
                 key pair first"
            ));
        }
        let is_dropped = self.before.principal(role).exists && !self.after.principal(role).exists;
        if is_dropped
            || (can_use_role(self.before, login, role) && !can_use_role(self.after, login, role))
        {
            return Some(format!("{user_name} would lose the role {role_name}"));
        }
        if self.manages_grants && !self.authority_after.manages_grants() {
            // If the primary role lacks it, it came from one of the user's secondary roles.
            let loser = if self.primary_authority.manages_grants() {
                role_name
            } else {
                user_name
            };
            return Some(format!("{loser} would lose MANAGE GRANTS"));
        }
        None
    }

    /// Where the key in use is not known, any that stays may be the one.
    fn loses_its_key(&self, user: PrincipalId) -> bool {
        let keys_in = |state: &'_ State| {
            let keys = KEY_SLOTS.map(|slot| users::key_in(state.principal(user), slot));
            BTreeSet::from_iter(keys.into_iter().flatten().map(str::to_owned))
        };
        let mut needed = keys_in(self.before);
        if let Some(in_use) = &self.facts.key_in_use {
            needed.retain(|key| key == in_use);
        }
        !needed.is_empty() && needed.is_disjoint(&keys_in(self.after))
    }

    fn loses_its_password(&self, user: PrincipalId) -> bool {
        let takes_passwords = |state: &State| {
            let user_type = state.principal(user).attributes.get(TYPE);
            user_type.is_none_or(|user_type| users::takes_passwords(user_type))
        };
        self.facts.key_in_use.is_none()
            && takes_passwords(self.before)
            && !takes_passwords(self.after)
    }
}
