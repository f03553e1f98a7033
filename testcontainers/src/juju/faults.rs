//! Failures scheduled for requests still to come.

use std::time::Duration;

/// Something that goes wrong with one request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fault {
    /// Drops the connection; the call has no effect.
    CutBefore,
    /// Carries the call out, then drops the connection without answering.
    CutAfter,
    /// Waits this long before carrying the call out. Later requests overtake it.
    Delay(Duration),
    /// Ignores the call, and goes on serving the connection.
    NeverAnswer,
    /// Answers as if the call had been carried out, and changes nothing.
    SucceedWithoutEffect,
    /// Answers a login with a macaroon to discharge. If the request is not a login, waits for the
    /// next one.
    DemandDischarge,
    /// Fails the whole call with this error; the call has no effect.
    Fail {
        /// The `error-code`, which is left out if it is empty.
        code: &'static str,
        /// The `error`.
        message: &'static str,
    },
}

/// A fault that waits for a call of one method, or of any.
struct Scheduled {
    method: Option<String>,
    /// How many more requests are counted before the fault is due.
    remaining: usize,
    fault: Fault,
}

impl Scheduled {
    /// Whether a call of this method brings the fault nearer.
    fn counts(&self, method: &str) -> bool {
        match &self.method {
            Some(wanted) => wanted == method,
            // Clients ping on a timer, so counting pings would make the n-th request a matter of
            // luck.
            None => method != "Ping",
        }
    }
}

/// The faults that have yet to happen, in the order in which they were scheduled.
#[derive(Default)]
pub(super) struct Schedule(Vec<Scheduled>);

impl Schedule {
    pub fn add(&mut self, method: Option<&str>, nth: usize, fault: Fault) {
        self.0.push(Scheduled {
            method: method.map(str::to_owned),
            remaining: nth,
            fault,
        });
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Counts a request and returns its fault. Of two that are due, the later one waits for the
    /// next request.
    pub fn advance(&mut self, method: &str) -> Option<Fault> {
        let mut due = None;
        for (index, scheduled) in self.0.iter_mut().enumerate() {
            if !scheduled.counts(method) {
                continue;
            }
            scheduled.remaining = scheduled.remaining.saturating_sub(1);
            let applies = scheduled.fault != Fault::DemandDischarge || method.starts_with("Login");
            if scheduled.remaining == 0 && applies && due.is_none() {
                due = Some(index);
            }
        }
        Some(self.0.remove(due?).fault)
    }
}
