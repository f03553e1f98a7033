//! The facts as the core's [`State`], and the way from an object's name to its id and back.
//!
//! The controller holds the clouds and the models, and a model holds its offers. That tree lets the
//! core see that a model's admin also administers its offers. On JAAS, a cloud or a model also lies
//! in each backing controller that hosts it.

use std::collections::BTreeSet;

use regrant_core::backend::{
    Entry, Implied, KindId, Membership, Object, ObjectId, Origin, Presence, PrincipalId,
    PrincipalKind, Privileges, State,
};

use crate::facts::{Facts, ObjectFacts};
use crate::flavour::Flavour;
use crate::kinds::{
    self, AUDIT_LOG, BACKING_CONTROLLER, CLOUD, CONTROLLER, LOGIN, MODEL, OFFER, OTHER_PERMISSION,
};
use crate::names::{self, EVERYONE, ObjectName};
use crate::self_grants;

/// The core's attribute for whether an account is enabled.
pub(crate) const CAN_LOG_IN: &str = "login";

/// Builds the state. It also gets the principals in `asked_for`, who may hold nothing yet.
pub(crate) fn from_facts(facts: &Facts, asked_for: &BTreeSet<String>) -> State {
    let mut state = State::new(self_grants::vocabulary(facts.flavour));
    state.description = describe_server(facts);
    state.identity.text = format!("controller {}", facts.uuid);

    // It is not the core's `everyone`, since local users are no part of it.
    let everyone = state.add_principal(EVERYONE);
    state.principal_mut(everyone).origin = Origin::BuiltIn;

    let mut principals = facts.principals_with_access();
    principals.extend(facts.account_names());
    principals.extend(facts.groups.keys().map(String::as_str));
    principals.extend(asked_for.iter().map(String::as_str));
    principals.insert(&facts.login.name);
    for name in principals {
        find_or_add_principal(&mut state, facts, name);
    }
    state.login = state.find_principal(&facts.login.name);

    for (group, members) in &facts.groups {
        for member in members {
            let membership = Membership::new(state.intern(group), state.intern(member));
            state.memberships.push(membership);
        }
    }
    for (name, object) in &facts.objects {
        // Most of these are about things long gone, and matter only for someone who leaves.
        let is_passed_over = name.kind == OTHER_PERMISSION
            && !object.holders().any(|holder| asked_for.contains(holder));
        if !is_passed_over {
            add_object_with_entries(&mut state, facts, name, object);
        }
    }
    state.implied = implied_access(facts.flavour, everyone);
    state
}

/// "JAAS", or a release such as "Juju 3.6".
fn describe_server(facts: &Facts) -> String {
    if facts.flavour == Flavour::Jaas {
        return "JAAS".to_owned();
    }
    let major_and_minor: Vec<&str> = facts.version.split(['.', '-']).take(2).collect();
    format!("Juju {}", major_and_minor.join("."))
}

/// The principal called `name`. One that is new to the state is filled in from the facts.
pub(crate) fn find_or_add_principal(state: &mut State, facts: &Facts, name: &str) -> PrincipalId {
    if let Some(id) = state.find_principal(name) {
        return id;
    }
    let id = state.intern(name);
    let principal = state.principal_mut(id);
    principal.exists = !facts.is_missing(name);
    if !names::is_group(name) {
        principal.kind = PrincipalKind::User;
        principal.set(CAN_LOG_IN, !facts.is_disabled(name));
    }
    if names::is_external(name) {
        let mut membership = Membership::new(state.intern(EVERYONE), id);
        membership.is_system_granted = true;
        membership.comes_with_account = true;
        state.memberships.push(membership);
    }
    id
}

fn add_object_with_entries(
    state: &mut State,
    facts: &Facts,
    name: &ObjectName,
    object: &ObjectFacts,
) {
    let mut entries = Vec::new();
    for (holder, levels) in &object.levels {
        let mut entry = Entry::new(state.intern(holder), *levels);
        // A grant that this login could never revoke must not count as drift.
        entry.is_system_granted =
            !object.is_administered || facts.obstacle(holder, name, None).is_some();
        entries.push(entry);
    }
    for (holder, levels) in &object.maybe_inherited {
        let mut entry = Entry::new(state.intern(holder), *levels);
        entry.is_system_granted = true;
        entries.push(entry);
    }

    let hosts = Vec::from_iter(
        object
            .hosts
            .iter()
            .map(|host| find_or_add_object(state, host)),
    );
    let id = find_or_add_object(state, name);
    if !hosts.is_empty() {
        state.also_within.insert(id, hosts);
    }
    state.object_mut(id).acl = state.add_acl(entries);
    state.object_mut(id).presence = if !object.is_administered {
        Presence::Unreadable
    } else if object.is_truncated {
        // A policy may name it, but an import must not take it in unasked.
        Presence::ExactOnly
    } else {
        Presence::Ordinary
    };
}

