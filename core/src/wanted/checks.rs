//! What a plan judges or warns of, and makes no change for.

use jiff::{SignedDuration, Timestamp};

use super::Wanted;
use crate::model::{ObjectId, PrincipalId, Privileges};
use crate::problems::{Problem, Problems};
use crate::source::Span;

/// How long before it expires a rule or membership is mentioned in plans.
const PLAN_NOTICE: SignedDuration = SignedDuration::from_hours(7 * 24);
/// The same for a review, which is read less often.
const REVIEW_NOTICE: SignedDuration = SignedDuration::from_hours(30 * 24);

/// Objects that a rule leaves out, and that its default reaches all the same when one of them is
/// made again.
#[derive(Clone, Debug)]
pub(crate) struct FutureException {
    pub rule: Span,
    pub principals: Vec<PrincipalId>,
    /// The defaults that the rule sets.
    pub futures: Vec<ObjectId>,
    /// The objects or patterns, as a policy writes them.
    pub names: Vec<String>,
}

/// Access that an expired entry may have been meant to end. The entry names `sales.order`, say,
/// which does not exist, and its role holds something on `sales.orders`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Suspect {
    /// The entry.
    pub span: Span,
    pub holder: PrincipalId,
    pub leftover: Leftover,
}

/// What the holder of a [`Suspect`] may have been meant to lose.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Leftover {
    /// Its membership in this role.
    Role(PrincipalId),
    Privileges(ObjectId, Privileges),
}

/// Access that has an end. The earliest sorts first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Expiring {
    /// When it ends.
    pub when: Timestamp,
    /// What it gives, in words: "the membership of bob in oncall".
    pub what: String,
    /// The entry that gives it.
    pub span: Span,
}

impl Wanted {
    /// Gives notice in plans and reviews, if the time is not up yet and soon will be.
    pub fn announce(&mut self, expiring: Expiring, now: Timestamp, problems: &Problems) {
        let time_left = now.duration_until(expiring.when);
        if !time_left.is_positive() || time_left > REVIEW_NOTICE {
            return;
        }
        if time_left <= PLAN_NOTICE {
            let when = expiring.when.strftime("%Y-%m-%d %H:%M UTC");
            let message = format!("{} expires on {when}", expiring.what);
            problems.warning(Problem::new(expiring.span, message));
        }
        self.expiring.push(expiring);
    }

    /// Makes the plan incomplete, since the `forbid` rule or the removal at `span` cannot be
    /// vouched for.
    pub fn cannot_verify(&mut self, span: Span, why: String) {
        self.unverified.insert((span, why));
    }
}
