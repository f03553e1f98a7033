//! Effective access: who can do what by any path, worked out once for every system from its [`State`].
//!
//! [`State`]: crate::backend::State

mod actors;
mod effects;
mod forbid;
mod line;
pub(crate) mod lookup;
mod reach;

pub(crate) use self::effects::{Impact, Verb, impacts, written_impacts};
pub use self::forbid::Violation;
pub(crate) use self::forbid::{Breach, breaches};
pub use self::line::Access;
pub(crate) use self::line::{Line, Tracer, alike};
#[cfg(feature = "views")]
pub(crate) use self::{
    actors::options as membership_options,
    line::privilege_words,
    lookup::{account, ordinary_objects},
    reach::{Basis, Reach},
};
