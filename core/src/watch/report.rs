//! What a watch tells its host.

use std::time::Duration;

use super::RequestStatus;
use crate::error::{Error, ErrorKind};
use crate::options::Removal;
use crate::plan::{Item, Operation, TargetPlan};
use crate::policy::Policy;
use crate::run::{ChangeKey, Record};

/// One thing that has happened in a watch.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Report<'a> {
    /// The assignment's policy is in force. This comes whenever that is news.
    Loaded(&'a Policy),
    /// The assignment's policy does not load.
    NotLoaded {
        /// Why.
        error: &'a Error,
        /// The policy that still enforces its expiries and offboardings, if one ever loaded.
        last_good: Option<&'a Policy>,
    },
    /// An apply has ended, well or not. This is its audit record.
    Applied(&'a Record),
    /// A whole run on one target has ended.
    Ran(&'a Run),
    /// A run that only takes access away has ended.
    Removed(&'a RemovalRun),
    /// The number of expiries and requests that are past their time on one target, and are not
    /// known to have been carried out, has changed.
    Overdue {
        /// The target's name.
        target: &'a str,
        /// How many there are now.
        count: usize,
    },
    /// A request has been judged. Its status need not have changed.
    Request(&'a RequestStatus),
}

/// What came of a whole run on one target.
#[derive(Debug)]
#[non_exhaustive]
pub struct Run {
    /// The target's name.
    pub target: String,
    /// How the target stands.
    pub verdict: Verdict,
    /// The latest plan, if the run got that far. After an apply, it is from a fresh read.
    pub plan: Option<TargetPlan>,
    /// What approves that plan, if it has changes or requests that wait.
    pub digest: Option<String>,
    /// How many changes the run made.
    pub applied: usize,
    /// Why it failed, unless the verdict [is a success](Verdict::is_success) or `Suspended`.
    pub error: Option<Error>,
    /// How long it took, with any wait for its turn.
    pub took: Duration,
}

impl Run {
    /// How many changes the plan has.
    pub fn pending_changes(&self) -> Option<usize> {
        let changes = self.plan.as_ref()?.diff.changes().iter();
        Some(changes.map(|change| change.objects.len().max(1)).sum())
    }

    /// How many [violations](TargetPlan::violations) it has.
    pub fn violations(&self) -> Option<usize> {
        Some(self.plan.as_ref()?.violations().count())
    }

    /// Its first changes, in words that anyone may read.
    pub fn first_changes(&self, most: usize) -> Vec<String> {
        let changes = self.plan.iter().flat_map(TargetPlan::changes).take(most);
        let keys = changes.filter_map(|item| ChangeKey::of(&without_settings(item)).ok());
        keys.map(|key| key.in_words()).collect()
    }
}

/// People keep keys and tokens in a role's settings.
fn without_settings(mut item: Item) -> Item {
    if matches!(item.action, Operation::CreateRole | Operation::AlterRole) {
        let values = item.attributes.values_mut();
        for value in values.chain(&mut item.from).chain(&mut item.to) {
            if value != "true" && value != "false" {
                "(not shown)".clone_into(value);
            }
        }
    }
    item
}

/// How a target stands after a whole run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Verdict {
    /// Nothing would change, no `forbid` rule is broken, and all can be vouched for.
    InSync,
    /// Changes or requests wait, since the watch only observes or they are not approved.
    Pending,
    /// A `forbid` rule is broken, in a way that no plan mends.
    Violated,
    /// Nothing would change, and something [cannot be vouched for](TargetPlan::incomplete).
    Incomplete,
    /// The watch is suspended.
    Suspended,
    /// The policy does not load.
    NotLoaded,
    /// The policy does not fit the server, or a variable that it needs is wrong.
    Misfit,
    /// The plan lacks consent or authority, or is for another server.
    Refused,
    /// Another target on the same server would undo this one's changes, or the other way round.
    Disputed,
    /// The server, or a directory, could not be read.
    Unreachable,
    /// The apply failed, or did not last.
    Failed,
}

impl Verdict {
    /// Its name in logs: `in_sync`, `not_loaded`.
    pub fn name(self) -> &'static str {
        match self {
            Self::InSync => "in_sync",
            Self::Pending => "pending",
            Self::Violated => "violated",
            Self::Incomplete => "incomplete",
            Self::Suspended => "suspended",
            Self::NotLoaded => "not_loaded",
            Self::Misfit => "misfit",
            Self::Refused => "refused",
            Self::Disputed => "disputed",
            Self::Unreachable => "unreachable",
            Self::Failed => "failed",
        }
    }

    /// Whether the run read the target, and did all that its mode asks.
    pub fn is_success(self) -> bool {
        matches!(
            self,
            Self::InSync | Self::Pending | Self::Violated | Self::Incomplete
        )
    }

    /// Whether the same run may well work later, with no change by anyone.
    pub fn is_passing_failure(self) -> bool {
        matches!(self, Self::Unreachable | Self::Failed)
    }

    pub(super) fn of_error(error: &Error) -> Self {
        match error.kind() {
            ErrorKind::Input => Self::Misfit,
            ErrorKind::Connection => Self::Unreachable,
            ErrorKind::Refused => Self::Refused,
            ErrorKind::Conflict | ErrorKind::Failed | ErrorKind::Stopped => Self::Failed,
        }
    }

    /// For a plan that is not applied. `is_waiting` says that something in it waits to be.
    pub(super) fn of_plan(plan: &TargetPlan, is_waiting: bool) -> Self {
        if !plan.breaches().is_empty() {
            Self::Violated
        } else if is_waiting {
            Self::Pending
        } else if plan.is_in_sync() {
            Self::InSync
        } else {
            Self::Incomplete
        }
    }
}

/// What came of a run that makes one kind of removal on one target, and nothing else.
#[derive(Debug)]
#[non_exhaustive]
pub struct RemovalRun {
    /// The target's name.
    pub target: String,
    /// What it was to take away.
    pub removal: Removal,
    /// How many changes it made.
    pub applied: usize,
    /// What it could not finish or verify, a sentence each.
    pub incomplete: Vec<String>,
    /// Why it failed, if it did.
    pub error: Option<Error>,
}
