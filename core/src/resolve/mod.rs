//! From a target's rules and its live state to what is wanted.

mod find;
mod principals;
mod rule;

use jiff::{SignedDuration, Timestamp};

use crate::model::{Place, Presence, State};
use crate::options::Context;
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
}

impl Rules {
    /// Matches the rules against `state`. What they name and `state` lacks is reported to `problems`.
    pub fn resolve(&self, state: &mut State, context: &Context, problems: &Problems) -> Wanted {
        let mut resolver = Resolver { rules: self, state, problems, now: context.now(), wanted: Wanted::default() };
        resolver.scope();
        resolver.principals();
        self.rules.iter().for_each(|rule| resolver.rule(rule));
        resolver.scope_of_futures();
        resolver.wanted.dialect = Some(self.dialect.clone());
        resolver.wanted
    }
}

impl Resolver<'_> {
    fn scope(&mut self) {
        let (state, scope) = (&*self.state, &self.rules.scope);
        let vocabulary = &state.vocabulary;
        let databases = self.all_databases();
        let mut is_in = vec![true; state.objects().len()];
        for name in &scope.except {
            self.anything_named(name, &databases).into_iter().for_each(|id| is_in[id.at()] = false);
        }
        for (id, object) in state.objects() {
            let is_system = object.presence == Presence::System;
            let is_covered = match object.parent {
                _ if object.is_future() => true,
                _ if Some(object.kind) == vocabulary.database => {
                    let is_default = state.default_database.map_or(!is_system, |default| default == id);
                    scope.covers_database(object.name(), is_default, is_system)
                }
                Some(parent) if Some(object.kind) == vocabulary.schema => {
                    scope.covers_schema(state.object(parent).name(), object.name(), is_system)
                }
                _ => true,
            };
            is_in[id.at()] &= is_covered && object.parent.is_none_or(|parent| is_in[parent.at()]);
        }
        self.wanted.scope = is_in;
        // A slip here would leave everything unjudged, and look like "in sync".
        for name in scope.databases.iter().flatten().filter(|name| name.is_exact()) {
            if !databases.iter().any(|&id| name.parts[0].matches(state.object(id).name())) {
                self.problems.error(self.missing(name, "database", &databases, None));
            }
        }
        for name in scope.schemas.iter().flatten().filter(|name| name.is_exact()) {
            let schemas = databases.iter().flat_map(|&database| state.children(Some(database))).copied();
            let schemas: Vec<_> = schemas.filter(|&id| Some(state.object(id).kind) == vocabulary.schema).collect();
            if !schemas.iter().any(|&id| name.parts.last().is_some_and(|part| part.matches(state.object(id).name()))) {
                self.problems.warning(self.missing(name, "schema", &schemas, None));
            }
        }
    }

    /// A database's default reaches every schema, so a policy that has only some of them changes it only by rule.
    fn scope_of_futures(&mut self) {
        let has_every_schema = self.rules.scope.schemas.is_none();
        self.wanted.scope.resize(self.state.objects().len(), false);
        for (id, object) in self.state.objects().filter(|(_, object)| object.is_future()) {
            let Some(parent) = object.parent else { continue };
            let is_database_wide = Some(self.state.object(parent).kind) == self.state.vocabulary.database;
            let reaches_schemas =
                self.state.kind(id).place == Place::Schema || self.state.vocabulary.schema == Some(object.kind);
            self.wanted.scope[id.at()] =
                self.wanted.is_in_scope(parent) && (has_every_schema || !is_database_wide || !reaches_schemas);
        }
    }

    /// Keeps what will expire within a month, for a review.
    fn note_expiry(&mut self, expires: Option<Timestamp>, what: impl FnOnce() -> String, span: Span) {
        let is_near = |expires: &Timestamp| *expires > self.now && self.now.duration_until(*expires) <= REVIEW_NOTICE;
        self.wanted.expiring.extend(expires.filter(is_near).map(|expires| (expires, what(), span)));
    }

    /// Whether the time is up. A plan gives notice of one that soon will be.
    fn has_expired(&self, expires: Option<Timestamp>, what: &str, span: Span) -> bool {
        let Some(expires) = expires else { return false };
        if expires > self.now && self.now.duration_until(expires) <= NOTICE {
            let when = expires.strftime("%Y-%m-%d %H:%M UTC");
            self.problems.warning(Problem::new(span, format!("{what} expires on {when}")));
        }
        expires <= self.now
    }
}
