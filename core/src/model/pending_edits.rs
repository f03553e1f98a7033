//! Grants, revokes and changes of level that are gathered before any list of entries is stored.
//!
//! A state keeps every list that it has stored. To store one after each of 5,000 grants on a
//! database would keep twelve million entries. So an object only notes its edits, as a chain that
//! it shares with the objects that started from the same list and have had the same edits. Say that
//! `orders` and `cards` have one list, that A is on both, and that B is on `cards`:
//!
//! ```text
//! their list <-- A <-- B
//!                |     |
//!             orders  cards
//! ```
//!
//! In the end, one list is stored for each chain that an object is left with.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::{AclId, Action, Change, Entry, ObjectId, PrincipalId, Privileges, State};

/// A list of entries as it will be.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum List {
    Stored(AclId),
    /// The result of the edit at this index.
    Edited(u32),
}

struct Edit<'c> {
    of: List,
    change: &'c Change,
}

#[derive(Default)]
pub(super) struct PendingEdits<'c> {
    edits: Vec<Edit<'c>>,
    lists: FxHashMap<ObjectId, List>,
}

impl<'c> PendingEdits<'c> {
    pub fn add(&mut self, state: &State, change: &'c Change) {
        let mut edited: FxHashMap<List, List> = FxHashMap::default();
        for &id in &change.objects {
            let stored = List::Stored(state.object(id).acl);
            let list = self.lists.entry(id).or_insert(stored);
            *list = *edited.entry(*list).or_insert_with(|| {
                let index = self.edits.len() as u32;
                self.edits.push(Edit { of: *list, change });
                List::Edited(index)
            });
        }
    }

    /// Gives each object its edited list.
    pub fn settle(self, state: &mut State) {
        let mut stored: FxHashMap<List, AclId> = FxHashMap::default();
        for (&id, &list) in &self.lists {
            state.object_mut(id).acl = *stored
                .entry(list)
                .or_insert_with(|| state.add_acl(self.entries(state, list)));
        }
    }

    /// `State::add_acl` tidies the result.
    fn entries(&self, state: &State, mut list: List) -> Vec<Entry> {
        // Each grantee's changes, the last first.
        let mut changes: BTreeMap<PrincipalId, Vec<&Change>> = BTreeMap::new();
        let acl = loop {
            match list {
                List::Stored(acl) => break acl,
                List::Edited(index) => {
                    let Edit { of, change } = self.edits[index as usize];
                    changes.entry(change.principal).or_default().push(change);
                    list = of;
                }
            }
        };

        let mut entries = state.acl(acl).to_vec();
        entries.retain(|entry| !changes.contains_key(&entry.grantee));
        for (grantee, changes) in changes {
            let mut own = state.entries_in(acl, grantee).to_vec();
            for change in changes.into_iter().rev() {
                edit(&mut own, change);
            }
            entries.append(&mut own);
        }
        entries
    }
}

/// Applies a change to the entries of its principal.
fn edit(entries: &mut Vec<Entry>, change: &Change) {
    let who = change.principal;
    match change.action {
        Action::Grant {
            privileges,
            with_option,
            ..
        } => {
            let mut entry = Entry::new(who, privileges);
            if with_option {
                entry.grantable = privileges;
            }
            entries.push(entry);
        }
        Action::Revoke {
            privileges,
            option_only,
            grantor,
            ..
        } => {
            for entry in entries {
                if entry.grantor != grantor || entry.is_system_granted {
                    continue;
                }
                entry.grantable -= privileges;
                if !option_only {
                    entry.privileges -= privileges;
                }
            }
        }
        Action::SetLevel { to, .. } => {
            entries.retain(|entry| entry.is_system_granted);
            if let Some(level) = to {
                entries.push(Entry::new(who, Privileges::one(level)));
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::model::{Cause, Kind, KindId, Object, Ownership, Place, Vocabulary};

    fn tables(count: usize, roles: usize) -> State {
        let mut vocabulary = Vocabulary {
            ownership: Ownership::Listed,
            ..Vocabulary::default()
        };
        let kind = Kind::new("table", "tables", Place::Top, &["select", "insert"]);
        vocabulary.kinds.push(kind);
        let mut state = State::new(Arc::new(vocabulary));
        for number in 0..count {
            state.add_object(Object::new(KindId(0), None, &format!("t{number}")));
        }
        for number in 0..roles {
            state.add_principal(&format!("r{number}"));
        }
        state
    }

    fn change(who: u32, action: Action, objects: impl IntoIterator<Item = u32>) -> Change {
        Change {
            principal: PrincipalId(who),
            action,
            objects: objects.into_iter().map(ObjectId).collect(),
            cause: Cause::NotInPolicy,
        }
    }

    fn grant(privileges: Privileges, with_option: bool) -> Action {
        Action::Grant {
            privileges,
            with_option,
            after_owner: false,
        }
    }

    #[test]
    fn no_list_is_stored_on_the_way() {
        let mut state = tables(3, 100);
        let select = grant(Privileges::one(0), false);
        let changes = Vec::from_iter((0..100).map(|who| change(who, select.clone(), 0..3)));
        state.apply(&changes);
        assert_eq!(state.entries(ObjectId(2)).len(), 100);
        assert_eq!(state.acls.len(), 2, "the empty list, and the last");
    }

    #[test]
    fn changes_come_to_the_same_together_as_one_by_one() {
        for seed in 0..300 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut changes = Vec::new();
            for _ in 0..12 {
                let privileges = Privileges::one(random.usize(..2));
                let action = match random.u8(..6) {
                    0 => Action::Own {
                        from: Some(PrincipalId(random.u32(..3))),
                    },
                    1 | 2 => Action::Revoke {
                        privileges,
                        option_only: random.bool(),
                        grantor: None,
                        depth: 0,
                    },
                    _ => grant(privileges, random.bool()),
                };
                changes.push(change(
                    random.u32(..3),
                    action,
                    random.choose_multiple(0..4, 2),
                ));
            }

            let mut together = tables(4, 3);
            let mut one_by_one = together.clone();
            together.apply(&changes);
            for change in &changes {
                one_by_one.apply([change]);
            }
            for id in (0..4).map(ObjectId) {
                assert_eq!(together.entries(id), one_by_one.entries(id), "seed {seed}");
            }
        }
    }
}
