//! What a program gives a watch.

use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::{Report, Request};
use crate::options::Options;
use crate::run::Consent;

/// The program around a [`Watch`](super::Watch). The watch waits for both methods, so they must be
/// quick.
pub trait Host: Send + Sync {
    /// What to do. It is asked before each run. When the answer changes, use the
    /// [`Waker`](super::Waker), so that no run goes on with the old one.
    fn assignment(&self) -> Assignment;

    /// Hears what has happened under `assignment`, which need not be the latest.
    fn report(&self, assignment: &Assignment, report: Report<'_>);
}

/// The policy to watch, and what may be done about it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Assignment {
    /// Where the policy is.
    pub policy: PolicySource,
    /// The last policy that loaded before this watch began. It enforces its expiries if `policy`
    /// does not load.
    pub last_good: Option<PolicySource>,
    /// The targets to watch. If it is empty, all are.
    pub targets: Vec<String>,
    /// The settings of each run. The watch sets `now`, `only`, `keep_going`, `rotate_passwords`
    /// and `stop` itself.
    pub options: Options,
    /// Whether changes are made.
    pub mode: Mode,
    /// What an apply may do. A limit on revokes holds for each target on its own.
    pub consent: Consent,
    /// How often each target is read.
    pub interval: Duration,
    /// The requests that have not yet been reported as ended.
    pub requests: Vec<Request>,
    /// A number of the host's choice, by which it can tell its assignments apart in reports.
    pub revision: i64,
}

impl Assignment {
    /// Observes every target, every five minutes.
    pub fn new(policy: PolicySource, options: Options) -> Self {
        Self {
            policy,
            last_good: None,
            targets: Vec::new(),
            options,
            mode: Mode::Observe,
            consent: Consent::default(),
            interval: Duration::from_secs(5 * 60),
            requests: Vec::new(),
            revision: 0,
        }
    }

    pub(super) fn requests_on<'a>(&'a self, target: &'a str) -> impl Iterator<Item = &'a Request> {
        let requests = self.requests.iter();
        requests.filter(move |request| request.target == target)
    }

    /// Whether the two agree on what is to be done, and where, but for their requests.
    pub(super) fn has_same_terms(&self, other: &Self) -> bool {
        self.policy == other.policy
            && self.targets == other.targets
            && self.mode == other.mode
            && self.consent == other.consent
            && self.options.environment == other.options.environment
    }

    /// Whether a run on `target` that goes by `older` could do something that this one rules out.
    /// A new request is no such thing, as it can wait for the next run.
    pub(super) fn outdates(&self, older: &Self, target: &str) -> bool {
        if !self.has_same_terms(older) {
            return true;
        }
        let now = Timestamp::now();
        let may_grant_too_much = older.requests_on(target).any(|old| {
            !old.is_over(now) && !self.requests.iter().any(|new| new.asks_the_same_as(old))
        });
        let may_take_too_much = self.requests_on(target).any(|new| {
            new.grant.is_some() && !older.requests.iter().any(|old| old.asks_the_same_as(new))
        });
        may_grant_too_much || may_take_too_much
    }
}

/// Where a policy is loaded from.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum PolicySource {
    /// Its main file. After an edit, the files are used once they have stayed the same for a
    /// second, since half of a file can be a valid policy that revokes the other half.
    File(PathBuf),
    /// YAML or JSON in memory.
    Text {
        /// What messages call it.
        name: String,
        /// The policy.
        text: Arc<str>,
    },
    /// The host cannot get the policy, or something that it needs, for this reason. It counts as a
    /// policy that does not load.
    Unavailable(String),
}

impl fmt::Debug for PolicySource {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => formatter.debug_tuple("File").field(path).finish(),
            Self::Text { name, .. } => formatter.debug_tuple("Text").field(name).finish(),
            Self::Unavailable(why) => formatter.debug_tuple("Unavailable").field(why).finish(),
        }
    }
}

/// How much a watch may change. In every mode it ends the requests that it has granted.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// It reads and reports.
    Observe,
    /// It applies a plan whose [digest](super::Run::digest) is among these. Expiry and offboarding
    /// need no approval. The same drift has the same digest, so take one out once it has been used.
    Approve(BTreeSet<String>),
    /// It applies each plan that its consent covers.
    Apply,
    /// It does not even read.
    Suspended,
}

impl Mode {
    /// Whether the policy's own expiries and offboardings are carried out.
    pub(super) fn enforces(&self) -> bool {
        matches!(self, Self::Approve(_) | Self::Apply)
    }
}
