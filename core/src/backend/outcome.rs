//! What became of each statement and change.

use super::Script;
use super::proof::mismatch;
use crate::error::{Error, ErrorKind, Result};
use crate::model::{Change, State};
use crate::run::Status;

/// A plan that has been consented to.
#[non_exhaustive]
pub struct Job<'a> {
    /// The system as it was read.
    pub before: &'a State,
    /// The changes.
    pub changes: &'a [Change],
    /// What [`Session::script`](super::Session::script) made of them.
    pub script: &'a Script,
}

/// The account that a backend keeps while it applies. Every statement starts as [`Status::NotTried`].
pub struct Outcome {
    pub(crate) statements: Vec<Vec<Status>>,
    /// For each change that was read back, whether it had taken effect.
    proofs: Vec<Option<bool>>,
    /// The changes that the system does not let this login read back.
    pub(crate) unprovable: Vec<usize>,
    /// The first state with the changes that have been read back so far.
    expected: Option<State>,
}

impl Outcome {
    pub(crate) fn new(job: &Job<'_>) -> Self {
        let untried = job
            .script
            .batches
            .iter()
            .map(|batch| vec![Status::NotTried; batch.statements.len()]);
        Self {
            statements: untried.collect(),
            proofs: vec![None; job.changes.len()],
            unprovable: Vec::new(),
            expected: None,
        }
    }

    /// Records what became of one statement. Mark it [`Status::Unknown`] before sending it, unless it can be rolled back.
    pub fn mark(&mut self, batch: usize, statement: usize, status: Status) {
        self.statements[batch][statement] = status;
    }

    /// Records what became of every statement of a batch.
    pub fn mark_batch(&mut self, batch: usize, status: Status) {
        self.statements[batch].fill(status);
    }

    /// Checks that `after`, which was read back, shows the changes at `places`. Give each change once, and after those
    /// that ran before it. An object that `after` lacks counts as dropped meanwhile, so it must hold all that were
    /// touched. A mismatch is an [`ErrorKind::Conflict`], since someone else may be the cause.
    pub fn prove(
        &mut self,
        job: &Job<'_>,
        places: impl IntoIterator<Item = usize>,
        after: &State,
    ) -> Result<()> {
        let mut places: Vec<usize> = places.into_iter().collect();
        places.sort_unstable();
        places.dedup();
        let expected = self.expected.get_or_insert_with(|| job.before.clone());
        places
            .iter()
            .for_each(|&place| expected.apply(&job.changes[place]));
        let mut first = None;
        let mut check = mismatch(expected, after);
        for &place in &places {
            let found = check(&job.changes[place]);
            self.proofs[place] = Some(found.is_none());
            first = first.or(found);
        }
        first.map_or(Ok(()), |found| {
            let message =
                format!("the server reported success, but reading back shows that {found}");
            Err(Error::new(ErrorKind::Conflict, message))
        })
    }

    /// Records that some of the change at `place` cannot be read back, as a password cannot. It then ends as
    /// [`Status::Done`], and the apply succeeds.
    pub fn cannot_prove(&mut self, place: usize) {
        self.unprovable.push(place);
    }

    pub(crate) fn is_disproved(&self) -> bool {
        self.proofs.contains(&Some(false))
    }

    /// The status of each change: the least settled among its statements, and then what reading back showed.
    pub(crate) fn finish(&mut self, script: &Script) -> Vec<Status> {
        self.expected = None;
        let mut seen: Vec<Option<Status>> = vec![None; self.proofs.len()];
        for (batch, statuses) in script.batches.iter().zip(&self.statements) {
            for (statement, &status) in batch.statements.iter().zip(statuses) {
                for &place in &statement.changes {
                    seen[place] = Some(seen[place].map_or(status, |other| other.join(status)));
                }
            }
        }
        let settle = |(status, proof): (Option<Status>, &Option<bool>)| match (status, proof) {
            (None | Some(Status::Done), Some(true)) => Status::Proved,
            (None | Some(Status::Done), Some(false)) => Status::Failed,
            (status, _) => status.unwrap_or(Status::NotTried),
        };
        let mut statuses: Vec<Status> = seen.into_iter().zip(&self.proofs).map(settle).collect();
        for &place in &self.unprovable {
            if statuses[place] == Status::Proved {
                statuses[place] = Status::Done;
            }
        }
        statuses
    }
}
