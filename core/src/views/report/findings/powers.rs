//! Findings on those whose access no list of grants shows.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::{Found, Topic};
use crate::access::{Basis, EffectiveAccess, Route, chain_words, lookup, privilege_words};
use crate::model::{
    KindId, ObjectId, Origin, Place, Power, PowerSource, PowerTakes, PrincipalId, Privileges, State,
};
use crate::plan::TargetPlan;
use crate::views::Detail;
use crate::views::effects::object_words;
use crate::views::report::names::Names;

pub(super) const SUPERUSERS: Topic = Topic {
    title: "Superusers",
    why: "No grant or policy limits them. They can read and change everything.",
    advice: "Keep as few as you can, and use none for daily work or for an application.",
    is_urgent: false,
    search: superusers,
};

pub(super) const WAYS_TO_SUPERUSER: Topic = Topic {
    title: "Ways to superuser",
    why: "These logins are no superusers, but can become one, or get at all data as one can, \
          without asking anybody.",
    advice: "Review them as superusers. Where that is not meant, end the membership, or take away \
             the attribute or the right to grant the role.",
    is_urgent: false,
    search: ways_to_superuser,
};

pub(super) const BYPASSRLS: Topic = Topic {
    title: "Logins with BYPASSRLS",
    why: "No row security policy applies to them. They see every row of each table that they may \
          read.",
    advice: "Keep it for backups and the like. Give the others bypassrls: false, and a row \
             security policy for what they need.",
    is_urgent: false,
    search: bypassrls,
};

pub(super) const BUILT_IN_ROLES: Topic = Topic {
    title: "Logins in built-in roles",
    why: "The system gives these roles their powers, so no grant shows them.",
    advice: "Check that each login needs the role, and not just a few grants.",
    is_urgent: false,
    search: logins_in_built_in_roles,
};

pub(super) const GRANTS_TO_EVERYONE: Topic = Topic {
    title: "Grants to everyone",
    why: "Every login has these, and so will each one that is made later.",
    advice: "Grant what is sensitive to a role instead, and take it from everyone.",
    is_urgent: false,
    search: grants_to_everyone,
};

/// Principals by what is to be said of them.
#[derive(Default)]
struct Lines<'a>(BTreeMap<String, Vec<&'a str>>);

impl<'a> Lines<'a> {
    fn add(&mut self, sentence: String, name: &'a str) {
        self.0.entry(sentence).or_default().push(name);
    }

    /// Adds the route's principal, under what it has to do in order to come to `goal`:
    /// "by SET ROLE to the superuser root, through oncall -> dba".
    fn add_route(&mut self, access: &EffectiveAccess<'a>, route: &Route, goal: &str) {
        let state = access.state;
        let mut sentence = "by ".to_owned();
        if let Some(role) = route.actor.joined {
            let role = state.name(role);
            sentence += &format!("granting oneself the role {role}, and then ");
        }
        if route.actor.has_switched() {
            sentence += "SET ROLE to ";
            if route.actor.acting_as != route.holding.holder {
                sentence += &format!("{}, for ", state.name(route.actor.acting_as));
            }
        }
        sentence += goal;
        if let [_principal, between @ .., _holder] = access.chain(route).as_slice()
            && between.iter().any(|&role| Some(role) != route.actor.joined)
        {
            sentence += &format!(", through {}", chain_words(state, between));
        }
        self.add(sentence, state.name(route.actor.principal));
    }

    fn into_found(self) -> Vec<Found> {
        let mut found = Vec::new();
        for (sentence, names) in self.0 {
            found.push(Found::about(&sentence, Names::new(names)));
        }
        found
    }
}

/// Those with the attribute, and those at the top of a ladder on the system itself.
fn find_superusers(access: &EffectiveAccess<'_>) -> BTreeSet<PrincipalId> {
    let state = access.state;
    let mut superusers = BTreeSet::new();
    for (id, principal) in state.principals() {
        if principal.exists && principal.is("superuser") {
            superusers.insert(id);
        }
    }
    for (id, _) in state.objects() {
        let kind = state.kind(id);
        if kind.place != Place::System || !kind.is_ladder() || kind.privileges.len() < 2 {
            continue;
        }
        for route in access.routes(id, |_| true) {
            if route.holding.privileges == kind.all && !route.is_self_granted() {
                superusers.insert(route.actor.principal);
            }
        }
    }
    superusers
}

fn superusers(plan: &TargetPlan, access: &EffectiveAccess<'_>) -> Vec<Found> {
    let state = plan.before();
    let mut lines = Lines::default();
    for id in find_superusers(access) {
        let sentence = if state.principal(id).can_log_in() {
            "can log in"
        } else {
            "cannot log in"
        };
        lines.add(sentence.to_owned(), state.name(id));
    }
    lines.into_found()
}

