//! Whether a plan would keep its own login from running the next one.

use super::{Checker, Refusal};
use crate::authority::can_use_role;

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
}
