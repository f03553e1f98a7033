//! What the policy wants of a server, with what only PostgreSQL adds to the shared rules.

use regrant_core::backend::{Problems, State, Wanted};

use crate::attributes::{PASSWORD, hide_custom_settings};
use crate::password;
use crate::read::Facts;
use crate::session::Login;

pub(crate) fn resolve(login: &Login, state: &mut State, problems: &Problems) -> Wanted {
    let wanted = login.server.rules.resolve(state, &login.context, problems);
    for (id, variable) in wanted.attributes().filter_map(|(id, attributes)| Some((id, attributes.get(PASSWORD)?))) {
        let name = state.name(id);
        if !login.context.options.rotate_passwords.iter().any(|role| role == name)
            && login.has_password(&login.facts, name, variable)
        {
            state.principal_mut(id).set(PASSWORD, variable);
        }
    }
    for (id, stated) in wanted.attributes() {
        hide_custom_settings(&mut state.principal_mut(id).attributes, stated);
    }
    // The row that a role's creator gets is the system's only while the creator goes on managing roles.
    let keeps_createrole = |id| {
        wanted
            .attributes()
            .any(|(other, attributes)| other == id && attributes.get("createrole").is_some_and(|on| on == "true"))
    };
    for row in state.memberships.iter_mut().filter(|row| row.is_fixed && row.options.admin) {
        let steps_down = login.facts.leavers.contains_key(&row.member)
            || (wanted.is_managed(row.member) && !keeps_createrole(row.member));
        row.is_fixed = !(steps_down && login.facts.is_superuser);
    }
    wanted
}

impl Login {
    /// Whether `role` has the password in `variable`, as far as `facts` can tell.
    pub fn has_password(&self, facts: &Facts, role: &str, variable: &str) -> bool {
        match (&facts.verifiers, self.context.options.environment.get(variable)) {
            (Some(verifiers), Some(wanted)) => {
                verifiers.get(role).is_some_and(|stored| password::matches(stored, role, wanted))
            }
            _ => true,
        }
    }
}
