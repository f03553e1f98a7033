//! The hazard `superuser`: a role gains a way to all data, whatever it is granted.

use regrant_core::backend::{
    Action, Cause, Change, Edge, MemberOptions, Principal, PrincipalId, Reached, Script, State,
};

use crate::script::Input;
use crate::script::access::AccessCache;

const HAZARD: &str = "superuser";

/// Their members read the server's files, where the tables are, or run programs as the server.
const SERVER_FILE_ROLES: [&str; 3] = [
    "pg_read_server_files",
    "pg_write_server_files",
    "pg_execute_server_program",
];

/// A role with a way to all data, which a new membership leads to.
struct PowerfulRole {
    role: PrincipalId,
    /// What the member can then do, in words that follow its name.
    effect: String,
}

/// Says what a change lets its role do, in words that follow the role's name.
struct Judge<'a> {
    input: &'a Input<'a>,
    after: &'a State,
    /// Answers about `after`.
    access: AccessCache,
    /// The roles with a way to all data, and their members at any depth. No other is worth a search.
    near_power: Reached,
}

/// Raises the hazard for each change that opens such a way, and for a superuser that steps down.
pub(super) fn add_hazards(input: &Input<'_>, script: &mut Script) {
    let after = input.difference.after;
    let mut powerful = Vec::new();
    for (id, role) in after.principals() {
        if role.is("superuser")
            || first_power(input, role).is_some()
            || SERVER_FILE_ROLES.contains(&&*role.name)
        {
            powerful.push(id);
        }
    }
    let mut access = AccessCache::default();
    let mut judge = Judge {
        input,
        after,
        near_power: access.members_of(after, powerful, Edge::Any),
        access,
    };
    for change in input.difference.changes {
        let name = after.name(change.principal);
        match &change.action {
            Action::Create(_) => {
                if let Some(effect) = judge.effect_of_creation(change.principal) {
                    script.hazard(HAZARD, format!("{name} {effect}"));
                }
            }
            Action::Alter { key, .. } => {
                if let Some(effect) = judge.effect_of_attribute(change, key) {
                    script.hazard(HAZARD, format!("{name} {effect}"));
                }
            }
            Action::Join { role, options, .. } if change.cause != Cause::Repair => {
                if let Some(found) = judge.powerful_role_through(*role, *options) {
                    let about = [name.to_owned(), after.name(found.role).to_owned()];
                    script.hazard_about(HAZARD, about, format!("{name} {}", found.effect));
                }
            }
            _ => {}
        }
    }
}

impl Judge<'_> {
    fn effect_of_creation(&self, id: PrincipalId) -> Option<String> {
        let role = self.after.principal(id);
        if role.is("superuser") {
            return Some("is created as a superuser".to_owned());
        }
        let power = first_power(self.input, role)?;
        Some(format!("is created with {power}"))
    }

    /// Judges a change to the attribute `key`. Giving LOGIN counts too, if the role already has a
    /// power or can switch to a role that has one.
    fn effect_of_attribute(&mut self, change: &Change, key: &str) -> Option<String> {
        let role = change.principal;
        match key {
            "superuser" if !change.narrows() => Some("becomes a superuser".to_owned()),
            // A superuser passes every check, so nothing shows what it will miss.
            "superuser" if !matches!(change.cause, Cause::Offboarded(_)) => {
                Some("stops being a superuser, and keeps only what it is granted".to_owned())
            }
            "login" if !change.narrows() => {
                let power = self.power_within_reach(role)?;
                Some(format!("gets LOGIN, and so can use {power}"))
            }
            _ => {
                let was_superuser = self.input.difference.before.principal(role).is("superuser");
                if was_superuser || !self.after.principal(role).is(key) {
                    return None;
                }
                Some(format!("gets {}", power_of(self.input, key)?))
            }
        }
    }

    /// The power of the nearest role that `login` can switch to and that has one.
    fn power_within_reach(&mut self, login: PrincipalId) -> Option<&'static str> {
        if !self.near_power.contains(login) {
            return None;
        }
        for &id in self.access.roles_of(self.after, login, Edge::Set, None) {
            let role = self.after.principal(id);
            if let Some(power) = first_power(self.input, role) {
                return Some(power);
            }
            if role.is("superuser") {
                return Some("SUPERUSER");
            }
        }
        None
    }

    /// The nearest powerful role that a membership in `joined` leads to.
    fn powerful_role_through(
        &mut self,
        joined: PrincipalId,
        options: MemberOptions,
    ) -> Option<PowerfulRole> {
        if !self.near_power.contains(joined) {
            return None;
        }
        let after = self.after;
        // Whoever may administer a role can give themselves the other options.
        let can_switch = options.set || options.admin;
        if can_switch {
            for &role in self.access.roles_of(after, joined, Edge::Set, None) {
                let name = after.name(role);
                if after.principal(role).is("superuser") {
                    let effect = format!("can become the superuser {name} with SET ROLE");
                    return Some(PowerfulRole { role, effect });
                }
                if let Some(power) = first_power(self.input, after.principal(role)) {
                    let effect = format!("can become {name}, which has {power}");
                    return Some(PowerfulRole { role, effect });
                }
            }
        }
        if can_switch || options.inherit {
            for &role in self.access.roles_of(after, joined, Edge::Any, None) {
                let name = after.name(role);
                if SERVER_FILE_ROLES.contains(&name) {
                    let effect = format!("gets {name}, which reaches the server's own files");
                    return Some(PowerfulRole { role, effect });
                }
            }
        }
        None
    }
}

/// What an attribute other than SUPERUSER lets a role do, if it opens all data.
fn power_of(input: &Input<'_>, attribute: &str) -> Option<&'static str> {
    match attribute {
        "replication" => Some("REPLICATION, with which it can copy all data"),
        "createrole" if !input.has_membership_options() => {
            Some("CREATEROLE, with which it can join any role but a superuser")
        }
        _ => None,
    }
}

/// The first of the role's attributes that opens all data, as [`power_of`] words it.
fn first_power(input: &Input<'_>, role: &Principal) -> Option<&'static str> {
    for key in role.attributes.keys() {
        if role.is(key)
            && let Some(power) = power_of(input, key)
        {
            return Some(power);
        }
    }
    None
}
