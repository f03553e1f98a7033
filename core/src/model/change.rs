//! Changes, and what each does to a state.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{
    AclId, Attributes, Entry, MemberOptions, Membership, ObjectId, Place, PrincipalId, Privileges,
    State,
};
use crate::source::Span;

/// Why a change is in a plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Cause {
    /// The policy asks for it here.
    Rule(Span),
    /// Nothing in the policy gives it.
    NotInPolicy,
    /// What gave it has expired.
    Expired(Span),
    /// The person has left.
    Offboarded(Span),
    /// A role is being dropped.
    Absent(Span),
    /// It was granted under an option that is being taken away, and its holder loses it.
    Cascade,
    /// It moves to another grantor, or goes while another grantor's stays. Its holder loses nothing.
    Repair,
    /// The object's owner goes with another object's, so it needs no statement of its own.
    Follows,
}

/// One difference between a system and its policy.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// Whom it is about: the role itself, the member, the grantee or the new owner.
    pub principal: PrincipalId,
    /// What happens.
    pub action: Action,
    /// The objects that it happens on, in order of name. They share a kind and a container.
    pub objects: Vec<ObjectId>,
    /// Why.
    pub cause: Cause,
}

/// What a change does.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Action {
    /// Creates the principal with these attributes.
    Create(Attributes),
    /// Changes one attribute.
    #[non_exhaustive]
    Alter {
        /// The attribute.
        key: Arc<str>,
        /// Its value now.
        from: Option<String>,
        /// Its new value. `None` unsets it.
        to: Option<String>,
    },
    /// Adds the principal to a role, or gives its membership more options.
    #[non_exhaustive]
    Join {
        /// The role.
        role: PrincipalId,
        /// The options that it lacks.
        options: MemberOptions,
        /// Whether it is no member yet.
        is_new: bool,
        /// Whether it would close a cycle until other memberships are gone, so that it has to follow them.
        after_leave: bool,
    },
    /// Gives privileges.
    #[non_exhaustive]
    Grant {
        /// What is given.
        privileges: Privileges,
        /// Whether it may be passed on.
        with_option: bool,
        /// Whether the grantee is the object's old owner, so that this has to follow the change of owner.
        after_owner: bool,
    },
    /// Makes the principal the owner.
    #[non_exhaustive]
    Own {
        /// The owner now.
        from: Option<PrincipalId>,
    },
    /// Moves the principal on a ladder.
    #[non_exhaustive]
    SetLevel {
        /// The levels that are stored now.
        from: Privileges,
        /// The place of the new level. `None` removes the principal.
        to: Option<usize>,
    },
    /// Takes away privileges that one grantor gave.
    #[non_exhaustive]
    Revoke {
        /// What is taken.
        privileges: Privileges,
        /// Whether only the right to pass it on is.
        option_only: bool,
        /// Who granted it, if not the owner.
        grantor: Option<PrincipalId>,
        /// How far the grantor is from the owner along a chain of options. The farthest go first.
        depth: u32,
    },
    /// Removes one grantor's membership row, or just some of its options.
    #[non_exhaustive]
    Leave {
        /// The role.
        role: PrincipalId,
        /// The row's grantor.
        grantor: Option<PrincipalId>,
        /// The options to take, if the row stays.
        only: Option<MemberOptions>,
        /// How far the grantor is along a chain of admin options. The farthest go first.
        depth: u32,
    },
    /// Drops the principal.
    #[non_exhaustive]
    Drop {
        /// Who gets whatever it owns.
        reassign_to: Option<PrincipalId>,
    },
    /// Ends the principal's open connections, which would otherwise outlast its login or its membership.
    EndSessions,
}

impl Cause {
    /// Whether someone has left or their time is up. Such a change is not held back by what else goes wrong.
    pub fn is_overdue(self) -> bool {
        matches!(self, Self::Offboarded(_) | Self::Expired(_))
    }
}

impl Change {
    /// Whether it can only take access away. Such changes run last, so that access moving from one path to another is
    /// never missing.
    pub fn narrows(&self) -> bool {
        match &self.action {
            Action::Create(_) | Action::Join { .. } | Action::Grant { .. } | Action::Own { .. } => {
                false
            }
            Action::Alter { key, to, .. } => is_switch(key) && to.as_deref() == Some("false"),
            Action::SetLevel { from, to } => *to < from.highest(),
            Action::Revoke { .. }
            | Action::Leave { .. }
            | Action::Drop { .. }
            | Action::EndSessions => true,
        }
    }
}

