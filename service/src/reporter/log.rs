//! The lines that a report gets in the log.
//!
//! Each whole run and each apply gets a line. All else is logged only when it differs from what
//! was said of it last.

use std::collections::{BTreeMap, VecDeque};

use regrant_core::backend::printable;
use regrant_core::watch::{RemovalRun, Report, RequestState, RequestStatus, Run, Verdict};
use regrant_core::{Error, Policy, Record, Removal};
use tracing::{error, info, warn};

/// How many changes, violations or sentences of one kind a line lists.
const MOST_LISTED: usize = 10;
/// How many requests are remembered. A watch does not say when it has heard the last of one.
const MOST_REQUESTS: usize = 1024;

/// What has been said of one policy.
pub(super) struct Log {
    policy: Option<String>,
    /// The hash of the policy, or why it does not load.
    load: Option<Result<String, String>>,
    targets: BTreeMap<String, TargetLog>,
    /// The one that was judged last is at the back.
    requests: VecDeque<RequestStatus>,
}

/// What has been said of one target.
#[derive(Default)]
struct TargetLog {
    is_suspended: bool,
    findings: Findings,
    overdue: usize,
    /// What holds up each kind of removal, by its name.
    hold_ups: BTreeMap<&'static str, HoldUp>,
}

/// What a plan shows besides its counts. Each field is a list, as [`listed`] writes it.
#[derive(Default, PartialEq)]
struct Findings {
    changes: Option<String>,
    violations: Option<String>,
    hazards: Option<String>,
    incomplete: Option<String>,
    warnings: Option<String>,
    blind_spots: Option<String>,
}

#[derive(Default, PartialEq)]
struct HoldUp {
    error: Option<String>,
    incomplete: Option<String>,
}

impl Log {
    pub fn new(policy: Option<&str>) -> Self {
        Self {
            policy: policy.map(str::to_owned),
            load: None,
            targets: BTreeMap::new(),
            requests: VecDeque::new(),
        }
    }

    pub fn take_in(&mut self, report: Report<'_>) {
        match report {
            Report::Loaded(policy) => self.loaded(policy),
            Report::NotLoaded { error, last_good } => self.not_loaded(error, last_good),
            Report::Applied(record) => self.applied(record),
            Report::Ran(run) => self.ran(run),
            Report::Removed(run) => self.removed(run),
            Report::Overdue { target, count } => self.overdue(target, count),
            Report::Request(status) => self.request(status),
            _ => {}
        }
    }

    fn loaded(&mut self, loaded: &Policy) {
        let sha256 = loaded.sha256();
        if is_news(&mut self.load, Some(Ok(sha256.clone()))) {
            let policy = self.policy.as_deref();
            let targets = loaded.targets().count();
            info!(policy, sha256, targets, "the policy is loaded");
        }
        self.targets
            .retain(|name, _| loaded.targets().any(|target| target == name));
    }

    fn not_loaded(&mut self, error: &Error, last_good: Option<&Policy>) {
        let error = listed(error.lines()).unwrap_or_default();
        if is_news(&mut self.load, Some(Err(error.clone()))) {
            let policy = self.policy.as_deref();
            let last_good = last_good.map(Policy::sha256);
            error!(policy, error, last_good, "the policy does not load");
        }
    }

    fn applied(&self, record: &Record) {
        let policy = self.policy.as_deref();
        for each in record.targets() {
            let target = each.confirmed().name();
            match each.error() {
                None => info!(policy, target, login = each.login(), "applied"),
                Some(error) => {
                    let error = listed(error.lines());
                    error!(policy, target, error, "the apply did not finish");
                }
            }
        }
    }

    fn ran(&mut self, run: &Run) {
        let policy = self.policy.as_deref();
        let target = run.target.as_str();
        let said = self.targets.entry(run.target.clone()).or_default();
        let is_suspended = run.verdict == Verdict::Suspended;
        if !is_news(&mut said.is_suspended, is_suspended) && is_suspended {
            return;
        }
        if let Some(findings) = Findings::of(run)
            && is_news(&mut said.findings, findings)
        {
            said.findings.log(policy, target);
        }

        // The level of an event must be a constant.
        macro_rules! log_with {
            ($event:ident) => {
                $event!(
                    policy,
                    target,
                    verdict = run.verdict.name(),
                    applied = run.applied,
                    pending_changes = run.pending_changes(),
                    violations = run.violations(),
                    digest = run.digest,
                    seconds = run.took.as_millis() as f64 / 1000.0,
                    error = run.error.as_ref().and_then(|error| listed(error.lines())),
                    "ran"
                )
            };
        }
        match run.verdict {
            Verdict::InSync | Verdict::Pending | Verdict::Suspended => log_with!(info),
            Verdict::Violated | Verdict::Incomplete => log_with!(warn),
            _ => log_with!(error),
        }
    }

