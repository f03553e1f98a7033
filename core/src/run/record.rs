//! The record of an apply: what was done, by which login, and what was proved.

use std::fmt;
use std::time::SystemTime;

use jiff::Timestamp;
use serde::ser::SerializeStruct;
use serde::{Serialize, Serializer};

use crate::backend::{Outcome, Status};
use crate::error::{Error, ErrorKind};
use crate::json::{FORMAT_VERSION, Lazy};
use crate::model::Change;
use crate::options::system_time;
use crate::plan::{Item, TargetPlan, items};
use crate::policy::Policy;

/// What an apply did on every target. It serializes as the audit record.
///
/// ```no_run
/// # use regrant_core::{Consent, Plan};
/// # async fn example(plan: Plan) {
/// let result = plan.apply(&Consent::default()).await;
/// // An apply that fails half-way has a record too.
/// let record = match &result {
///     Ok(record) => Some(record),
///     Err(error) => error.record(),
/// };
/// if let Some(record) = record {
///     for (change, status) in record.targets()[0].changes() {
///         println!("{:?} for {}: {status:?}", change.action, change.principal);
///     }
/// }
/// # }
/// ```
pub struct Record {
    pub(crate) finished: Timestamp,
    policy_sha256: String,
    targets: Vec<TargetRecord>,
    /// Why the run went on without some targets.
    failures: Vec<Error>,
}

impl Error {
    /// What was done before an apply failed. `None` if nothing was tried.
    pub fn record(&self) -> Option<&Record> {
        self.attached_record()
    }
}

impl Record {
    pub(super) fn new(policy: &Policy, targets: Vec<TargetRecord>, failures: Vec<Error>) -> Self {
        Self {
            finished: Timestamp::now(),
            policy_sha256: policy.sha256(),
            targets,
            failures,
        }
    }

    /// When the apply ended.
    pub fn finished(&self) -> SystemTime {
        system_time(self.finished)
    }

    /// The [`Policy::sha256`] of the policy that was applied.
    pub fn policy_sha256(&self) -> &str {
        &self.policy_sha256
    }

    /// Each target's record, in the order of the policy.
    pub fn targets(&self) -> &[TargetRecord] {
        &self.targets
    }

    /// Whether a `forbid` rule, an offboarding, an expiry or a stated removal could not be finished
    /// or verified.
    pub fn is_incomplete(&self) -> bool {
        self.targets
            .iter()
            .any(|target| !target.incomplete().is_empty())
    }

    /// Whether the apply leaves a `forbid` rule broken.
    pub fn has_violations(&self) -> bool {
        self.targets
            .iter()
            .any(|target| !target.last().plan.breaches().is_empty())
    }

    pub(crate) fn errors(&self) -> impl Iterator<Item = &Error> {
        let of_targets = self.targets.iter().filter_map(TargetRecord::error);
        self.failures.iter().chain(of_targets)
    }
}

impl fmt::Debug for Record {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Record")
            .field("finished", &self.finished)
            .finish_non_exhaustive()
    }
}

/// One try at one plan.
pub(super) struct Attempt {
    plan: TargetPlan,
    statements: Vec<Status>,
    changes: Vec<Status>,
    is_disproved: bool,
    /// The changes that this login cannot read back.
    unprovable: Vec<usize>,
    /// The changes that the backend gave up as it ran.
    given_up: Vec<usize>,
}

impl Attempt {
    pub fn new(mut plan: TargetPlan, outcome: Outcome) -> Self {
        let causes = outcome.given_up.values().cloned();
        plan.script.incomplete.extend(causes);
        Self {
            statements: outcome.statements.concat(),
            changes: outcome.statuses_of_changes(&plan.script),
            is_disproved: !outcome.disproved().is_empty(),
            unprovable: outcome.unprovable,
            given_up: outcome.given_up.into_keys().collect(),
            plan,
        }
    }

    /// Whether every change was made and proved where it can be, or else given up.
    pub fn is_finished(&self) -> bool {
        for (index, status) in self.changes.iter().enumerate() {
            match status {
                Status::Proved => {}
                Status::Done if self.unprovable.contains(&index) => {}
                _ if self.given_up.contains(&index) => {}
                _ => return false,
            }
        }
        true
    }
}

/// A change on all of its objects, with what became of it.
pub(crate) struct RecordedChange<'a> {
    /// The plan of its try. Its ids mean nothing in another.
    pub plan: &'a TargetPlan,
    pub change: &'a Change,
    pub status: Status,
}

/// What an apply did on one target. After a retry it has all of the last try, and what earlier ones
/// left behind.
pub struct TargetRecord {
    /// The plan that was consented to. It never runs itself: each try has a plan from a fresh read.
    confirmed: Attempt,
    tries: Vec<Attempt>,
    notes: Vec<String>,
    error: Option<Error>,
}

impl TargetRecord {
    /// The plan that was consented to.
    pub fn confirmed(&self) -> &TargetPlan {
        &self.confirmed.plan
    }

    /// The login that applied it.
    pub fn login(&self) -> Option<&str> {
        let state = self.confirmed().before();
        Some(state.name(state.login?))
    }

    /// Why the target does not match the plan, if it does not.
    pub fn error(&self) -> Option<&Error> {
        self.error.as_ref()
    }

    /// What could not be finished or verified, a sentence each.
    pub fn incomplete(&self) -> &[String] {
        &self.last().plan.script.incomplete
    }

