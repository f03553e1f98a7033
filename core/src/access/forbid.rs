//! `forbid` rules, judged on effective access as it will be after a plan.

use std::cell::LazyCell;
use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use serde::Serialize;

use super::line::{Access, Line, Tracer, alike};
use super::reach::{Reach, Route, likeness, translate};

use crate::diff::TargetDiff;
use crate::model::{ObjectId, PrincipalId, Privileges, State};
use crate::source::Span;
use crate::wanted::Forbidden;

/// Access that a `forbid` rule rules out, and that someone has once the plan is applied.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Violation {
    /// The access, with its path.
    #[serde(flatten)]
    pub access: Access,
    /// The file and line of the `forbid` rule.
    pub forbidden_by: String,
    /// Whether the plan itself brings it in, so that an apply refuses.
    pub new: bool,
}

/// The violations of one rule by one route.
pub(crate) struct Breach {
    pub line: Line,
    pub rule: Span,
    pub is_new: bool,
}

impl Breach {
    /// One for each object and privilege.
    pub fn violations<'a>(&'a self, diff: &'a TargetDiff) -> impl Iterator<Item = Violation> + 'a {
        let forbidden_by = diff.sources.locate(self.rule);
        self.line
            .accesses(diff, diff.after())
            .map(move |access| Violation {
                access,
                forbidden_by: forbidden_by.clone(),
                new: self.is_new,
            })
    }

    /// The offending path and what it gives.
    pub fn sentence(&self, plan: &TargetDiff) -> String {
        let (state, objects) = (plan.after(), &self.line.objects);
        self.line
            .sentence(plan, state, &state.describe_many(objects[0], objects.len()))
    }
}

/// The routes to the object that someone in `who` can use. A role that cannot enter a container still lends what it
/// holds there to members who can.
fn usable(reach: &Reach<'_>, id: ObjectId, who: &FxHashSet<PrincipalId>) -> Vec<Route> {
    let mut routes = reach.routes(id, |principal| who.contains(&principal));
    routes.retain_mut(|route| {
        let role = route.actor.principal;
        if route.blocked_at.is_some() && !reach.state.principal(role).can_log_in() {
            let is_member = |principal| reach.graph.actor(principal, role).is_some();
            let is_asked = |principal| {
                is_member(principal) && !reach.state.principal(principal).is("superuser")
            };
            let source = route.source;
            reach.walk(id, &[source], is_asked, |lent| {
                route.blocked_at = route.blocked_at.and(lent.blocked_at)
            });
        }
        route.blocked_at.is_none()
    });
    routes
}

/// The rule's objects, and the columns of its tables that have grants of their own.
fn watched(
    plan: &TargetDiff,
    state: &State,
    rule: &Forbidden,
) -> impl Iterator<Item = (Arc<[ObjectId]>, Privileges, bool)> {
    let mut groups: IndexMap<_, Vec<ObjectId>, FxBuildHasher> = IndexMap::default();
    for &(id, privileges) in &rule.objects {
        let columns = state
            .columns(id)
            .filter(|&column| !state.entries(column).is_empty());
        let columns =
            columns.map(|column| (column, translate(state, privileges, id, column), true));
        for (id, privileges, is_part) in [(id, privileges, false)].into_iter().chain(columns) {
            groups
                .entry((likeness(&plan.before, id), privileges, is_part))
                .or_default()
                .push(id);
        }
    }
    groups
        .into_iter()
        .flat_map(move |((_, privileges, is_part), objects)| {
            alike(state, &plan.wanted, objects.into_iter())
                .into_iter()
                .map(move |objects| (objects, privileges, is_part))
        })
}

/// The rules that are broken in `state`, which is the target before or after the plan.
pub(crate) fn breaches(plan: &TargetDiff, state: &State) -> Vec<Breach> {
    if plan.wanted.forbidden.is_empty() {
        return Vec::new();
    }
    let mut tracer = Tracer::new(state, &plan.wanted);
    let before = LazyCell::new(|| Reach::new(&plan.before));
    let mut breaches = Vec::new();
    for rule in &plan.wanted.forbidden {
        let who = rule.who.iter().copied().collect();
        for (objects, forbidden, is_part) in watched(plan, state, rule) {
            let mut routes = usable(&tracer.reach, objects[0], &who);
            routes.retain(|route| {
                route.source.privileges.overlaps(forbidden)
                    && !(is_part && route.source.outer.is_some())
            });
            if routes.is_empty() {
                continue;
            }
            let mut had: FxHashMap<PrincipalId, Privileges> = FxHashMap::default();
            for route in usable(&before, objects[0], &who) {
                *had.entry(route.actor.principal).or_default() |= route.source.privileges;
            }
            for mut route in routes {
                let held = route.source.privileges & forbidden;
                let old = held & had.get(&route.actor.principal).copied().unwrap_or_default();
                for (privileges, is_new) in [(held - old, true), (old, false)] {
                    route.source.privileges = privileges;
                    let lines = tracer.lines(route, &objects).into_iter();
                    breaches.extend(lines.map(|line| Breach {
                        line,
                        rule: rule.span,
                        is_new,
                    }));
                }
            }
        }
    }
    breaches.sort_by_key(|breach| {
        (
            !breach.is_new,
            breach.rule,
            plan.before.name(breach.line.route.actor.principal),
        )
    });
    breaches
}