    fn removed(&mut self, run: &RemovalRun) {
        let policy = self.policy.as_deref();
        let target = run.target.as_str();
        let removal = match run.removal {
            Removal::Expired => "expired",
            Removal::Offboarded => "offboarded",
            Removal::Requested => "requested",
            _ => "other",
        };
        if run.applied > 0 {
            let applied = run.applied;
            info!(policy, target, removal, applied, "access was taken away");
        }

        let said = self.targets.entry(run.target.clone()).or_default();
        let said = said.hold_ups.entry(removal).or_default();
        let hold_up = HoldUp {
            error: run.error.as_ref().and_then(|error| listed(error.lines())),
            incomplete: listed(&run.incomplete),
        };
        if !is_news(said, hold_up) {
            return;
        }
        if *said == HoldUp::default() {
            info!(policy, target, removal, "a removal is no longer held up");
        } else {
            let HoldUp { error, incomplete } = &*said;
            error!(
                policy,
                target, removal, error, incomplete, "a removal is held up"
            );
        }
    }

    /// Every expiry is overdue for the moment that it takes to carry it out, so this is no warning.
    fn overdue(&mut self, target: &str, overdue: usize) {
        let said = self.targets.entry(target.to_owned()).or_default();
        if is_news(&mut said.overdue, overdue) {
            let policy = self.policy.as_deref();
            info!(policy, target, overdue, "expiries past their time");
        }
    }

    fn request(&mut self, status: &RequestStatus) {
        let index = self.requests.iter().position(|it| it.name == status.name);
        let earlier = index.and_then(|index| self.requests.remove(index));
        if self.requests.len() == MOST_REQUESTS {
            self.requests.pop_front();
        }
        self.requests.push_back(status.clone());
        if earlier.is_some_and(|it| it.state == status.state && it.message == status.message) {
            return;
        }

        let policy = self.policy.as_deref();
        let request = status.name.as_str();
        let why = printable(&status.message);
        let why = why.as_ref();
        match status.state {
            RequestState::Waiting => info!(policy, request, why, "a request is waiting"),
            RequestState::Denied => warn!(policy, request, why, "a request is denied"),
            RequestState::Active => info!(policy, request, why, "a request is active"),
            RequestState::Ending => warn!(policy, request, why, "a request is ending"),
            RequestState::Ended => info!(policy, request, why, "a request has ended"),
        }
    }
}

impl Findings {
    fn of(run: &Run) -> Option<Self> {
        let plan = run.plan.as_ref()?;
        let violations = plan.violations().map(|violation| {
            let access = &violation.access;
            format!(
                "{} has {} on {}, against {}",
                access.principal, access.privilege, access.object, violation.forbidden_by
            )
        });
        let hazards = plan.hazards().iter();
        Some(Self {
            changes: listed(run.first_changes(MOST_LISTED + 1)),
            violations: listed(violations),
            hazards: listed(hazards.map(|hazard| format!("{}: {}", hazard.name, hazard.message))),
            incomplete: listed(plan.incomplete()),
            warnings: listed(plan.warnings()),
            blind_spots: listed(plan.blind_spots()),
        })
    }

    fn log(&self, policy: Option<&str>, target: &str) {
        if *self == Self::default() {
            return;
        }
        info!(
            policy,
            target,
            changes = self.changes,
            forbidden = self.violations,
            hazards = self.hazards,
            incomplete = self.incomplete,
            warnings = self.warnings,
            blind_spots = self.blind_spots,
            "new findings"
        );
    }
}

/// Keeps `latest` as what was said, and tells whether it differs.
fn is_news<T: PartialEq>(said: &mut T, latest: T) -> bool {
    let differs = *said != latest;
    *said = latest;
    differs
}

/// The first of `items`, a line each, or `None` if there are none. Each is made printable, so that
/// a name cannot pass for another item once a log viewer has decoded the JSON.
fn listed(items: impl IntoIterator<Item = impl AsRef<str>>) -> Option<String> {
    let mut lines = Vec::new();
    for item in items {
        if lines.len() == MOST_LISTED {
            lines.push("and more".to_owned());
            break;
        }
        lines.push(printable(item.as_ref()).into_owned());
    }
    (!lines.is_empty()).then(|| lines.join("\n"))
}
