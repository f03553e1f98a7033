//! What a backend implements, and the model that it works with.
//!
//! ```text
//! Section --Backend::target--> Target --connect--> Session --read--> Snapshot      (I/O)
//!         Snapshot --Target::resolve--> Wanted --the core's diff--> Changes        (pure)
//!         Changes --Target::render--> steps, and a Script for people               (pure)
//!         steps --Session::apply--> Outcome, read back and proved                  (I/O)
//! ```
//!
//! A backend describes its system in a [`Vocabulary`] and reads it into a [`State`]. It never
//! diffs. One with roles and grants implements [`Dialect`], and gets the policy's shared keys from
//! [`Rules`].

mod erased;
pub(crate) mod hazard;
pub(crate) mod outcome;
mod proof;
mod script;
mod snapshot;
mod traits;

pub use async_trait::async_trait;

pub use self::erased::AnyTarget;
pub(crate) use self::erased::{AnySession, AnySnapshot, AnySteps, StoredSnapshot};
pub(crate) use self::hazard::Hazard;
pub(crate) use self::outcome::Status;
pub use self::outcome::{Job, Outcome};
pub(crate) use self::script::GivenUp;
pub use self::script::{Batch, Rendered, Script, Statement};
pub use self::snapshot::{Coverage, ReadRequest, Snapshot};
pub use self::traits::{Backend, Resolution, Session, Target};
pub use crate::adopt::Reading;
pub use crate::diff::{Difference, Lapse};
pub use crate::directory::{Directory, DirectoryReader};
pub use crate::draft::{
    Draft, DraftFuture, DraftMemberships, DraftRole, DraftRule, PeopleList, RuleList, can_name,
};
pub use crate::environment::FileInfo;
pub use crate::foreign::{Foreign, ForeignValue, Resource};
pub use crate::graph::{Edge, Reached, RoleGraph};
pub use crate::likeness::NearNames;
pub use crate::model::*;
pub use crate::options::Context;
pub use crate::people::{Account, Accounts};
pub use crate::problems::{Problem, Problems};
pub use crate::provenance::Notes;
pub use crate::rules::{Declared, Dialect, Rules};
pub use crate::secret::{SecretKeys, SecretSource, SecretSources};
pub use crate::section::Section;
pub use crate::source::{Span, Spanned};
pub use crate::text_file::read_text;
pub use crate::wanted::{Expiring, Prohibition, Wanted};
pub use crate::words::{count, did_you_mean, hexadecimal, is_unprintable, printable, some_of};
pub use crate::yaml::{Fields, Key, Node};
