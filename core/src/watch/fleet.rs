//! What the watches of one process share: their turns, and what each wants of its server.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::{Semaphore, SemaphorePermit, watch};
use tokio::time::{Instant, timeout, timeout_at};

use super::Mode;
use crate::diff::TargetDiff;
use crate::error::{Error, ErrorKind, Result};
use crate::plan::{CONFLICT_HELP, TargetPlan, disagreements};
use crate::policy::NamedTarget;
use crate::words::some_of;

/// How long after the last first read the others are taken to be on servers that do not answer.
const PATIENCE: Duration = Duration::from_secs(2);
/// The longest wait for first reads, however many policies keep arriving.
const LONGEST_WAIT: Duration = Duration::from_secs(30);

/// Several [`Watch`](super::Watch)es that share a limit on their runs, and that never undo each
/// other: two targets which would do so on one server are both
/// [`Disputed`](super::Verdict::Disputed). Its clones are the same fleet.
#[derive(Clone)]
pub struct Fleet(Arc<Shared>);

struct Shared {
    routine: Semaphore,
    deadlines: Semaphore,
    retries: Semaphore,
    claims: Mutex<BTreeMap<Id, Claim>>,
    /// Each [`Newcomer`], with the time until which its silence is no sign of a server that is down.
    newcomers: watch::Sender<BTreeMap<Id, Instant>>,
    next_id: AtomicU64,
}

/// Tells a fleet's watches and targets apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Id(u64);

/// The queues for a turn. An expiry waits for no routine read, and neither waits for a server that
/// is known to be down.
#[derive(Clone, Copy)]
pub(super) enum Lane {
    Routine,
    Deadlines,
    Retries,
}

/// What one target's latest plan wants of its server.
struct Claim {
    watch: Id,
    /// What the others call it.
    label: String,
    is_enforced: bool,
    backend: String,
    cluster: String,
    diff: Arc<TargetDiff>,
    /// Those that it disagrees with.
    rivals: BTreeSet<Id>,
    /// Whether another target has changed `rivals` since this one's plan.
    has_news: bool,
}

impl Claim {
    /// A watch that only observes can undo nothing, but a policy must agree with itself.
    fn may_clash_with(&self, other: &Self) -> bool {
        (self.watch == other.watch || (self.is_enforced && other.is_enforced))
            && self.backend == other.backend
            && self.cluster == other.cluster
    }

    fn set_rival(&mut self, id: Id, is_rival: bool) {
        self.has_news |= if is_rival {
            self.rivals.insert(id)
        } else {
            self.rivals.remove(&id)
        };
    }
}

impl Fleet {
    /// A fleet that has up to `jobs` whole runs at once. As many again may end access on time, and
    /// as many again may try servers that were down.
    pub fn new(jobs: usize) -> Self {
        let turns = || Semaphore::new(jobs.clamp(1, Semaphore::MAX_PERMITS));
        Self(Arc::new(Shared {
            routine: turns(),
            deadlines: turns(),
            retries: turns(),
            claims: Mutex::default(),
            newcomers: watch::Sender::default(),
            next_id: AtomicU64::new(0),
        }))
    }

    pub(super) fn new_id(&self) -> Id {
        Id(self.0.next_id.fetch_add(1, Ordering::Relaxed))
    }

    /// Makes the others wait for someone who may need `delay` before even reading a server.
    pub(super) fn newcomer(&self, delay: Duration) -> Newcomer {
        let id = self.new_id();
        self.0.newcomers.send_modify(|newcomers| {
            newcomers.insert(id, Instant::now() + delay);
        });
        Newcomer {
            fleet: self.clone(),
            id,
        }
    }

    /// Waits for a turn, which lasts until the result is dropped.
    pub(super) async fn turn(&self, lane: Lane) -> Option<SemaphorePermit<'_>> {
        let turns = match lane {
            Lane::Routine => &self.0.routine,
            Lane::Deadlines => &self.0.deadlines,
            Lane::Retries => &self.0.retries,
        };
        // Nothing closes a semaphore, so there is always a permit.
        turns.acquire().await.ok()
    }

    pub(super) fn has_newcomers(&self) -> bool {
        !self.0.newcomers.borrow().is_empty()
    }

    /// Waits until each target has said what it wants. Otherwise, after a restart, whichever of two
    /// rivals was read first would win.
    ///
    /// A rival is on the same server, and so takes about as long to read as the caller's `read_time`.
    pub(super) async fn wait_for_newcomers(&self, read_time: Duration) {
        let mut newcomers = self.0.newcomers.subscribe();
        let waiting = async {
            loop {
                let Some(slowest) = newcomers.borrow_and_update().values().max().copied() else {
                    break;
                };
                let limit = slowest.max(Instant::now() + PATIENCE + read_time);
                if timeout_at(limit, newcomers.changed()).await.is_err() {
                    break;
                }
            }
        };
        let _ = timeout(LONGEST_WAIT, waiting).await;
    }

    fn claims(&self) -> MutexGuard<'_, BTreeMap<Id, Claim>> {
        self.0.claims.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for Fleet {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Fleet").finish_non_exhaustive()
    }
}

