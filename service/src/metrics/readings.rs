//! What the reports of one watch have shown so far.

use std::collections::BTreeMap;
use std::time::SystemTime;

use regrant_core::Policy;
use regrant_core::watch::{Report, Run, Verdict};

/// The state of one policy.
#[derive(Default)]
pub(crate) struct Readings {
    pub is_loaded: bool,
    /// That of the policy in force.
    sha256: String,
    pub targets: BTreeMap<String, TargetReadings>,
}

/// The state of one target. The default is that of a target that has not been read.
#[derive(Default)]
pub(crate) struct TargetReadings {
    /// `None` unless the last run has a plan. An older count could say that all is well.
    pub pending_changes: Option<usize>,
    /// Likewise.
    pub violations: Option<usize>,
    pub overdue_expiries: usize,
    pub is_in_sync: bool,
    pub is_suspended: bool,
    pub last_success: Option<SystemTime>,
    pub runs: u64,
    pub failed_runs: u64,
    pub applied_changes: u64,
}

impl Readings {
    pub fn take_in(&mut self, report: Report<'_>) {
        match report {
            Report::Loaded(policy) => {
                self.is_loaded = true;
                self.follow(policy);
            }
            Report::NotLoaded { last_good, .. } => {
                self.is_loaded = false;
                if let Some(policy) = last_good {
                    self.follow(policy);
                }
                self.doubt_every_target();
            }
            Report::Ran(run) => self.update(&run.target, |target| target.take_in(run)),
            Report::Removed(run) => self.update(&run.target, |target| {
                target.applied_changes += run.applied as u64;
            }),
            Report::Overdue { target, count } => {
                self.update(target, |target| target.overdue_expiries = count);
            }
            _ => {}
        }
    }

    /// Keeps exactly the targets of the policy in force.
    fn follow(&mut self, policy: &Policy) {
        let mut earlier = std::mem::take(&mut self.targets);
        for name in policy.targets() {
            let target = earlier.remove(name).unwrap_or_default();
            self.targets.insert(name.to_owned(), target);
        }
        let sha256 = policy.sha256();
        if sha256 != self.sha256 {
            self.sha256 = sha256;
            self.doubt_every_target();
        }
    }

    /// What was in sync with one policy is not known to be so with the next.
    fn doubt_every_target(&mut self) {
        for target in self.targets.values_mut() {
            target.is_in_sync = false;
        }
    }

    /// A job can end after its target has left the policy, and must not bring its series back.
    fn update(&mut self, target: &str, change: impl FnOnce(&mut TargetReadings)) {
        if let Some(target) = self.targets.get_mut(target) {
            change(target);
        }
    }
}

impl TargetReadings {
    fn take_in(&mut self, run: &Run) {
        self.pending_changes = run.pending_changes();
        self.violations = run.violations();
        self.is_in_sync = run.verdict == Verdict::InSync;
        self.is_suspended = run.verdict == Verdict::Suspended;
        if self.is_suspended {
            return;
        }
        self.runs += 1;
        self.applied_changes += run.applied as u64;
        if run.verdict.is_success() {
            self.last_success = Some(SystemTime::now());
        } else {
            self.failed_runs += 1;
        }
    }
}