/// Whether the attribute is on or off. A comment or a setting may read `false` too.
fn is_switch(key: &str) -> bool {
    key != "comment" && !key.contains('.')
}

/// `entries` once the object has passed from `old` to `new`, in a system that rewrites them.
pub(crate) fn hand_over(
    entries: &[Entry],
    old: Option<PrincipalId>,
    new: PrincipalId,
) -> Vec<Entry> {
    let rewrite = |entry: &Entry| Entry {
        grantee: if Some(entry.grantee) == old {
            new
        } else {
            entry.grantee
        },
        grantor: entry.grantor.filter(|&grantor| grantor != new),
        ..*entry
    };
    entries.iter().map(rewrite).collect()
}

impl State {
    /// Makes the state what it will be after `change`.
    pub fn apply(&mut self, change: &Change) {
        let who = change.principal;
        match change.action {
            Action::Create(ref attributes) => {
                let principal = self.principal_mut(who);
                (principal.exists, principal.attributes) = (true, attributes.clone());
            }
            Action::Alter {
                ref key, ref to, ..
            } => {
                let attributes = &mut self.principal_mut(who).attributes;
                match to {
                    Some(value) => attributes.insert(key.clone(), value.clone()),
                    None => attributes.remove(key),
                };
                if &**key == "inherit" && !self.vocabulary.settable_options().inherit {
                    let inherits = self.principal(who).inherits();
                    let rows = self.memberships.iter_mut().filter(|row| row.member == who);
                    rows.for_each(|row| row.options.inherit = inherits);
                }
            }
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
            // A row of its own, which no `Leave` of the same plan can match.
            Action::Join { role, options, .. } => self.memberships.push(Membership {
                options,
                grantor: Some(role),
                ..Membership::new(role, who)
            }),
            Action::Leave {
                role,
                grantor,
                only,
                ..
            } => self.memberships.retain_mut(|row| {
                let is_it = (row.role, row.member, row.grantor, row.is_fixed)
                    == (role, who, grantor, false);
                if let (true, Some(taken)) = (is_it, only) {
                    row.options = row.options.without(taken);
                }
                !is_it || only.is_some()
            }),
            Action::Grant {
                privileges,
                with_option,
                ..
            } => self.edit_acls(&change.objects, |entries| {
                entries.push(Entry {
                    grantable: if with_option {
                        privileges
                    } else {
                        Privileges::NONE
                    },
                    ..Entry::new(who, privileges)
                });
            }),
            Action::Revoke {
                privileges,
                option_only,
                grantor,
                ..
            } => self.edit_acls(&change.objects, |entries| {
                for entry in entries.iter_mut().filter(|entry| {
                    (entry.grantee, entry.grantor, entry.is_fixed) == (who, grantor, false)
                }) {
                    entry.grantable -= privileges;
                    entry.privileges -= if option_only {
                        Privileges::NONE
                    } else {
                        privileges
                    };
                }
            }),
            Action::SetLevel { to, .. } => self.edit_acls(&change.objects, |entries| {
                entries.retain(|entry| entry.grantee != who || entry.is_fixed);
                entries.extend(to.map(|level| Entry::new(who, Privileges::one(level))));
            }),
            Action::Own { from } => {
                let columns = change
                    .objects
                    .iter()
                    .flat_map(|&object| self.columns(object));
                let objects: Vec<ObjectId> =
                    change.objects.iter().copied().chain(columns).collect();
                if self.vocabulary.owner_has_entries {
                    self.edit_acls(&objects, |entries| *entries = hand_over(entries, from, who));
                }
                objects
                    .iter()
                    .for_each(|&object| self.object_mut(object).owner = Some(who));
            }
        }
    }

    /// The columns of `table` that the state has.
    pub fn columns(&self, table: ObjectId) -> impl Iterator<Item = ObjectId> + '_ {
        let holds_columns =
            self.vocabulary.column.is_some() && self.kind(table).place == Place::Schema;
        let children = if holds_columns {
            self.children(Some(table))
        } else {
            &[]
        };
        children.iter().copied()
    }

    fn edit_acls(&mut self, objects: &[ObjectId], edit: impl Fn(&mut Vec<Entry>)) {
        let mut edited: FxHashMap<AclId, AclId> = FxHashMap::default();
        for &object in objects {
            let old = self.object(object).acl;
            self.object_mut(object).acl = *edited.entry(old).or_insert_with(|| {
                let mut entries = self.acl(old).to_vec();
                edit(&mut entries);
                self.add_acl(entries)
            });
        }
    }
}
