//! A policy's status, from what its watch has found.

use kube::runtime::events::EventType;
use regrant_core::backend::{count, some_of};
use regrant_core::watch::{Request, Verdict};

use super::approval::Approval;
use super::findings::{FIRST_CHANGES, Findings, LONGEST_LINE, RunSummary, Target};
use super::ledger::Basis;
use crate::api::Notice;
use crate::resources::{Health, Mode, PolicyStatus, Standing, TargetStatus, shorten};

const MOST_TARGETS: usize = 100;

pub struct Summary {
    pub status: PolicyStatus,
    /// The event to publish, if the policy has only now come to stand so.
    pub notice: Option<Notice>,
}

/// All that a status is made from.
pub struct Survey<'a> {
    pub basis: &'a Basis,
    pub findings: &'a Findings,
    pub approval: &'a Approval,
    pub waiting_requests: Vec<&'a Request>,
    pub last_good: Option<&'a str>,
}

/// How a policy or a target stands, from the worst to the best. A policy stands as its worst target.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reason {
    Deleting,
    SecretUnavailable,
    InvalidPolicy,
    Conflict,
    Refused,
    Misfit,
    ApplyFailed,
    Unreachable,
    Violated,
    Progressing,
    AwaitingApproval,
    Drifted,
    Incomplete,
    EndingAccess,
    Suspended,
    InSync,
}

impl Reason {
    fn standing(self, message: &str) -> Standing {
        let standing = |health, name| Standing::new(health, name, message);
        match self {
            Self::Deleting => standing(Health::Retrying, "Deleting"),
            Self::SecretUnavailable => standing(Health::Stalled, "SecretUnavailable"),
            Self::InvalidPolicy => standing(Health::Stalled, "InvalidPolicy"),
            Self::Conflict => standing(Health::Stalled, "Conflict"),
            Self::Refused => standing(Health::Stalled, "Refused"),
            Self::Misfit => standing(Health::Stalled, "Misfit"),
            Self::ApplyFailed => standing(Health::Retrying, "ApplyFailed"),
            Self::Unreachable => standing(Health::Retrying, "Unreachable"),
            Self::Violated => standing(Health::Stalled, "Violated"),
            Self::Progressing => standing(Health::Checking, "Progressing"),
            Self::AwaitingApproval => standing(Health::NotReady, "AwaitingApproval"),
            Self::Drifted => standing(Health::NotReady, "Drifted"),
            Self::Incomplete => standing(Health::NotReady, "Incomplete"),
            Self::EndingAccess => standing(Health::Retrying, "EndingAccess"),
            Self::Suspended => standing(Health::Unchecked, "Suspended"),
            Self::InSync => standing(Health::Ready, "InSync"),
        }
    }

    /// `None` for what every policy passes through in the normal course of things.
    fn severity(self) -> Option<EventType> {
        match self {
            Self::Progressing | Self::EndingAccess | Self::Deleting => None,
            Self::InSync | Self::Suspended | Self::AwaitingApproval => Some(EventType::Normal),
            _ => Some(EventType::Warning),
        }
    }
}

/// A target, with how it stands.
struct Judged<'a> {
    name: &'a str,
    target: &'a Target,
    reason: Reason,
    cause: Option<&'a str>,
}

