//! The record of an apply: what was done, by which login, and what was proved.

use jiff::Timestamp;
use serde::ser::SerializeStruct;
use serde::{Serialize, Serializer};

use crate::backend::{Job, Outcome};
use crate::error::Error;
use crate::model::Change;
use crate::plan::{FORMAT_VERSION, Item, Lazy, TargetPlan};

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
    pub(crate) fn join(self, other: Self) -> Self {
        if (self == Self::Done) != (other == Self::Done) {
            Self::Unknown
        } else {
            self.max(other)
        }
    }

    fn left_a_trace(self) -> bool {
        matches!(self, Self::Proved | Self::Done | Self::Unknown)
    }
}

/// One try at one plan.
pub(crate) struct Attempt {
    plan: TargetPlan,
    statements: Vec<Status>,
    changes: Vec<Status>,
    is_disproved: bool,
    /// The changes that this login cannot read back.
    unprovable: Vec<usize>,
}

impl Attempt {
    pub fn new(plan: TargetPlan, mut outcome: Outcome) -> Self {
        let changes = outcome.finish(&plan.script);
        let is_disproved = outcome.is_disproved();
        Self {
            plan,
            statements: outcome.statements.concat(),
            changes,
            is_disproved,
            unprovable: outcome.unprovable,
        }
    }

    /// Whether every change was made, and proved where it can be.
    pub fn is_finished(&self) -> bool {
        let mut changes = self.changes.iter().enumerate();
        changes.all(|(at, &status)| {
            status == Status::Proved || (status == Status::Done && self.unprovable.contains(&at))
        })
    }
}

/// What an apply did on every target. It serializes as the audit record.
pub struct Record {
    finished: Timestamp,
    targets: Vec<TargetRecord>,
    /// Why the run went on without some targets.
    failures: Vec<Error>,
}

impl Record {
    pub(super) fn new(targets: Vec<TargetRecord>, failures: Vec<Error>) -> Self {
        Self {
            finished: Timestamp::now(),
            targets,
            failures,
        }
    }

    pub(crate) fn errors(&self) -> impl Iterator<Item = &Error> {
        self.failures
            .iter()
            .chain(self.targets.iter().filter_map(TargetRecord::error))
    }

    /// Whether a `forbid` rule, an offboarding, an expiry or a stated removal could not be finished or verified.
    pub fn is_incomplete(&self) -> bool {
        self.targets
            .iter()
            .any(|target| !target.incomplete().is_empty())
    }

    /// Each target's record, in the order of the policy.
    pub fn targets(&self) -> &[TargetRecord] {
        &self.targets
    }

    /// Whether the apply leaves a `forbid` rule broken.
    pub fn has_violations(&self) -> bool {
        self.targets
            .iter()
            .any(|target| !target.last_plan().breaches().is_empty())
    }
}

impl std::fmt::Debug for Record {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("Record")
            .field("finished", &self.finished)
            .finish_non_exhaustive()
    }
}

/// What an apply did on one target. After a retry it has all of the last try, and what earlier ones left behind.
pub struct TargetRecord {
    /// The plan that was consented to. It never runs itself: each try has a plan from a fresh read.
    confirmed: Attempt,
    tries: Vec<Attempt>,
    notes: Vec<String>,
    error: Option<Error>,
}

impl TargetRecord {
    pub(super) fn new(plan: TargetPlan) -> Self {
        let untried = Outcome::new(&Job {
            before: &plan.before,
            changes: &plan.changes,
            script: &plan.script,
        });
        Self {
            confirmed: Attempt::new(plan, untried),
            tries: Vec::new(),
            notes: Vec::new(),
            error: None,
        }
    }

    pub(super) fn add(&mut self, attempt: Attempt) {
        self.tries.push(attempt);
    }

    pub(super) fn has_changed_something(&self) -> bool {
        self.tries
            .iter()
            .flat_map(|attempt| &attempt.changes)
            .any(|status| status.left_a_trace())
    }

    pub(super) fn has_unanswered_changes(&self) -> bool {
        self.tries
            .last()
            .is_some_and(|attempt| attempt.changes.contains(&Status::Unknown))
    }

    /// Marks as proved the changes of the last try that got no answer, and that a fresh read `shows`.
    pub(super) fn settle(&mut self, shows: impl Fn(&TargetPlan, &Change) -> bool) {
        let Some(Attempt {
            plan,
            changes,
            unprovable,
            ..
        }) = self.tries.last_mut()
        else {
            return;
        };
        for (at, (change, status)) in plan.changes.iter().zip(changes).enumerate() {
            if *status == Status::Unknown && !unprovable.contains(&at) && shows(plan, change) {
                *status = Status::Proved;
            }
        }
    }

    pub(super) fn note(&mut self, note: String) {
        self.notes = vec![note];
    }

