//! What became of each statement and change.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Script;
use super::proof::Proof;
use crate::error::{Error, ErrorKind, Result};
use crate::model::{Change, State};

/// What became of a statement or a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    /// It took effect, and reading back showed so.
    Proved,
    /// The server accepted it. In an apply that succeeded, this login cannot read it back.
    Done,
    /// It was never sent.
    NotTried,
    /// It was undone with its transaction.
    RolledBack,
    /// The server refused it, or it had no effect.
    Failed,
    /// No answer came, or only a part of it was done. A new plan shows how things stand.
    Unknown,
}

impl Status {
    /// The status of a change that two statements carry out.
    fn join(self, other: Self) -> Self {
        let is_half_done = (self == Self::Done) != (other == Self::Done);
        if is_half_done {
            Self::Unknown
        } else {
            self.max(other)
        }
    }

    /// Whether the server may be different for it.
    pub(crate) fn left_a_trace(self) -> bool {
        matches!(self, Self::Proved | Self::Done | Self::Unknown)
    }
}

/// The changes that have been consented to.
#[non_exhaustive]
pub struct Job<'a> {
    /// The system as the changes find it.
    pub before: &'a State,
    /// The changes.
    pub changes: &'a [Change],
}

/// The account that a backend keeps while it applies.
///
/// A statement is known by the indexes that it and its batch have in the [`Script`]. Each starts
/// as [`Status::NotTried`].
pub struct Outcome {
    pub(crate) statements: Vec<Vec<Status>>,
    /// By change, what reading back has shown.
    evidence: Vec<Evidence>,
    /// The changes that the system does not let this login read back.
    pub(crate) unprovable: Vec<usize>,
    /// The changes that the system turned out not to allow, each with a sentence that says so.
    pub(crate) given_up: BTreeMap<usize, String>,
    /// The first state, with the changes that have been read back so far.
    expected: Option<State>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Evidence {
    NotRead,
    TookEffect,
    HadNoEffect,
}

impl Outcome {
    pub(crate) fn new(script: &Script, changes: &[Change]) -> Self {
        let mut statements = Vec::new();
        for batch in &script.batches {
            statements.push(vec![Status::NotTried; batch.statements.len()]);
        }
        Self {
            statements,
            evidence: vec![Evidence::NotRead; changes.len()],
            unprovable: Vec::new(),
            given_up: BTreeMap::new(),
            expected: None,
        }
    }

    /// Records what became of one statement. Mark it [`Status::Unknown`] before sending it, unless
    /// it can be rolled back.
    pub fn mark(&mut self, batch: usize, statement: usize, status: Status) {
        self.statements[batch][statement] = status;
    }

    /// Records what became of every statement of a batch.
    pub fn mark_batch(&mut self, batch: usize, status: Status) {
        self.statements[batch].fill(status);
    }

    /// Checks that `after`, which was read back, shows the changes at `indexes`.
    ///
    /// Give each change once, and after those that ran before it. An object that `after` lacks
    /// counts as dropped meanwhile, so it must hold all that were touched. A mismatch is an
    /// [`ErrorKind::Conflict`], since someone else may be the cause.
    pub fn prove(
        &mut self,
        job: &Job<'_>,
        indexes: impl IntoIterator<Item = usize>,
        after: &State,
    ) -> Result<()> {
        let mut indexes = Vec::from_iter(indexes);
        indexes.sort_unstable();
        indexes.dedup();

        let expected = self.expected.get_or_insert_with(|| job.before.clone());
        expected.apply(indexes.iter().map(|&index| &job.changes[index]));

        let mut proof = Proof::new(expected, after);
        let mut first_mismatch = None;
        for &index in &indexes {
            match proof.mismatch(&job.changes[index]) {
                None => self.evidence[index] = Evidence::TookEffect,
                Some(mismatch) => {
                    self.evidence[index] = Evidence::HadNoEffect;
                    first_mismatch.get_or_insert(mismatch);
                }
            }
        }
        let Some(mismatch) = first_mismatch else {
            return Ok(());
        };
        let message =
            format!("the server reported success, but reading back shows that {mismatch}");
        Err(Error::new(ErrorKind::Conflict, message))
    }

    /// Records that some of the change at `index` cannot be read back, as a password cannot. It
    /// then ends as [`Status::Done`], and the apply succeeds.
    pub fn cannot_prove(&mut self, index: usize) {
        self.unprovable.push(index);
    }

    /// Records that the change at `index` was worth a try, and that the system does not allow it or
    /// leaves more to do. The apply goes on, and ends as incomplete for `cause`.
    pub fn give_up(&mut self, index: usize, cause: String) {
        self.given_up.insert(index, cause);
    }

    /// The indexes of the changes that reading back has shown to have had no effect.
    pub fn disproved(&self) -> Vec<usize> {
        let mut indexes = Vec::from_iter(0..self.evidence.len());
        indexes.retain(|&index| self.evidence[index] == Evidence::HadNoEffect);
        indexes
    }

    /// The status of each change: the least settled among its statements, and then what reading
    /// back showed.
    pub(crate) fn statuses_of_changes(&self, script: &Script) -> Vec<Status> {
        // A change that follows from another has no statement.
        let mut of_statements: Vec<Option<Status>> = vec![None; self.evidence.len()];
        for (batch, statuses) in script.batches.iter().zip(&self.statements) {
            for (statement, &status) in batch.statements.iter().zip(statuses) {
                for &index in &statement.changes {
                    let earlier = of_statements[index].unwrap_or(status);
                    of_statements[index] = Some(earlier.join(status));
                }
            }
        }

        let mut statuses = Vec::new();
        for (index, status) in of_statements.into_iter().enumerate() {
            let was_accepted = matches!(status, None | Some(Status::Done));
            statuses.push(match self.evidence[index] {
                Evidence::TookEffect if was_accepted => Status::Proved,
                Evidence::HadNoEffect if was_accepted => Status::Failed,
                _ => status.unwrap_or(Status::NotTried),
            });
        }
        for &index in &self.unprovable {
            if statuses[index] == Status::Proved {
                statuses[index] = Status::Done;
            }
        }
        statuses
    }
}
