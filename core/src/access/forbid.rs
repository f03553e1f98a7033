//! `forbid` rules, judged on effective access.
//!
//! Only access that can be used breaks a rule. A role with SELECT on a table but no USAGE on its
//! schema breaks none. It does if one of its members has that USAGE.
//!
//! `unless_via` takes its roles and objects out of the graph, so what is left is each path that
//! avoids them all. Looking at the shortest path alone would miss a second one beside it.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::Serialize;

use super::describe::Access;
use super::leads::{KnownLeads, Leads};
use super::opaque::MOST_NAMED;
use super::reach::EffectiveAccess;
use super::route::Route;
use super::trace::{TracedRoute, Tracer};
use super::watched::{WatchedGroup, watched_groups};
use crate::diff::TargetDiff;
use crate::model::{ObjectId, PrincipalId, Privileges, State};
use crate::source::Span;
use crate::wanted::{Avoided, Forbidden};
use crate::words::some_of;

/// Access that a `forbid` rule rules out, and that someone has once the plan is applied.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Violation {
    /// The access, with its path. Its `rule_reason` is that of the `forbid` rule.
    #[serde(flatten)]
    pub access: Access,
    /// The file and line of the `forbid` rule.
    pub forbidden_by: String,
    /// Whether the plan itself brings it in, so that an apply refuses.
    pub new: bool,
}

/// The violations of one rule by one route.
pub(crate) struct Breach {
    traced: TracedRoute,
    /// The `forbid` rule.
    pub rule: Span,
    /// Whether the principal could not use these privileges before the plan.
    pub is_new: bool,
}

impl Breach {
    /// One for each object and privilege.
    pub fn violations<'a>(&'a self, diff: &'a TargetDiff) -> impl Iterator<Item = Violation> + 'a {
        let forbidden_by = diff.sources.locate(self.rule);
        let accesses = self.traced.accesses(diff, diff.after());
        let reason = diff.reasons_along(&[], Some(self.rule));
        accesses.map(move |access| Violation {
            access: Access {
                rule_reason: reason.clone(),
                ..access
            },
            forbidden_by: forbidden_by.clone(),
            new: self.is_new,
        })
    }

    /// The offending path and what it gives.
    pub fn sentence(&self, diff: &TargetDiff) -> String {
        let state = diff.after();
        let objects = &self.traced.objects;
        let object_words = state.describe_many(objects[0], objects.len());
        self.traced.sentence(diff, state, &object_words)
    }
}

/// The rules that are broken in `state`, which is the target before or after the changes. New
/// breaches come first, and those of one rule are together.
pub(crate) fn breaches(diff: &TargetDiff, state: &State) -> Vec<Breach> {
    if diff.wanted.forbidden.is_empty() {
        return Vec::new();
    }
    let access = EffectiveAccess::new(state);
    // Only a broken rule needs this.
    let access_before = LazyCell::new(|| EffectiveAccess::new(&diff.before));
    let mut leads = KnownLeads::default();
    let mut breaches = Vec::new();
    for (avoided, rules) in by_avoided(diff) {
        let is_asked = |id| rules.iter().any(|rule| rule.is_about(state, id, None));
        let before = LazyCell::new(|| access_before.avoiding(avoided, is_asked));
        let mut judge = Judge {
            tracer: Tracer::over(access.avoiding(avoided, is_asked), &diff.wanted),
            breaches: &mut breaches,
        };
        for rule in &rules {
            let objects = leads.worth_judging(&access, rule);
            for group in watched_groups(diff, &access, rule, objects) {
                judge.judge_direct_routes(&group, rule, || &before);
                for &id in group.objects.iter() {
                    judge.judge_detours(id, &group, rule, || &before);
                }
            }
        }
    }
    breaches.sort_by_key(|breach| {
        let principal = diff.before.name(breach.traced.route.actor.principal);
        (!breach.is_new, breach.rule, principal)
    });
    breaches
}

/// A sentence for each rule that a routine may break without any sign of it: someone whom the rule
/// is about can run the routine, which has the rights to do it and builds its SQL as it runs.
pub(crate) fn unverifiable_rules(diff: &TargetDiff) -> Vec<String> {
    let state = diff.after();
    if diff.wanted.forbidden.is_empty() || state.dependencies.opaque.is_empty() {
        return Vec::new();
    }
    let access = EffectiveAccess::new(state);
    let opaque = state.dependencies.opaque.keys().copied().collect();
    let routines = Leads::to(&access, opaque, None);
    let mut routines_by_rule: BTreeMap<Span, BTreeSet<String>> = BTreeMap::new();
    for (avoided, rules) in by_avoided(diff) {
        let is_asked = |id| rules.iter().any(|rule| rule.is_about(state, id, None));
        let limited = access.avoiding(avoided, is_asked);
        for rule in &rules {
            if routines.open_to(&access, rule).is_empty() {
                continue;
            }
            for group in watched_groups(diff, &access, rule, rule.objects.iter(state)) {
                let id = group.objects[0];
                let is_asked =
                    |principal| rule.is_about(state, principal, group.watch.spared_owner);
                for route in limited.conceivable_routes(id, group.watch.privileges, &is_asked) {
                    let entry = route.entry().unwrap_or(id);
                    let names = routines_by_rule.entry(rule.span).or_default();
                    names.insert(state.describe_fully(entry));
                }
            }
        }
    }

    let mut sentences = Vec::new();
    for (rule, routines) in routines_by_rule {
        sentences.push(format!(
            "a `forbid` rule cannot be verified: someone whom it is about can use {}, which runs \
             SQL that cannot be followed, with the rights to break it; take that use away, or \
             name it under `unless_via` ({})",
            some_of(routines, MOST_NAMED),
            diff.sources.locate(rule),
        ));
    }
    sentences
}

