//! Who passes one of the server's checks, and the checks on the way into an object's containers.

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::actors::Actor;
use super::holding::AccessKey;
use super::reach::EffectiveAccess;
use crate::model::{Granted, ObjectId, PrincipalId, Privileges, SelfGrant};

pub(super) type SharedPrincipals = Rc<FxHashSet<PrincipalId>>;

/// A check for any of some privileges, on all objects that have one key.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct CheckKey {
    object: AccessKey,
    privileges: Privileges,
}

/// A container that takes a privilege to enter.
pub(super) struct Gate {
    pub container: ObjectId,
    pub is_entered_at_login: bool,
    pub admitted: SharedPrincipals,
}

impl Gate {
    /// The role whose privileges the server checks here.
    fn checked_role(&self, actor: Actor) -> PrincipalId {
        if self.is_entered_at_login {
            actor.principal
        } else {
            actor.acting_as
        }
    }

    pub fn admits(&self, actor: Actor) -> bool {
        let role = self.checked_role(actor);
        if self.admitted.contains(&role) {
            return true;
        }
        // A principal inherits from the role that it has joined.
        match actor.joined {
            Some(joined) => role == actor.principal && self.admitted.contains(&joined),
            None => false,
        }
    }
}

impl EffectiveAccess<'_> {
    /// Who has any of `privileges` on the object at once, whether or not it can enter the
    /// object's containers.
    pub(super) fn holders(&self, id: ObjectId, privileges: Privileges) -> SharedPrincipals {
        let key = CheckKey {
            object: AccessKey::of(self.state, id),
            privileges,
        };
        if let Some(known) = self.known_holders.borrow().get(&key) {
            return Rc::clone(known);
        }
        let mut holders = FxHashSet::default();
        for holding in self.holdings.on(id) {
            if !holding.privileges.overlaps(privileges) {
                continue;
            }
            for actor in self.actors_among(&self.all_actors, &holding) {
                if actor == Actor::itself(actor.principal) {
                    holders.insert(actor.principal);
                }
            }
        }
        let holders = Rc::new(holders);
        let mut known = self.known_holders.borrow_mut();
        known.insert(key, Rc::clone(&holders));
        holders
    }

    /// The gates on the way to the object, from the outermost inward.
    pub(super) fn gates_before(&self, id: ObjectId) -> Vec<Gate> {
        let mut gates = Vec::new();
        for container in self.state.self_and_containers(id).skip(1) {
            let needed = self.state.kind(container).needed_to_enter;
            if !needed.is_empty() {
                gates.push(Gate {
                    container,
                    is_entered_at_login: self.state.is_database(container),
                    admitted: self.holders(container, needed),
                });
            }
        }
        gates.reverse();
        gates
    }

    /// What the actor could grant in order to pass all of `gates`. `None` if one stays closed.
    pub(super) fn grants_to_open(&self, gates: &[Gate], actor: Actor) -> Option<Arc<[SelfGrant]>> {
        let mut grants = Vec::new();
        for gate in gates {
            if gate.admits(actor) {
                continue;
            }
            let opening = match self.join_to_open(gate, actor) {
                Some(joins) => joins,
                None => self.grant_to_open(gate, actor)?,
            };
            grants.extend(opening);
        }
        Some(grants.into())
    }

    /// An admin can grant its role to anyone, so also to a role that it switches to.
    fn join_to_open(&self, gate: &Gate, actor: Actor) -> Option<Vec<SelfGrant>> {
        let mut roles = self.all_actors.administered_by(actor.principal)?.keys();
        let &role = roles.find(|&role| gate.admitted.contains(role))?;
        let member = gate.checked_role(actor);
        Some(
            self.all_actors
                .grants_to_join(actor.principal, role, member),
        )
    }

    /// The container's owner can let anyone in, and so can a holder of the grant option.
    fn grant_to_open(&self, gate: &Gate, actor: Actor) -> Option<Vec<SelfGrant>> {
        let state = self.state;
        let needed = state.kind(gate.container).needed_to_enter;
        let needed = Privileges::one(needed.indexes().next()?);
        let mut grantors = Vec::from_iter(state.object(gate.container).owner);
        for entry in state.entries(gate.container) {
            if entry.grantable.contains(needed) {
                grantors.push(entry.grantee);
            }
        }

        let principal = actor.principal;
        for grantor in grantors {
            let Some(&way) = self
                .ways_to_act_for(principal, grantor, gate.container)
                .first()
            else {
                continue;
            };
            let mut grants = Vec::new();
            if let Some(joined) = way.joined {
                grants = self.all_actors.grants_to_join(principal, joined, principal);
            }
            let granted = Granted::Privileges(gate.container, needed);
            let mut grant = SelfGrant::new(gate.checked_role(actor), granted);
            grant.as_role = way.has_switched().then_some(way.acting_as);
            grants.push(grant);
            return Some(grants);
        }
        None
    }

    /// How `principal` has the privileges of `role` where the object lies. A role such as
    /// `pg_database_owner` stands for the owner of the object's database.
    fn ways_to_act_for(&self, principal: PrincipalId, role: PrincipalId, id: ObjectId) -> &[Actor] {
        let role = self.holdings.stood_for_by(role, id).unwrap_or(role);
        self.all_actors.ways_into(principal, role)
    }
}
