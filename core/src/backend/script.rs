//! What a backend makes of a plan's changes.

use secrecy::SecretString;

use crate::error::{Error, ErrorKind};
use crate::model::{Change, State};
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
/// `drop-role` and `ownership`.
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
    /// How many changes take access away by a value that only the backend understands. They count toward
    /// [`Consent::max_revokes`](crate::Consent::max_revokes).
    pub further_losses: usize,
    /// What starts a comment in the language of the statements.
    pub comment: &'static str,
    pub(crate) refusals: Vec<Error>,
}

impl Script {
    /// An empty script in a language whose comments start with `comment`.
    pub fn new(comment: &'static str) -> Self {
        Self { comment, ..Self::default() }
    }

    /// Raises a hazard, which needs consent by `name`.
    pub fn hazard(&mut self, name: &'static str, message: impl Into<String>) {
        self.hazards.push(Hazard { name, message: message.into() });
    }

    /// Forbids the apply, with the cause and the way out.
    pub fn refuse(&mut self, cause: impl Into<String>, help: impl Into<String>) {
        self.refusals.push(Error::new(ErrorKind::Refused, cause).help(help));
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
        Self { label: label.into(), statements, ..Self::default() }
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
        Self { text: text.into(), secret: None, changes: changes.into_iter().collect() }
    }
}
