//! From a target's rules and its live state to what is wanted.
//!
//! A policy speaks in names and patterns, and the diff in ids. Resolving goes from one to the
//! other in four steps, each of which relies on those before it:
//!
//! 1. [`scope`] marks the objects that the target has authority over.
//! 2. [`roles`], [`logins`] and [`memberships`] say who is managed, and who is to be in which role.
//! 3. [`rule`] takes each rule in turn. [`matches`](mod@matches) finds the objects that exist,
//!    [`clauses`] attaches to them what the rule asks, and [`futures`] and [`inherited`] do both
//!    for what stands in for the objects of a container. [`forbid`] records what is ruled out.
//! 4. The stand-ins that the rules have added to the state get their place in the scope.
//!
//! A mistake is reported and resolving goes on, so that one run shows them all.

mod checks;
mod clauses;
mod context;
mod databases;
mod dropouts;
mod except;
mod expiry;
mod find;
mod forbid;
mod future_exceptions;
mod futures;
mod hidden;
mod inherited;
mod left_out;
mod logins;
mod matches;
mod memberships;
mod missing;
mod names;
mod new_objects;
mod principals;
mod roles;
mod rule;
mod scope;
mod takeovers;
mod unless_via;

use std::collections::BTreeMap;
use std::rc::Rc;

use jiff::Timestamp;

use self::forbid::{MatchKey, Matches};
use crate::model::{ObjectId, PrincipalId, State};
use crate::options::Options;
use crate::problems::Problems;
use crate::rules::{RuleKind, Rules};
use crate::source::Spanned;
use crate::wanted::Wanted;

/// One target's rules, as they are matched against its state.
struct Resolver<'a> {
    rules: &'a Rules,
    state: &'a mut State,
    problems: &'a Problems,
    now: Timestamp,
    wanted: Wanted,
    /// What `scope.except` names.
    scope_exceptions: Vec<ObjectId>,
    /// What the names of the `forbid` rules so far have matched.
    forbid_matches: BTreeMap<MatchKey, Rc<Matches>>,
    /// The members of roles whose names a directory chose, each with the place of its group.
    members_from_directories: Vec<Spanned<PrincipalId>>,
}

impl Rules {
    /// Matches the rules against `state`, which is a copy of the snapshot's, and gives ids there to
    /// the roles and defaults that only they name. What they need and it lacks is reported to
    /// `problems`.
    pub fn resolve(&self, state: &mut State, options: &Options, problems: &Problems) -> Wanted {
        let mut resolver = Resolver {
            rules: self,
            state,
            problems,
            now: options.timestamp(),
            wanted: Wanted::default(),
            scope_exceptions: Vec::new(),
            forbid_matches: BTreeMap::new(),
            members_from_directories: Vec::new(),
        };
        resolver.resolve_scope();
        resolver.resolve_roles();
        // `forbid` is also about new objects, and so about the defaults that other rules add.
        let (forbidding, changing): (Vec<_>, Vec<_>) = self
            .rules
            .iter()
            .partition(|rule| rule.verb == RuleKind::Forbid);
        for rule in changing {
            resolver.resolve_rule(rule);
        }
        resolver.state.add_stand_ins_for_new_objects();
        for rule in forbidding {
            resolver.resolve_rule(rule);
        }
        resolver.resolve_scope_of_stand_ins();
        resolver.prepare_kept_defaults();

        let mut wanted = resolver.wanted;
        wanted.unlisted = Some(self.scope.unlisted);
        wanted.dialect = Some(self.dialect.clone());
        wanted
    }
}
