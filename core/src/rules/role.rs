//! An entry of `roles`: who is managed, and who is a member of what.

use jiff::Timestamp;

use super::Name;
use crate::model::Attributes;
use crate::source::Spanned;

pub(crate) enum RoleKind {
    /// The policy's own. It is created if it is missing, and loses what no rule gives it.
    Managed,
    /// Someone else's. It must exist, and loses only what `revoke` names.
    External,
    /// To be dropped.
    Absent {
        reassign_to: Option<Spanned<String>>,
    },
}

/// A membership, as the role at one of its ends states it.
#[derive(Clone)]
pub(crate) struct MembershipEntry {
    /// The principal at the other end.
    pub other: Spanned<String>,
    pub admin: bool,
    pub inherit: Option<bool>,
    pub set: Option<bool>,
    pub expires: Option<Timestamp>,
}

pub(crate) struct Role {
    /// It may hold `{schema}`, and then stands for a role in each of `for_schemas`.
    pub name: Spanned<String>,
    pub kind: RoleKind,
    pub attributes: Attributes,
    pub for_schemas: Vec<Name>,
    pub member_of: Vec<MembershipEntry>,
    /// Those under both `members` and `users`.
    pub members: Vec<MembershipEntry>,
    /// Whether `members` has all the roles that may be in it.
    pub lists_roles: bool,
    /// Whether `members` has all the users that may be in it.
    pub lists_users: bool,
}

impl Role {
    /// The principals at the other end of its memberships, on either side.
    pub(super) fn linked_names(&self) -> impl Iterator<Item = &Spanned<String>> {
        self.member_of
            .iter()
            .chain(&self.members)
            .map(|link| &link.other)
    }
}
