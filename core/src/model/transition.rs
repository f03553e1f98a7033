//! What each change does to a state.

use rustc_hash::{FxHashMap, FxHashSet};

use super::pending_edits::PendingEdits;
use super::{
    Action, Change, Entry, MemberOptions, Membership, ObjectId, Ownership, PrincipalId, State,
};

/// One grantor's row for a membership.
#[derive(PartialEq, Eq, Hash)]
struct RowKey {
    role: PrincipalId,
    member: PrincipalId,
    grantor: Option<PrincipalId>,
}

/// What is taken from the memberships. It is gathered, so that one pass over them does it all.
#[derive(Default)]
struct PendingRemovals {
    dropped_roles: FxHashSet<PrincipalId>,
    ended_rows: FxHashSet<RowKey>,
    taken_options: FxHashMap<RowKey, MemberOptions>,
}

impl PendingRemovals {
    /// Ends the row, or takes `only` some options from it.
    fn leave(&mut self, row: RowKey, only: Option<MemberOptions>) {
        if let Some(options) = only {
            let taken = self.taken_options.entry(row).or_default();
            *taken = taken.union(options);
        } else {
            self.ended_rows.insert(row);
        }
    }

    fn settle(self, memberships: &mut Vec<Membership>) {
        let Self {
            dropped_roles,
            ended_rows,
            taken_options,
        } = self;
        if dropped_roles.is_empty() && ended_rows.is_empty() && taken_options.is_empty() {
            return;
        }
        memberships.retain_mut(|row| {
            if dropped_roles.contains(&row.role) || dropped_roles.contains(&row.member) {
                return false;
            }
            if row.is_system_granted {
                return true;
            }
            let key = RowKey {
                role: row.role,
                member: row.member,
                grantor: row.grantor,
            };
            if let Some(&taken) = taken_options.get(&key) {
                row.options = row.options.without(taken);
            }
            !ended_rows.contains(&key)
        });
    }
}

impl State {
    /// Makes the state what it will be after `changes`, in their order.
    ///
    /// Give as many at once as you can. Each call that changes an object stores a new list of its
    /// entries, and each that ends a membership goes through all of those.
    pub fn apply<'c>(&mut self, changes: impl IntoIterator<Item = &'c Change>) {
        let mut edits = PendingEdits::default();
        let mut removals = PendingRemovals::default();
        for change in changes {
            let who = change.principal;
            match change.action {
                Action::Create(ref attributes) => {
                    let principal = self.principal_mut(who);
                    principal.exists = true;
                    principal.attributes = attributes.clone();
                }
                Action::Alter {
                    ref key, ref to, ..
                } => self.alter(who, key, to.as_deref()),
                Action::Drop { .. } => {
                    self.principal_mut(who).exists = false;
                    removals.dropped_roles.insert(who);
                }
                Action::EndSessions => {
                    if let Some(sessions) = &mut self.open_sessions {
                        sessions.remove(&who);
                    }
                }
                Action::Join { role, options, .. } => {
                    // No real row has the role itself as its grantor, so no `Leave` of the same
                    // plan can match this one.
                    self.memberships.push(Membership {
                        options,
                        grantor: Some(role),
                        ..Membership::new(role, who)
                    });
                }
                Action::Leave {
                    role,
                    grantor,
                    only,
                    ..
                } => {
                    let row = RowKey {
                        role,
                        member: who,
                        grantor,
                    };
                    removals.leave(row, only);
                }
                Action::Own { from } => {
                    // What the old owner has been granted so far passes to the new one.
                    std::mem::take(&mut edits).settle(self);
                    self.change_owner(&change.objects, from, who);
                }
                Action::Disown => {
                    for &object in &change.objects {
                        self.object_mut(object).owner = None;
                    }
                }
                Action::Grant { .. } | Action::Revoke { .. } | Action::SetLevel { .. } => {
                    edits.add(self, change);
                }
            }
        }
        edits.settle(self);
        removals.settle(&mut self.memberships);
    }

    fn alter(&mut self, who: PrincipalId, key: &str, value: Option<&str>) {
        let principal = self.principal_mut(who);
        match value {
            Some(value) => principal.set(key, value),
            None => drop(principal.attributes.remove(key)),
        }
        // Where a membership has no `inherit` of its own, the member's attribute decides for all.
        if key == "inherit" && !self.vocabulary.settable_options().inherit {
            let inherits = self.principal(who).inherits();
            for row in &mut self.memberships {
                if row.member == who {
                    row.options.inherit = inherits;
                }
            }
        }
    }

    fn change_owner(&mut self, objects: &[ObjectId], old: Option<PrincipalId>, new: PrincipalId) {
        let mut moved = objects.to_vec();
        for &object in objects {
            moved.extend(self.columns(object));
        }
        let mut handed_over = FxHashMap::default();
        for object in moved {
            if self.vocabulary.ownership == Ownership::Listed {
                let acl = self.object(object).acl;
                self.object_mut(object).acl = *handed_over
                    .entry(acl)
                    .or_insert_with(|| self.add_acl(hand_over(self.acl(acl), old, new)));
            }
            self.object_mut(object).owner = Some(new);
        }
    }
}

/// `entries` once the object has passed from `old` to `new`, under [`Ownership::Listed`].
///
/// The old owner's privileges become the new one's, and what the new owner had granted as an
/// ordinary role is from then on the owner's grant.
pub(crate) fn hand_over(
    entries: &[Entry],
    old: Option<PrincipalId>,
    new: PrincipalId,
) -> Vec<Entry> {
    let mut entries = entries.to_vec();
    for entry in &mut entries {
        if Some(entry.grantee) == old {
            entry.grantee = new;
        }
        if entry.grantor == Some(new) {
            entry.grantor = None;
        }
    }
    entries
}
