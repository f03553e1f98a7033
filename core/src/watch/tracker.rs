//! When one target's next job is due, and of which kind.
//!
//! Pauses are measured on the monotonic clock, and expiries on the wall clock. So a clock that is
//! set, or a machine that has slept, neither loses an expiry nor crowds the runs.

use std::collections::BTreeSet;
use std::ops::Bound;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;

use super::Verdict;
use super::backoff::Backoff;
use super::deadlines::DeadlineOutcome;
use super::fleet::{Lane, Seat};
use super::job::Sighting;
use super::whole::WholeOutcome;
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

struct Running {
    kind: JobKind,
    interrupt: Stop,
}

pub(super) struct Tracker {
    pub seat: Arc<Seat>,
    /// Whether the policy in force has the target. One that has gone is kept until its job ends.
    pub is_wanted: bool,
    pub timetable: Arc<Timetable>,
    pub request_ends: BTreeSet<Timestamp>,
    running: Option<Running>,
    is_unreachable: bool,

    /// `None` while a whole run is under way, unless another is owed already.
    next_whole: Option<Instant>,
    whole_backoff: Backoff,

    /// A deadline job has started for each expiry and each request's end up to this time.
    handled_until: Option<Timestamp>,
    next_deadlines: Option<Instant>,
    deadline_backoff: Backoff,

    sighting: Option<Sighting>,
    open_endings: usize,
    reported_overdue: Option<usize>,
}

impl Tracker {
    pub fn new(seat: Seat, now: Now) -> Self {
        Self {
            seat: Arc::new(seat),
            is_wanted: true,
            timetable: Arc::default(),
            request_ends: BTreeSet::new(),
            running: None,
            is_unreachable: false,
            next_whole: Some(now.instant),
            whole_backoff: Backoff::default(),
            handled_until: None,
            next_deadlines: None,
            deadline_backoff: Backoff::default(),
            sighting: None,
            open_endings: 0,
            reported_overdue: None,
        }
    }

    pub fn is_running(&self) -> bool {
        self.running.is_some()
    }

    /// Makes everything due at once, since the policy or the assignment has changed.
    pub fn start_over(&mut self, now: Now) {
        self.interrupt();
        self.next_whole = Some(now.instant);
        self.whole_backoff.reset();
        self.handled_until = None;
        self.deadline_backoff.reset();
    }

    /// Ends a whole run that has not begun to apply. A deadline job is short and urgent, and goes on.
    pub fn interrupt(&self) {
        if let Some(running) = &self.running
            && running.kind == JobKind::Whole
        {
            running.interrupt.request();
        }
    }

    /// Takes in what has happened without any job: a deadline, or a change in a dispute.
    pub fn notice(&mut self, now: Now) {
        if self.has_new_deadline(now) {
            self.interrupt();
        }
        if self.seat.take_news() {
            self.next_whole = Some(now.instant);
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
        let deadline = self.deadlines_after(Some(now.time)).min();
        let deadline = deadline.map(|time| now.time.duration_until(time).unsigned_abs());
        let timers = self.next_whole.into_iter().chain(self.next_deadlines);
        let pauses = timers.filter(|&time| time > now.instant);
        pauses.map(|time| time - now.instant).chain(deadline).min()
    }

    /// Notes that a job starts, and gives its lane.
    pub fn start(&mut self, kind: JobKind, interrupt: Stop, now: Now) -> Lane {
        self.running = Some(Running { kind, interrupt });
        let lane = match kind {
            JobKind::Whole => {
                self.next_whole = None;
                Lane::Routine
            }
            JobKind::Deadlines => {
                // Even a watch that only observes has something new to report then.
                if self.has_new_deadline(now) {
                    self.next_whole = Some(now.instant);
                }
                self.handled_until = Some(now.time);
                self.next_deadlines = None;
                Lane::Deadlines
            }
        };
        if self.is_unreachable {
            Lane::Retries
        } else {
            lane
        }
    }

    pub fn end_interrupted(&mut self, now: Now) {
        self.running = None;
        self.next_whole = Some(now.instant);
    }

    pub fn end_whole(&mut self, outcome: &WholeOutcome, beat: Beat, now: Now) {
        self.running = None;
        self.sighting = outcome.sighting.or(self.sighting);
        let verdict = outcome.run.verdict;
        self.is_unreachable = verdict == Verdict::Unreachable;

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
            next = next.min(now.instant + Duration::from_secs(1));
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
        self.is_unreachable = outcome.is_unreachable;
        if outcome.has_failed {
            let pause = self.deadline_backoff.after_failure(SHORT_BACKOFF);
            self.next_deadlines = Some(now.instant + pause);
        } else {
            self.deadline_backoff.reset();
        }
        if outcome.has_changed_something {
            let soon = now.instant + Duration::from_secs(1);
            self.next_whole = Some(self.next_whole.map_or(soon, |next| next.min(soon)));
        }
    }

    /// How many deadlines are past and not known to be met, if that differs from the last answer.
    pub fn take_overdue(&mut self, now: Now) -> Option<usize> {
        let seen_until = self.sighting.map(|sighting| sighting.at);
        let unseen = after(&self.timetable.expiries, seen_until);
        let unhandled = after(&self.request_ends, self.handled_until);
        let overdue = self.sighting.map_or(0, |sighting| sighting.overdue)
            + unseen.take_while(|&time| time <= now.time).count()
            + (unhandled.take_while(|&time| time <= now.time).count()).max(self.open_endings);
        (self.reported_overdue.replace(overdue) != Some(overdue)).then_some(overdue)
    }

    fn has_new_deadline(&self, now: Now) -> bool {
        // After the clock is set back, the deadlines in between come a second time.
        let handled_until = self.handled_until.map(|time| time.min(now.time));
        let mut deadlines = self.deadlines_after(handled_until);
        deadlines.any(|time| time <= now.time)
    }

    /// The first expiry after `time`, and the first end of a request.
    fn deadlines_after(&self, time: Option<Timestamp>) -> impl Iterator<Item = Timestamp> {
        let sets = [&self.timetable.expiries, &self.request_ends];
        sets.into_iter()
            .filter_map(move |set| after(set, time).next())
    }
}

fn after(times: &BTreeSet<Timestamp>, start: Option<Timestamp>) -> impl Iterator<Item = Timestamp> {
    let start = start.map_or(Bound::Unbounded, Bound::Excluded);
    times.range((start, Bound::Unbounded)).copied()
}
