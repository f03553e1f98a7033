//! Effective access: who can do what by any path, worked out in one way for every system from its
//! [`State`].
//!
//! Each step builds on the one before:
//!
//! 1. [`holding`]: what each role holds on an object, and why.
//! 2. [`actors`]: who has the privileges of each role, at once or after a SET ROLE.
//! 3. [`reach`]: the routes that join those two, and whether a container blocks them.
//! 4. [`trace`]: the chain of roles and the policy's rule behind a route.
//!
//! On those rest [`effects`], which tells what a plan does to logins, and [`forbid`].
//!
//! [`State`]: crate::backend::State

mod actors;
mod compare;
mod describe;
mod effects;
mod forbid;
mod holding;
mod impact;
pub(crate) mod lookup;
mod reach;
mod trace;

pub use self::describe::Access;
pub(crate) use self::effects::impacts;
pub use self::forbid::Violation;
pub(crate) use self::forbid::{Breach, breaches};
pub(crate) use self::impact::{Impact, Verb, written_impacts};
pub(crate) use self::trace::{TracedRoute, Tracer, group_by_access};
#[cfg(feature = "views")]
pub(crate) use self::{
    actors::effective_memberships,
    describe::{chain_words, privilege_summary, privilege_words},
    holding::Basis,
    reach::{EffectiveAccess, Route},
};
