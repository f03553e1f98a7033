//! What a policy says of a request, as far as that takes no server.

use jiff::{SignedDuration, Timestamp};

use super::{Mode, Request, RequestState, RequestStatus};
use crate::policy::NamedTarget;
use crate::timetable::Requestable;
use crate::wanted::RequestedMembership;
use crate::words::{some_of, time_words};

/// How far a clock may be set back before the start of a granted request. Beyond this the request
/// ends, since it would last that much longer than was asked.
const CLOCK_SLACK: SignedDuration = SignedDuration::from_secs(60);

/// A request that a run has to look at on the server.
#[derive(Clone)]
pub(super) struct Case {
    pub request: Request,
    pub membership: RequestedMembership,
    /// Why it is over, if it is.
    pub ending: Option<String>,
}

impl Case {
    /// Whether it is running, and nothing has been given for it yet.
    pub fn is_new(&self) -> bool {
        self.ending.is_none() && self.request.grant.is_none()
    }
}

/// A request that has been reported as ended, and that the host has not yet forgotten.
#[derive(Clone)]
pub(super) struct ClosedCase {
    pub made: Timestamp,
    pub status: RequestStatus,
}

impl ClosedCase {
    /// A later request may take the name of an earlier one.
    pub fn is_about(&self, request: &Request) -> bool {
        self.status.name == request.name && self.made == request.made
    }
}

pub(super) enum Ruling {
    Open(Box<Case>),
    /// There is nothing to do about it on the server.
    Settled(RequestStatus),
}

/// Why a request is not admitted.
enum Objection {
    Denied(String),
    /// The person may be in a group whose directory has not been read.
    Undecided,
}

pub(super) fn rule(request: &Request, target: &NamedTarget, mode: &Mode, now: Timestamp) -> Ruling {
    let requestable = find_role(request, target);
    let admitted = requestable.clone().map_err(Objection::Denied);
    let admitted = admitted.and_then(|role| admit(request, role));
    let mut ending = why_over(request, now);

    let (role, account) = match (&request.grant, admitted, &requestable) {
        (Some(grant), admitted, _) => {
            let objection = match admitted {
                Ok(account) if *account != grant.account => {
                    Some(format!("{} now has another account", request.person))
                }
                Err(Objection::Denied(why)) => Some(why),
                Ok(_) | Err(Objection::Undecided) => None,
            };
            let objection = objection.map(|why| format!("the policy no longer allows it: {why}"));
            ending = ending.or(objection);
            if ending.is_none() && now.duration_until(request.starts()) > CLOCK_SLACK {
                let made = time_words(request.made);
                ending = Some(format!("it is dated {made}, which has not come yet"));
            }
            (&grant.role, &grant.account)
        }
        (None, Ok(_), _) if ending.is_none() && now < request.starts() => {
            let why = format!("it starts at {}", time_words(request.made));
            return Ruling::Settled(request.status(RequestState::Waiting, why));
        }
        // One that is over is looked for too, since a crash can come between a grant and its report.
        (None, Ok(account), Ok(role)) if ending.is_none() || mode.enforces() => {
            (&role.role, account)
        }
        (None, Err(Objection::Denied(why)), _) => {
            return Ruling::Settled(not_granted(request, RequestState::Denied, &why, now));
        }
        (None, ..) => {
            let why = "the directory that says who may ask has not been read";
            let why = if ending.is_some() { "" } else { why };
            return Ruling::Settled(not_granted(request, RequestState::Waiting, why, now));
        }
    };

    let words = Vec::from_iter(request.reason.split_whitespace()).join(" ");
    let membership = RequestedMembership {
        role: role.clone(),
        account: account.clone(),
        span: requestable.map_or(target.span, |role| role.span),
        reason: format!("request {}: {words}", request.name).into(),
        granted_on: request.grant.as_ref().map(|grant| grant.server.clone()),
        ended: ending.as_ref().map(|_| request.ends().min(now)),
    };
    Ruling::Open(Box::new(Case {
        request: request.clone(),
        membership,
        ending,
    }))
}

/// The status of a request that has been given nothing: `state` while it runs, and then ended.
pub(super) fn not_granted(
    request: &Request,
    state: RequestState,
    why: &str,
    now: Timestamp,
) -> RequestStatus {
    let Some(ending) = why_over(request, now) else {
        return request.status(state, why);
    };
    let mut message = format!("{ending}, and it was never granted");
    if !why.is_empty() {
        message += &format!(": {why}");
    }
    request.status(RequestState::Ended, message)
}

fn why_over(request: &Request, now: Timestamp) -> Option<String> {
    if !request.is_over(now) {
        return None;
    }
    let has_run_out = request.ends() <= now && request.withdrawn != Some(request.ends());
    let why = if has_run_out {
        "its time is up"
    } else {
        "it was withdrawn"
    };
    Some(why.to_owned())
}

fn find_role<'a>(request: &Request, target: &'a NamedTarget) -> Result<&'a Requestable, String> {
    let all = &target.timetable.requestable;
    let is_meant = |each: &&Requestable| [&each.written_role, &each.role].contains(&&request.role);
    all.iter().find(is_meant).ok_or_else(|| {
        let mut why = format!("the role `{}` is not `requestable`", request.role);
        if !all.is_empty() {
            let others = some_of(all.iter().map(|each| &each.written_role), 5);
            why += &format!("; those that are: {others}");
        }
        why
    })
}

/// Gives the person's account.
fn admit<'a>(request: &Request, role: &'a Requestable) -> Result<&'a String, Objection> {
    if request.duration > role.max {
        let max = SignedDuration::try_from(role.max).unwrap_or(SignedDuration::MAX);
        return Err(Objection::Denied(format!(
            "`{}` can be had for at most {max:#}",
            role.written_role
        )));
    }
    match role.accounts.get(request.person.as_str()) {
        Some(account) => Ok(account),
        None if role.is_partial => Err(Objection::Undecided),
        None => Err(Objection::Denied(format!(
            "`{}` is not among those who may ask for `{}`",
            request.person, role.written_role
        ))),
    }
}
