//! The model of access, which is the same for every system.
//!
//! A [`State`] says who holds what at one moment, in the words of a [`Vocabulary`]. A [`Change`]
//! is one step from one state to another.

mod change;
mod describe;
mod kind;
mod object;
mod partitions;
mod principal;
mod privileges;
mod state;
mod stored;
mod transition;
mod vocabulary;

pub use self::change::{Action, Cause, Change};
pub(crate) use self::describe::SortName;
pub use self::kind::{Grading, Kind, KindId, Place, Selector};
pub use self::object::{AclId, Entry, Hidden, Implied, Object, ObjectId, Presence};
pub use self::partitions::Partitions;
pub(crate) use self::principal::RoleAndMember;
pub use self::principal::{
    Attributes, MemberOptions, Membership, Origin, Principal, PrincipalId, PrincipalKind, Sessions,
};
pub use self::privileges::Privileges;
pub use self::state::{Identity, IdentitySource, State};
pub(crate) use self::stored::StoredState;
pub(crate) use self::transition::hand_over;
pub use self::vocabulary::{
    Defaults, Everyone, Feature, Folding, Logins, Memberships, Naming, Ownership, Partitioning,
    Profile, Vocabulary,
};
