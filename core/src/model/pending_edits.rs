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
