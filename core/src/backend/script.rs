//! What a backend makes of a plan's changes.

use secrecy::SecretString;

use crate::error::{Error, ErrorKind};
use crate::model::{Change, ObjectId, State};
use crate::plan::Hazard;
use crate::wanted::Wanted;

/// A system as it is and as it will be.
#[non_exhaustive]
pub struct Difference<'a> {
    /// The system as it was read.
    pub before: &'a State,
    /// The system after the changes. Its principals and objects have the same ids as in `before`.
    pub after: &'a State,
    /// The changes, in an order that leaves no gap.
    pub changes: &'a [Change],
    /// What the policy wants.
    pub wanted: &'a Wanted,
}

/// Everything that an apply would send, and what a person should know first. The core adds the hazards `cascade`,
/// `drop-role`, `future-except`, `mass-revoke` and `ownership`.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Script {
    /// The statements, in the order in which they run.
    pub batches: Vec<Batch>,
    /// Steps that do more than they seem to.
    pub hazards: Vec<Hazard>,
    /// What will not work as meant, a sentence each.
    pub warnings: Vec<String>,
    /// What was not judged, beyond [`State::blind_spots`].
    pub blind_spots: Vec<String>,
    /// Why a `forbid` rule, an offboarding, an expiry or a stated removal cannot be finished or verified, a sentence
    /// each. It is for what a login with more rights could do or see.
    pub incomplete: Vec<String>,
    /// Why even an empty plan does not show that the target is in sync, such as a replica that is behind. Only a
    /// check for drift fails on these.
    pub doubts: Vec<String>,
    /// How many changes take access away by a value that only the backend understands. They count toward
    /// [`Consent::max_revokes`](crate::Consent::max_revokes).
    pub further_losses: usize,
    /// What starts a comment in the language of the statements.
    pub comment: &'static str,
    pub(crate) refusals: Vec<Error>,
    pub(crate) apply_refusals: Vec<Error>,
    pub(crate) given_up: Vec<GivenUp>,
}

/// A change, or its part on one object, that the login cannot make.
#[derive(Debug)]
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

    /// Raises a hazard that the changes alone do not decide, with the names that it is [about](Hazard::about).
    pub fn hazard_about(
        &mut self,
        name: &'static str,
        about: impl IntoIterator<Item = String>,
        message: impl Into<String>,
    ) {
        self.hazards
            .push(Hazard::new(name, message).with_names(about));
    }

    /// Leaves out the change at `place`, or just its part on `object`, and makes the plan incomplete for `cause`. The
    /// core then asks for a script of the rest. It is for a change that [must not hold others
    /// up](crate::backend::Cause::is_overdue); whatever else the login cannot do is refused.
    pub fn give_up(&mut self, place: usize, object: Option<ObjectId>, cause: impl Into<String>) {
        self.given_up.push(GivenUp {
            change: place,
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
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Batch {
    /// What it is, for a comment in a printed script.
    pub label: String,
    /// The database to connect to for it, in a system that has one connection for each.
    pub database: Option<String>,
    /// Lines that a printed script has before the statements, such as `BEGIN;`.
    pub opening: Vec<String>,
    /// The statements.
    pub statements: Vec<Statement>,
    /// Lines that a printed script has after the statements.
    pub closing: Vec<String>,
}

impl Batch {
    /// A batch with no opening or closing.
    pub fn new(label: impl Into<String>, statements: Vec<Statement>) -> Self {
        Self {
            label: label.into(),
            statements,
            ..Self::default()
        }
    }
}

/// One statement or command.
#[derive(Debug)]
#[non_exhaustive]
pub struct Statement {
    /// Its text as a script has it, with any terminator, and with no secret.
    pub text: String,
    /// What is sent instead, if that holds a secret.
    pub secret: Option<SecretString>,
    /// The places in the plan of the changes that it carries out, wholly or in part.
    pub changes: Vec<usize>,
}

impl Statement {
    /// A statement that holds no secret.
    pub fn new(text: impl Into<String>, changes: impl IntoIterator<Item = usize>) -> Self {
        Self {
            text: text.into(),
            secret: None,
            changes: changes.into_iter().collect(),
        }
    }
}
