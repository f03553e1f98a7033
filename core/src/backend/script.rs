//! What a backend makes of a plan's changes.

use super::Hazard;
use crate::error::{Error, ErrorKind};
use crate::model::ObjectId;

/// A plan's changes, as a backend will carry them out.
#[derive(Debug)]
pub struct Rendered<Steps> {
    /// What people see. It stays in the plan.
    pub script: Script,
    /// What an apply runs, secrets and all. It has a step for each statement of `script`, and is
    /// never part of a plan.
    pub steps: Steps,
}

/// The text of all that an apply would send, and what a person should know first.
///
/// The core adds the hazards `cascade`, `drop-role`, `future-except`, `mass-revoke` and
/// `ownership`, which every system has.
///
/// ```
/// use regrant_core::backend::{Batch, Script, Statement};
///
/// let mut script = Script::new("--");
/// let first_change = 0;
/// let grant = Statement::new("GRANT ALL ON *.* TO `etl`;", [first_change]);
/// script.batches.push(Batch::new("grants", vec![grant]));
/// script.hazard("superuser", "etl gets every privilege");
/// ```
#[derive(Clone, Debug, Default)]
pub struct Script {
    /// The statements, in the order in which they run.
    pub batches: Vec<Batch>,
    /// What will not work as meant, a sentence each.
    pub warnings: Vec<String>,
    /// What was not judged, beyond [`State::blind_spots`](super::State::blind_spots).
    pub blind_spots: Vec<String>,
    /// Why a `forbid` rule, an offboarding, an expiry or a stated removal cannot be finished or
    /// verified, a sentence each. It is for what a login with more rights could do or see.
    pub incomplete: Vec<String>,
    /// Why even an empty plan does not show that the target is in sync, such as a replica that is
    /// behind. Only a check for drift fails on these.
    pub doubts: Vec<String>,
    /// How many changes take access away by a value that only the backend understands. They count
    /// toward [`Consent::max_revokes`](crate::Consent::max_revokes).
    pub further_losses: usize,
    /// What starts a comment in the language of the statements.
    #[cfg_attr(not(feature = "views"), expect(dead_code))]
    pub(crate) comment: &'static str,
    pub(crate) hazards: Vec<Hazard>,
    pub(crate) refusals: Vec<Error>,
    pub(crate) apply_refusals: Vec<Error>,
    pub(crate) given_up: Vec<GivenUp>,
}

/// A change, or its part on one object, that the login cannot make.
#[derive(Clone, Debug)]
pub(crate) struct GivenUp {
    pub change: usize,
    pub object: Option<ObjectId>,
    pub cause: String,
}

impl Script {
    /// An empty script in a language whose comments start with `comment`.
    pub fn new(comment: &'static str) -> Self {
        Self {
            comment,
            ..Self::default()
        }
    }

    /// Raises a hazard, which needs consent by `name`.
    pub fn hazard(&mut self, name: &'static str, message: impl Into<String>) {
        self.hazards.push(Hazard::new(name, message));
    }

    /// Raises a hazard that the changes alone do not decide, with the names that it is
    /// [about](Hazard::about).
    pub fn hazard_about(
        &mut self,
        name: &'static str,
        about: impl IntoIterator<Item = String>,
        message: impl Into<String>,
    ) {
        self.hazards
            .push(Hazard::new(name, message).with_names(about));
    }

    /// Leaves out the change at index `change`, or just its part on `object`, and makes the plan
    /// incomplete for `cause`. The core then has the rest rendered again.
    ///
    /// It is for a change that [must not hold others up](super::Cause::is_overdue). Whatever else
    /// the login cannot do is refused.
    pub fn give_up(&mut self, change: usize, object: Option<ObjectId>, cause: impl Into<String>) {
        self.given_up.push(GivenUp {
            change,
            object,
            cause: cause.into(),
        });
    }

    /// Forbids an apply for want of something that a plan does not need, such as a password.
    pub fn refuse_to_apply(&mut self, error: Error) {
        self.apply_refusals.push(error);
    }

    /// Forbids the apply, with the cause and the way out.
    pub fn refuse(&mut self, cause: impl Into<String>, help: impl Into<String>) {
        self.refusals
            .push(Error::new(ErrorKind::Refused, cause).help(help));
    }
}

/// Statements that belong together: a transaction, a phase or a bulk call.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Batch {
    /// The database to connect to for it, in a system that has one connection for each.
    pub database: Option<String>,
    /// Lines that a printed script has before the statements, such as `BEGIN;`.
    pub opening: Vec<String>,
    /// Lines that a printed script has after the statements.
    pub closing: Vec<String>,
    /// What it is, for a comment in a printed script.
    #[cfg_attr(not(feature = "views"), expect(dead_code))]
    pub(crate) label: String,
    pub(crate) statements: Vec<Statement>,
}

impl Batch {
    /// A batch with no opening or closing. `label` says what it is.
    pub fn new(label: impl Into<String>, statements: Vec<Statement>) -> Self {
        Self {
            label: label.into(),
            statements,
            ..Self::default()
        }
    }
}

/// One statement or command, as people see it.
#[derive(Clone, Debug)]
pub struct Statement {
    pub(crate) text: String,
    pub(crate) changes: Vec<usize>,
}

impl Statement {
    /// `text` has any terminator, and no secret. `changes` are the indexes of the changes that the
    /// statement carries out, wholly or in part.
    pub fn new(text: impl Into<String>, changes: impl IntoIterator<Item = usize>) -> Self {
        Self {
            text: text.into(),
            changes: changes.into_iter().collect(),
        }
    }
}
