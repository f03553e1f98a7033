//! An entry of `roles`: who is managed, and who is a member of what.

use std::sync::Arc;

use jiff::Timestamp;

use super::{Name, Placeholder};
use crate::model::Attributes;
use crate::provenance::GroupMembers;
use crate::source::{Span, Spanned};

pub(crate) enum RoleKind {
    /// The policy's own. It is created if it is missing, and loses what no rule gives it.
    Managed,
    /// Someone else's. It must exist, and loses only what `revoke` names.
    External,
    /// A user, who is created if missing and gets its attributes. It loses what no rule gives it
    /// only if `scope.users` says so.
    User,
    /// To be dropped.
    Absent {
        reassign_to: Option<Spanned<String>>,
    },
}

/// A user or a share that a target declares under a key of the backend's own.
pub struct Declared {
    /// Its one spelling, and where it is declared.
    pub name: Spanned<String>,
    /// What the policy states of it.
    pub attributes: Attributes,
    /// Whether it is someone else's, as an `external` role is.
    pub is_external: bool,
}

/// A membership, as the role at one of its ends states it.
#[derive(Clone)]
pub(crate) struct MembershipEntry {
    /// The principal at the other end.
    pub other: Spanned<String>,
    /// The item of the list that states it. For someone in a group, that is the group's.
    pub entry: Span,
    /// Whether a directory chose the other's name, which then holds no placeholder.
    pub is_from_directory: bool,
    pub admin: bool,
    pub inherit: Option<bool>,
    pub set: Option<bool>,
    pub expires: Option<Timestamp>,
}

impl MembershipEntry {
    /// A membership with no option and no end.
    pub fn plain(other: Spanned<String>, entry: Span) -> Self {
        Self {
            other,
            entry,
            is_from_directory: false,
            admin: false,
            inherit: None,
            set: None,
            expires: None,
        }
    }
}

/// A target's `logins`.
pub(crate) struct LoginList {
    pub span: Span,
    /// The `logins_role`.
    pub role: Spanned<String>,
    /// The role of those who have dropped out.
    pub former_role: Spanned<String>,
    pub accounts: Arc<GroupMembers>,
    /// What each account gets, `login` included.
    pub attributes: Attributes,
    pub member_of: Vec<MembershipEntry>,
}

/// The schemas or the databases that a role has an instance for.
pub(crate) struct Containers {
    pub placeholder: Placeholder,
    pub names: Vec<Name>,
}

pub(crate) struct Role {
    /// It may hold a placeholder, and then stands for a role in each of `containers`.
    pub name: Spanned<String>,
    pub kind: RoleKind,
    pub attributes: Attributes,
    /// The names under `for_schemas` or `for_databases`, with which of the two that is.
    pub containers: Option<Containers>,
    pub member_of: Vec<MembershipEntry>,
    /// Those under both `members` and `users`.
    pub members: Vec<MembershipEntry>,
    /// Whether `members` has all the roles that may be in it.
    pub lists_roles: bool,
    /// Whether `members` has all the users that may be in it.
    pub lists_users: bool,
}

impl Role {
    /// A managed role of which nothing is said.
    pub(super) fn new(name: Spanned<String>) -> Self {
        Self {
            name,
            kind: RoleKind::Managed,
            attributes: Attributes::new(),
            containers: None,
            member_of: Vec::new(),
            members: Vec::new(),
            lists_roles: false,
            lists_users: false,
        }
    }

    /// The principals at the other end of its memberships, on either side.
    pub fn linked_names(&self) -> impl Iterator<Item = &Spanned<String>> {
        self.links().map(|link| &link.other)
    }

    /// Those of them that the policy itself wrote, and that may hold a placeholder.
    pub fn written_names(&self) -> impl Iterator<Item = &Spanned<String>> {
        let written = self.links().filter(|link| !link.is_from_directory);
        written.map(|link| &link.other)
    }

    fn links(&self) -> impl Iterator<Item = &MembershipEntry> {
        self.member_of.iter().chain(&self.members)
    }
}
