//! The loop itself: it waits until a job is due, loads the policy, and starts the job.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use tokio::time::{Instant, sleep};

use super::admission::not_granted;
use super::backoff::Backoff;
use super::deadlines::DeadlineOutcome;
use super::fleet::{Fleet, Id, Newcomer, Seat};
use super::job::Job;
use super::reload::{Reload, Reloader};
use super::round::{KnownRosters, Round};
use super::tracker::{Beat, JobKind, Now, Running, Tracker};
use super::whole::WholeOutcome;
use super::{Assignment, Host, Report, RequestState, Waker};
use crate::error::Error;
use crate::options::Stop;
use crate::policy::{Loader, Policy};

/// The longest sleep. No timer fires when the wall clock is set, or another watch has news.
const TICK: Duration = Duration::from_secs(1);
/// The shortest time between two wakes that are taken in. Each costs a load of the policy.
const WAKE_PAUSE: Duration = Duration::from_millis(100);

/// A loop that keeps one policy's targets in line with it. See [the module](super).
pub struct Watch<'a> {
    loader: Loader<'a>,
    waker: Waker,
    membership: Option<Membership>,
}

/// A watch's place in a fleet.
struct Membership {
    fleet: Fleet,
    /// What the others call its policy. `None` if there are no others.
    name: Option<String>,
    /// It holds the others back until the policy has been loaded.
    newcomer: Option<Newcomer>,
}

impl<'a> Watch<'a> {
    /// A watch that loads its policy with `loader`, and works on
    /// [`Options::jobs`](crate::Options::jobs) targets at once.
    pub fn new(loader: Loader<'a>) -> Self {
        Self {
            loader,
            waker: Waker::default(),
            membership: None,
        }
    }

    /// Makes it one of `fleet`, whose other watches call its policy `name`. From now on, they wait
    /// for its first plans before they change anything.
    pub fn in_fleet(mut self, fleet: &Fleet, name: impl Into<String>) -> Self {
        self.membership = Some(Membership {
            fleet: fleet.clone(),
            name: Some(name.into()),
            newcomer: Some(fleet.newcomer(Duration::ZERO)),
        });
        self
    }

    /// What wakes it, from any task or thread.
    pub fn waker(&self) -> Waker {
        self.waker.clone()
    }

    /// Runs until `stop` is requested. An apply that is under way then is finished or rolled back,
    /// and reported. It needs a Tokio runtime with timers.
    pub async fn run(self, host: &'a dyn Host, stop: &Stop) {
        let wakes_seen = self.waker.count();
        let assignment = Arc::new(host.assignment());
        let membership = self.membership.unwrap_or_else(|| Membership {
            fleet: Fleet::new(assignment.options.jobs),
            name: None,
            newcomer: None,
        });
        let started = Instant::now();
        let mut scheduler = Scheduler {
            host,
            stop: stop.clone(),
            id: membership.fleet.new_id(),
            membership,
            assignment,
            waker: self.waker.clone(),
            wakes_seen,
            next_wake: started,
            started,
            reloader: Reloader::new(self.loader),
            next_load: Some(started),
            load_backoff: Backoff::default(),
            is_settling: false,
            reported_revision: None,
            rosters: KnownRosters::default(),
            round: Weak::new(),
            trackers: BTreeMap::new(),
            jobs: FuturesUnordered::new(),
        };

        loop {
            let pause = scheduler.start_what_is_due();
            tokio::select! {
                biased;
                _ = stop.requested() => break,
                () = self.waker.woken_after(scheduler.next_wake) => scheduler.take_wake(),
                Some(ended) = scheduler.jobs.next() => scheduler.take_in(ended),
                () = sleep(pause) => {}
            }
        }
        scheduler.finish().await;
    }
}

impl fmt::Debug for Watch<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Watch").finish_non_exhaustive()
    }
}

struct Scheduler<'a> {
    host: &'a dyn Host,
    stop: Stop,
    id: Id,
    membership: Membership,
    /// The latest.
    assignment: Arc<Assignment>,
    waker: Waker,
    /// How many wakes there had been when the host was asked for it.
    wakes_seen: u64,
    /// The earliest time at which another wake is taken in.
    next_wake: Instant,
    started: Instant,

    reloader: Reloader<'a>,
    /// When to load the policy even if no job is due.
    next_load: Option<Instant>,
    load_backoff: Backoff,
    /// Whether nothing may start before that load.
    is_settling: bool,
    /// The revision whose policy was last reported as loaded, unless a load has failed since.
    reported_revision: Option<i64>,

    rosters: KnownRosters,
    /// Only jobs keep a round, so that nothing of it lasts between runs.
    round: Weak<Round<'a>>,
    trackers: BTreeMap<String, Tracker>,
    jobs: FuturesUnordered<BoxFuture<'a, EndedJob>>,
}

