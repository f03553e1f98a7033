//! When one target's next job is due, and of which kind.
//!
//! Pauses are measured on the monotonic clock, and expiries on the wall clock. So a clock that is
//! set, or a machine that has slept, neither loses an expiry nor crowds the runs.

use std::collections::BTreeSet;
use std::ops::Bound;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;

use super::admission::ClosedCase;
use super::backoff::Backoff;
use super::deadlines::DeadlineOutcome;
use super::fleet::{Lane, Seat};
use super::job::Sighting;
use super::passwords::KnownPasswords;
use super::whole::WholeOutcome;
use super::{Assignment, Request};
use crate::options::Stop;
use crate::timetable::Timetable;

/// However short the interval, a server that keeps failing is in the end left alone for this long.
/// Access that is past its time is tried again within this, however long the interval.
const SHORT_BACKOFF: Duration = Duration::from_secs(30);
const LONG_BACKOFF: Duration = Duration::from_secs(5 * 60);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum JobKind {
    Whole,
    Deadlines,
}

/// The time on both clocks.
#[derive(Clone, Copy)]
pub(super) struct Now {
    pub instant: Instant,
    pub time: Timestamp,
}

impl Now {
    pub fn read() -> Self {
        Self {
            instant: Instant::now(),
            time: Timestamp::now(),
        }
    }
}

/// The beat of a watch. All its targets keep to it, so that they share a read of the directories.
#[derive(Clone, Copy)]
pub(super) struct Beat {
    pub first: Instant,
    pub interval: Duration,
}

impl Beat {
    pub fn next_after(self, now: Instant) -> Instant {
        let interval = self.interval.max(Duration::from_millis(1));
        let since_last = (now - self.first).as_nanos() % interval.as_nanos();
        let since_last = Duration::from_nanos(u64::try_from(since_last).unwrap_or_default());
        now.checked_add(interval - since_last)
            .unwrap_or(now + LONG_BACKOFF)
    }
}

/// A job that is under way.
pub(super) struct Running {
    pub kind: JobKind,
    pub assignment: Arc<Assignment>,
    pub interrupt: Stop,
    pub is_applying: Arc<AtomicBool>,
}

pub(super) struct Tracker {
    pub seat: Arc<Seat>,
    /// Whether the policy in force has the target. One that has gone is kept until its job ends.
    pub is_wanted: bool,
    pub timetable: Arc<Timetable>,
    requests: Vec<Request>,
    pub closed_cases: Vec<ClosedCase>,
    pub passwords: KnownPasswords,
    running: Option<Running>,
    is_server_down: bool,

    /// `None` while a whole run is under way, unless another is owed already.
    next_whole: Option<Instant>,
    whole_backoff: Backoff,
    /// A removal calls for a whole run, which may call for the same removal again.
    follow_up_backoff: Backoff,
    /// When the first of the requests that are dated ahead may be granted.
    next_request_start: Option<Timestamp>,

    /// A deadline job has started for each expiry up to this time.
    handled_until: Option<Timestamp>,
    /// The names of the requests that are over, and for which a deadline job has started.
    handled_requests: BTreeSet<String>,
    next_deadlines: Option<Instant>,
    deadline_backoff: Backoff,

    sighting: Option<Sighting>,
    /// How many of the handled requests are not known to have ended.
    open_endings: usize,
    reported_overdue: Option<usize>,
}

impl Tracker {
    pub fn new(seat: Seat, now: Now) -> Self {
        Self {
            seat: Arc::new(seat),
            is_wanted: true,
            timetable: Arc::default(),
            requests: Vec::new(),
            closed_cases: Vec::new(),
            passwords: KnownPasswords::default(),
            running: None,
            is_server_down: false,
            next_whole: Some(now.instant),
            whole_backoff: Backoff::default(),
            follow_up_backoff: Backoff::default(),
            next_request_start: None,
            handled_until: None,
            handled_requests: BTreeSet::new(),
            next_deadlines: None,
            deadline_backoff: Backoff::default(),
            sighting: None,
            open_endings: 0,
            reported_overdue: None,
        }
    }

    pub fn set_requests(&mut self, requests: Vec<Request>) {
        self.closed_cases
            .retain(|closed| requests.iter().any(|request| closed.is_about(request)));
        self.requests = requests;
    }

    pub fn is_running(&self) -> bool {
        self.running.is_some()
    }

    /// Makes everything due at once, since the policy or the terms of the assignment have changed.
    pub fn start_over(&mut self, now: Now) {
        self.give_up();
        self.run_soon(now);
        self.whole_backoff.reset();
        self.follow_up_backoff.reset();
        self.handled_until = None;
        self.deadline_backoff.reset();
        if self.next_deadlines.is_some() {
            self.next_deadlines = Some(now.instant);
        }
    }

