//! All that a worker and its watch share: what is to be done, and what has come of it.

use jiff::Timestamp;
use kube::ResourceExt;
use kube::runtime::events::EventType;
use regrant_core::backend::count;
use regrant_core::watch::{self, Assignment, PolicySource, RemovalRun, Report, Run};
use regrant_core::{Policy, Record, Status};

use super::approval::Approval;
use super::findings::Findings;
use super::requests::Requests;
use super::secrets::Variables;
use super::status::{Summary, Survey};
use super::{Inputs, last_good, settings};
use crate::api::Notice;
use crate::resources::{AccessPolicy, Mode, PolicyStatus, is_deleted, to_kubernetes_time};

/// A new value of this annotation starts a run.
const RECONCILE_AT: &str = "regrant.dev/reconcile-at";
/// How many events wait for an API server that is away.
const MOST_NOTICES: usize = 50;

pub struct Ledger {
    pub requests: Requests,
    approval: Approval,
    findings: Findings,
    notices: Vec<Notice>,
    /// Without the requests and the approval.
    assignment: Assignment,
    /// What the assignment was made from.
    basis: Option<Basis>,
    /// As the status has it.
    last_good: Option<String>,
}

/// What calls for a new run of the whole policy when it changes.
#[derive(PartialEq)]
pub struct Basis {
    pub generation: Option<i64>,
    pub reconcile_at: Option<String>,
    pub is_deleted: bool,
    pub is_suspended: bool,
    pub mode: Mode,
    pub approved_plan: Option<String>,
    pub variables: Result<Variables, String>,
}

impl Ledger {
    pub fn new(policy: &AccessPolicy) -> Self {
        let stored = policy.status.clone().unwrap_or_default();
        let mut assignment = settings::assignment(policy, Variables::default().environment());
        let text = stored.last_good_policy.as_deref();
        assignment.last_good = text
            .and_then(last_good::unpack)
            .map(|text| settings::source(&text));
        Self {
            requests: Requests::default(),
            findings: Findings::new(&stored),
            approval: Approval::new(policy.uid().unwrap_or_default(), stored.spent_approval),
            notices: Vec::new(),
            assignment,
            basis: None,
            last_good: stored.last_good_policy,
        }
    }

    /// Takes in the resources. Returns whether the assignment has changed.
    pub fn update(&mut self, inputs: &Inputs, variables: Result<Variables, String>) -> bool {
        let policy = &*inputs.policy;
        let spec = &policy.spec;
        let basis = Basis {
            generation: policy.metadata.generation,
            reconcile_at: policy.annotations().get(RECONCILE_AT).cloned(),
            is_deleted: is_deleted(policy),
            is_suspended: spec.suspend == Some(true),
            mode: spec.mode,
            approved_plan: spec.approved_plan.clone(),
            variables,
        };
        let revision = self.assignment.revision + 1;

        let approved_plan = basis.approved_plan.as_deref();
        let approved_plan = approved_plan.filter(|_| spec.mode == Mode::Approve);
        let mut starts_over = self.approval.update(approved_plan);
        if self.basis.as_ref() != Some(&basis) {
            self.reassign(policy, basis);
            starts_over = true;
        }
        if starts_over {
            self.findings.start_over(revision);
        }
        let has_changed = self.requests.update(inputs, revision) || starts_over;
        if has_changed {
            self.assignment.revision = revision;
        }
        has_changed
    }

    fn reassign(&mut self, policy: &AccessPolicy, basis: Basis) {
        let environment = match &basis.variables {
            Ok(variables) => variables.environment(),
            // Access still ends with the earlier variables after a Secret has gone.
            Err(_) => self.assignment.options.environment.clone(),
        };
        let mut assignment = settings::assignment(policy, environment);
        if let Err(why) = &basis.variables {
            assignment.policy = PolicySource::Unavailable(why.clone());
        }
        assignment.last_good = self.assignment.last_good.take();
        self.assignment = assignment;
        self.basis = Some(basis);
    }

    pub fn assignment(&self) -> Assignment {
        let mut assignment = self.assignment.clone();
        assignment.requests = self.requests.open();
        if let watch::Mode::Approve(digests) = &mut assignment.mode {
            *digests = self.approval.approved();
        }
        assignment
    }

