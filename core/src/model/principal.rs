//! Roles and users, and the memberships between them.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// A principal of one [`State`](super::State).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct PrincipalId(pub(crate) u32);

impl PrincipalId {
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// A principal's attributes by their policy keys.
///
/// The core knows `login`, `superuser` and `inherit`, which are `true` or `false`. A key with a
/// dot, such as `settings.work_mem`, is one of a family.
pub type Attributes = BTreeMap<Arc<str>, String>;

/// What sort of principal something is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum PrincipalKind {
    /// A role or a group. It can log in only if it has the attribute `login`.
    #[default]
    Role,
    /// A user, in a system whose users are not roles. It can log in unless `login` is `false`.
    User,
    /// A set of grants that is lent to other systems. Like a role it has members, but it is not
    /// among everyone, and `scope.roles` passes it over.
    Share,
    /// Another system that uses this one's data, as one that a share is lent to does. It counts as a
    /// login that is not among everyone, and no policy manages it.
    Consumer,
}

impl PrincipalKind {
    /// What one is called.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Role => "role",
            Self::User => "user",
            Self::Share => "share",
            Self::Consumer => "consumer",
        }
    }
}

/// Whom a principal belongs to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Origin {
    /// Somebody created it.
    #[default]
    Ordinary,
    /// It comes with the system, and `scope.roles` passes it over.
    BuiltIn,
    /// The system or its provider depends on it. Unless the policy declares it, it also stays in
    /// a role whose `members` omit it.
    Reserved,
}

/// A role, a user or a group.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Principal {
    /// Its one spelling in policies and plans.
    pub name: Arc<str>,
    /// False for one that is only named, by the policy or by a grant that outlived it.
    pub exists: bool,
    /// What sort of principal it is.
    pub kind: PrincipalKind,
    /// Whom it belongs to.
    pub origin: Origin,
    /// Its attributes.
    pub attributes: Attributes,
}

impl Principal {
    /// Whether `attribute` is `true`.
    pub fn is(&self, attribute: &str) -> bool {
        self.switch(attribute) == Some(true)
    }

    /// Whether it is a [`PrincipalKind::User`].
    pub fn is_user(&self) -> bool {
        self.kind == PrincipalKind::User
    }

    /// Whether new memberships give it their privileges without a change of role.
    pub fn inherits(&self) -> bool {
        self.switch("inherit").unwrap_or(true)
    }

    /// Sets an attribute.
    pub fn set(&mut self, attribute: &str, value: impl ToString) {
        self.attributes.insert(attribute.into(), value.to_string());
    }

    /// Whether somebody can log in as it.
    pub(crate) fn can_log_in(&self) -> bool {
        let by_default = matches!(self.kind, PrincipalKind::User | PrincipalKind::Consumer);
        self.exists && self.switch("login").unwrap_or(by_default)
    }

    /// Whether it has what everyone has.
    pub(crate) fn is_among_everyone(&self) -> bool {
        matches!(self.kind, PrincipalKind::Role | PrincipalKind::User)
    }

    fn switch(&self, attribute: &str) -> Option<bool> {
        Some(self.attributes.get(attribute)? == "true")
    }
}

/// The connections that one login has open.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Sessions {
    /// How many there are.
    pub count: usize,
    /// When the oldest was opened, where that can be seen.
    pub oldest: Option<Timestamp>,
}

/// What a membership allows.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
pub struct MemberOptions {
    /// Passing the membership on.
    pub admin: bool,
    /// Using the role's privileges at once.
    pub inherit: bool,
    /// Switching to the role.
    pub set: bool,
}

impl MemberOptions {
    /// No option.
    pub const NONE: Self = Self {
        admin: false,
        inherit: false,
        set: false,
    };

    /// A plain membership.
    pub(crate) const PLAIN: Self = Self {
        admin: false,
        inherit: true,
        set: true,
    };

    /// The options that either has.
    pub fn union(self, other: Self) -> Self {
        Self {
            admin: self.admin || other.admin,
            inherit: self.inherit || other.inherit,
            set: self.set || other.set,
        }
    }

    /// The options that `other` lacks.
    pub(crate) fn without(self, other: Self) -> Self {
        Self {
            admin: self.admin && !other.admin,
            inherit: self.inherit && !other.inherit,
            set: self.set && !other.set,
        }
    }

    /// The options that `other` has too.
    pub(crate) fn within(self, other: Self) -> Self {
        Self {
            admin: self.admin && other.admin,
            inherit: self.inherit && other.inherit,
            set: self.set && other.set,
        }
    }

    /// The policy keys of the options that are on.
    pub fn names(self, admin_key: &'static str) -> impl Iterator<Item = &'static str> {
        let mut names = Vec::new();
        if self.admin {
            names.push(admin_key);
        }
        if self.inherit {
            names.push("inherit");
        }
        if self.set {
            names.push("set");
        }
        names.into_iter()
    }
}

/// One row that makes `member` a member of `role`. A pair has one row for each grantor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Membership {
    /// The role.
    pub role: PrincipalId,
    /// Who is in it.
    pub member: PrincipalId,
    /// Who granted it, where the row depends on that.
    pub grantor: Option<PrincipalId>,
    /// What it allows.
    pub options: MemberOptions,
    /// Whether the system made the row and will not let it go. Such a row is never drift.
    pub is_system_granted: bool,
    /// Whether a row of the system's comes with the kind of account, so that no login could ever
    /// end it.
    pub comes_with_account: bool,
}

/// The two ends of a membership, whoever granted it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct RoleAndMember {
    pub role: PrincipalId,
    pub member: PrincipalId,
}

impl Membership {
    pub(crate) fn ends(&self) -> RoleAndMember {
        RoleAndMember {
            role: self.role,
            member: self.member,
        }
    }

    /// A plain membership.
    pub fn new(role: PrincipalId, member: PrincipalId) -> Self {
        Self {
            role,
            member,
            grantor: None,
            options: MemberOptions::PLAIN,
            is_system_granted: false,
            comes_with_account: false,
        }
    }
}