/// An object starts out as unreadable, because an offer's model is needed as its parent even if the
/// login cannot see that model.
fn find_or_add_object(state: &mut State, name: &ObjectName) -> ObjectId {
    if let Some(id) = object_id(state, name) {
        return id;
    }
    let parent = parent_name(name).map(|parent| find_or_add_object(state, &parent));
    let mut object = Object::new(name.kind, parent, &name.text);
    object.presence = Presence::Unreadable;
    state.add_object(object)
}

/// The access that the server gives without a grant.
fn implied_access(flavour: Flavour, everyone: PrincipalId) -> Vec<Implied> {
    let mut implied = Vec::new();
    if flavour == Flavour::Jaas {
        // Anyone whom the identity provider knows may log in.
        implied.push(Implied::Everywhere {
            holder: everyone,
            kind: CONTROLLER,
            privileges: Privileges::one(LOGIN),
        });
        implied.push(admin_of_contents(CONTROLLER, BACKING_CONTROLLER));
        for kind in [CLOUD, MODEL] {
            implied.push(admin_of_contents(BACKING_CONTROLLER, kind));
        }
    }
    if flavour.is_juju_2_or_3() {
        // What `everyone@external` has counts only for users who have no grant of their own.
        for kind in [CLOUD, MODEL, OFFER] {
            implied.push(Implied::StandsIn {
                holder: everyone,
                kind,
            });
        }
    }
    for kind in [AUDIT_LOG, CLOUD, MODEL, OFFER] {
        implied.push(admin_of_contents(CONTROLLER, kind));
    }
    implied.push(admin_of_contents(MODEL, OFFER));
    implied
}

/// The admin of an `outer` object has every level on the `inner` objects in it.
fn admin_of_contents(outer: KindId, inner: KindId) -> Implied {
    Implied::Within {
        outer,
        needed: Privileges::one(kinds::admin_level(outer)),
        inner,
        privileges: kinds::kind(inner).all,
    }
}

fn parent_name(name: &ObjectName) -> Option<ObjectName> {
    if name.kind == CONTROLLER {
        return None;
    }
    Some(name.offering_model().unwrap_or_else(ObjectName::controller))
}

/// The id of the object that the server calls `name`.
pub(crate) fn object_id(state: &State, name: &ObjectName) -> Option<ObjectId> {
    let parent = match parent_name(name) {
        Some(parent) => Some(object_id(state, &parent)?),
        None => None,
    };
    state.find(parent, name.kind, &name.text)
}

pub(crate) fn object_name(state: &State, id: ObjectId) -> ObjectName {
    let object = state.object(id);
    ObjectName::new(object.kind, object.name())
}

/// The names of those who have an entry on the object.
pub(crate) fn holder_names(state: &State, object: ObjectId) -> impl Iterator<Item = &str> {
    state
        .entries(object)
        .iter()
        .map(|entry| state.name(entry.grantee))
}

/// Whether the principal has an entry of its own on the object.
pub(crate) fn has_entry(state: &State, principal: PrincipalId, object: ObjectId) -> bool {
    state
        .entries(object)
        .iter()
        .any(|entry| entry.grantee == principal)
}

/// Whether the principal is a user who cannot log in.
pub(crate) fn is_disabled(state: &State, principal: PrincipalId) -> bool {
    let principal = state.principal(principal);
    principal.is_user() && !principal.is(CAN_LOG_IN)
}

/// Edits the entries on an object.
pub(crate) fn edit_entries(state: &mut State, id: ObjectId, edit: impl FnOnce(&mut Vec<Entry>)) {
    let mut entries = state.entries(id).to_vec();
    edit(&mut entries);
    state.object_mut(id).acl = state.add_acl(entries);
}
