//! Objects, and the privileges that are held on them.

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use super::{KindId, PrincipalId, Privileges};

/// An object of one [`State`](super::State).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ObjectId(pub(crate) u32);

impl ObjectId {
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// A list of entries in one [`State`](super::State). Objects with equal lists share one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct AclId(pub(crate) u32);

/// What one grantee holds on an object from one grantor.
// The order of the fields is the order of a list, which `State::add_acl` relies on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Entry {
    /// Who holds it.
    pub grantee: PrincipalId,
    /// Who granted it, if not the owner.
    pub grantor: Option<PrincipalId>,
    /// Whether the system made the entry and will not let it go. Such an entry is never drift.
    pub is_system_granted: bool,
    /// What is held. On a ladder, it is the levels that are stored.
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
            is_system_granted: false,
            privileges,
            grantable: Privileges::NONE,
        }
    }
}

/// How an object stands to rules and to scope.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Presence {
    /// Rules and scope reach it as usual.
    #[default]
    Ordinary,
    /// Only its exact name reaches it. A pattern neither grants on it nor lets what it would
    /// grant be revoked.
    ExactOnly,
    /// One of the system's own containers, which is out of scope unless the scope gives its exact
    /// name.
    System,
    /// A container whose contents could not be read, so that rules pass over them.
    Unreadable,
    /// A partition that an extension makes and keeps like its parent. It is out of scope, and
    /// loses what its parent loses.
    Follower,
    /// The default for objects that will be created in its parent. Its owner is their creator,
    /// and its name is empty.
    Future,
    /// Stands for the objects that will be created in its parent, as they come by an owner. Its
    /// owner is theirs, its name is empty, and it has no entries.
    FutureOwner,
    /// Stands for every object of its kind in its parent, or in the whole system, now and later.
    /// Whoever holds something on it holds that on each of them. Its name is empty.
    Inherited,
    /// Of two states that are compared, only the other has it. Nobody holds anything on it.
    Absent,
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
    /// Whether a live read leaves it out unless the policy names it, as it may a column with no
    /// grant of its own. A snapshot has it for the sake of later policies.
    pub is_on_demand: bool,
    name: CompactString,
    signature: Option<Box<str>>,
}

impl Object {
    /// An object with no owner and no entries. `name` is its own part of a dotted name, as the
    /// system stores it.
    pub fn new(kind: KindId, parent: Option<ObjectId>, name: &str) -> Self {
        Self {
            kind,
            parent,
            owner: None,
            acl: AclId::default(),
            presence: Presence::Ordinary,
            is_on_demand: false,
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

    /// Whether it is the default privileges for objects that do not exist yet.
    pub fn is_future(&self) -> bool {
        self.presence == Presence::Future
    }

    /// Whether it is a [`Presence::FutureOwner`].
    pub fn is_future_owner(&self) -> bool {
        self.presence == Presence::FutureOwner
    }

    /// Whether it is a [`Presence::Inherited`].
    pub fn is_inherited(&self) -> bool {
        self.presence == Presence::Inherited
    }

    /// Whether it is a default or a future owner, which give nobody anything yet.
    pub(crate) fn is_for_later(&self) -> bool {
        self.is_future() || self.is_future_owner()
    }

    /// Whether it is no object itself, and stands for those of its kind in its parent.
    pub fn is_stand_in(&self) -> bool {
        self.is_for_later() || self.is_inherited()
    }

    /// Whose new objects it is about, if it is a default for those of one role.
    pub(crate) fn creator(&self) -> Option<PrincipalId> {
        self.owner.filter(|_| self.is_future())
    }

    pub(crate) fn is_absent(&self) -> bool {
        self.presence == Presence::Absent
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

impl Hidden {
    /// Whether it could be on an object of any kind, anywhere.
    pub(crate) fn could_be_anything(&self) -> bool {
        self.container.is_none() && self.kinds.is_empty()
    }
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
        /// The kind of the outer object.
        outer: KindId,
        /// What must be held on it.
        needed: Privileges,
        /// The kind of the inner objects.
        inner: KindId,
        /// What is then held on them.
        privileges: Privileges,
    },
    /// Within each database, its owner is a member of this role.
    DatabaseOwnerIn(PrincipalId),
    /// The owner of this container may grant any privilege on what lies within it.
    OwnerGrantsWithin(ObjectId),
    /// On objects of a kind, what a role holds counts only for those of its members who have no
    /// entry of their own.
    StandsIn {
        /// The role.
        holder: PrincipalId,
        /// The kind.
        kind: KindId,
    },
}
