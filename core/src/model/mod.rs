//! The canonical model of access, the same for every system.

mod change;
mod facts;
mod members;
mod partitions;
mod privileges;
mod state;
mod vocabulary;

pub(crate) use self::change::hand_over;
pub use self::change::{Action, Cause, Change};
pub use self::facts::{
    AclId, Attributes, Entry, Hidden, Implied, MemberOptions, Membership, Object, ObjectId, Origin,
    Presence, Principal, PrincipalId,
};
pub use self::members::Members;
pub use self::partitions::Partitions;
pub use self::privileges::Privileges;
pub use self::state::State;
pub use self::vocabulary::{Feature, Folding, Kind, KindId, Place, Profile, Selector, Vocabulary};
