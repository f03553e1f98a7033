//! What a rule has to say about one object.

use super::ImportedRoles;
use crate::draft::RuleList;
use crate::model::{
    Entry, ObjectId, Origin, Place, Presence, PrincipalId, Privileges, Selector, State,
};

/// One thing that is true of a principal on some objects: it has a privilege, lacks one that
/// objects come with, or is their owner.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Fact {
    /// The list that a rule for it stands in.
    pub list: RuleList,
    pub who: PrincipalId,
    pub with_option: bool,
    /// Empty for ownership.
    pub privilege: &'static str,
}

impl Fact {
    fn new(list: RuleList, who: PrincipalId) -> Self {
        Self {
            list,
            who,
            with_option: false,
            privilege: "",
        }
    }

    /// Whether a rule under `selector` can state the fact of the object.
    pub fn can_be_stated(
        self,
        state: &State,
        imported: &ImportedRoles,
        id: ObjectId,
        selector: &Selector,
    ) -> bool {
        let object = state.object(id);
        let kind = state.vocabulary.kind(selector.kinds[0]);
        let has_words = if state.is_column(id) {
            kind.takes_columns(state.kind(id))
        } else {
            self.privilege.is_empty() || kind.find(self.privilege).is_some()
        };
        if !has_words {
            return false;
        }
        if object.is_future_owner() {
            return selector.has_future_owner && selector.kinds[0] == object.kind;
        }
        if object.is_inherited() {
            return selector.has_inherited && selector.kinds[0] == object.kind;
        }
        if object.is_future() {
            let can_name_creator = object
                .owner
                .is_none_or(|creator| imported.nameable.contains(&creator));
            return selector.has_future && selector.kinds[0] == object.kind && can_name_creator;
        }
        // Such a name cannot be quoted, so it has to be read back as it stands.
        let name = object.name();
        state.kind(id).place != Place::Standalone
            || (!name.contains(['*', '?', '"']) && state.vocabulary.fold(name.trim()) == name)
    }
}

/// What one principal holds on an object, from all grantors together.
#[derive(Clone, Copy, Default)]
pub(super) struct Held {
    pub privileges: Privileges,
    pub grantable: Privileges,
}

impl Held {
    pub fn by(state: &State, id: ObjectId, who: PrincipalId) -> Self {
        let entries = state.entries(id);
        let first = entries.partition_point(|entry| entry.grantee < who);
        Self::sum(
            entries[first..]
                .iter()
                .take_while(|entry| entry.grantee == who),
        )
    }

    fn sum<'a>(entries: impl Iterator<Item = &'a Entry>) -> Self {
        let mut held = Self::default();
        for entry in entries {
            held.privileges |= entry.privileges;
            held.grantable |= entry.grantable;
        }
        held
    }
}

/// Each fact of one object that a rule has to state.
pub(super) fn of_object(state: &State, imported: &ImportedRoles, id: ObjectId) -> Vec<Fact> {
    let object = state.object(id);
    let kind = state.kind(id);
    let is_packaged = is_packaged(state, id);
    let mut facts = Vec::new();

    for entries in state.entries(id).chunk_by(|a, b| a.grantee == b.grantee) {
        let who = entries[0].grantee;
        // An extension decides what everyone and the built-in roles have on its members.
        let is_extensions = is_packaged && state.principal(who).origin == Origin::BuiltIn;
        if is_extensions || !imported.chosen.contains(&who) || Some(who) == object.owner {
            continue;
        }
        let mut held = Held::sum(entries.iter().filter(|entry| !entry.is_system_granted));
        // Stated as a pattern, what objects come with would undo the revoke in every later
        // migration. A database is always named exactly.
        if Some(who) == state.everyone && !state.is_database(id) {
            held.privileges -= comes_with(state, id);
        }
        for privilege in kind.names(held.privileges - held.grantable) {
            facts.push(Fact {
                privilege,
                ..Fact::new(RuleList::Grants, who)
            });
        }
        for privilege in kind.names(held.grantable) {
            facts.push(Fact {
                privilege,
                with_option: true,
                ..Fact::new(RuleList::Grants, who)
            });
        }
    }

    if let Some(everyone) = imported.everyone(state)
        && !is_packaged
    {
        let usual = if state.is_database(id) && !kind.everyone_gets.is_empty() {
            kind.all
        } else {
            comes_with(state, id)
        };
        for privilege in kind.names(usual - Held::by(state, id, everyone).privileges) {
            facts.push(Fact {
                privilege,
                ..Fact::new(RuleList::Revoke, everyone)
            });
        }
    }

    let has_own_owner =
        kind.has_owner && !state.is_column(id) && !state.owner_follows.contains_key(&id);
    if let Some(owner) = object.owner
        && has_own_owner
        && matches!(object.presence, Presence::Ordinary | Presence::FutureOwner)
        && imported.chosen.contains(&owner)
    {
        facts.push(Fact::new(RuleList::Owners, owner));
    }
    facts
}

/// What everyone has on the object from its creation, unless a default or a revoke took it.
fn comes_with(state: &State, id: ObjectId) -> Privileges {
    let object = state.object(id);
    match state.everyone {
        Some(everyone) if object.is_future() => {
            let entries = state.unset_future(object);
            Held::sum(entries.iter().filter(|entry| entry.grantee == everyone)).privileges
        }
        _ => state.kind(id).everyone_gets,
    }
}

/// Whether the object came with a package, such as an extension. Patterns also skip what is only a
/// part of an ordinary object, as a serial column's sequence is, and that does not count.
pub(super) fn is_packaged(state: &State, id: ObjectId) -> bool {
    let whole = state.owner_follows.get(&id).copied().unwrap_or(id);
    state.object(id).presence == Presence::ExactOnly
        && state.object(whole).presence == Presence::ExactOnly
        && state.kind(id).place != Place::Top
}