/// The rules by what their `unless_via` names, since each such list takes a graph of its own.
fn by_avoided(diff: &TargetDiff) -> IndexMap<&Avoided, Vec<&Forbidden>, FxBuildHasher> {
    let mut rules: IndexMap<_, Vec<_>, FxBuildHasher> = IndexMap::default();
    for rule in &diff.wanted.forbidden {
        rules.entry(&rule.avoided).or_default().push(rule);
    }
    rules
}

/// What each principal could use of one object before the plan, by the sort of route.
///
/// A second grant on a table brings in nothing new. A grant to someone who only had a view of the
/// table does, and so does one to someone who could only have granted it to themselves.
#[derive(Default)]
struct UsableBefore(FxHashMap<RouteSort, Privileges>);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct RouteSort {
    principal: PrincipalId,
    entry: Option<ObjectId>,
    is_self_granted: bool,
}

impl UsableBefore {
    fn add(&mut self, routes: Vec<Route>) {
        for route in routes {
            let sort = RouteSort {
                principal: route.actor.principal,
                entry: route.entry(),
                is_self_granted: route.is_self_granted(),
            };
            *self.0.entry(sort).or_default() |= route.holding.privileges;
        }
    }

    /// What the route's principal had in the same way, or in a more direct one.
    fn as_good_as(&self, route: &Route) -> Privileges {
        let mut had = Privileges::NONE;
        for entry in [None, route.entry()] {
            for is_self_granted in [false, route.is_self_granted()] {
                let sort = RouteSort {
                    principal: route.actor.principal,
                    entry,
                    is_self_granted,
                };
                had |= self.0.get(&sort).copied().unwrap_or_default();
            }
        }
        had
    }
}

/// Finds the breaches of the rules that have one `unless_via`.
struct Judge<'j, 'a> {
    tracer: Tracer<'a>,
    breaches: &'j mut Vec<Breach>,
}

impl<'a> Judge<'_, 'a> {
    fn judge_direct_routes<'b>(
        &mut self,
        group: &WatchedGroup,
        rule: &Forbidden,
        before: impl FnOnce() -> &'b EffectiveAccess<'a>,
    ) where
        'a: 'b,
    {
        let id = group.objects[0];
        let state = self.tracer.access.state;
        let is_asked = |principal| rule.is_about(state, principal, group.watch.spared_owner);
        let mut routes = usable_routes(&self.tracer.access, id, is_asked);
        routes.retain(|route| group.watch.is_broken_by(route));
        if routes.is_empty() {
            return;
        }
        let mut usable_before = UsableBefore::default();
        usable_before.add(usable_routes(before(), id, is_asked));
        self.add_breaches(routes, &usable_before, group, &group.objects);
    }

    fn judge_detours<'b>(
        &mut self,
        id: ObjectId,
        group: &WatchedGroup,
        rule: &Forbidden,
        before: impl FnOnce() -> &'b EffectiveAccess<'a>,
    ) where
        'a: 'b,
    {
        if group.watch.is_column_of_watched_table {
            return;
        }
        let state = self.tracer.access.state;
        let is_asked = |principal| rule.is_about(state, principal, group.watch.spared_owner);
        let relatives = group.watch.relatives;
        let access = &self.tracer.access;
        let mut routes = access.indirect_routes(id, relatives, is_asked);
        routes.retain(|route| group.watch.is_broken_by(route));
        if routes.is_empty() {
            return;
        }
        for route in &mut routes {
            route.blocked_at = None;
        }
        let before = before();
        let mut usable_before = UsableBefore::default();
        usable_before.add(usable_routes(before, id, is_asked));
        usable_before.add(before.all_indirect_routes(id, relatives, &is_asked));
        self.add_breaches(routes, &usable_before, group, &Arc::from([id]));
    }

    /// Adds what `routes` give against the rule, with what was usable before apart from what is
    /// new.
    fn add_breaches(
        &mut self,
        routes: Vec<Route>,
        usable_before: &UsableBefore,
        group: &WatchedGroup,
        objects: &Arc<[ObjectId]>,
    ) {
        for mut route in routes {
            let forbidden = route.holding.privileges & group.watch.privileges;
            let had = usable_before.as_good_as(&route);
            for is_new in [true, false] {
                route.holding.privileges = if is_new {
                    forbidden - had
                } else {
                    forbidden & had
                };
                for traced in self.tracer.trace(route.clone(), objects) {
                    self.breaches.push(Breach {
                        traced,
                        rule: group.rule,
                        is_new,
                    });
                }
            }
        }
    }
}

/// The direct routes to the object that a principal can use, or can lend to a member.
fn usable_routes(
    access: &EffectiveAccess<'_>,
    id: ObjectId,
    is_asked: impl Fn(PrincipalId) -> bool,
) -> Vec<Route> {
    let mut routes = access.routes(id, is_asked);
    for route in &mut routes {
        if route.is_blocked() && access.is_open_to_a_member(id, route) {
            route.blocked_at = None;
        }
    }
    routes.retain(|route| !route.is_blocked());
    routes
}