    /// Makes a whole run due, since the host has asked for one and now wants `latest`.
    pub fn wake(&mut self, latest: &Assignment, target: &str, now: Now) {
        if let Some(running) = &self.running
            && latest.outdates(&running.assignment, target)
        {
            self.give_up();
        }
        self.run_soon(now);
    }

    /// Ends a whole run that has not begun to apply.
    pub fn give_up(&self) {
        if let Some(running) = &self.running
            && !running.is_applying.load(Ordering::Relaxed)
        {
            self.interrupt();
        }
    }

    /// Ends a whole run, or if it is applying, the read that follows. A deadline job is short and
    /// urgent, and goes on.
    pub fn interrupt(&self) {
        if let Some(running) = &self.running
            && running.kind == JobKind::Whole
        {
            running.interrupt.request();
        }
    }

    /// Takes in what has happened without any job: a deadline, the start of a request, or a change
    /// in a dispute.
    pub fn notice(&mut self, now: Now) {
        // After the clock is set back, the deadlines in between come a second time. A whole run may
        // have given their access again.
        self.handled_until = self.handled_until.map(|time| time.min(now.time));
        let over = self.requests.iter().filter(|it| it.is_over(now.time));
        let over = BTreeSet::from_iter(over.map(|request| &request.name));
        self.handled_requests.retain(|name| over.contains(name));
        if self.has_new_deadline(now) {
            self.interrupt();
        }

        let has_started = self.next_request_start.is_some_and(|at| at <= now.time);
        let starts = self.requests.iter().map(Request::starts);
        self.next_request_start = starts.filter(|&start| start > now.time).min();
        if self.seat.take_news() || has_started {
            self.run_soon(now);
        }
    }

    /// The job to start now, if any.
    pub fn due(&self, now: Now) -> Option<JobKind> {
        if self.is_running() || !self.is_wanted {
            return None;
        }
        if self.has_new_deadline(now) {
            return Some(JobKind::Deadlines);
        }
        let is_due = |time: &Instant| *time <= now.instant;
        // Whichever has waited longer goes first, so that neither kind can crowd the other out.
        match (
            self.next_deadlines.filter(is_due),
            self.next_whole.filter(is_due),
        ) {
            (Some(deadlines), Some(whole)) if whole < deadlines => Some(JobKind::Whole),
            (Some(_), _) => Some(JobKind::Deadlines),
            (None, Some(_)) => Some(JobKind::Whole),
            (None, None) => None,
        }
    }

    /// How long it is until something is due that is not due yet.
    pub fn time_to_next(&self, now: Now) -> Option<Duration> {
        let expiry = after(&self.timetable.expiries, Some(now.time)).next();
        let ends = self.requests.iter().map(Request::ends);
        let times = ends.chain(expiry).chain(self.next_request_start);
        let deadline = times.filter(|&time| time > now.time).min();
        let deadline = deadline.map(|time| now.time.duration_until(time).unsigned_abs());
        let timers = self.next_whole.into_iter().chain(self.next_deadlines);
        let pauses = timers.filter(|&time| time > now.instant);
        pauses.map(|time| time - now.instant).chain(deadline).min()
    }

    /// Notes that a job starts, and gives its lane.
    pub fn start(&mut self, running: Running, now: Now) -> Lane {
        let lane = match self.running.insert(running).kind {
            JobKind::Whole => {
                self.next_whole = None;
                Lane::Routine
            }
            JobKind::Deadlines => {
                // Even a watch that only observes has something new to report then.
                if self.has_new_deadline(now) {
                    self.run_soon(now);
                }
                self.handled_until = Some(now.time);
                let names = self.unhandled_requests(now).map(|it| it.name.clone());
                let names = Vec::from_iter(names);
                self.open_endings += names.len();
                self.handled_requests.extend(names);
                self.next_deadlines = None;
                Lane::Deadlines
            }
        };
        if self.is_server_down {
            Lane::Retries
        } else {
            lane
        }
    }

    pub fn end_interrupted(&mut self, now: Now) {
        self.running = None;
        self.run_soon(now);
    }

    pub fn end_whole(&mut self, outcome: &WholeOutcome, beat: Beat, now: Now) {
        self.running = None;
        self.sighting = outcome.sighting.or(self.sighting);
        let verdict = outcome.run.verdict;
        self.is_server_down = outcome.is_server_down;

        let next_beat = beat.next_after(now.instant);
        let longest = beat.interval.clamp(SHORT_BACKOFF, LONG_BACKOFF);
        let mut next = next_beat;
        if outcome.run.error.is_none() {
            self.whole_backoff.reset();
        } else {
            next = now.instant + self.whole_backoff.after_failure(longest);
            // The server is well, so a mended policy need not wait longer than any other.
            if !verdict.is_passing_failure() {
                next = next.min(next_beat);
            }
        }
        if outcome.is_outdated {
            next = next.min(self.follow_up(now));
        } else if !outcome.leaves_deadlines {
            self.follow_up_backoff.reset();
        }
        self.next_whole.get_or_insert(next);
        if outcome.leaves_deadlines {
            self.next_deadlines.get_or_insert(now.instant);
        }
    }

