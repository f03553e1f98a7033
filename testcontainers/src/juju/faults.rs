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
    /// Answers a login with a macaroon to discharge. If the request is not a login, waits for the next one.
    DemandDischarge,
}

struct Scheduled {
    method: Option<String>,
    remaining: usize,
    fault: Fault,
}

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

    /// Counts a request and returns its fault. Of two that are due, the later one waits for the next request.
    pub fn advance(&mut self, method: &str) -> Option<Fault> {
        let mut due = None;
        for (index, scheduled) in self.0.iter_mut().enumerate() {
            // Clients ping on a timer, so counting pings would make the n-th request a matter of luck.
            if scheduled
                .method
                .as_deref()
                .map_or(method != "Ping", |wanted| wanted == method)
            {
                scheduled.remaining = scheduled.remaining.saturating_sub(1);
                let fits = scheduled.fault != Fault::DemandDischarge || method.starts_with("Login");
                if scheduled.remaining == 0 && fits {
                    due.get_or_insert(index);
                }
            }
        }
        due.map(|index| self.0.remove(index).fault)
    }
}
