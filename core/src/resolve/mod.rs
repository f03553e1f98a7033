//! From a target's rules and its live state to what is wanted.

mod except;
mod expired;
mod find;
mod futures;
mod matches;
mod principals;
mod rule;
mod scope;

use jiff::{SignedDuration, Timestamp};

use crate::model::{ObjectId, State};
use crate::options::Options;
use crate::problems::{Problem, Problems};
use crate::rules::Rules;
use crate::source::Span;
use crate::wanted::Wanted;

/// How long before it expires a rule or membership is mentioned in plans.
const NOTICE: SignedDuration = SignedDuration::from_hours(7 * 24);
/// The same for a review, which is read less often.
const REVIEW_NOTICE: SignedDuration = SignedDuration::from_hours(30 * 24);

struct Resolver<'a> {
    rules: &'a Rules,
    state: &'a mut State,
    problems: &'a Problems,
    now: Timestamp,
    wanted: Wanted,
    /// What `scope.except` names.
    scope_exceptions: Vec<ObjectId>,
}

impl Rules {
    /// Matches the rules against `state`, which is a copy of the snapshot's, and gives ids there to the
    /// roles and defaults that only they name. What they need and it lacks is reported to `problems`.
    pub fn resolve(&self, state: &mut State, options: &Options, problems: &Problems) -> Wanted {
        let mut resolver = Resolver {
            rules: self,
            state,
            problems,
            now: options.timestamp(),
            wanted: Wanted::default(),
            scope_exceptions: Vec::new(),
        };
        resolver.scope();
        resolver.principals();
        self.rules.iter().for_each(|rule| resolver.rule(rule));
        resolver.scope_of_futures();
        resolver.prepare_kept_defaults();
        resolver.wanted.unlisted = Some(self.scope.unlisted);
        resolver.wanted.dialect = Some(self.dialect.clone());
        resolver.wanted
    }
}

impl Resolver<'_> {
    /// Keeps what will expire within a month, for a review.
    fn note_expiry(
        &mut self,
        expires: Option<Timestamp>,
        what: impl FnOnce() -> String,
        span: Span,
    ) {
        let is_near = |expires: &Timestamp| {
            *expires > self.now && self.now.duration_until(*expires) <= REVIEW_NOTICE
        };
        self.wanted.expiring.extend(
            expires
                .filter(is_near)
                .map(|expires| (expires, what(), span)),
        );
    }

    /// Whether the time is up. A plan gives notice of one that soon will be.
    fn has_expired(&self, expires: Option<Timestamp>, what: &str, span: Span) -> bool {
        let Some(expires) = expires else { return false };
        if expires > self.now && self.now.duration_until(expires) <= NOTICE {
            let when = expires.strftime("%Y-%m-%d %H:%M UTC");
            self.problems
                .warning(Problem::new(span, format!("{what} expires on {when}")));
        }
        expires <= self.now
    }
}