    pub fn hear(&mut self, assignment: &Assignment, report: Report<'_>) {
        let revision = assignment.revision;
        match report {
            Report::Loaded(policy) => {
                self.set_targets(Some(policy));
                self.keep_as_last_good(&assignment.policy);
                if self.findings.is_current(revision) {
                    self.findings.load = Some(Ok(()));
                }
            }
            Report::NotLoaded { error, last_good } => {
                self.set_targets(last_good);
                if self.findings.is_current(revision) {
                    self.findings.load = Some(Err(error.one_line()));
                }
            }
            Report::Applied(record) => self.hear_of_apply(record),
            Report::Ran(run) => self.hear_of_run(assignment, run),
            Report::Removed(run) => self.hear_of_removal(run),
            Report::Overdue { target, count } => {
                if let Some(target) = self.findings.targets.get_mut(target) {
                    target.overdue = count;
                }
            }
            Report::Request(status) => self.requests.hear(revision, status),
            _ => {}
        }
    }

    fn set_targets(&mut self, in_force: Option<&Policy>) {
        let names = Vec::from_iter(in_force.into_iter().flat_map(Policy::targets));
        self.findings.set_targets(&names);
        self.approval.keep_only(&names);
    }

    fn keep_as_last_good(&mut self, source: &PolicySource) {
        if self.assignment.last_good.as_ref() != Some(source)
            && let PolicySource::Text { text, .. } = source
        {
            self.last_good = last_good::pack(text);
            self.assignment.last_good = Some(source.clone());
        }
    }

    fn hear_of_apply(&mut self, record: &Record) {
        for target in record.targets() {
            let statuses = target.changes().map(|(_, status)| status);
            let made = statuses.filter(|it| matches!(it, Status::Proved | Status::Done));
            let made = made.count();
            if made > 0 {
                let name = target.confirmed().name();
                let message = format!("{name}: made {}", count(made, "change"));
                self.notify(EventType::Normal, "Applied", message);
                self.findings.last_applied = Some(to_kubernetes_time(Timestamp::now()));
            }
        }
    }

    fn hear_of_run(&mut self, assignment: &Assignment, run: &Run) {
        self.findings.add_run(assignment.revision, run);
        self.approval.set_waiting(&run.target, run.digest.clone());
        // A run that failed before it changed anything is tried again under the same approval.
        if let watch::Mode::Approve(given) = &assignment.mode
            && (run.applied > 0 || run.verdict.is_success())
            && self.approval.spend(&run.target, given)
            && run.digest.is_some()
        {
            let message = format!(
                "{}: the plan has changed since it was approved, and was not applied",
                run.target
            );
            self.notify(EventType::Warning, "ApprovalOutdated", message);
        }
    }

    fn hear_of_removal(&mut self, run: &RemovalRun) {
        let failure = match &run.error {
            Some(error) => Some(error.one_line()),
            None => run.incomplete.first().cloned(),
        };
        let Some(target) = self.findings.targets.get_mut(&run.target) else {
            return;
        };
        let earlier = std::mem::replace(&mut target.removal_failure, failure.clone());
        if let Some(failure) = failure
            && earlier.is_none()
        {
            self.notify(EventType::Warning, "RemovalFailed", failure);
        }
    }

    fn notify(&mut self, severity: EventType, reason: &'static str, message: String) {
        if self.notices.len() < MOST_NOTICES {
            self.notices.push(Notice {
                severity,
                reason,
                message,
            });
        }
    }

    pub fn take_notices(&mut self) -> Vec<Notice> {
        std::mem::take(&mut self.notices)
    }

    pub fn has_unstored_approval(&self, policy: &AccessPolicy) -> bool {
        let stored = policy.status.as_ref();
        self.approval.spent.as_ref() != stored.and_then(|it| it.spent_approval.as_ref())
    }

    /// The status that should replace `stored`. `None` until the first [`Self::update`].
    pub fn summary(&self, stored: &PolicyStatus) -> Option<Summary> {
        let survey = Survey {
            basis: self.basis.as_ref()?,
            findings: &self.findings,
            approval: &self.approval,
            waiting_requests: self.requests.waiting(),
            last_good: self.last_good.as_deref(),
        };
        Some(survey.summary(stored))
    }
}
