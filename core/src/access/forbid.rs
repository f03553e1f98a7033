//! `forbid` rules, judged on effective access.
//!
//! Only access that can be used breaks a rule. A role with SELECT on a table but no USAGE on its
//! schema breaks none. It does if one of its members has that USAGE.

use std::cell::LazyCell;
use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use serde::Serialize;

use super::actors::is_superuser;
use super::describe::Access;
use super::holding::{AccessKey, translate};
use super::reach::{EffectiveAccess, Route};
use super::trace::{TracedRoute, Tracer, group_by_access};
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
        accesses.map(move |access| Violation {
            access,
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
    let mut tracer = Tracer::new(state, &diff.wanted);
    // Only a broken rule needs this.
    let before = LazyCell::new(|| EffectiveAccess::new(&diff.before));
    let mut breaches = Vec::new();
    for rule in &diff.wanted.forbidden {
        let who = rule.who.iter().copied().collect();
        for group in watched_groups(diff, state, rule) {
            let mut routes = usable_routes(&tracer.access, group.objects[0], &who);
            routes.retain(|route| group.watch.is_broken_by(route));
            if routes.is_empty() {
                continue;
            }
            let usable_before = usable_privileges(&before, group.objects[0], &who);
            for route in routes {
                let had = usable_before.get(&route.actor.principal).copied();
                group.add_breaches(route, had.unwrap_or_default(), &mut tracer, &mut breaches);
            }
        }
    }
    breaches.sort_by_key(|breach| {
        let principal = diff.before.name(breach.traced.route.actor.principal);
        (!breach.is_new, breach.rule, principal)
    });
    breaches
}

/// What a rule forbids on one object.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Watch {
    privileges: Privileges,
    /// Whether the object is a column that is watched because its table is. What it has from that
    /// table is reported there.
    is_column_of_watched_table: bool,
}

impl Watch {
    fn is_broken_by(self, route: &Route) -> bool {
        if self.is_column_of_watched_table && route.holding.outer.is_some() {
            return false;
        }
        route.holding.privileges.overlaps(self.privileges)
    }
}

/// Objects that one rule judges together, since access to them is the same, and was before.
struct WatchedGroup {
    objects: Arc<[ObjectId]>,
    watch: Watch,
    rule: Span,
}

impl WatchedGroup {
    /// Adds what `route` gives against the rule, with the privileges that its principal already
    /// `had` apart from those that are new.
    fn add_breaches(
        &self,
        mut route: Route,
        had: Privileges,
        tracer: &mut Tracer<'_>,
        breaches: &mut Vec<Breach>,
    ) {
        let forbidden = route.holding.privileges & self.watch.privileges;
        for is_new in [true, false] {
            route.holding.privileges = if is_new {
                forbidden - had
            } else {
                forbidden & had
            };
            for traced in tracer.trace(route, &self.objects) {
                breaches.push(Breach {
                    traced,
                    rule: self.rule,
                    is_new,
                });
            }
        }
    }
}

#[derive(PartialEq, Eq, Hash)]
struct WatchKey {
    before: AccessKey,
    watch: Watch,
}

/// The rule's objects, and the columns of its tables that have grants of their own.
fn watched_groups(diff: &TargetDiff, state: &State, rule: &Forbidden) -> Vec<WatchedGroup> {
    let mut by_key: IndexMap<WatchKey, Vec<ObjectId>, FxBuildHasher> = IndexMap::default();
    for &(id, privileges) in &rule.objects {
        let key = WatchKey {
            before: AccessKey::of(&diff.before, id),
            watch: Watch {
                privileges,
                is_column_of_watched_table: false,
            },
        };
        by_key.entry(key).or_default().push(id);

        for column in state.columns(id) {
            if state.entries(column).is_empty() {
                continue;
            }
            let key = WatchKey {
                before: AccessKey::of(&diff.before, column),
                watch: Watch {
                    privileges: translate(state, privileges, id, column),
                    is_column_of_watched_table: true,
                },
            };
            by_key.entry(key).or_default().push(column);
        }
    }

    let mut groups = Vec::new();
    for (key, objects) in by_key {
        for objects in group_by_access(state, &diff.wanted, objects) {
            groups.push(WatchedGroup {
                objects,
                watch: key.watch,
                rule: rule.span,
            });
        }
    }
    groups
}

/// What each principal in `who` can use on the object.
fn usable_privileges(
    access: &EffectiveAccess<'_>,
    id: ObjectId,
    who: &FxHashSet<PrincipalId>,
) -> FxHashMap<PrincipalId, Privileges> {
    let mut usable: FxHashMap<PrincipalId, Privileges> = FxHashMap::default();
    for route in usable_routes(access, id, who) {
        *usable.entry(route.actor.principal).or_default() |= route.holding.privileges;
    }
    usable
}

/// The routes to the object that someone in `who` can use, or can lend to a member.
fn usable_routes(
    access: &EffectiveAccess<'_>,
    id: ObjectId,
    who: &FxHashSet<PrincipalId>,
) -> Vec<Route> {
    let mut routes = access.routes(id, |principal| who.contains(&principal));
    for route in &mut routes {
        if route.is_blocked() && is_open_to_a_member(access, id, route) {
            route.blocked_at = None;
        }
    }
    routes.retain(|route| !route.is_blocked());
    routes
}

/// Whether the route's principal is a role with a member who can use what the route gives.
/// Superusers do not count, since they can enter everything.
fn is_open_to_a_member(access: &EffectiveAccess<'_>, id: ObjectId, route: &Route) -> bool {
    let role = route.actor.principal;
    if access.state.principal(role).can_log_in() {
        return false;
    }
    let mut is_open = false;
    access.walk(
        id,
        &[route.holding],
        |member| access.actors.find(member, role).is_some() && !is_superuser(access.state, member),
        |members_route| is_open |= !members_route.is_blocked(),
    );
    is_open
}
