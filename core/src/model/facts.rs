//! The facts that a state is made of.

use std::collections::BTreeMap;
use std::sync::Arc;

use compact_str::CompactString;

use serde::{Deserialize, Serialize};

use super::{KindId, Privileges};

/// A principal of one [`State`](super::State).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct PrincipalId(pub(crate) u32);

/// An object of one [`State`](super::State).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ObjectId(pub(crate) u32);

/// A list of entries in one [`State`](super::State). Objects with equal lists share one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct AclId(pub(crate) u32);

impl PrincipalId {
    pub(crate) fn at(self) -> usize {
        self.0 as usize
    }
}

impl ObjectId {
    pub(crate) fn at(self) -> usize {
        self.0 as usize
    }
}

/// A principal's attributes by their policy keys. The core knows `login`, `superuser` and `inherit`, which are `true`
/// or `false`. A key with a dot, such as `settings.work_mem`, is one of a family.
pub type Attributes = BTreeMap<Arc<str>, String>;

/// Whom a principal belongs to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Origin {
    /// Somebody created it.
    #[default]
    Ordinary,
    /// It comes with the system, and `scope.roles` passes it over.
    BuiltIn,
    /// The system or its provider depends on it. Unless it is declared, it also stays in a role whose `members` omit it.
    Reserved,
}

/// A role, a user or a group.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Principal {
    /// Its one spelling in policies and plans.
    pub name: Arc<str>,
    /// False for one that is only named, by the policy or by a row that outlived it.
    pub exists: bool,
    /// Whom it belongs to.
    pub origin: Origin,
    /// Whether it is a user, in a system whose users are not roles.
    pub is_user: bool,
    /// Its attributes.
    pub attributes: Attributes,
}

impl Principal {
    /// Whether `attribute` is `true`.
    pub fn is(&self, attribute: &str) -> bool {
        self.attributes
            .get(attribute)
            .is_some_and(|value| value == "true")
    }

    /// Whether new memberships give it their privileges without a change of role.
    pub fn inherits(&self) -> bool {
        self.attributes
            .get("inherit")
            .is_none_or(|value| value == "true")
    }

    /// Sets an attribute.
    pub fn set(&mut self, attribute: &str, value: impl ToString) {
        self.attributes.insert(attribute.into(), value.to_string());
    }
}

/// What a membership allows.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
#[non_exhaustive]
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
    pub const PLAIN: Self = Self {
        admin: false,
        inherit: true,
        set: true,
    };

    /// A membership with these options.
    pub fn new(admin: bool, inherit: bool, set: bool) -> Self {
        Self {
            admin,
            inherit,
            set,
        }
    }

    /// The options that either has.
    pub fn union(self, other: Self) -> Self {
        Self {
            admin: self.admin || other.admin,
            inherit: self.inherit || other.inherit,
            set: self.set || other.set,
        }
    }

    /// The options that `other` lacks.
    pub fn without(self, other: Self) -> Self {
        Self {
            admin: self.admin && !other.admin,
            inherit: self.inherit && !other.inherit,
            set: self.set && !other.set,
        }
    }

    /// The options that `other` has too.
    pub fn within(self, other: Self) -> Self {
        self.without(self.without(other))
    }

    /// The names of the options that are on.
    pub fn names(self, admin_key: &'static str) -> impl Iterator<Item = &'static str> {
        [
            (self.admin, admin_key),
            (self.inherit, "inherit"),
            (self.set, "set"),
        ]
        .into_iter()
        .filter(|(on, _)| *on)
        .map(|(_, name)| name)
    }
}

/// One row that makes `member` a member of `role`. A pair has one for each grantor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
    pub is_fixed: bool,
    /// Whether a fixed row comes with the kind of account, so that no login could ever end it.
    pub is_inherent: bool,
}

impl Membership {
    /// A plain membership.
    pub fn new(role: PrincipalId, member: PrincipalId) -> Self {
        Self {
            role,
            member,
            grantor: None,
            options: MemberOptions::PLAIN,
            is_fixed: false,
            is_inherent: false,
        }
    }
}

