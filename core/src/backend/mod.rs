//! What a backend implements, and the model that it works with.
//!
//! A backend reads its section of a policy ([`Backend`]), logs in ([`Target`]), and then reads the system into a
//! [`State`], says what is [`Wanted`], turns the core's [`Change`]s into a [`Script`] and runs it ([`Session`]).
//! It never diffs.

mod outcome;
mod proof;
mod script;
mod shape;

use std::path::Path;
use std::sync::Arc;

pub use async_trait::async_trait;

pub use self::outcome::{Job, Outcome};
pub(crate) use self::script::GivenUp;
pub use self::script::{Batch, Difference, Script, Statement};
pub use self::shape::Shape;
pub use crate::diff::Lapse;
pub use crate::draft::{Draft, DraftRole, DraftRule, Links, Reach, RuleList, can_name};
use crate::error::{Error, ErrorKind, Result};
pub use crate::foreign::{Foreign, Record, Resource};
pub use crate::import::Reading;
pub use crate::likeness::is_near_name;
pub use crate::model::*;
pub use crate::options::Context;
pub use crate::policy::Accounts;
pub use crate::problems::{Problem, Problems};
pub use crate::rules::{Dialect, Rules};
pub use crate::source::{Span, Spanned};
pub use crate::text_file::read_text;
pub use crate::wanted::Wanted;
pub use crate::words::{count, did_you_mean, is_unprintable, printable, some_of};
pub use crate::yaml::{Fields, Key, Node};

/// One kind of system.
pub trait Backend: Send + Sync {
    /// The policy's top-level key for this system's targets.
    fn key(&self) -> &'static str;

    /// Reads one target's section, and reports every mistake to [`Fields::problems`]. After a mistake the result is
    /// never used.
    fn target(&self, section: Section<'_>) -> Arc<dyn Target>;

    /// The keys of one target's section, for editors. The default allows any.
    fn shape(&self) -> Shape {
        Shape::new(serde_json::json!({ "type": "object" }))
    }

    /// Writes the section that describes a live system. The core checks that its plan is empty.
    fn import(&self, _reading: &Reading<'_>, _draft: &mut Draft) -> Result<()> {
        Err(Error::new(
            ErrorKind::Input,
            format!("{} cannot be imported", self.key()),
        ))
    }

    /// Writes the section that gives what another tool's state or spec gives, if that is about this system.
    fn convert(&self, _foreign: &Foreign<'_>, _draft: &mut Draft) -> Result<()> {
        Ok(())
    }
}

/// One target's part of a policy, merged from all its files.
#[non_exhaustive]
pub struct Section<'a> {
    /// The target's name.
    pub name: Spanned<&'a str>,
    /// Its keys. Those that nobody asks for are reported as unknown.
    pub fields: Fields<'a>,
    /// The policy's people, as accounts on this target.
    pub accounts: Accounts<'a>,
    /// What the policy's file names are relative to.
    pub folder: &'a Path,
    /// Whether it is its system's only target, which may then take its connection from the usual variables.
    pub is_sole: bool,
}

/// One server, with what the policy says of it.
#[async_trait]
pub trait Target: Send + Sync {
    /// Logs in.
    async fn connect(&self, context: Context) -> Result<Box<dyn Session>>;
}

/// A login on one server. The core calls `read`, `wanted` and `script` to plan. To apply, it takes its turn and
/// plans once more, perhaps on a new session, and does so again when `apply` fails with [`ErrorKind::Conflict`].
#[async_trait]
pub trait Session: Send + Sync {
    /// Reads the system, and changes nothing.
    async fn read(&mut self) -> Result<State>;

    /// What the policy wants of `state`. It may add the principals and future objects that the policy names.
    ///
    /// To check an import of roles and grants, the core calls it without `read`, on the state that was imported.
    fn wanted(&self, state: &mut State, problems: &Problems) -> Wanted;

    /// Turns the changes into statements, and finds their hazards and what forbids them.
    fn script(&self, difference: &Difference<'_>) -> Script;

    /// Waits until no other apply is at work on this server, and keeps others waiting until the session is dropped.
    /// The core calls it once, and reads again before it applies. A system without locks has nothing to do here.
    async fn take_turn(&mut self) -> Result<()> {
        Ok(())
    }

    /// Runs the script, marks each statement in `outcome`, reads back and calls [`Outcome::prove`].
    async fn apply(&mut self, job: &Job<'_>, outcome: &mut Outcome) -> Result<()>;
}
