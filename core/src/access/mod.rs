//! Effective access: who can do what by any path, worked out in one way for every system from its
//! [`State`].
//!
//! Each step builds on the one before:
//!
//! 1. [`holding`]: what each role holds on an object, and why. [`powers`] adds what it could take.
//! 2. [`actors`]: who has the privileges of each role: at once, after a SET ROLE, or after granting
//!    itself a role that it administers. It searches the [`memberships`], and their [`paths`].
//! 3. [`reach`]: the direct [`route`]s that join those two, and whether [`gates`] block them.
//!    [`repairs`] finds what a principal could grant in order to pass a check.
//! 4. [`ways`]: the views, routines and partitions whose use leads to an object, and the
//!    [`callers`] for whom each works.
//! 5. [`indirect`]: the routes that start with a direct one to such an object.
//! 6. [`trace`]: the chain of roles, the policy's rule and the [`rows`] behind a route.
//!
//! On those rest [`effects`], which tells what a plan does to logins, [`forbid`], and the answers
//! about [`roles`] and about what is [`missing`]. A diff also compares the [`parts`] of a
//! privilege, and what lies behind [`opaque`] routines.
//!
//! [`State`]: crate::backend::State

mod actors;
mod affected;
mod alike;
mod callers;
mod compare;
mod describe;
mod effects;
mod forbid;
mod gates;
mod holding;
mod impact;
mod in_passing;
mod indirect;
mod leads;
pub(crate) mod lookup;
mod memberships;
mod missing;
mod opaque;
mod parts;
mod paths;
mod powers;
mod reach;
mod repairs;
mod roles;
mod route;
mod rows;
mod statement;
mod trace;
mod usable;
mod uses;
mod watched;
mod ways;

pub use self::describe::Access;
pub(crate) use self::effects::{impacts, impacts_between};
pub use self::forbid::Violation;
pub(crate) use self::forbid::{Breach, breaches, unverifiable_rules};
pub(crate) use self::impact::{Impact, Manner, Verb, written_impacts};
pub(crate) use self::missing::MissingLink;
pub(crate) use self::opaque::{opaque_changes, opaque_routines};
pub(crate) use self::reach::EffectiveAccess;
pub(crate) use self::roles::RoleRoute;
pub(crate) use self::trace::{TracedRoute, Tracer, group_by_access};
pub(crate) use self::watched::forbidding_rule;
#[cfg(feature = "views")]
pub(crate) use self::{
    alike::Alike,
    describe::{chain_words, privilege_summary, privilege_words},
    holding::Basis,
    impact::Part,
    memberships::effective_memberships,
    route::{Detour, Route},
    rows::{Bypass, RowFilter},
};