/// What one grantee holds on an object from one grantor. On a ladder, `privileges` holds the levels that are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Entry {
    /// Who holds it.
    pub grantee: PrincipalId,
    /// Who granted it, if not the owner.
    pub grantor: Option<PrincipalId>,
    /// Whether the system made the entry and will not let it go. Such an entry is never drift.
    pub is_fixed: bool,
    /// What is held.
    pub privileges: Privileges,
    /// The part of it that may be passed on.
    pub grantable: Privileges,
}

impl Entry {
    /// An entry from the owner, with no grant option.
    pub fn new(grantee: PrincipalId, privileges: Privileges) -> Self {
        Self {
            grantee,
            grantor: None,
            is_fixed: false,
            privileges,
            grantable: Privileges::NONE,
        }
    }
}

/// How an object stands to rules and to scope.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Presence {
    /// Rules and scope reach it as usual.
    #[default]
    Ordinary,
    /// Only its exact name reaches it. A pattern neither grants on it nor lets what it would grant be revoked.
    ExactOnly,
    /// One of the system's own containers: out of scope unless the scope gives its exact name.
    System,
    /// A container whose contents could not be read, so that rules pass over them.
    Unreadable,
    /// A partition that an extension makes and keeps like its parent. It is out of scope, and loses what its parent
    /// loses.
    Follower,
    /// The default for objects that will be created in its parent. Its owner is their creator, and its name is empty.
    Future,
}

/// Something that privileges are held on.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Object {
    /// Its kind.
    pub kind: KindId,
    /// What holds it.
    pub parent: Option<ObjectId>,
    /// Its owner.
    pub owner: Option<PrincipalId>,
    /// Who holds what on it. The default is the empty list.
    pub acl: AclId,
    /// How it stands to rules and to scope.
    pub presence: Presence,
    name: CompactString,
    signature: Option<Box<str>>,
}

impl Object {
    /// An object with no owner and no entries. `name` is its own part of a dotted name, as the system stores it.
    pub fn new(kind: KindId, parent: Option<ObjectId>, name: &str) -> Self {
        Self {
            kind,
            parent,
            owner: None,
            acl: AclId::default(),
            presence: Presence::Ordinary,
            name: name.into(),
            signature: None,
        }
    }

    /// Adds a routine's argument types, without the parentheses.
    pub fn with_signature(mut self, signature: &str) -> Self {
        self.signature = Some(signature.into());
        self
    }

    /// Its own part of a dotted name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// A routine's argument types.
    pub fn signature(&self) -> Option<&str> {
        self.signature.as_deref()
    }

    /// Whether it stands for objects that do not exist yet.
    pub fn is_future(&self) -> bool {
        self.presence == Presence::Future
    }
}

/// Access that this login could not read, and that one with more rights could.
#[derive(Clone, Debug)]
pub struct Hidden {
    /// The database or schema that it lies in. `None` if it could be anywhere.
    pub container: Option<ObjectId>,
    /// The kinds of object that it is about. Without any, it is about all.
    pub kinds: Vec<KindId>,
    /// The blind spot, as a sentence.
    pub blind_spot: String,
}

/// Access that no entry shows.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Implied {
    /// A role holds privileges on every object of a kind.
    Everywhere {
        /// The role.
        holder: PrincipalId,
        /// The kind.
        kind: KindId,
        /// What it holds.
        privileges: Privileges,
    },
    /// Whoever holds a privilege on an object holds others on what lies within it, at any depth.
    Within {
        /// The kind of the outer object, and the privilege on it.
        outer: (KindId, Privileges),
        /// The kind of the inner objects, and what is held on them.
        inner: (KindId, Privileges),
    },
    /// Within each database, its owner is a member of this role.
    DatabaseOwnerIn(PrincipalId),
    /// On objects of a kind, what a role holds counts only for those of its members who have no entry of their own.
    StandsIn {
        /// The role.
        holder: PrincipalId,
        /// The kind.
        kind: KindId,
    },
}