/// Stands for a watch or a target that has yet to try its policy, until it is dropped.
pub(super) struct Newcomer {
    fleet: Fleet,
    id: Id,
}

impl Drop for Newcomer {
    fn drop(&mut self) {
        self.fleet.0.newcomers.send_modify(|newcomers| {
            newcomers.remove(&self.id);
        });
    }
}

/// One target's place in a fleet.
///
/// Its claim stays while its runs fail. A typo in one policy must not let its rival loose.
pub(super) struct Seat {
    pub fleet: Fleet,
    id: Id,
    watch: Id,
    label: String,
    newcomer: Mutex<Option<Newcomer>>,
}

impl Seat {
    pub fn new(fleet: &Fleet, watch: Id, label: String) -> Self {
        Self {
            fleet: fleet.clone(),
            id: fleet.new_id(),
            watch,
            label,
            newcomer: Mutex::default(),
        }
    }

    /// Makes the others wait for the next plan of `target`.
    pub fn announce_new_policy(&self, target: &NamedTarget) {
        // How long a directory takes has nothing to do with how long the server does.
        let delay = match target.unread {
            Some(_) => LONGEST_WAIT,
            None => Duration::ZERO,
        };
        *self.newcomer() = Some(self.fleet.newcomer(delay));
    }

    /// The announcement that the others are waiting on, if there is one.
    pub fn announcement(&self) -> Option<Id> {
        self.newcomer().as_ref().map(|newcomer| newcomer.id)
    }

    /// Lets them go on, unless a later policy has been announced since.
    pub fn settle_in(&self, announcement: Option<Id>) {
        self.newcomer()
            .take_if(|newcomer| Some(newcomer.id) == announcement);
    }

    /// The label of another target on the server of `plan`, whose latest plan `is_opposed`.
    pub fn find_rival(
        &self,
        plan: &TargetPlan,
        mode: &Mode,
        is_opposed: impl Fn(&TargetDiff) -> bool,
    ) -> Option<String> {
        let claim = self.new_claim(plan, mode);
        for (&id, other) in self.fleet.claims().iter() {
            if id != self.id && claim.may_clash_with(other) && is_opposed(&other.diff) {
                return Some(other.label.clone());
            }
        }
        None
    }

    /// Says what this target wants, and fails if another on its server disagrees.
    pub fn claim(&self, plan: &TargetPlan, mode: &Mode) -> Result<()> {
        let mut claim = self.new_claim(plan, mode);
        let mut claims = self.fleet.claims();
        claims.remove(&self.id);

        let mut disputes = Vec::new();
        for (&id, other) in claims.iter_mut() {
            let mut disputed = BTreeSet::new();
            if claim.may_clash_with(other) {
                disputed = disagreements(&claim.diff, &other.diff);
            }
            other.set_rival(self.id, !disputed.is_empty());
            if !disputed.is_empty() {
                claim.rivals.insert(id);
                let message = format!(
                    "{} is on the same server, and disagrees about {}",
                    other.label,
                    some_of(disputed, 3)
                );
                let dispute = Error::new(ErrorKind::Refused, message).help(CONFLICT_HELP);
                disputes.push(dispute.in_target(plan.name()));
            }
        }
        claims.insert(self.id, claim);
        Error::all(disputes)
    }

    pub fn withdraw_claim(&self) {
        let mut claims = self.fleet.claims();
        claims.remove(&self.id);
        for other in claims.values_mut() {
            other.set_rival(self.id, false);
        }
    }

    /// Whether a dispute has begun or ended since this was last asked, or the last claim.
    pub fn take_news(&self) -> bool {
        let mut claims = self.fleet.claims();
        let claim = claims.get_mut(&self.id);
        claim.is_some_and(|claim| std::mem::take(&mut claim.has_news))
    }

    fn new_claim(&self, plan: &TargetPlan, mode: &Mode) -> Claim {
        Claim {
            watch: self.watch,
            label: self.label.clone(),
            is_enforced: mode.enforces(),
            backend: plan.backend().to_owned(),
            cluster: plan.cluster().to_owned(),
            diff: plan.diff.clone(),
            rivals: BTreeSet::new(),
            has_news: false,
        }
    }

    fn newcomer(&self) -> MutexGuard<'_, Option<Newcomer>> {
        self.newcomer.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.withdraw_claim();
    }
}