    /// What else happened, a sentence each.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// Each change, with what became of it.
    pub fn changes(&self) -> impl Iterator<Item = (Item, Status)> {
        self.grouped_changes().into_iter().flat_map(|recorded| {
            items(&recorded.plan.diff, recorded.change).zip(std::iter::repeat(recorded.status))
        })
    }

    /// Each statement, with what became of it.
    pub fn statements(&self) -> impl Iterator<Item = (&str, Status)> {
        let mut statements = Vec::new();
        for attempt in self.attempts() {
            for (text, &status) in attempt.plan.statements().zip(&attempt.statements) {
                if self.is_worth_telling(attempt, status) {
                    statements.push((text, status));
                }
            }
        }
        statements.into_iter()
    }

    pub(crate) fn grouped_changes(&self) -> Vec<RecordedChange<'_>> {
        let mut changes = Vec::new();
        for attempt in self.attempts() {
            for (change, &status) in attempt.plan.diff.changes().iter().zip(&attempt.changes) {
                if self.is_worth_telling(attempt, status) {
                    changes.push(RecordedChange {
                        plan: &attempt.plan,
                        change,
                        status,
                    });
                }
            }
        }
        changes
    }

    pub(super) fn new(plan: TargetPlan) -> Self {
        let untried = Outcome::new(&plan.script, plan.diff.changes());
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

    /// Replaces the note of an earlier try.
    pub(super) fn note(&mut self, note: String) {
        self.notes = vec![note];
    }

    pub(super) fn fail(&mut self, error: Error) {
        self.error = Some(error);
    }

    pub(super) fn has_changed_something(&self) -> bool {
        let mut statuses = self.tries.iter().flat_map(|attempt| &attempt.changes);
        statuses.any(|status| status.left_a_trace())
    }

    pub(super) fn has_unanswered_changes(&self) -> bool {
        self.last().changes.contains(&Status::Unknown)
    }

    /// Marks as proved the changes of the last try that got no answer, and that a fresh read
    /// `shows`.
    pub(super) fn settle(&mut self, shows: impl Fn(&TargetPlan, &Change) -> bool) {
        let Some(attempt) = self.tries.last_mut() else {
            return;
        };
        for (index, change) in attempt.plan.diff.changes().iter().enumerate() {
            if attempt.changes[index] == Status::Unknown
                && !attempt.unprovable.contains(&index)
                && shows(&attempt.plan, change)
            {
                attempt.changes[index] = Status::Proved;
            }
        }
    }

    /// How many tries read back something other than they had sent.
    pub(super) fn disproofs(&self) -> usize {
        self.tries
            .iter()
            .filter(|attempt| attempt.is_disproved)
            .count()
    }

    fn attempts(&self) -> impl Iterator<Item = &Attempt> {
        std::iter::once(&self.confirmed).chain(&self.tries)
    }

    fn last(&self) -> &Attempt {
        self.tries.last().unwrap_or(&self.confirmed)
    }

    /// What an earlier try did not get done is in the last one again.
    fn is_worth_telling(&self, attempt: &Attempt, status: Status) -> bool {
        std::ptr::eq(attempt, self.last()) || status.left_a_trace()
    }

    /// The target's `status` in JSON.
    fn summary(&self) -> &'static str {
        match &self.error {
            Some(error) if error.kind() == ErrorKind::Stopped => "stopped",
            Some(_) => "failed",
            None if !self.incomplete().is_empty() => "incomplete",
            None if self.grouped_changes().is_empty() => "in_sync",
            None => "applied",
        }
    }
}

impl Serialize for Record {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let errors: Vec<_> = self.errors().flat_map(Error::entries).collect();
        let mut record = serializer.serialize_struct("Record", 5)?;
        record.serialize_field("format_version", &FORMAT_VERSION)?;
        record.serialize_field("errors", &errors)?;
        record.serialize_field("finished", &format!("{:.0}", self.finished))?;
        record.serialize_field("policy_sha256", &self.policy_sha256)?;
        record.serialize_field("targets", &self.targets)?;
        record.end()
    }
}

#[derive(Serialize)]
struct WrittenChange {
    #[serde(flatten)]
    item: Item,
    status: Status,
}

#[derive(Serialize)]
struct WrittenStatement<'a> {
    text: &'a str,
    status: Status,
}

impl Serialize for TargetRecord {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let plan = self.confirmed();
        let changes = Lazy(|| {
            self.changes()
                .map(|(item, status)| WrittenChange { item, status })
        });
        let statements = Lazy(|| {
            self.statements()
                .map(|(text, status)| WrittenStatement { text, status })
        });

        let mut target = serializer.serialize_struct("TargetRecord", 16)?;
        target.serialize_field("name", plan.name())?;
        target.serialize_field("backend", plan.backend())?;
        target.serialize_field("identity", plan.identity())?;
        target.serialize_field("login", &self.login())?;
        target.serialize_field("status", self.summary())?;
        target.serialize_field("error", &self.error().map(Error::headline))?;
        target.serialize_field("attempts", &self.tries.len().max(1))?;
        target.serialize_field("changes", &changes)?;
        target.serialize_field("statements", &statements)?;
        target.serialize_field("hazards", plan.hazards())?;
        target.serialize_field("incomplete", self.incomplete())?;
        target.serialize_field("warnings", &[plan.warnings(), &self.notes].concat())?;
        target.serialize_field("blind_spots", plan.blind_spots())?;
        target.serialize_field("unmanaged", plan.unmanaged())?;
        target.serialize_field("effects", &Lazy(|| plan.written_impacts()))?;
        target.serialize_field("violations", &Lazy(|| self.last().plan.violations()))?;
        target.end()
    }
}