struct EndedJob {
    target: String,
    assignment: Arc<Assignment>,
    /// `None` if it was interrupted.
    outcome: Option<Outcome>,
}

enum Outcome {
    Whole(Box<WholeOutcome>),
    Deadlines(DeadlineOutcome),
}

impl<'a> Scheduler<'a> {
    fn take_wake(&mut self) {
        let now = Now::read();
        self.next_wake = now.instant + WAKE_PAUSE;
        self.next_load = Some(now.instant);
        self.ask_host();
        for (target, tracker) in &mut self.trackers {
            tracker.wake(&self.assignment, target, now);
        }
    }

    fn ask_host(&mut self) {
        let wakes = self.waker.count();
        let was_woken = std::mem::replace(&mut self.wakes_seen, wakes) != wakes;
        let older = std::mem::replace(&mut self.assignment, Arc::new(self.host.assignment()));
        if was_woken && !self.assignment.has_same_terms(&older) {
            let now = Now::read();
            self.next_load = Some(now.instant);
            for tracker in self.trackers.values_mut() {
                tracker.start_over(now);
            }
        }
    }

    /// Gives how long there is nothing more to start.
    fn start_what_is_due(&mut self) -> Duration {
        let mut now = Now::read();
        for tracker in self.trackers.values_mut() {
            tracker.notice(now);
        }
        let is_load_due = self.next_load.is_some_and(|time| time <= now.instant);
        let is_job_due = self.trackers.values().any(|each| each.due(now).is_some());
        if is_load_due || (is_job_due && !self.is_settling) {
            self.ask_host();
            let round = self.recent_round().or_else(|| self.load());
            now = Now::read();
            if let Some(round) = round {
                self.start_jobs(&round, now);
            }
        }

        let mut pause = self.next_load.map_or(TICK, |time| time - now.instant);
        for (target, tracker) in &mut self.trackers {
            // The load took time, and may have brought requests that are over.
            tracker.notice(now);
            if tracker.due(now).is_some() && !self.is_settling {
                pause = Duration::ZERO;
            }
            pause = pause.min(tracker.time_to_next(now).unwrap_or(TICK));
            if let Some(count) = tracker.take_overdue(now).filter(|_| tracker.is_wanted) {
                self.host
                    .report(&self.assignment, Report::Overdue { target, count });
            }
        }
        pause.min(TICK)
    }