fn ways_to_superuser(plan: &TargetPlan, access: &EffectiveAccess<'_>) -> Vec<Found> {
    let state = plan.before();
    let superusers = find_superusers(access);
    let mut lines = Lines::default();
    for route in access.superuser_routes() {
        let id = route.actor.principal;
        if superusers.contains(&id) || !state.principal(id).can_log_in() {
            continue;
        }
        let goal = match route.holding.basis {
            Basis::Power(power) => power_words(state, &route, power),
            _ => format!("the superuser {}", state.name(route.holding.holder)),
        };
        lines.add_route(access, &route, &goal);
    }
    lines.into_found()
}

/// "the role etl with the attribute replication, which gives select on everything"
fn power_words(state: &State, route: &Route, power: Power) -> String {
    let name = power.name;
    let held = match power.source {
        PowerSource::Role => format!("the role {name}"),
        PowerSource::Attribute => held_by(state, route, &format!("the attribute {name}")),
        PowerSource::BuiltInObject => held_by(state, route, &format!("the use of {name}")),
        PowerSource::PrivilegeOn(kind) => {
            let kind = state.vocabulary.kind(kind).name;
            held_by(state, route, &format!("{name} on the {kind}"))
        }
    };
    match power.takes {
        PowerTakes::Everything => format!("{held}, which gives every privilege and role"),
        PowerTakes::AllPrivileges => format!("{held}, which gives every privilege"),
        PowerTakes::Privilege(name) => format!("{held}, which gives {name} on everything"),
        PowerTakes::OwnGrantOn(kind) => {
            format!(
                "{held}, which gives all {}",
                state.vocabulary.kind(kind).plural
            )
        }
    }
}

/// `what`, after the role that holds it unless that is the route's principal itself.
fn held_by(state: &State, route: &Route, what: &str) -> String {
    let holder = route.holding.holder;
    if holder == route.actor.principal {
        return what.to_owned();
    }
    format!("the role {} with {what}", state.name(holder))
}

fn bypassrls(plan: &TargetPlan, access: &EffectiveAccess<'_>) -> Vec<Found> {
    let state = plan.before();
    let mut lines = Lines::default();
    for route in access.routes_to_attribute("bypassrls") {
        // Of a superuser, and of whoever can become one, there is worse to say.
        let is_superuser = state.principal(route.holding.holder).is("superuser");
        if state.principal(route.actor.principal).can_log_in() && !is_superuser {
            let goal = held_by(state, &route, "the attribute bypassrls");
            lines.add_route(access, &route, &goal);
        }
    }
    lines.into_found()
}

/// A system that has no role for everyone may have a built-in group that stands for many.
fn is_everyone(state: &State, id: PrincipalId) -> bool {
    match state.everyone {
        Some(everyone) => id == everyone,
        None => state.principal(id).origin == Origin::BuiltIn,
    }
}

fn logins_in_built_in_roles(plan: &TargetPlan, access: &EffectiveAccess<'_>) -> Vec<Found> {
    let state = plan.before();
    let mut lines = Lines::default();
    for (role, principal) in state.principals() {
        if principal.origin == Origin::Ordinary || is_everyone(state, role) {
            continue;
        }
        // A role that everyone is in would list every login.
        if access.members(role).any(|id| Some(id) == state.everyone) {
            continue;
        }
        for id in access.members(role) {
            if id != role && state.principal(id).can_log_in() {
                lines.add(format!("in {}", state.name(role)), state.name(id));
            }
        }
    }
    lines.into_found()
}

/// Grants that agree in this share a sentence.
#[derive(PartialEq, Eq, Hash)]
struct GrantKey {
    grantee: PrincipalId,
    kind: KindId,
    privileges: Privileges,
}

fn grants_to_everyone(plan: &TargetPlan, _: &EffectiveAccess<'_>) -> Vec<Found> {
    let state = plan.before();
    let mut grants: IndexMap<GrantKey, Vec<ObjectId>, FxBuildHasher> = IndexMap::default();
    for id in lookup::listed_objects(state) {
        for entry in state.entries_with_implied(id) {
            if is_everyone(state, entry.grantee) {
                let key = GrantKey {
                    grantee: entry.grantee,
                    kind: state.object(id).kind,
                    privileges: entry.privileges,
                };
                grants.entry(key).or_default().push(id);
            }
        }
    }

    let mut found = Vec::new();
    for (grant, objects) in grants {
        let grantee = state.name(grant.grantee);
        let privileges = privilege_words(state, objects[0], grant.privileges);
        let objects = object_words(state, &objects, Detail::Folded);
        found.push(Found::new(&format!("{grantee}: {privileges} on {objects}")));
    }
    found
}