    pub(super) fn finish(self, error: Option<Error>) -> Self {
        Self { error, ..self }
    }

    pub(super) fn disproofs(&self) -> usize {
        self.attempts()
            .filter(|(attempt, _)| attempt.is_disproved)
            .count()
    }

    /// Each attempt, and whether it is the last.
    fn attempts(&self) -> impl Iterator<Item = (&Attempt, bool)> {
        [&self.confirmed]
            .into_iter()
            .chain(&self.tries)
            .enumerate()
            .map(|(at, attempt)| (attempt, at == self.tries.len()))
    }

    fn last_plan(&self) -> &TargetPlan {
        &self.tries.last().unwrap_or(&self.confirmed).plan
    }

    /// The plan that was consented to.
    pub fn confirmed(&self) -> &TargetPlan {
        &self.confirmed.plan
    }

    /// The login that applied it.
    pub fn login(&self) -> Option<&str> {
        let state = &self.confirmed().before;
        state.login.map(|login| state.name(login))
    }

    /// Why the target does not match the plan, if it does not.
    pub fn error(&self) -> Option<&Error> {
        self.error.as_ref()
    }

    /// What could not be finished or verified, a sentence each.
    pub fn incomplete(&self) -> &[String] {
        &self.last_plan().script.incomplete
    }

    /// What else happened, a sentence each.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    pub(crate) fn grouped_changes(&self) -> impl Iterator<Item = (&TargetPlan, &Change, Status)> {
        self.attempts().flat_map(|(attempt, is_last)| {
            let changes = attempt
                .plan
                .changes
                .iter()
                .zip(&attempt.changes)
                .map(|(change, &status)| (&attempt.plan, change, status));
            changes.filter(move |(.., status)| is_last || status.left_a_trace())
        })
    }

    /// Each change, with what became of it.
    pub fn changes(&self) -> impl Iterator<Item = (Item, Status)> {
        self.grouped_changes()
            .flat_map(|(plan, change, status)| plan.items(change).map(move |item| (item, status)))
    }

    /// Each statement, with what became of it.
    pub fn statements(&self) -> impl Iterator<Item = (&str, Status)> {
        self.attempts().flat_map(|(attempt, is_last)| {
            attempt
                .plan
                .statements()
                .zip(attempt.statements.iter().copied())
                .filter(move |(_, status)| is_last || status.left_a_trace())
        })
    }
}

impl Serialize for Record {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut record = serializer.serialize_struct("Record", 4)?;
        record.serialize_field("format_version", &FORMAT_VERSION)?;
        record.serialize_field("errors", &Lazy(|| self.errors().flat_map(Error::entries)))?;
        record.serialize_field("finished", &format!("{:.0}", self.finished))?;
        record.serialize_field("targets", &self.targets)?;
        record.end()
    }
}

impl Serialize for TargetRecord {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Marked<T> {
            #[serde(flatten)]
            what: T,
            status: Status,
        }
        #[derive(Serialize)]
        struct Text<'a> {
            text: &'a str,
        }
        let plan = self.confirmed();
        let status = match &self.error {
            Some(error) if error.kind() == crate::ErrorKind::Stopped => "stopped",
            Some(_) => "failed",
            None if !self.incomplete().is_empty() => "incomplete",
            None if self.grouped_changes().next().is_none() => "in_sync",
            None => "applied",
        };
        let mut target = serializer.serialize_struct("TargetRecord", 16)?;
        target.serialize_field("name", plan.name())?;
        target.serialize_field("backend", plan.backend())?;
        target.serialize_field("identity", plan.identity())?;
        target.serialize_field("login", &self.login())?;
        target.serialize_field("status", status)?;
        target.serialize_field("error", &self.error.as_ref().map(Error::headline))?;
        target.serialize_field("attempts", &self.tries.len().max(1))?;
        target.serialize_field(
            "changes",
            &Lazy(|| self.changes().map(|(what, status)| Marked { what, status })),
        )?;
        target.serialize_field(
            "statements",
            &Lazy(|| {
                self.statements().map(|(text, status)| Marked {
                    what: Text { text },
                    status,
                })
            }),
        )?;
        target.serialize_field("hazards", plan.hazards())?;
        target.serialize_field("incomplete", self.incomplete())?;
        target.serialize_field(
            "warnings",
            &Lazy(|| plan.warnings().iter().chain(&self.notes)),
        )?;
        target.serialize_field("blind_spots", plan.blind_spots())?;
        target.serialize_field("unmanaged", plan.unmanaged())?;
        target.serialize_field("effects", &Lazy(|| plan.written_impacts()))?;
        target.serialize_field("violations", &Lazy(|| self.last_plan().violations()))?;
        target.end()
    }
}
