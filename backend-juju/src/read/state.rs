//! An estate in the core's terms.

use regrant_core::backend::{
    Entry, Implied, Membership, Object, ObjectId, Origin, Presence, Privileges, State,
};

use super::{Estate, Reach};
use crate::connect::Flavour;
use crate::kinds::{self, AUDIT_LOG, CLOUD, CONTROLLER, LOGIN, MODEL, OFFER};
use crate::names::{self, EVERYONE, Name};

/// What `to_state` described.
pub(crate) fn flavour_of(state: &State) -> Flavour {
    state
        .description
        .strip_prefix("Juju ")
        .map_or(Flavour::Jaas, Flavour::of_release)
}

pub(crate) fn name_of(state: &State, object: ObjectId) -> Name {
    Name::new(state.object(object).kind, state.object(object).name())
}

/// The controller holds models and clouds, and a model its offers, so that admins of the outer reach the inner.
fn parent(name: &Name) -> Option<Name> {
    name.host()
        .or((name.kind != CONTROLLER).then(Name::controller))
}

pub(crate) fn object_id(state: &State, name: &Name) -> Option<ObjectId> {
    let parent = match parent(name) {
        Some(parent) => Some(object_id(state, &parent)?),
        None => None,
    };
    state.find(parent, name.kind, &name.text)
}

fn add_object(state: &mut State, name: &Name) -> ObjectId {
    object_id(state, name).unwrap_or_else(|| {
        let parent = parent(name).map(|parent| add_object(state, &parent));
        let mut object = Object::new(name.kind, parent, &name.text);
        // An offer's model is there even if the login cannot see it.
        object.presence = Presence::Unreadable;
        state.add_object(object)
    })
}

/// `reach` is what the estate was read for. Its principals may hold nothing yet.
pub(crate) fn to_state(estate: &Estate, reach: &Reach) -> State {
    let (mut state, peer) = (State::new(kinds::vocabulary()), &estate.peer);
    let release = peer
        .version
        .split(['.', '-'])
        .take(2)
        .collect::<Vec<_>>()
        .join(".");
    state.description = if peer.flavour == Flavour::Jaas {
        "JAAS".to_owned()
    } else {
        format!("Juju {release}")
    };
    state.identity = format!("controller {}", peer.uuid);

    let everyone = state.add_principal(EVERYONE);
    state.principal_mut(everyone).origin = Origin::BuiltIn;
    let mut known = estate.holders();
    known.extend(
        estate
            .accounts
            .iter()
            .flat_map(|accounts| accounts.keys())
            .chain(estate.sets.keys())
            .map(String::as_str),
    );
    known.extend(
        reach
            .principals
            .iter()
            .chain([&peer.login])
            .map(String::as_str),
    );
    for name in known.into_iter().filter(|name| *name != EVERYONE) {
        let id = state.mention(name);
        let principal = state.principal_mut(id);
        (principal.exists, principal.is_user) = (!estate.lacks(name), !names::is_set(name));
        if principal.is_user {
            principal.set("login", !estate.is_disabled(name));
        }
        // It is not the core's `everyone`, since local users are no part of it.
        if names::is_external(name) {
            let mut membership = Membership::new(everyone, id);
            membership.is_fixed = true;
            membership.is_inherent = true;
            state.memberships.push(membership);
        }
    }
    state.login = state.find_principal(&peer.login);
    for (set, members) in &estate.sets {
        for member in members.iter().flatten() {
            let membership = Membership::new(state.mention(set), state.mention(member));
            state.memberships.push(membership);
        }
    }

    for (name, found) in &estate.objects {
        let is_stuck =
            |holder| !found.is_administered || estate.obstacle(holder, name, None).is_some();
        let stored = found
            .levels
            .iter()
            .map(|(holder, levels)| (holder, levels, is_stuck(holder)));
        let inherited = found
            .inherited
            .iter()
            .map(|(holder, levels)| (holder, levels, true));
        let entry = |(holder, levels, is_fixed): (&String, &Privileges, bool)| {
            let mut entry = Entry::new(state.mention(holder), *levels);
            entry.is_fixed = is_fixed;
            entry
        };
        let entries = stored.chain(inherited).map(entry).collect();
        let (id, acl) = (add_object(&mut state, name), state.add_acl(entries));
        let object = state.object_mut(id);
        object.acl = acl;
        object.presence = match (found.is_administered, found.is_cut) {
            (false, _) => Presence::Unreadable,
            // A policy may name it, but an import must not take it in unasked.
            (true, true) => Presence::ExactOnly,
            (true, false) => Presence::Ordinary,
        };
    }
    if peer.flavour == Flavour::Jaas {
        // Anyone whom the identity provider knows may log in.
        state.implied.push(Implied::Everywhere {
            holder: everyone,
            kind: CONTROLLER,
            privileges: Privileges::one(LOGIN),
        });
    }
    if matches!(peer.flavour, Flavour::Juju2 | Flavour::Juju3) {
        state
            .implied
            .extend([CLOUD, MODEL, OFFER].map(|kind| Implied::StandsIn {
                holder: everyone,
                kind,
            }));
    }
    let within = |(outer, inner)| Implied::Within {
        outer: (outer, Privileges::one(kinds::top(outer))),
        inner: (inner, kinds::kind(inner).all),
    };
    let reach = [
        (CONTROLLER, AUDIT_LOG),
        (CONTROLLER, CLOUD),
        (CONTROLLER, MODEL),
        (CONTROLLER, OFFER),
        (MODEL, OFFER),
    ];
    state.implied.extend(reach.map(within));
    state
}