impl Survey<'_> {
    pub fn summary(&self, stored: &PolicyStatus) -> Summary {
        let findings = self.findings;
        let targets = self.targets_from_worst();
        let reason = self.reason(&targets);
        let standing = reason.standing(&self.message(reason, &targets));

        let mut first_changes = Vec::new();
        for run in findings.targets.values().flat_map(|target| &target.run) {
            first_changes.extend_from_slice(&run.first_changes);
        }
        first_changes.truncate(FIRST_CHANGES);
        let first_requests = self.waiting_requests.iter().take(FIRST_CHANGES);
        let is_complete = findings.is_complete();
        let handled = if is_complete {
            &self.basis.reconcile_at
        } else {
            &stored.last_handled_reconcile_at
        };

        let status = PolicyStatus {
            observed_generation: self.basis.generation,
            conditions: standing.conditions(self.basis.generation, &stored.conditions),
            pending_changes: self.total(|run| run.pending_changes),
            violations: self.total(|run| run.violations),
            overdue_expiries: self.overdue().filter(|_| is_complete),
            first_changes,
            first_requests: first_requests.map(|it| in_words(it)).collect(),
            plan_digest: self.approval.plan_digest().filter(|_| is_complete),
            spent_approval: self.approval.spent.clone(),
            targets: targets.iter().take(MOST_TARGETS).map(row).collect(),
            last_run_time: findings.last_run.clone(),
            last_applied_time: findings.last_applied.clone(),
            last_handled_reconcile_at: handled.clone(),
            last_good_policy: self.last_good.map(str::to_owned),
        };
        let notice = reason.severity().map(|it| Notice::of(&standing, it));
        Summary { status, notice }
    }

    fn targets_from_worst(&self) -> Vec<Judged<'_>> {
        let mut all = Vec::new();
        for (name, target) in &self.findings.targets {
            let mut reason = match &target.run {
                Some(run) => self.reason_for(run.verdict),
                None => Reason::Progressing,
            };
            let mut cause = target.run.as_ref().and_then(|run| run.cause.as_deref());
            if matches!(reason, Reason::InSync | Reason::Incomplete) && target.overdue > 0 {
                reason = Reason::EndingAccess;
                cause = cause.or(target.removal_failure.as_deref());
            }
            all.push(Judged {
                name,
                target,
                reason,
                cause,
            });
        }
        all.sort_by_key(|judged| judged.reason);
        all
    }

    fn reason_for(&self, verdict: Verdict) -> Reason {
        match verdict {
            Verdict::InSync => Reason::InSync,
            Verdict::Pending if self.basis.mode == Mode::Approve => Reason::AwaitingApproval,
            Verdict::Pending => Reason::Drifted,
            Verdict::Violated => Reason::Violated,
            Verdict::Incomplete => Reason::Incomplete,
            Verdict::Suspended => Reason::Suspended,
            Verdict::NotLoaded if self.basis.variables.is_err() => Reason::SecretUnavailable,
            Verdict::NotLoaded => Reason::InvalidPolicy,
            Verdict::Misfit => Reason::Misfit,
            Verdict::Refused => Reason::Refused,
            Verdict::Disputed => Reason::Conflict,
            Verdict::Unreachable => Reason::Unreachable,
            _ => Reason::ApplyFailed,
        }
    }

    fn reason(&self, targets: &[Judged<'_>]) -> Reason {
        match self.findings.load {
            _ if self.basis.is_deleted => Reason::Deleting,
            None => Reason::Progressing,
            Some(Err(_)) => self.reason_for(Verdict::NotLoaded),
            Some(Ok(())) if self.basis.is_suspended => Reason::Suspended,
            Some(Ok(())) => targets.first().map_or(Reason::Incomplete, |it| it.reason),
        }
    }

    fn message(&self, reason: Reason, targets: &[Judged<'_>]) -> String {
        let worst = Vec::from_iter(targets.iter().filter(|it| it.reason == reason));
        let mut causes = Vec::from_iter(worst.iter().filter_map(|it| it.cause).take(5));
        match reason {
            Reason::Deleting => return "it goes once its requests have ended".to_owned(),
            Reason::Progressing => return "the targets are being read".to_owned(),
            Reason::Suspended => return "nothing is read while spec.suspend is set".to_owned(),
            Reason::InSync => return format!("{} in sync", count(targets.len(), "target")),
            Reason::Drifted => {
                return format!("{} to make, in the mode observe", self.pending_changes());
            }
            Reason::AwaitingApproval => return self.how_to_approve(),
            Reason::EndingAccess => causes.insert(0, "access that is past its time has not ended"),
            Reason::Incomplete if targets.is_empty() => causes.push("the policy has no target"),
            _ => {}
        }
        if let Some(Err(why)) = &self.findings.load {
            causes = vec![why];
        }

        let mut message = causes.join("; ");
        if reason == Reason::Misfit
            && let Ok(variables) = &self.basis.variables
            && !variables.not_text.is_empty()
        {
            let keys = some_of(&variables.not_text, 3);
            message += &format!("; the Secrets' keys that are not UTF-8 text are left out: {keys}");
        }
        message
    }

    fn how_to_approve(&self) -> String {
        let mut message = self.pending_changes();
        if !self.waiting_requests.is_empty() {
            message += &format!(" and {}", count(self.waiting_requests.len(), "request"));
        }
        message += " to approve: set spec.approvedPlan to status.planDigest";
        let approved = &self.basis.approved_plan;
        if approved.is_some() && *approved != self.approval.plan_digest() {
            message += "; it names another plan now";
        }
        message
    }

    fn pending_changes(&self) -> String {
        let runs = self.findings.targets.values().flat_map(|it| &it.run);
        count(runs.flat_map(|run| run.pending_changes).sum(), "change")
    }

    /// `None` unless every target has the figure. A 0 would say that all is well.
    fn total(&self, figure: fn(&RunSummary) -> Option<usize>) -> Option<usize> {
        if self.findings.load != Some(Ok(())) {
            return None;
        }
        let targets = self.findings.targets.values();
        targets.map(|target| figure(target.run.as_ref()?)).sum()
    }

    fn overdue(&self) -> Option<usize> {
        let targets = self.findings.targets.values();
        targets.map(|target| target.overdue).reduce(|a, b| a + b)
    }
}

/// An approver needs it, since a request that lengthens a membership adds no change.
fn in_words(request: &Request) -> String {
    let Request {
        name,
        target,
        person,
        role,
        reason,
        ..
    } = request;
    let ends = request.ends();
    let words = format!("{target}: {person} in {role} until {ends} ({name}: {reason})");
    shorten(&words, LONGEST_LINE)
}

fn row(judged: &Judged<'_>) -> TargetStatus {
    let run = judged.target.run.as_ref();
    TargetStatus {
        name: judged.name.to_owned(),
        reason: judged.reason.standing("").reason.to_owned(),
        message: judged.cause.map(|cause| shorten(cause, LONGEST_LINE)),
        pending_changes: run.and_then(|run| run.pending_changes),
        violations: run.and_then(|run| run.violations),
        last_success_time: judged.target.last_success.clone(),
    }
}