    /// Jobs that start within a moment of each other share a load of the policy.
    fn recent_round(&self) -> Option<Arc<Round<'a>>> {
        let round = self.round.upgrade()?;
        let is_recent = round.began.elapsed() < TICK.min(self.assignment.interval / 2);
        let is_current = round.revision == self.assignment.revision && self.next_load.is_none();
        (is_recent && is_current).then_some(round)
    }

    /// `None` if there is no policy to run yet.
    fn load(&mut self) -> Option<Arc<Round<'a>>> {
        let reload = self.reloader.reload(&self.assignment);
        self.next_load = None;
        self.is_settling = false;
        let is_changed = matches!(reload, Reload::Changed);
        let load_error = match reload {
            Reload::Same | Reload::Changed => None,
            Reload::Failed(error) => Some(error),
            Reload::Settling(until) => {
                self.next_load = Some(until);
                self.is_settling = true;
                // What they would apply is no longer what the files say.
                self.trackers.values().for_each(Tracker::give_up);
                return None;
            }
        };

        let loaded = self.reloader.in_force.clone();
        let policy = loaded.as_ref().map(|loaded| &loaded.policy);
        self.report_load(policy, load_error.as_ref(), is_changed);
        self.report_stray_requests(policy);
        if let Some(policy) = policy {
            self.track_targets(policy, is_changed);
        }
        self.membership.newcomer = None;

        let Some(loaded) = loaded else {
            // No target has a timer that would try again.
            let pause = self
                .load_backoff
                .after_failure(self.assignment.interval.max(TICK));
            self.next_load = Some(Instant::now() + pause);
            return None;
        };
        let round = Round::new(loaded, load_error, &self.assignment, &self.rosters);
        let round = Arc::new(round);
        self.round = Arc::downgrade(&round);
        Some(round)
    }

    fn report_load(&mut self, in_force: Option<&Policy>, error: Option<&Error>, is_changed: bool) {
        let revision = Some(self.assignment.revision).filter(|_| error.is_none());
        let is_news = std::mem::replace(&mut self.reported_revision, revision) != revision;
        match (error, in_force) {
            (Some(error), last_good) => self.report(Report::NotLoaded { error, last_good }),
            (None, Some(policy)) if is_news || is_changed => self.report(Report::Loaded(policy)),
            (None, _) => {}
        }
    }

    /// Judges the requests that no target's job will.
    fn report_stray_requests(&self, policy: Option<&Policy>) {
        let now = Now::read().time;
        for request in &self.assignment.requests {
            let target = &request.target;
            let (state, why) = match policy {
                Some(policy) if policy.target(target).is_some() => continue,
                Some(_) => (
                    RequestState::Denied,
                    format!("the policy has no target `{target}`"),
                ),
                None => (RequestState::Waiting, "the policy does not load".to_owned()),
            };
            if request.grant.is_none() {
                self.report(Report::Request(&not_granted(request, state, &why, now)));
            } else if request.ends() <= now {
                let message = format!("it is over, but cannot be ended, since {why}");
                self.report(Report::Request(
                    &request.status(RequestState::Ending, message),
                ));
            }
        }
    }

    fn track_targets(&mut self, policy: &Policy, is_changed: bool) {
        let now = Now::read();
        for tracker in self.trackers.values_mut() {
            tracker.is_wanted = false;
        }
        for target in &policy.targets {
            let is_new = !self.trackers.contains_key(&target.name);
            let tracker = self.trackers.entry(target.name.clone()).or_insert_with(|| {
                let label = match &self.membership.name {
                    Some(policy) => format!("target {} of {policy}", target.name),
                    None => format!("target {}", target.name),
                };
                Tracker::new(Seat::new(&self.membership.fleet, self.id, label), now)
            });
            tracker.is_wanted = true;
            tracker.timetable = target.timetable.clone();
            if is_new || is_changed {
                tracker.seat.announce_new_policy(target);
                tracker.start_over(now);
            }
        }
        self.trackers.retain(|_, tracker| {
            if !tracker.is_wanted {
                tracker.interrupt();
            }
            tracker.is_wanted || tracker.is_running()
        });
    }

    fn start_jobs(&mut self, round: &Arc<Round<'a>>, now: Now) {
        for target in &round.loaded.policy.targets {
            let Some(tracker) = self.trackers.get_mut(&target.name) else {
                continue;
            };
            let requests = self.assignment.requests_on(&target.name);
            tracker.set_requests(requests.cloned().collect());
            let Some(kind) = tracker.due(now) else {
                continue;
            };
            // A deadline job is ended only by a stop of the whole watch.
            let interrupt = match kind {
                JobKind::Whole => Stop::default(),
                JobKind::Deadlines => self.stop.clone(),
            };
            let running = Running {
                kind,
                assignment: self.assignment.clone(),
                interrupt: interrupt.clone(),
                is_applying: Arc::default(),
            };
            let job = Job {
                host: self.host,
                assignment: self.assignment.clone(),
                waker: self.waker.clone(),
                wakes_seen: self.wakes_seen,
                closed_cases: tracker.closed_cases.clone(),
                passwords: tracker.passwords.clone(),
                round: round.clone(),
                target: target.clone(),
                seat: tracker.seat.clone(),
                announcement: tracker.seat.announcement(),
                interrupt,
                is_applying: running.is_applying.clone(),
                lane: tracker.start(running, now),
                stop: self.stop.clone(),
            };
            self.jobs.push(run_job(job, kind).boxed());
        }
    }

    fn take_in(&mut self, ended: EndedJob) {
        let Some(tracker) = self.trackers.get_mut(&ended.target) else {
            return;
        };
        if !tracker.is_wanted {
            self.trackers.remove(&ended.target);
            return;
        }
        let now = Now::read();
        match ended.outcome {
            Some(Outcome::Whole(outcome)) => {
                let beat = Beat {
                    first: self.started,
                    interval: self.assignment.interval,
                };
                tracker.end_whole(&outcome, beat, now);
                self.host
                    .report(&ended.assignment, Report::Ran(&outcome.run));
            }
            Some(Outcome::Deadlines(outcome)) => tracker.end_deadlines(&outcome, now),
            None => tracker.end_interrupted(now),
        }
    }

    async fn finish(mut self) {
        for tracker in self.trackers.values() {
            tracker.interrupt();
        }
        while let Some(ended) = self.jobs.next().await {
            self.take_in(ended);
        }
    }

    fn report(&self, report: Report<'_>) {
        self.host.report(&self.assignment, report);
    }
}

async fn run_job(job: Job<'_>, kind: JobKind) -> EndedJob {
    let outcome = match kind {
        JobKind::Whole => job.run_whole().await.map(Box::new).map(Outcome::Whole),
        JobKind::Deadlines => job.meet_deadlines().await.map(Outcome::Deadlines),
    };
    EndedJob {
        target: job.target.name,
        assignment: job.assignment,
        outcome: outcome.ok(),
    }
}
