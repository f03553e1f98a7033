//! Changes: the differences between a system and its policy.

use std::sync::Arc;

use super::{Attributes, MemberOptions, ObjectId, PrincipalId, Privileges};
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
    /// It moves to another grantor, or goes while another grantor's stays. Its holder loses
    /// nothing.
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
        /// Whether it would close a cycle until other memberships are gone, so that it has to
        /// follow them.
        after_leave: bool,
    },
    /// Gives privileges.
    #[non_exhaustive]
    Grant {
        /// What is given.
        privileges: Privileges,
        /// Whether it may be passed on.
        with_option: bool,
        /// Whether the grantee is the object's old owner, so that this has to follow the change of
        /// owner.
        after_owner: bool,
    },
    /// Makes the principal the owner.
    #[non_exhaustive]
    Own {
        /// The owner now.
        from: Option<PrincipalId>,
    },
    /// Ends the principal's ownership of future objects, so that each goes to its creator.
    Disown,
    /// Moves the principal on a ladder.
    #[non_exhaustive]
    SetLevel {
        /// The levels that are stored now.
        from: Privileges,
        /// The index of the new level. `None` removes the principal.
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
    /// Ends the principal's open connections, which would otherwise outlast its login or its
    /// membership.
    EndSessions,
}

impl Cause {
    /// The place in the policy that asks for the change, if one does.
    pub(crate) fn span(self) -> Option<Span> {
        match self {
            Self::Rule(span)
            | Self::Expired(span)
            | Self::Offboarded(span)
            | Self::Absent(span) => Some(span),
            Self::NotInPolicy | Self::Cascade | Self::Repair | Self::Follows => None,
        }
    }

    /// Whether someone has left or their time is up. Such a change is not held back by what else
    /// goes wrong.
    pub fn is_overdue(self) -> bool {
        matches!(self, Self::Offboarded(_) | Self::Expired(_))
    }
}

impl Change {
    /// A change to a role or a membership, which has no objects.
    pub(crate) fn of_principal(principal: PrincipalId, action: Action, cause: Cause) -> Self {
        Self {
            principal,
            action,
            objects: Vec::new(),
            cause,
        }
    }

    /// Whether it can only take access away. Such changes run last, so that access moving from one
    /// path to another is never missing.
    pub fn narrows(&self) -> bool {
        match &self.action {
            Action::Create(_) | Action::Join { .. } | Action::Grant { .. } | Action::Own { .. } => {
                false
            }
            Action::Alter { key, to, .. } => is_switch(key) && to.as_deref() == Some("false"),
            Action::SetLevel { from, to } => *to < from.highest(),
            Action::Revoke { .. }
            | Action::Disown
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
