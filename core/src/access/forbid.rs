//! `forbid` rules, judged on effective access as it will be after a plan.

use std::cell::LazyCell;
use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use serde::Serialize;

use super::is_login;
use super::line::{Access, Line, Tracer, alike};
use super::reach::{Reach, Route, likeness, translate};
use crate::error::{Error, ErrorKind};
use crate::model::{ObjectId, PrincipalId, Privileges, State};
use crate::plan::{Plan, TargetPlan};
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
    /// The offending path and what it gives.
    pub fn sentence(&self, plan: &TargetPlan) -> String {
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
        if route.blocked_at.is_some() && !is_login(reach.state.principal(role)) {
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
    plan: &TargetPlan,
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
pub(crate) fn breaches(plan: &TargetPlan, state: &State) -> Vec<Breach> {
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

impl TargetPlan {
    /// What `forbid` rules out and someone has once the plan is applied, one for each path, object and privilege.
    pub fn violations(&self) -> impl Iterator<Item = Violation> {
        self.breaches().iter().flat_map(move |breach| {
            let (forbidden_by, new) = (self.sources.locate(breach.rule), breach.is_new);
            let accesses = breach.line.accesses(self, self.after());
            accesses.map(move |access| Violation {
                access,
                forbidden_by: forbidden_by.clone(),
                new,
            })
        })
    }

    pub(crate) fn breaches(&self) -> &[Breach] {
        self.breaches.get_or_init(|| breaches(self, self.after()))
    }

    /// A refusal for each rule that the plan itself would break.
    pub(crate) fn new_breaches(&self) -> impl Iterator<Item = Error> {
        let rules = self
            .breaches()
            .chunk_by(|a, b| (a.is_new, a.rule) == (b.is_new, b.rule));
        rules.filter(|breaches| breaches[0].is_new).map(|breaches| {
            let (rule, paths) =
                (self.sources.locate(breaches[0].rule), breaches.iter().map(|breach| breach.sentence(self)));
            let message =
                format!("the plan would break the `forbid` rule at {rule}: {}", crate::words::some_of(paths, 1));
            Error::new(ErrorKind::Refused, message)
                .help("nothing was changed; take that path out of the policy, or change the `forbid` rule")
                .in_target(&self.name)
        })
    }
}

impl Plan {
    /// Whether a `forbid` rule is broken once the plan is applied.
    pub fn has_violations(&self) -> bool {
        self.targets
            .iter()
            .any(|target| !target.breaches().is_empty())
    }
}
