//! Effective access: who can do what by any path, worked out once for every system from its [`State`].
//!
//! [`State`]: crate::backend::State

mod effects;
mod forbid;
mod graph;
mod line;
mod lookup;
mod reach;
mod review;

pub(crate) use self::effects::{Impact, Verb};
pub(crate) use self::forbid::Breach;
pub use self::forbid::Violation;
pub use self::line::Access;
pub use self::review::{Answer, Review};
#[cfg(feature = "views")]
pub(crate) use self::{
    forbid::breaches,
    graph::options as membership_options,
    line::{Line, Tracer, alike, privilege_words},
    lookup::{account, ordinary_objects},
    reach::{Basis, Reach},
    review::Part,
};
use crate::model::Principal;

/// Whether somebody can log in as `principal`. A user can unless it is disabled.
pub(crate) fn is_login(principal: &Principal) -> bool {
    principal.exists
        && principal
            .attributes
            .get("login")
            .map_or(principal.is_user, |value| value == "true")
}