    pub fn end_deadlines(&mut self, outcome: &DeadlineOutcome, now: Now) {
        self.running = None;
        self.sighting = outcome.sighting.or(self.sighting);
        self.open_endings = outcome.open_endings;
        self.closed_cases.extend_from_slice(&outcome.closed_cases);
        self.is_server_down = outcome.is_server_down.unwrap_or(self.is_server_down);
        if outcome.has_failed {
            let pause = self.deadline_backoff.after_failure(SHORT_BACKOFF);
            self.next_deadlines = Some(now.instant + pause);
        } else {
            self.deadline_backoff.reset();
        }
        if outcome.has_changed_something {
            let soon = self.follow_up(now);
            self.next_whole = Some(self.next_whole.map_or(soon, |next| next.min(soon)));
        }
    }

    /// When to read the target again, since a removal has changed it.
    fn follow_up(&mut self, now: Now) -> Instant {
        now.instant + self.follow_up_backoff.after_failure(LONG_BACKOFF)
    }

    /// How many deadlines are past and not known to be met, if that differs from the last answer.
    pub fn take_overdue(&mut self, now: Now) -> Option<usize> {
        let seen_until = self.sighting.map(|sighting| sighting.at);
        let unseen = after(&self.timetable.expiries, seen_until);
        let overdue = self.sighting.map_or(0, |sighting| sighting.overdue)
            + unseen.take_while(|&time| time <= now.time).count()
            + self.unhandled_requests(now).count()
            + self.open_endings;
        (self.reported_overdue.replace(overdue) != Some(overdue)).then_some(overdue)
    }

    /// A run that is due already keeps its place, or it would never have waited longest.
    fn run_soon(&mut self, now: Now) {
        let soonest = self
            .next_whole
            .map_or(now.instant, |at| at.min(now.instant));
        self.next_whole = Some(soonest);
    }

    fn has_new_deadline(&self, now: Now) -> bool {
        let expiry = after(&self.timetable.expiries, self.handled_until).next();
        expiry.is_some_and(|time| time <= now.time) || self.unhandled_requests(now).next().is_some()
    }

    fn unhandled_requests(&self, now: Now) -> impl Iterator<Item = &Request> {
        self.requests.iter().filter(move |request| {
            request.is_over(now.time) && !self.handled_requests.contains(&request.name)
        })
    }
}

fn after(times: &BTreeSet<Timestamp>, start: Option<Timestamp>) -> impl Iterator<Item = Timestamp> {
    let start = start.map_or(Bound::Unbounded, Bound::Excluded);
    times.range((start, Bound::Unbounded)).copied()
}

#[cfg(test)]
mod tests {
    use jiff::SignedDuration;

    use super::*;
    use crate::options::Options;
    use crate::watch::{Fleet, PolicySource};

    fn at(second: i64) -> Now {
        Now {
            instant: Instant::now(),
            time: Timestamp::UNIX_EPOCH + SignedDuration::from_secs(second),
        }
    }

    /// Whether a deadline job is due at `now`. If so, it is run.
    fn meets_deadline(tracker: &mut Tracker, now: Now) -> bool {
        tracker.notice(now);
        if tracker.due(now) != Some(JobKind::Deadlines) {
            return false;
        }
        let policy = PolicySource::File("regrant.yaml".into());
        let running = Running {
            kind: JobKind::Deadlines,
            assignment: Arc::new(Assignment::new(policy, Options::default())),
            interrupt: Stop::default(),
            is_applying: Arc::default(),
        };
        tracker.start(running, now);
        tracker.end_deadlines(&DeadlineOutcome::default(), now);
        true
    }

    #[test]
    fn a_deadline_comes_again_after_the_clock_is_set_back() {
        let fleet = Fleet::new(1);
        let seat = Seat::new(&fleet, fleet.new_id(), String::new());
        let mut tracker = Tracker::new(seat, at(0));
        tracker.timetable = Arc::new(Timetable {
            expiries: [at(100).time].into(),
            ..Timetable::default()
        });
        tracker.requests.push(Request {
            duration: Duration::from_secs(200),
            ..Request::default()
        });

        let seconds = [99, 100, 101, 200, 201, 50, 100, 101, 200, 201];
        let met = seconds
            .into_iter()
            .filter(|&second| meets_deadline(&mut tracker, at(second)));
        assert_eq!(Vec::from_iter(met), [100, 200, 100, 200]);
    }
}
