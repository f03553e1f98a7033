//! Who passes one of the server's checks, and the checks on the way into an object's containers.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::actors::Actor;
use super::holding::AccessKey;
use super::reach::EffectiveAccess;
use crate::model::{Dependency, Need, ObjectId, PrincipalId, Privileges};

pub(super) type SharedPrincipals = Rc<FxHashSet<PrincipalId>>;

/// A check for any of some privileges, on all objects that have one key.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct CheckKey {
    object: AccessKey,
    privileges: Privileges,
}

/// The server's check for a privilege on an object.
#[derive(Clone)]
pub(super) struct Check {
    pub object: ObjectId,
    pub privilege: Privileges,
    /// The roles that pass it at once.
    pub passing: SharedPrincipals,
}

/// A container that takes a privilege to enter.
pub(super) struct Gate {
    pub check: Check,
    pub is_entered_at_login: bool,
}

impl Gate {
    /// The role whose privileges the server checks here.
    pub fn checked_role(&self, actor: Actor) -> PrincipalId {
        if self.is_entered_at_login {
            actor.principal
        } else {
            actor.acting_as
        }
    }

    pub fn admits(&self, actor: Actor) -> bool {
        let role = self.checked_role(actor);
        if self.check.passing.contains(&role) {
            return true;
        }
        // A principal inherits from the role that it has joined.
        match actor.joined {
            Some(joined) => role == actor.principal && self.check.passing.contains(&joined),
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
            for actor in self.actors_among(self.all_actors.of(holding.holder), &holding) {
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
        // Whatever gives an object of another system's opens the way to it too.
        if self.state.comes_from_elsewhere(id) {
            return gates;
        }
        for container in self.state.self_and_containers(id).skip(1) {
            let needed = self.state.kind(container).needed_to_enter;
            let Some(first) = needed.indexes().next() else {
                continue;
            };
            gates.push(Gate {
                check: Check {
                    object: container,
                    privilege: Privileges::one(first),
                    passing: self.admitted_to(container, needed),
                },
                is_entered_at_login: self.state.is_database(container),
            });
        }
        gates.reverse();
        gates
    }

    /// Who may enter a container: by a privilege on it, or by an inherited grant made on it.
    fn admitted_to(&self, container: ObjectId, needed: Privileges) -> SharedPrincipals {
        let mut admitted = self.holders(container, needed);
        for heir in self.state.heirs_in(container) {
            for actor in self.all_actors.of(heir) {
                if *actor == Actor::itself(actor.principal) {
                    Rc::make_mut(&mut admitted).insert(actor.principal);
                }
            }
        }
        admitted
    }

    /// The checks that the server makes before a dependency does its part.
    pub(super) fn checks_of(&self, dependency: &Dependency) -> Vec<Check> {
        let mut checks = Vec::new();
        if dependency.is_by_name {
            for gate in self.gates_before(dependency.object) {
                if !gate.is_entered_at_login {
                    checks.push(gate.check);
                }
            }
        }
        for index in dependency.privileges.indexes() {
            let privilege = Privileges::one(index);
            for passing in self.holders_of_columns(dependency, privilege) {
                checks.push(Check {
                    object: dependency.object,
                    privilege,
                    passing,
                });
            }
        }
        checks
    }

    /// Who has `privilege` on the dependency's object. Where it takes several columns that have
    /// grants of their own, there is a set for each, as their rights may come from several roles.
    fn holders_of_columns(
        &self,
        dependency: &Dependency,
        privilege: Privileges,
    ) -> Vec<SharedPrincipals> {
        let state = self.state;
        let table = dependency.object;
        let on_table = self.holders(table, privilege);
        if state.columns(table).all(|id| state.entries(id).is_empty()) {
            return vec![on_table];
        }

        let mut columns = Vec::from_iter(state.columns(table));
        columns.retain(|&id| !state.object(id).is_absent());
        let is_reading = state.kind(table).find("select") == Some(privilege);
        // A write may take any one column.
        let mut takes_each = is_reading || dependency.need != Need::Optional;
        if let Some(used) = dependency
            .certain_columns
            .as_ref()
            .or(dependency.columns.as_ref())
        {
            let is_used = |&id: &ObjectId| used.iter().any(|name| name == state.object(id).name());
            if columns.iter().any(is_used) {
                columns.retain(is_used);
            } else {
                // So does `count(*)`, and so may a routine whose text does not tell.
                takes_each = false;
            }
        }

        let mut each = Vec::new();
        for column in columns {
            let holders = self.holders(column, state.translate(privilege, table, column));
            each.push(Rc::new(&*holders | &*on_table));
        }
        if takes_each {
            return each;
        }
        let any = each.iter().flat_map(|holders| holders.iter().copied());
        vec![Rc::new(any.collect())]
    }
}
