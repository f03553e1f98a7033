//! Failures that a test schedules.

/// What goes wrong with a request.
///
/// Any request can be throttled or cut. A poll can also expire; the rest apply to statements alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fault {
    /// HTTP 429, with no effect.
    TooManyRequests,
    /// HTTP 503, with no effect.
    Unavailable,
    /// Code 390112, with no effect. The token stays expired.
    ExpireSession,
    /// The connection breaks before the request takes effect.
    CutBefore,
    /// The request takes effect, and the connection breaks before the reply arrives.
    CutAfter,
    /// The statement reports success and is not run.
    SucceedWithoutEffect,
    /// The statement fails with code 003001, insufficient privileges.
    Deny,
    /// The statement runs, but its reply and the next `polls` polls say that it is in progress.
    InProgress {
        /// How many polls come back without the result.
        polls: usize,
    },
}

/// The sorts of request that a trigger can count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Endpoint {
    Login,
    Statement,
    Poll,
    Chunk,
}

/// Which request a [`Fault`] hits. Counting starts at 1, with the next request of that sort.
#[derive(Clone, Debug)]
#[must_use]
pub struct Trigger {
    endpoint: Endpoint,
    /// Text that a statement must hold, in upper case. It is empty to match any request.
    containing: String,
    to_skip: usize,
    times: usize,
}

impl Trigger {
    /// The n-th statement.
    pub fn statement(nth: usize) -> Self {
        Self::new(Endpoint::Statement, nth)
    }

    /// The n-th statement whose SQL holds `text`, in any letter case.
    pub fn statement_containing(text: &str, nth: usize) -> Self {
        Self {
            containing: text.to_uppercase(),
            ..Self::statement(nth)
        }
    }

    /// The n-th login.
    pub fn login(nth: usize) -> Self {
        Self::new(Endpoint::Login, nth)
    }

    /// The n-th poll for a result.
    pub fn poll(nth: usize) -> Self {
        Self::new(Endpoint::Poll, nth)
    }

    /// The n-th download of a chunk.
    pub fn chunk(nth: usize) -> Self {
        Self::new(Endpoint::Chunk, nth)
    }

    /// Hits this many matching requests in a row instead of one.
    pub fn times(self, times: usize) -> Self {
        Self { times, ..self }
    }

    fn new(endpoint: Endpoint, nth: usize) -> Self {
        Self {
            endpoint,
            containing: String::new(),
            to_skip: nth.saturating_sub(1),
            times: 1,
        }
    }
}

/// The faults that have yet to happen, in the order in which they were scheduled.
#[derive(Default)]
pub(super) struct Schedule(Vec<ScheduledFault>);

struct ScheduledFault {
    trigger: Trigger,
    fault: Fault,
}

impl Schedule {
    pub fn add(&mut self, trigger: Trigger, fault: Fault) {
        if trigger.times > 0 {
            self.0.push(ScheduledFault { trigger, fault });
        }
    }

    /// Cancels every fault, and says how many there were.
    pub fn clear(&mut self) -> usize {
        self.0.drain(..).count()
    }

    /// Counts a request against every trigger. Of two faults that are due, the later waits for the
    /// next request.
    pub fn take(&mut self, endpoint: Endpoint, sql: &str) -> Option<Fault> {
        let mut due = None;
        for ScheduledFault { trigger, fault } in &mut self.0 {
            if trigger.endpoint != endpoint || !sql.to_uppercase().contains(&trigger.containing) {
                continue;
            }
            if trigger.to_skip > 0 {
                trigger.to_skip -= 1;
            } else if due.is_none() {
                trigger.times -= 1;
                due = Some(*fault);
            }
        }
        self.0.retain(|scheduled| scheduled.trigger.times > 0);
        due
    }
}
