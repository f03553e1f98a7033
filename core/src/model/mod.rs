//! The model of access, which is the same for every system.
//!
//! A [`State`] says who holds what at one moment, in the words of a [`Vocabulary`]. A [`Change`]
//! is one step from one state to another.

mod change;
mod dependency;
mod describe;
mod kind;
mod new_objects;
mod object;
mod partitions;
mod pending_edits;
mod power;
mod principal;
mod privileges;
mod renumber;
mod row_security;
mod stand_ins;
mod state;
mod stored;
mod transition;
mod vocabulary;

pub use self::change::{Action, Cause, Change};
pub use self::dependency::{CopiedColumn, Dependencies, Dependency, Need, Rights};
pub(crate) use self::describe::SortName;
pub use self::kind::{Grading, Kind, KindId, Place, Selector};
pub use self::object::{AclId, Entry, Hidden, Implied, Object, ObjectId, Presence};
pub use self::partitions::Partitions;
pub use self::power::{
    FindAdmins, Granted, Power, PowerSource, PowerTakes, SelfGrant, WriteSelfGrant,
};
pub(crate) use self::principal::RoleAndMember;
pub use self::principal::{
    Attributes, MemberOptions, Membership, Origin, Principal, PrincipalId, PrincipalKind, Sessions,
};
pub use self::privileges::Privileges;
pub use self::renumber::{Renumbering, damaged_snapshot};
pub use self::row_security::{RowPolicy, RowSecurity};
pub use self::state::{Identity, IdentitySource, State};
pub(crate) use self::stored::StoredState;
pub(crate) use self::transition::hand_over;
pub use self::vocabulary::{
    Defaults, Everyone, Feature, Folding, Logins, Memberships, Naming, Ownership, Partitioning,
    Profile, Vocabulary,
};
