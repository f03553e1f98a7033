//! What a watch has found on a policy's targets. No plan is kept, so that a fleet stays small.

use std::collections::BTreeMap;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use regrant_core::backend::count;
use regrant_core::watch::{Run, Verdict};

use crate::resources::{PolicyStatus, shorten, to_kubernetes_time};

/// How many changes a status shows.
pub const FIRST_CHANGES: usize = 20;
/// In bytes, for a change or a target's message in a status.
pub const LONGEST_LINE: usize = 400;

#[derive(Default)]
pub struct Findings {
    /// Reports under an earlier assignment say nothing of the spec and the Secrets as they are now.
    since_revision: i64,
    /// `None` until the policy has been tried. The `Err` says why it does not load.
    pub load: Option<Result<(), String>>,
    pub targets: BTreeMap<String, Target>,
    pub last_run: Option<Time>,
    pub last_applied: Option<Time>,
}

#[derive(Default)]
pub struct Target {
    /// `None` until it has been run.
    pub run: Option<RunSummary>,
    pub overdue: usize,
    pub last_success: Option<Time>,
    /// Why access could not be taken away, at the latest try.
    pub removal_failure: Option<String>,
}

pub struct RunSummary {
    pub verdict: Verdict,
    /// Why, if the verdict needs explaining.
    pub cause: Option<String>,
    pub pending_changes: Option<usize>,
    pub violations: Option<usize>,
    pub first_changes: Vec<String>,
}

impl Findings {
    /// Keeps the times that an earlier leader stored.
    pub fn new(stored: &PolicyStatus) -> Self {
        let mut findings = Self {
            last_run: stored.last_run_time.clone(),
            last_applied: stored.last_applied_time.clone(),
            ..Self::default()
        };
        for target in &stored.targets {
            findings.target(&target.name).last_success = target.last_success_time.clone();
        }
        findings
    }

    pub fn start_over(&mut self, revision: i64) {
        self.since_revision = revision;
        self.load = None;
        for target in self.targets.values_mut() {
            target.run = None;
        }
    }

    pub fn is_current(&self, revision: i64) -> bool {
        revision >= self.since_revision
    }

    /// Whether all that can be found has been.
    pub fn is_complete(&self) -> bool {
        match self.load {
            None => false,
            Some(Err(_)) => true,
            Some(Ok(())) => self.targets.values().all(|target| target.run.is_some()),
        }
    }

    pub fn target(&mut self, name: &str) -> &mut Target {
        self.targets.entry(name.to_owned()).or_default()
    }

    pub fn set_targets(&mut self, names: &[&str]) {
        self.targets.retain(|name, _| names.contains(&&**name));
        for name in names {
            self.target(name);
        }
    }

    pub fn add_run(&mut self, revision: i64, run: &Run) {
        let is_current = self.is_current(revision);
        let Some(target) = self.targets.get_mut(&run.target) else {
            return;
        };
        let now = to_kubernetes_time(Timestamp::now());
        if run.verdict.is_success() {
            target.last_success = Some(now.clone());
        }
        if !matches!(run.verdict, Verdict::Suspended | Verdict::NotLoaded) {
            self.last_run = Some(now);
        }
        if is_current {
            target.run = Some(RunSummary::of(run));
        }
    }
}

impl RunSummary {
    fn of(run: &Run) -> Self {
        let mut first_changes = Vec::new();
        for change in run.first_changes(FIRST_CHANGES) {
            first_changes.push(shorten(&format!("{}: {change}", run.target), LONGEST_LINE));
        }
        Self {
            verdict: run.verdict,
            cause: cause_of(run),
            pending_changes: run.pending_changes(),
            violations: run.violations(),
            first_changes,
        }
    }
}

fn cause_of(run: &Run) -> Option<String> {
    let target = &run.target;
    if let Some(error) = &run.error {
        return Some(format!("{target}: {}", error.one_line()));
    }
    let plan = run.plan.as_ref()?;
    match run.verdict {
        Verdict::Violated => {
            let first = plan.violations().next()?;
            let all = count(run.violations()?, "violation");
            let access = &first.access;
            Some(format!(
                "{target}: {all}; {} has {} on {}, against the `forbid` rule at {}",
                access.principal, access.privilege, access.object, first.forbidden_by
            ))
        }
        Verdict::Incomplete => {
            let doubts = Vec::from_iter(plan.incomplete().take(3));
            Some(format!("{target}: {}", doubts.join("; ")))
        }
        _ => None,
    }
}
