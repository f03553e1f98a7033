//! Asking to be in a role for a time.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

/// How long before `made` a request may start. Whoever stamped it has another clock.
const HEAD_START: SignedDuration = SignedDuration::from_secs(5);

/// Someone's wish to be in a `requestable` role. The host vouches that it is really theirs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Request {
    /// What tells it from the watch's other requests, and what plans and records call it.
    pub name: String,
    /// The target that has the role.
    pub target: String,
    /// The person, as the policy's `by` and `groups` name them.
    pub person: String,
    /// The role, as the policy writes it.
    pub role: String,
    /// Why, for plans and records.
    pub reason: String,
    /// When it was made. Its time runs from then, however long the grant takes. If that is more
    /// than a few seconds ahead, the request waits.
    pub made: Timestamp,
    /// How long it is for.
    pub duration: Duration,
    /// When it was given up, if it has been. It is then over, even if this time is still ahead.
    pub withdrawn: Option<Timestamp>,
    /// What the watch has reported as granted. The host must hand this back in every later
    /// assignment, across restarts too.
    pub grant: Option<Grant>,
}

impl Request {
    /// When its time is up, or it was withdrawn if that is sooner.
    pub fn ends(&self) -> Timestamp {
        let expires = self.made.checked_add(self.duration);
        let expires = expires.unwrap_or(Timestamp::MAX);
        self.withdrawn.map_or(expires, |at| at.min(expires))
    }

    /// The earliest time at which it may be granted.
    pub(super) fn starts(&self) -> Timestamp {
        self.made.checked_sub(HEAD_START).unwrap_or(Timestamp::MIN)
    }

    pub(super) fn is_over(&self, now: Timestamp) -> bool {
        self.withdrawn.is_some() || self.ends() <= now
    }

    /// Whether the two are one request, before and after its grant perhaps.
    pub(super) fn asks_the_same_as(&self, other: &Self) -> bool {
        self.name == other.name
            && self.target == other.target
            && self.person == other.person
            && self.role == other.role
            && self.made == other.made
            && self.duration == other.duration
            && self.withdrawn.is_some() == other.withdrawn.is_some()
    }
}

/// What a request was given. It is kept so that the same is taken back, whatever the policy has
/// come to say.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grant {
    /// The server's [identity](crate::TargetPlan::identity).
    pub server: String,
    /// The role, as the server has it.
    pub role: String,
    /// The person's account there.
    pub account: String,
}

/// How a request stands.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RequestStatus {
    /// The request's name.
    pub name: String,
    /// Where it is in its life.
    pub state: RequestState,
    /// Why, in a sentence.
    pub message: String,
    /// What it has been given, or is about to be.
    pub grant: Option<Grant>,
}

/// Where a request is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RequestState {
    /// It may be granted, and has not been.
    Waiting,
    /// The policy does not allow it. It is judged again at each run until its time is up.
    Denied,
    /// The server has been seen to have the membership.
    Active,
    /// It is over, and the membership or a connection may still be there.
    Ending,
    /// It is over, and nothing is left of it. The host can forget it, and hears this again at each
    /// run until it does.
    Ended,
}

impl Request {
    pub(super) fn status(&self, state: RequestState, message: impl Into<String>) -> RequestStatus {
        RequestStatus {
            name: self.name.clone(),
            state,
            message: message.into(),
            grant: self.grant.clone(),
        }
    }
}
