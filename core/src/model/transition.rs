//! What each change does to a state.

use rustc_hash::FxHashMap;

use super::{
    AclId, Action, Change, Entry, MemberOptions, Membership, ObjectId, Ownership, PrincipalId,
    Privileges, State,
};

impl State {
    /// Makes the state what it will be after `change`.
    pub fn apply(&mut self, change: &Change) {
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
                self.memberships
                    .retain(|row| row.role != who && row.member != who);
            }
            Action::EndSessions => {
                if let Some(sessions) = &mut self.open_sessions {
                    sessions.remove(&who);
                }
            }
            Action::Join { role, options, .. } => {
                // No real row has the role itself as its grantor, so no `Leave` of the same plan
                // can match this one.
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
            } => self.leave(role, who, grantor, only),
            Action::Own { from } => self.change_owner(&change.objects, from, who),
            Action::Disown => {
                for &object in &change.objects {
                    self.object_mut(object).owner = None;
                }
            }
            Action::Grant { .. } | Action::Revoke { .. } | Action::SetLevel { .. } => {
                self.edit_acls(&change.objects, |entries| edit_entries(entries, change));
            }
        }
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

    /// Removes the grantor's row, or takes `only` some options from it.
    fn leave(
        &mut self,
        role: PrincipalId,
        member: PrincipalId,
        grantor: Option<PrincipalId>,
        only: Option<MemberOptions>,
    ) {
        self.memberships.retain_mut(|row| {
            let matches = row.role == role && row.member == member && row.grantor == grantor;
            if !matches || row.is_system_granted {
                return true;
            }
            if let Some(taken) = only {
                row.options = row.options.without(taken);
            }
            only.is_some()
        });
    }

    fn change_owner(&mut self, objects: &[ObjectId], old: Option<PrincipalId>, new: PrincipalId) {
        let mut moved = objects.to_vec();
        for &object in objects {
            moved.extend(self.columns(object));
        }
        if self.vocabulary.ownership == Ownership::Listed {
            self.edit_acls(&moved, |entries| *entries = hand_over(entries, old, new));
        }
        for object in moved {
            self.object_mut(object).owner = Some(new);
        }
    }

    /// Edits each distinct list among the objects once.
    fn edit_acls(&mut self, objects: &[ObjectId], edit: impl Fn(&mut Vec<Entry>)) {
        let mut edited: FxHashMap<AclId, AclId> = FxHashMap::default();
        for &object in objects {
            let old = self.object(object).acl;
            let new = match edited.get(&old) {
                Some(&new) => new,
                None => {
                    let mut entries = self.acl(old).to_vec();
                    edit(&mut entries);
                    let new = self.add_acl(entries);
                    edited.insert(old, new);
                    new
                }
            };
            self.object_mut(object).acl = new;
        }
    }
}

/// Applies a grant, a revoke or a change of level. `State::add_acl` tidies the result.
fn edit_entries(entries: &mut Vec<Entry>, change: &Change) {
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
                if entry.grantee != who || entry.grantor != grantor || entry.is_system_granted {
                    continue;
                }
                entry.grantable -= privileges;
                if !option_only {
                    entry.privileges -= privileges;
                }
            }
        }
        Action::SetLevel { to, .. } => {
            entries.retain(|entry| entry.grantee != who || entry.is_system_granted);
            if let Some(level) = to {
                entries.push(Entry::new(who, Privileges::one(level)));
            }
        }
        _ => {}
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
